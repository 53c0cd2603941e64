//! What `textmill._texts` makes of a user's texts, as a source for the core.

use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyFrozenSet, PyIterator, PyList, PySet, PyString};
use textmill_core::Result;
use textmill_core::corpus::{Batch, CanPart, Chunk, FileSource, Source};
use textmill_core::runtime::Job;

use crate::error::{InputError, from_python, parse_options};
use crate::runtime::run;
use crate::strings::with_text;

#[derive(FromPyObject)]
pub struct Texts {
    parts: Py<PyIterator>,
    size: Option<u64>,
}

#[derive(FromPyObject)]
enum Part {
    Items(Py<PyIterator>),
    File { path: PathBuf, options: String },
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
                    Box::new(Items { iterator: Some(iterator), row: 0, are_lists: None })
                }
                Some(Part::File { path, options }) => {
                    Box::new(FileSource::open(&path, parse_options(&options)?)?)
                }
            });
        }
    }

    fn size(&self) -> Option<u64> {
        self.texts.size
    }
}

/// An iterable of strings, or of token lists.
struct Items {
    /// `None` once it has ended.
    iterator: Option<Py<PyIterator>>,
    row: u64,
    are_lists: Option<bool>,
}

impl Source for Items {
    fn next(&mut self, job: &Job, _: Option<CanPart<'_>>) -> Result<Option<Chunk>> {
        let first_row = self.row;
        let batch = Python::attach(|py| self.fill(py)).map_err(from_python)?;
        job.advance(self.row - first_row);
        Ok((self.row > first_row).then_some(Chunk::Ready(batch)))
    }
}

impl Items {
    fn fill(&mut self, py: Python<'_>) -> PyResult<Batch> {
        let mut batch = Batch::default();
        let Some(iterator) = self.iterator.take() else { return Ok(batch) };
        for item in iterator.bind(py) {
            self.push(&item?, &mut batch)?;
            self.row += 1;
            if batch.is_full() {
                self.iterator = Some(iterator);
                break;
            }
        }
        Ok(batch)
    }

    fn push(&mut self, item: &Bound<'_, PyAny>, batch: &mut Batch) -> PyResult<()> {
        if let Ok(text) = item.cast::<PyString>() {
            self.expect_lists(false)?;
            return with_text(text, |text| batch.push(text));
        }
        let is_no_list = item.is_instance_of::<PyBytes>()
            || item.is_instance_of::<PyByteArray>()
            || item.is_instance_of::<PyDict>()
            || item.is_instance_of::<PySet>()
            || item.is_instance_of::<PyFrozenSet>();
        let (false, Ok(tokens)) = (is_no_list, item.try_iter()) else {
            return self.refuse("refuse_text", item);
        };
        self.expect_lists(true)?;
        for token in tokens {
            match token?.cast_into::<PyString>() {
                Ok(token) => with_text(&token, |token| batch.push(token))?,
                Err(other) => return self.refuse("refuse_token", &other.into_inner()),
            }
        }
        batch.end_list().map_err(crate::error::to_python)
    }

    fn expect_lists(&mut self, lists: bool) -> PyResult<()> {
        if *self.are_lists.get_or_insert(lists) == lists {
            return Ok(());
        }
        Err(InputError::new_err(format!(
            "row {} mixes strings with token lists; give only one kind",
            self.row
        )))
    }

    /// The façade words the error.
    #[cold]
    fn refuse(&self, function: &str, item: &Bound<'_, PyAny>) -> PyResult<()> {
        item.py().import("textmill._texts")?.call_method1(function, (item, self.row)).map(drop)
    }
}

/// Reads texts back into Python.
#[pyclass(frozen, module = "textmill._core")]
pub struct Documents(Mutex<Parts>);

#[pymethods]
impl Documents {
    #[new]
    fn new(texts: Texts) -> Documents {
        Documents(Mutex::new(texts.into_source()))
    }

    /// `None` at the end.
    fn next_batch<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyList>>> {
        let batch = run(py, |job| {
            self.0.lock().expect("no earlier panic").next(job, None)?.map(Chunk::parse).transpose()
        })?;
        batch
            .map(|batch| PyList::new(py, batch.spans.iter().map(|span| &batch.text[span.clone()])))
            .transpose()
    }
}
