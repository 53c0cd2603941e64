//! A dict of options as one of the core's structs, and back. The stub has a TypedDict for each.

use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::InputError;

pub struct Options<T>(pub T);

impl<T: DeserializeOwned> FromPyObject<'_, '_> for Options<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let options = pythonize::depythonize(&object);
        options.map(Options).map_err(|error| InputError::new_err(format!("bad options: {error}")))
    }
}

pub fn to_dict<'py>(py: Python<'py>, options: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    Ok(pythonize::pythonize(py, options)?)
}
