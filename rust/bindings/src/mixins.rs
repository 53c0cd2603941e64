//! Compiled methods for the public classes, where a Python method's frame would cost as much as its work.
//!
//! A mixin is a class with no fields and no constructor. So a public class that inherits from one is still made,
//! subclassed and pickled as a plain Python class. The mixin's methods find the model in the attribute `_core`.

use pyo3::prelude::*;
use pyo3::{PyClass, intern};

/// An argument that counts as Python's `if` would take it.
pub struct Truthy(pub bool);

impl FromPyObject<'_, '_> for Truthy {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Truthy> {
        object.is_truthy().map(Truthy)
    }
}

#[inline]
pub fn core_of<'py, T: PyClass>(owner: &Bound<'py, PyAny>) -> PyResult<Bound<'py, T>> {
    Ok(owner.getattr(intern!(owner.py(), "_core"))?.cast_into_exact()?)
}
