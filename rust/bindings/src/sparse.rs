//! The steps from texts to a sparse matrix. The vectorizers in Python choose among them.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use textmill_core::sparse::{self, Norm, Value, Weighting};
use textmill_core::vocab::{IdCorpus, Rows};

use crate::runtime::run;
use crate::text::AnyCut;
use crate::texts::Texts;
use crate::vocab::{Words, checked_ids};

/// The terms of some documents. It lives for one call of a vectorizer.
#[pyclass(module = "textmill._core")]
pub struct Terms {
    corpus: IdCorpus,
    columns: Option<Vec<u32>>,
}

#[pymethods]
impl Terms {
    #[new]
    fn new(py: Python<'_>, texts: Texts, cut: AnyCut, shortest: usize, longest: usize) -> PyResult<Terms> {
        let corpus = run(py, |job| {
            let words = IdCorpus::read(&mut texts.into_source(), cut.0.cutter(), Rows::Documents, job)?;
            sparse::word_ngrams(words, shortest.max(1)..=longest.max(1), job)
        })?;
        Ok(Terms { corpus, columns: None })
    }

    #[getter]
    fn documents(&self) -> u64 {
        self.corpus.rows
    }

    fn counts<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u64>> {
        PyArray1::from_slice(py, &self.corpus.counts)
    }

    fn document_frequencies<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<u64>>> {
        Ok(run(py, |job| sparse::document_frequencies(&self.corpus, job))?.into_pyarray(py))
    }

    fn keep(&mut self, py: Python<'_>, ids: PyReadonlyArray1<'_, u32>) -> PyResult<()> {
        let ids = checked_ids(&ids, &self.corpus.words)?;
        run(py, |job| self.corpus.keep(&ids, job))
    }

    fn keep_known(&mut self, py: Python<'_>, vocabulary: &Words) -> PyResult<()> {
        self.columns = Some(run(py, |job| sparse::keep_known(&mut self.corpus, &vocabulary.0, job))?);
        Ok(())
    }

    fn words(&self) -> Words {
        Words(self.corpus.words.iter().collect())
    }

    /// SciPy's `(data, indices, indptr)`, with data of type `float32`, `float64`, or else `int64`.
    fn matrix<'py>(
        &self,
        py: Python<'py>,
        dtype: &str,
        binary: bool,
        sublinear: bool,
        idf: Option<PyReadonlyArray1<'_, f64>>,
        norm: Option<&str>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let idf = idf.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        let norm = norm.map(|name| if name == "l1" { Norm::L1 } else { Norm::L2 });
        let weighting = Weighting { binary, sublinear, idf, norm };
        match dtype {
            "float32" => self.matrix_of::<f32>(py, &weighting),
            "float64" => self.matrix_of::<f64>(py, &weighting),
            _ => self.matrix_of::<i64>(py, &weighting),
        }
    }
}

impl Terms {
    fn matrix_of<'py, V: Value + numpy::Element>(
        &self,
        py: Python<'py>,
        weighting: &Weighting<'_>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let csr = run(py, |job| sparse::matrix::<V>(&self.corpus, self.columns.as_deref(), weighting, job))?;
        (csr.values.into_pyarray(py), csr.columns.into_pyarray(py), csr.row_starts.into_pyarray(py))
            .into_pyobject(py)
    }
}
