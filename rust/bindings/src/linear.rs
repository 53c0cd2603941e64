//! The loops of Naive Bayes.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use textmill_core::linear::{self, Table};

use crate::arrays::Flat;
use crate::runtime::{run, run_for};
use crate::sparse::{Matrix, to_arrays};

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

/// The product of `matrix` and a sparse `table`.
#[pyfunction]
pub fn sparse_scores<'py>(
    py: Python<'py>,
    matrix: Matrix<'_>,
    table: Matrix<'_>,
) -> PyResult<Flat<'py, f64>> {
    let (matrix, table) = (matrix.get()?, Table::Sparse(table.get()?));
    Ok(run(py, |job| table.scores(matrix, job))?.into_pyarray(py))
}
