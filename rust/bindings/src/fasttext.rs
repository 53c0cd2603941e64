//! fastText's classifiers.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use textmill_core::fasttext::Classifier;

use crate::arrays::Flat;
use crate::batch::Batch;
use crate::lists::{PausedCollector, list_of, try_list_of};
use crate::runtime::run;
use crate::texts::File;

#[pyclass(frozen, module = "textmill._core")]
pub struct FastTextClassifier {
    pub model: Classifier,
    /// Made once, and shared by all results.
    classes: Vec<Py<PyString>>,
}

impl FastTextClassifier {
    pub fn new(py: Python<'_>, model: Classifier) -> Self {
        let classes = model.classes().iter().map(|class| PyString::new(py, class).unbind()).collect();
        FastTextClassifier { model, classes }
    }
}

#[pymethods]
impl FastTextClassifier {
    #[staticmethod]
    fn read(py: Python<'_>, file: File) -> PyResult<Self> {
        let model = run(py, |job| Classifier::read_fasttext(&file.into_options(), job))?;
        Ok(FastTextClassifier::new(py, model))
    }

    fn classes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        list_of(py, &self.classes)
    }

    #[getter]
    fn word_count(&self) -> usize {
        self.model.word_count()
    }

    fn predict<'py>(&self, py: Python<'py>, texts: Batch) -> PyResult<Flat<'py, isize>> {
        Ok(texts.run(py, |source, job| self.model.predict(source, job))?.into_pyarray(py))
    }

    fn probabilities<'py>(&self, py: Python<'py>, texts: Batch) -> PyResult<Flat<'py, f32>> {
        Ok(texts.run(py, |source, job| self.model.probabilities(source, job))?.into_pyarray(py))
    }

    fn top<'py>(
        &self,
        py: Python<'py>,
        texts: Batch,
        k: usize,
        threshold: f64,
    ) -> PyResult<Bound<'py, PyList>> {
        let rankings = texts.run(py, |source, job| self.model.top(source, k, threshold, job))?;
        let named = |(class, probability): (u32, f32)| (&self.classes[class as usize], probability);
        let lists = rankings.into_iter().map(|ranking| {
            // A ranking may have every class, so counting the texts alone would look for Ctrl-C too seldom.
            py.check_signals()?;
            list_of(py, ranking.into_iter().map(named))
        });
        let _paused = PausedCollector::new(py);
        try_list_of(py, lists)
    }
}
