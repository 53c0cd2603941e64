//! The `texts` argument of a call that is often given only one or a few.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyString};
use textmill_core::Result;
use textmill_core::corpus::{Chunk, RecordBatch, SafeBoundary, Source, Split};
use textmill_core::runtime::Job;

use crate::runtime::{WORTH_DETACHING, run, run_here, threads};
use crate::strings::{length, with_text};
use crate::texts::Texts;

/// Anything that `textmill.corpus.inputs.source` takes.
pub enum Batch {
    /// A list of strings so short that working on it keeps the GIL.
    Small(Box<RecordBatch>),
    Large(Texts),
}

impl FromPyObject<'_, '_> for Batch {
    type Error = PyErr;

    fn extract(texts: Borrowed<'_, '_, PyAny>) -> PyResult<Batch> {
        static SOURCE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if is_small_batch(&texts) {
            let mut batch = Box::<RecordBatch>::default();
            for text in texts.cast::<PyList>()?.iter() {
                with_text(text.cast()?, |text| batch.push(text))?;
            }
            return Ok(Batch::Small(batch));
        }
        let source = SOURCE.import(texts.py(), "textmill.corpus.inputs", "source")?;
        source.call1((texts,))?.extract().map(Batch::Large)
    }
}

#[pyfunction]
pub fn is_small_batch(texts: &Bound<'_, PyAny>) -> bool {
    let Ok(list) = texts.cast_exact::<PyList>() else { return false };
    let take =
        |room: usize, text: Bound<'_, PyAny>| room.checked_sub(length(text.cast::<PyString>().ok()?) + 1);
    !list.is_empty() && list.iter().try_fold(WORTH_DETACHING, take).is_some()
}

impl Batch {
    pub fn run<T: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(&mut dyn Source, &Job) -> Result<T> + Send,
    ) -> PyResult<T> {
        match self {
            Batch::Small(batch) => {
                // A bad `TEXTMILL_THREADS` is reported now, and not only once a large batch comes.
                threads()?;
                run_here(|| work(&mut OneBatch(Some(batch)), &Job::new(1)))
            }
            Batch::Large(texts) => run(py, |job| work(&mut texts.into_source(), job)),
        }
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
