//! What `textmill._texts` makes of a user's texts, as a source for the core.

mod arrow;
mod items;

use std::path::PathBuf;
use std::sync::Mutex;

pub use arrow::ArrowColumn;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};
use textmill_core::Result;
use textmill_core::corpus::{self, CanPart, Chunk, FileOptions, Source};
use textmill_core::runtime::Job;

use self::items::Items;
use crate::error::{from_python, parse_options};
use crate::runtime::run;

#[derive(FromPyObject)]
pub struct Texts {
    parts: Py<PyIterator>,
    size: Option<u64>,
    step: Option<Py<PyAny>>,
    step_cuts: bool,
}

#[derive(FromPyObject)]
enum Part {
    Items(Py<PyIterator>),
    Column(Py<ArrowColumn>),
    File(File),
}

/// `textmill.corpus.source.File`
#[derive(FromPyObject)]
pub struct File {
    path: Option<PathBuf>,
    options: String,
}

impl File {
    pub fn into_options(self) -> Result<FileOptions> {
        let mut options: FileOptions = parse_options(&self.options)?;
        options.path = self.path;
        Ok(options)
    }
}

#[pyfunction]
pub fn divisible(py: Python<'_>, file: File) -> PyResult<Option<(&'static str, bool)>> {
    run(py, |job| corpus::divisible(file.into_options()?, job))
}

impl Texts {
    pub fn into_source(self) -> Parts {
        Parts { texts: self, current: None }
    }
}

pub struct Parts {
    texts: Texts,
    current: Option<Box<dyn Source + Send>>,
}

impl Source for Parts {
    fn next(&mut self, job: &Job, can_part: Option<CanPart<'_>>) -> Result<Option<Chunk>> {
        loop {
            if let Some(source) = &mut self.current
                && let Some(chunk) = source.next(job, can_part)?
            {
                return Ok(Some(chunk));
            }
            let part = Python::attach(|py| {
                self.texts.parts.bind(py).clone().next().map(|part| part?.extract()).transpose()
            });
            self.current = Some(match part.map_err(from_python)? {
                None => return Ok(None),
                Some(Part::Items(iterator)) => {
                    Box::new(Items::new(iterator, self.texts.step.take(), self.texts.step_cuts))
                }
                Some(Part::Column(column)) => Box::new(ArrowColumn::source(column)),
                Some(Part::File(file)) => corpus::open(file.into_options()?, job)?,
            });
        }
    }

    fn size(&self) -> Option<u64> {
        self.texts.size
    }
}

/// Reads texts back into Python.
#[pyclass(frozen, module = "textmill._core")]
pub struct Documents(Mutex<Parts>);

/// A document's line; and its label, its id and all its fields, as JSON.
type Record = (u64, Option<String>, Option<String>, Option<String>);

#[pymethods]
impl Documents {
    #[new]
    fn new(texts: Texts) -> Documents {
        Documents(Mutex::new(texts.into_source()))
    }

    /// Some texts, with their records if the source asks for those; `None` at the end.
    fn next_batch<'py>(&self, py: Python<'py>) -> PyResult<Option<(Bound<'py, PyList>, Vec<Record>)>> {
        let batch = run(py, |job| {
            self.0.lock().expect("no earlier panic").next(job, None)?.map(Chunk::parse).transpose()
        })?;
        let Some(batch) = batch else { return Ok(None) };
        let texts = PyList::new(py, batch.spans.iter().map(|span| &batch.text[span.clone()]))?;
        Ok(Some((texts, batch.records.into_iter().map(|it| (it.line, it.label, it.id, it.whole)).collect())))
    }
}
