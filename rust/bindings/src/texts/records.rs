//! What a file says of a batch's documents besides their texts.

use std::ffi::OsStr;

use pyo3::prelude::*;
use textmill_core::corpus;

#[pyclass(frozen, module = "textmill._core")]
pub struct Records(pub corpus::Records);

#[pymethods]
impl Records {
    #[getter]
    fn path(&self) -> Option<&OsStr> {
        self.0.path.as_ref().map(|path| path.as_os_str())
    }

    fn __len__(&self) -> usize {
        self.0.lines.len()
    }

    #[getter]
    fn lines(&self) -> &[u64] {
        &self.0.lines
    }

    /// A line of JSON for each document, or nothing.
    #[getter]
    fn labels(&self) -> &str {
        &self.0.labels
    }

    #[getter]
    fn ids(&self) -> &str {
        &self.0.ids
    }

    /// For each document, a line of JSON for each of the other fields.
    #[getter]
    fn others(&self) -> &str {
        &self.0.others
    }

    #[getter]
    fn are_cells(&self) -> bool {
        self.0.are_cells
    }

    #[getter]
    fn skipped(&self) -> Vec<String> {
        self.0.skipped.clone()
    }

    /// The batch's rows, if the file is Parquet. They hold its labels and ids.
    #[getter]
    fn parquet_rows(&self) -> Option<&Py<PyAny>> {
        self.0.foreign.as_ref()?.downcast_ref()
    }
}
