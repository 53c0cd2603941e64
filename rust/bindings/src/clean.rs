//! Cleaning, and finding duplicates.

use std::any::Any;
use std::path::PathBuf;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use textmill_core::Result;
use textmill_core::clean::{self, Rejection};
use textmill_core::runtime::collected;

use crate::arrays::Flat;
use crate::batch::Batch;
use crate::error::from_python;
use crate::options::Options;
use crate::runtime::run;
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
pub fn find_duplicates<'py>(py: Python<'py>, texts: Batch, likeness: &Likeness) -> PyResult<Flat<'py, i64>> {
    let rows = texts.run(py, |source, job| {
        let found = clean::find_duplicates(source, &likeness.0, job)?;
        Ok(collected(found.iter().map(|original| original.map_or(-1, |original| original.place[1] as i64))))
    })?;
    Ok(rows.into_pyarray(py))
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
