//! The core's errors as Python's exceptions, and back.

use std::io;
use std::path::PathBuf;

use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError};
use pyo3::prelude::*;
use textmill_core::Error;

pyo3::import_exception!(textmill.errors, InputError);
pyo3::import_exception!(textmill.errors, FormatError);

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Input(message) => InputError::new_err(message),
        Error::Format(message) => FormatError::new_err(message),
        Error::OutOfMemory | Error::TooLarge(_) => PyMemoryError::new_err(error.to_string()),
        // A limit on the address space counts mapped files too.
        Error::Io { source, .. } | Error::Spill { source, .. }
            if source.kind() == io::ErrorKind::OutOfMemory =>
        {
            to_python(Error::OutOfMemory)
        }
        Error::Io { path, source } => os_error(path, &source, ""),
        Error::Spill { folder, source } => os_error(
            folder,
            &source,
            " for the temporary files that take what exceeds the memory budget; tm.set_memory can raise it, or name another folder",
        ),
        Error::Foreign(error) => {
            error.downcast().map_or_else(|other| PyRuntimeError::new_err(other.to_string()), |error| *error)
        }
        Error::Stopped => PyRuntimeError::new_err(error.to_string()),
    }
}

fn os_error(path: PathBuf, source: &io::Error, advice: &str) -> PyErr {
    let Some(code) = source.raw_os_error() else {
        return PyOSError::new_err(format!("{}: {source}{advice}", path.display()));
    };
    let message = source.to_string().replace(&format!(" (os error {code})"), "") + advice;
    // From the code, Python picks the subclass. It reads the fourth argument on Windows only.
    PyOSError::new_err((code, message, path.into_os_string(), cfg!(windows).then_some(code)))
}

pub fn from_python(error: PyErr) -> Error {
    Error::Foreign(Box::new(error))
}
