//! The loops of Naive Bayes.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use textmill_core::linear::{self, Table};
use textmill_core::sparse::{Columns, Csr, CsrView};

use crate::arrays::Flat;
use crate::batch::Batch;
use crate::runtime::{run, run_for, run_here};
use crate::sparse::{Matrix, Recipe, Weights, to_arrays};
use crate::vocab::Words;

#[pyfunction]
pub fn class_sums<'py>(
    py: Python<'py>,
    matrix: Matrix<'_>,
    labels: PyReadonlyArray1<'_, u32>,
    weights: PyReadonlyArray1<'_, f64>,
    classes: usize,
    exactly: bool,
) -> PyResult<Bound<'py, PyTuple>> {
    let (matrix, labels, weights) = (matrix.get()?, labels.as_array().to_vec(), weights.as_array().to_vec());
    to_arrays(py, run(py, |job| linear::class_sums(matrix, &labels, &weights, classes, exactly, job))?)
}

#[pyfunction]
pub fn class_scores<'py>(
    py: Python<'py>,
    matrix: Matrix<'_>,
    weights: PyReadonlyArray1<'_, f64>,
    classes: usize,
) -> PyResult<Flat<'py, f64>> {
    let (matrix, table) = (matrix.get()?, Table::Dense { weights: weights.as_slice()?, classes });
    Ok(run_for(py, matrix.entries().saturating_mul(classes) / 8, |job| table.scores(matrix, job))?
        .into_pyarray(py))
}

#[pyfunction]
pub fn added_counts<'py>(
    py: Python<'py>,
    earlier: Option<PyReadonlyArray1<'_, f64>>,
    sums: Matrix<'_>,
) -> PyResult<Flat<'py, f64>> {
    let (earlier, sums) = (earlier.as_ref().map(PyReadonlyArray1::as_slice).transpose()?, sums.get()?);
    Ok(run(py, |job| linear::added_counts(earlier, sums, job))?.into_pyarray(py))
}

#[pyfunction]
pub fn log_shares<'py>(
    counts: PyReadonlyArray1<'py, f64>,
    classes: usize,
    alpha: PyReadonlyArray1<'_, f64>,
    complement: bool,
) -> PyResult<Flat<'py, f64>> {
    let (py, counts, alpha) = (counts.py(), counts.as_slice()?, alpha.as_slice()?);
    Ok(run(py, |job| linear::log_shares(counts, classes, alpha, complement, job))?.into_pyarray(py))
}

#[pyfunction]
pub fn log_odds<'py>(present: PyReadonlyArray1<'py, f64>, classes: usize) -> PyResult<[Flat<'py, f64>; 2]> {
    let (py, present) = (present.py(), present.as_slice()?);
    let found = run_for(py, present.len(), |job| linear::log_odds(present, classes, job))?;
    Ok(found.map(|numbers| numbers.into_pyarray(py)))
}

/// A sparse table, checked once so that scoring one text stays quick.
#[pyclass(frozen, module = "textmill._core")]
pub struct SparseTable(Csr<f64>, usize);

#[pymethods]
impl SparseTable {
    #[new]
    fn new(table: Matrix<'_>) -> PyResult<SparseTable> {
        let table = table.get()?;
        run_here(|| Ok(SparseTable(table.to_owned(), table.width)))
    }

    fn scores<'py>(&self, py: Python<'py>, matrix: Matrix<'_>) -> PyResult<Flat<'py, f64>> {
        let matrix = matrix.get()?;
        Ok(run(py, |job| self.table().scores(matrix, job))?.into_pyarray(py))
    }

    fn scores_of_texts<'py>(
        &self,
        py: Python<'py>,
        texts: Batch,
        recipe: &Recipe,
        words: &Words,
        weights: Weights<'_>,
    ) -> PyResult<[Flat<'py, f64>; 2]> {
        let (columns, weighting) = (Columns::Vocabulary(words.0.clone()), weights.get()?);
        let found = texts.run(py, |source, job| {
            self.table().scores_of_texts(source, &recipe.0, (&columns, &weighting), job)
        })?;
        Ok(found.map(|numbers| numbers.into_pyarray(py)))
    }
}

impl SparseTable {
    fn table(&self) -> Table<'_> {
        Table::Sparse(CsrView::of(&self.0, self.1))
    }
}
