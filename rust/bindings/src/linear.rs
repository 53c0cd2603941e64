//! The loops of Naive Bayes.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use textmill_core::linear::{self, Table};
use textmill_core::sparse::{Columns, Csr, CsrView};

use crate::arrays::Flat;
use crate::runtime::{run, run_here};
use crate::sparse::{Matrix, Recipe, Weights, to_arrays};
use crate::texts::Texts;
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
    Ok(run(py, |job| table.scores(matrix, job))?.into_pyarray(py))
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
        texts: Texts,
        recipe: &Recipe,
        words: &Words,
        weights: Weights<'_>,
    ) -> PyResult<[Flat<'py, f64>; 2]> {
        let (columns, weighting) = (Columns::Vocabulary(words.0.clone()), weights.get()?);
        let found = run(py, |job| {
            self.table().scores_of_texts(&mut texts.into_source(), &recipe.0, (&columns, &weighting), job)
        })?;
        Ok(found.map(|numbers| numbers.into_pyarray(py)))
    }
}

impl SparseTable {
    fn table(&self) -> Table<'_> {
        Table::Sparse(CsrView::of(&self.0, self.1))
    }
}
