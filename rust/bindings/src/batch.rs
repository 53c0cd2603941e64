//! The `texts` argument of a call that is often given only one or a few.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyList;
use textmill_core::Result;
use textmill_core::corpus::{Chunk, RecordBatch, SafeBoundary, Source, Split};
use textmill_core::runtime::Job;

use crate::runtime::{WORTH_DETACHING, run_if, threads};
use crate::strings::{Converter, as_string, length};
use crate::texts::Texts;

/// Anything that `textmill.corpus.inputs.source` takes.
///
/// `SPEED` is how many times as fast the work is as most work on text, so that more of it counts as short.
pub enum Batch<const SPEED: usize = 1> {
    /// A list of strings so short that working on it keeps the GIL.
    Small(Box<RecordBatch>),
    Large(Texts),
}

impl<const SPEED: usize> FromPyObject<'_, '_> for Batch<SPEED> {
    type Error = PyErr;

    fn extract(texts: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        static SOURCE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(size) = size_if_at_most(&texts, SPEED * WORTH_DETACHING) {
            // A bad `TEXTMILL_THREADS` is reported now, and not only once a large batch comes.
            threads()?;
            let (texts, mut batch, mut converter) =
                (texts.cast::<PyList>()?, Box::<RecordBatch>::default(), Converter::default());
            // Characters that are not ASCII need more room, which growing would find only after a copy.
            batch.text.reserve(size + size / 4 + 1024);
            batch.spans.reserve(texts.len());
            for text in texts.iter() {
                converter.push(text.cast()?, &mut batch)?;
            }
            return Ok(Batch::Small(batch));
        }
        let source = SOURCE.import(texts.py(), "textmill.corpus.inputs", "source")?;
        source.call1((texts,))?.extract().map(Batch::Large)
    }
}

#[pyfunction]
pub fn is_small_batch(texts: &Bound<'_, PyAny>) -> bool {
    size_if_at_most(texts, WORTH_DETACHING).is_some()
}

/// For a list of strings that is not empty: its characters, and one more for each string.
pub fn size_if_at_most(texts: &Bound<'_, PyAny>, most: usize) -> Option<usize> {
    let list = texts.cast_exact::<PyList>().ok().filter(|list| !list.is_empty())?;
    let add = |size: usize, text: Bound<'_, PyAny>| {
        Some(size + length(as_string(&text)?) + 1).filter(|&size| size <= most)
    };
    list.iter().try_fold(0, add)
}

impl<const SPEED: usize> Batch<SPEED> {
    pub fn is_small(&self) -> bool {
        matches!(self, Batch::Small(_))
    }

    pub fn with_source<T>(self, work: impl FnOnce(&mut dyn Source) -> T) -> T {
        match self {
            Batch::Small(batch) => work(&mut OneBatch(Some(batch))),
            Batch::Large(texts) => work(&mut texts.into_source()),
        }
    }

    pub fn run<T: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(&mut dyn Source, &Job) -> Result<T> + Send,
    ) -> PyResult<T> {
        run_if(py, self.is_small(), |job| self.with_source(|source| work(source, job)))
    }
}

/// A source, and also its only split.
struct OneBatch(Option<Box<RecordBatch>>);

impl Source for OneBatch {
    fn next_split(&mut self) -> Result<Option<Box<dyn Split>>> {
        Ok(self.0.take().map(|batch| Box::new(OneBatch(Some(batch))) as _))
    }
}

impl Split for OneBatch {
    fn next(&mut self, _: &Job, _: Option<SafeBoundary<'_>>) -> Result<Option<Chunk>> {
        Ok(self.0.take().map(Chunk::Ready))
    }

    fn needs_caller(&self) -> bool {
        true
    }
}
