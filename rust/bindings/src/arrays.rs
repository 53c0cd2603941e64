//! A model's arrays as NumPy's.

use numpy::ndarray::ArrayView1;
use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ARRAY_WRITEABLE};
use numpy::{Element, IntoPyArray, PyArray1, PyUntypedArrayMethods};
use pyo3::PyClass;
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;
use textmill_core::runtime::copied;

use crate::runtime::run_here;

pub type Flat<'py, T> = Bound<'py, PyArray1<T>>;

/// The numpy crate's own copy panics where memory is short.
pub fn copy<'py, T: Element + Clone>(py: Python<'py>, items: &[T]) -> PyResult<Flat<'py, T>> {
    Ok(run_here(|| Ok(copied(items)))?.into_pyarray(py))
}

/// A read-only array over what `select` borrows from `owner`, which the array keeps alive.
pub fn view<'py, O, T>(owner: &Bound<'py, O>, select: impl FnOnce(&O) -> &[T]) -> Bound<'py, PyArray1<T>>
where
    O: PyClass<Frozen = True> + Sync,
    T: Element,
{
    let items = ArrayView1::from(select(owner.get()));
    // SAFETY: a frozen class is never borrowed mutably, so what it lends stays in place for as long as it lives.
    read_only(unsafe { PyArray1::borrow_from_array(&items, owner.clone().into_any()) })
}

/// For an array that has just been made. The numpy crate's own way takes longer than making a view does.
pub fn read_only<T: Element>(array: Flat<'_, T>) -> Flat<'_, T> {
    // SAFETY: the pointer is to a live array, and nobody else has it yet.
    unsafe { (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).flags &= !NPY_ARRAY_WRITEABLE };
    array
}
