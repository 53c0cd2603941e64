//! Word vectors.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyList;
use textmill_core::embed::{self, Sample, Trainer};

use crate::arrays::view;
use crate::error::parse_options;
use crate::runtime::{run, run_on};
use crate::strings::Text;
use crate::text::{AnyCut, cut_to_python};
use crate::texts::Texts;

/// Returns the word vectors and the flat table of context vectors.
#[pyfunction]
pub fn train_skip_gram<'py>(
    py: Python<'py>,
    texts: Texts,
    cut: AnyCut,
    options_json: &str,
    threads: Option<usize>,
) -> PyResult<(KeyedVectors, Bound<'py, PyArray1<f32>>)> {
    let trained = run_on(py, threads, |job| {
        Trainer::new(&mut texts.into_source(), cut.0, parse_options(options_json)?, job)?.train(job)
    })?;
    Ok((KeyedVectors(trained.vectors), trained.context_vectors.into_pyarray(py)))
}

/// The steps that `train_skip_gram` takes, for tests.
#[pyfunction]
pub fn skip_gram_samples(
    py: Python<'_>,
    texts: Texts,
    cut: AnyCut,
    options_json: &str,
) -> PyResult<Vec<Sample>> {
    run(py, |job| {
        Ok(Trainer::new(&mut texts.into_source(), cut.0, parse_options(options_json)?, job)?.samples())
    })
}

#[pyclass(frozen, module = "textmill._core")]
pub struct KeyedVectors(pub embed::KeyedVectors);

#[pymethods]
impl KeyedVectors {
    #[getter]
    fn cut<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        cut_to_python(py, self.0.cut())
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    fn words<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.0.words().iter())
    }

    fn counts<'py>(this: &Bound<'py, Self>) -> Bound<'py, PyArray1<u64>> {
        view(this, |vectors| vectors.0.counts())
    }

    fn vectors<'py>(this: &Bound<'py, Self>) -> Bound<'py, PyArray1<f32>> {
        view(this, |vectors| vectors.0.vectors())
    }

    fn index(&self, word: Text) -> Option<u32> {
        self.0.cut().look_up(self.0.words(), &word.0)
    }

    fn nearest(
        &self,
        py: Python<'_>,
        query: PyReadonlyArray1<'_, f32>,
        count: usize,
        among: usize,
    ) -> PyResult<Vec<(&str, f32)>> {
        let query = query.as_array().to_vec();
        let nearest = run(py, |job| self.0.nearest(&query, count, among, job))?;
        Ok(nearest.into_iter().map(|(id, cosine)| (self.0.words().get(id), cosine)).collect())
    }
}
