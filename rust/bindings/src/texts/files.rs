//! Files, and the core's rules for their names and fields, which the Python package follows too.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use pyo3::prelude::*;
use textmill_core::corpus::{self, FileOptions, SafeBoundary};

use crate::error::to_python;
use crate::options::{Options, to_dict};
use crate::runtime::run;
use crate::strings::Text;

/// `textmill.corpus.source.File`
#[derive(FromPyObject)]
pub struct File {
    path: Option<PathBuf>,
    member: Option<PathBuf>,
    options: Options<FileOptions>,
}

impl File {
    pub fn into_options(self) -> FileOptions {
        let mut options = self.options.0;
        (options.path, options.member) = (self.path, self.member);
        options
    }
}

/// `is_safe_boundary` takes two characters.
#[pyfunction]
pub fn divide(
    py: Python<'_>,
    file: File,
    size: u64,
    is_safe_boundary: Option<Py<PyAny>>,
) -> PyResult<Vec<u64>> {
    // The core's test cannot fail, so an exception is kept for later. Calling every place safe ends the search soon.
    let failure = &OnceLock::new();
    let ask = |function: Py<PyAny>| {
        move |before: char, after: char| {
            failure.get().is_some()
                || Python::attach(|py| function.call1(py, (before, after))?.is_truthy(py)).unwrap_or_else(
                    |error| {
                        _ = failure.set(error);
                        true
                    },
                )
        }
    };
    let is_safe_boundary = is_safe_boundary.map(ask);
    let starts = run(py, |job| {
        corpus::divide(
            file.into_options(),
            size,
            is_safe_boundary.as_ref().map(|ask| ask as SafeBoundary<'_>),
            job,
        )
    });
    failure.get().map_or(starts, |error| Err(error.clone_ref(py)))
}

#[pyfunction]
pub fn extension(path: PathBuf) -> String {
    corpus::extension(&path)
}

#[pyfunction]
pub fn format_of(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyAny>> {
    to_dict(py, &corpus::format_of(&path).map_err(to_python)?)
}

#[pyfunction]
pub fn is_data(name: OsString) -> bool {
    corpus::is_data(&name)
}

#[pyfunction]
pub fn is_documentation(path: PathBuf) -> bool {
    corpus::is_documentation(&path)
}

#[pyfunction]
pub fn folder_labels(files: Vec<PathBuf>) -> Vec<Option<String>> {
    corpus::folder_labels(&files)
}

#[pyfunction]
pub fn find_field(wanted: Text, names: Vec<String>) -> Vec<usize> {
    corpus::places_of(&wanted.0, &names)
}
