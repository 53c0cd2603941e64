//! What `textmill.corpus.inputs` makes of a user's texts, as a source for the core.

mod arrow;
mod files;
mod items;
mod parquet;
mod records;

use std::sync::Mutex;

pub use arrow::ArrowColumn;
pub use files::{File, divide, extension, find_field, folder_labels, format_of, is_data, is_documentation};
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};
pub use records::Records;
use textmill_core::corpus::{self, Batches, RecordBatch, Source, Split};
use textmill_core::{Result, clean};

use self::items::Items;
use self::parquet::RowGroups;
use crate::error::from_python;
use crate::lists::list_of;
use crate::runtime::run;

/// `textmill.corpus.source.Source`
#[derive(FromPyObject)]
pub struct Texts {
    parts: Py<PyIterator>,
    size: Option<u64>,
    step: Option<Py<PyAny>>,
    step_tokenizes: bool,
    on_integer_tokens: Option<Py<PyAny>>,
    /// It gets each batch's records, and is told when there are no more.
    receiver: Option<Py<PyAny>>,
}

#[derive(FromPyObject)]
#[allow(clippy::large_enum_variant, reason = "each lives only until it has become a split")]
enum Part {
    Items(Py<PyIterator>),
    Column(Py<ArrowColumn>),
    Selection(Py<Selection>),
    File(File),
    RowGroups(RowGroups),
}

impl Texts {
    pub fn into_source(self) -> impl Source + Send {
        self
    }
}

impl Source for Texts {
    fn next_split(&mut self) -> Result<Option<Box<dyn Split>>> {
        let part =
            Python::attach(|py| self.parts.bind(py).clone().next().map(|part| part?.extract()).transpose());
        Ok(part.map_err(from_python)?.map(|part| match part {
            Part::Items(iterator) => Box::new(Items::new(
                iterator,
                self.step.take(),
                self.step_tokenizes,
                self.on_integer_tokens.take(),
            )),
            Part::Column(column) => ArrowColumn::split(column),
            Part::Selection(selection) => selection.get().0.clone().into_split(),
            Part::File(file) => corpus::open(file.into_options()),
            Part::RowGroups(groups) => Box::new(groups),
        }))
    }

    fn size(&self) -> Option<u64> {
        self.size
    }

    fn receive(&mut self, batch: RecordBatch) -> Result<()> {
        let records = batch.records;
        match &self.receiver {
            Some(receiver) if !records.lines.is_empty() || !records.skipped.is_empty() => {
                Python::attach(|py| receiver.call_method1(py, "receive", (Records(records),)).map(drop))
                    .map_err(from_python)
            }
            _ => Ok(()),
        }
    }

    fn finish(&mut self) -> Result<()> {
        let Some(receiver) = self.receiver.take() else { return Ok(()) };
        Python::attach(|py| receiver.call_method0(py, "finish").map(drop)).map_err(from_python)
    }
}

/// Reads a source on all threads, only for what its receiver gets.
#[pyfunction]
pub fn read_through(py: Python<'_>, mut texts: Texts) -> PyResult<()> {
    run(py, |job| {
        job.begin("reading", texts.size());
        corpus::stream(&mut texts, None, job, |_| (), |(), _| Ok(()), Ok).map(drop)
    })
}

/// Reads texts back into Python.
#[pyclass(frozen, module = "textmill._core")]
pub struct Documents(Mutex<(Texts, Batches)>);

#[pymethods]
impl Documents {
    #[new]
    fn new(texts: Texts) -> Documents {
        Documents(Mutex::new((texts, Batches::default())))
    }

    /// Some texts; `None` at the end. The source's receiver has got their records by then.
    fn next_batch<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyList>>> {
        let batch = run(py, |job| {
            let (texts, batches) = &mut *self.0.lock().expect("no earlier read panicked");
            batches.next(texts, job)
        })?;
        batch
            .map(|batch| PyList::new(py, batch.spans.iter().map(|span| &batch.text[span.clone()])))
            .transpose()
    }
}

/// The texts that `clean` shows to a filter. A model reads them in place, on all threads.
#[pyclass(frozen, module = "textmill._core")]
pub struct Selection(pub clean::Selection);

#[pymethods]
impl Selection {
    fn __len__(&self) -> usize {
        self.0.count()
    }

    /// `rows` are in order.
    fn take(&self, rows: Vec<usize>) -> Selection {
        Selection(self.0.take(&rows))
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        list_of(py, Vec::from_iter(self.0.texts()))?.try_iter()
    }
}
