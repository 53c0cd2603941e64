//! A numbered list of words.

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use textmill_core::vocab;

#[pyclass(frozen, module = "textmill._core")]
pub struct Words(pub vocab::Words);

#[pymethods]
impl Words {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn to_list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.0.iter())
    }
}

pub fn checked_ids(ids: &PyReadonlyArray1<'_, u32>, words: &vocab::Words) -> PyResult<Vec<u32>> {
    let ids = ids.as_array().to_vec();
    match ids.iter().find(|&&id| id as usize >= words.len()) {
        Some(id) => Err(PyIndexError::new_err(format!("there is no word {id}"))),
        None => Ok(ids),
    }
}
