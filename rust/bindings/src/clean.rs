//! Cleaning, and finding duplicates.

use std::any::Any;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyIterator, PyList};
use textmill_core::Result;
use textmill_core::clean::{self, Copies, Found, Verdict};
use textmill_core::runtime::{collected, with_capacity};
use textmill_core::simd::prefetch;

use crate::arrays::Flat;
use crate::batch::{Batch, size_if_at_most};
use crate::error::from_python;
use crate::options::{Options, to_dict};
use crate::runtime::{run, run_here, threads};
use crate::strings::Converter;
use crate::text::SegmenterArgument;
use crate::texts::{Selection, Texts};

#[pyclass(frozen, module = "textmill._core")]
pub struct Likeness(clean::Likeness);

#[pymethods]
impl Likeness {
    #[new]
    fn new(segmenter: SegmenterArgument, threshold: Option<f64>, permutations: usize, seed: u64) -> Likeness {
        Likeness(clean::Likeness::new(segmenter.0, threshold, permutations, seed))
    }
}

/// For each text, the row of the one that it repeats, or -1.
#[pyfunction]
pub fn find_duplicates<'py>(texts: &Bound<'py, PyAny>, likeness: &Likeness) -> PyResult<Flat<'py, i64>> {
    /// Hashing this many characters holds the GIL about as long as Python lets any thread hold it.
    const MOST_HASHED_HERE: usize = 8 << 20;
    let py = texts.py();
    if likeness.0.is_exact() && size_if_at_most(texts, MOST_HASHED_HERE).is_some() {
        threads()?;
        return Ok(find_copies(texts.cast()?)?.into_pyarray(py));
    }
    let rows = texts.extract::<Batch>()?.run(py, |source, job| {
        let found = clean::find_duplicates(source, &likeness.0, job)?;
        Ok(collected(found.iter().map(|original| original.map_or(-1, |original| original.place[1] as i64))))
    })?;
    Ok(rows.into_pyarray(py))
}

fn find_copies(texts: &Bound<'_, PyList>) -> PyResult<Vec<i64>> {
    let (mut copies, mut rows) =
        run_here(|| Ok((Copies::with_capacity(texts.len()), with_capacity(texts.len()))))?;
    let mut converter = Converter::default();
    let mut texts = texts.iter().enumerate().peekable();
    while let Some((row, text)) = texts.next() {
        // A string's characters follow its header. They come from memory while this text is hashed.
        if let Some((_, next)) = texts.peek() {
            (1..8).for_each(|line| prefetch(next.as_ptr().wrapping_byte_add(64 * line)));
        }
        let original = converter.with_text(text.cast()?, |text| copies.original_of(row, text))?;
        rows.push(original.map_or(-1, |original| original as i64));
    }
    Ok(rows)
}

/// `textmill.cleaning.plan.Callbacks`
#[derive(FromPyObject)]
pub struct Callbacks {
    filter: Py<PyAny>,
    write_parquet: Py<PyAny>,
    finish: Py<PyAny>,
}

fn attached<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
    Python::attach(call).map_err(from_python)
}

impl clean::Callbacks for Callbacks {
    fn filter(&mut self, texts: clean::Selection) -> Result<Vec<(usize, Verdict)>> {
        let verdicts: Vec<(usize, Option<String>, String, String)> =
            attached(|py| self.filter.call1(py, (Selection(texts),))?.extract(py))?;
        let converted = |(row, reason, evidence, scores): (_, Option<String>, _, _)| {
            (row, Verdict { reason: reason.map(Into::into), evidence, scores })
        };
        Ok(verdicts.into_iter().map(converted).collect())
    }

    fn write_foreign(
        &mut self,
        records: &(dyn Any + Send + Sync),
        rows: Vec<usize>,
        annotations: Vec<String>,
    ) -> Result<Vec<u8>> {
        let records = records.downcast_ref::<Py<PyAny>>().expect("only Python's readers make such records");
        attached(|py| {
            let bytes = self.write_parquet.call1(py, (records, rows, annotations))?;
            Ok(bytes.extract::<PyBackedBytes>(py)?.to_vec())
        })
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        attached(|py| Ok(self.finish.call0(py)?.extract::<PyBackedBytes>(py)?.to_vec()))
    }
}

/// `textmill.cleaning.plan.Pass`
#[derive(FromPyObject)]
pub struct Pass(Texts, Options<clean::Options>, Callbacks);

#[pyfunction]
#[pyo3(name = "clean")]
pub fn clean_corpus<'py>(
    py: Python<'py>,
    reading: Pass,
    likeness: Option<&Likeness>,
    output: PathBuf,
    report: Option<PathBuf>,
) -> PyResult<Bound<'py, PyAny>> {
    let (Pass(mut texts, options, mut callbacks), files) = (reading, (&*output, report.as_deref()));
    let likeness = likeness.map(|likeness| &likeness.0);
    to_dict(py, &run(py, |job| clean::clean(&mut texts, &options.0, likeness, &mut callbacks, files, job))?)
}

#[pyfunction]
pub fn survey<'py>(
    py: Python<'py>,
    reading: Pass,
    likeness: Option<&Likeness>,
    stem: PathBuf,
) -> PyResult<Bound<'py, PyAny>> {
    let (Pass(mut texts, options, mut callbacks), likeness) = (reading, likeness.map(|likeness| &likeness.0));
    to_dict(py, &run(py, |job| clean::survey(&mut texts, &options.0, likeness, &mut callbacks, &stem, job))?)
}

/// Gives `clean::Duplicate`s, flat.
#[pyfunction]
pub fn settle<'py>(
    stems: Vec<PathBuf>,
    documents: PyReadonlyArray1<'py, u64>,
    likeness: &Likeness,
) -> PyResult<Flat<'py, u64>> {
    let (py, documents) = (documents.py(), documents.as_slice()?);
    Ok(run(py, |job| clean::settle(&stems, documents, &likeness.0, job))?.into_flattened().into_pyarray(py))
}

/// `duplicates` gives lists of `clean::Found`.
#[pyfunction]
pub fn write_surveyed<'py>(
    py: Python<'py>,
    reading: Pass,
    stems: Vec<PathBuf>,
    duplicates: Py<PyIterator>,
    output: PathBuf,
    report: Option<PathBuf>,
) -> PyResult<Bound<'py, PyAny>> {
    let (Pass(mut texts, options, mut callbacks), files) = (reading, (&*output, report.as_deref()));
    let next_list =
        || attached(|py| duplicates.bind(py).clone().next().map(|list| list?.extract()).transpose());
    let found =
        std::iter::from_fn(|| next_list().transpose()).flat_map(|list: Result<Vec<Found>>| match list {
            Ok(list) => list.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        });
    to_dict(
        py,
        &run(py, |job| {
            clean::write_surveyed(&mut texts, &options.0, (&stems, found), &mut callbacks, files, job)
        })?,
    )
}

/// A row of measures for each text, flat.
#[pyfunction]
pub fn gopher_measures<'py>(
    py: Python<'py>,
    texts: Batch,
    stop_words: Vec<String>,
) -> PyResult<Flat<'py, f64>> {
    Ok(texts.run(py, |source, job| clean::gopher_measures(source, &stop_words, job))?.into_pyarray(py))
}

#[pyclass(frozen, module = "textmill._core")]
pub struct Benchmark(clean::Benchmark);

#[pymethods]
impl Benchmark {
    #[new]
    fn new(
        py: Python<'_>,
        mut texts: Texts,
        segmenter: SegmenterArgument,
        run_length: usize,
    ) -> PyResult<Benchmark> {
        run(py, |job| clean::Benchmark::new(&mut texts, segmenter.0, run_length, job)).map(Benchmark)
    }

    fn overlaps<'py>(&self, py: Python<'py>, texts: Batch) -> PyResult<Flat<'py, i64>> {
        Ok(texts.run(py, |source, job| self.0.overlaps(source, job))?.into_pyarray(py))
    }
}
