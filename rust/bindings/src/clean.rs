//! Cleaning, and finding duplicates.

use std::any::Any;
use std::path::PathBuf;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyList;
use textmill_core::Result;
use textmill_core::clean::{self, Copies, Rejection};
use textmill_core::runtime::{collected, with_capacity};
use textmill_core::simd::prefetch;

use crate::arrays::Flat;
use crate::batch::{Batch, size_if_at_most};
use crate::error::from_python;
use crate::options::Options;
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

/// `textmill.cleaning.run.Callbacks`
#[derive(FromPyObject)]
pub struct Callbacks {
    filters: Vec<Py<PyAny>>,
    write_parquet: Py<PyAny>,
    finish: Py<PyAny>,
}

fn attached<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
    Python::attach(call).map_err(from_python)
}

impl clean::Callbacks for Callbacks {
    fn filter_count(&self) -> usize {
        self.filters.len()
    }

    fn filter(&mut self, number: usize, texts: clean::Selection) -> Result<Vec<(usize, Rejection)>> {
        let rejected: Vec<(usize, String, String)> =
            attached(|py| self.filters[number].call1(py, (Selection(texts),))?.extract(py))?;
        Ok(rejected
            .into_iter()
            .map(|(row, reason, evidence)| (row, Rejection { reason, evidence }))
            .collect())
    }

    fn write_foreign(&mut self, records: &(dyn Any + Send + Sync), kept: Vec<usize>) -> Result<Vec<u8>> {
        let rows = records.downcast_ref::<Py<PyAny>>().expect("only Python's readers make such records");
        attached(|py| Ok(self.write_parquet.call1(py, (rows, kept))?.extract::<PyBackedBytes>(py)?.to_vec()))
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        attached(|py| Ok(self.finish.call0(py)?.extract::<PyBackedBytes>(py)?.to_vec()))
    }
}

/// Returns the number of documents that were read, and how many were dropped for each reason.
#[pyfunction]
#[pyo3(name = "clean")]
pub fn clean_corpus(
    py: Python<'_>,
    texts: Texts,
    options: Options<clean::Options>,
    likeness: Option<&Likeness>,
    mut callbacks: Callbacks,
    output: PathBuf,
    report: Option<PathBuf>,
) -> PyResult<(u64, Vec<(String, u64)>)> {
    let (likeness, paths) = (likeness.map(|likeness| &likeness.0), (&*output, report.as_deref()));
    let summary = run(py, |job| {
        clean::clean(&mut texts.into_source(), &options.0, likeness, &mut callbacks, paths, job)
    })?;
    Ok((summary.read, summary.dropped))
}
