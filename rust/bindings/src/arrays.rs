//! Shows a model's arrays to NumPy without copying them.

use numpy::ndarray::ArrayView1;
use numpy::{Element, PyArray1, PyArrayMethods};
use pyo3::PyClass;
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;

pub type Flat<'py, T> = Bound<'py, PyArray1<T>>;

/// A read-only array over what `select` borrows from `owner`, which the array keeps alive.
pub fn view<'py, O, T>(owner: &Bound<'py, O>, select: impl FnOnce(&O) -> &[T]) -> Bound<'py, PyArray1<T>>
where
    O: PyClass<Frozen = True> + Sync,
    T: Element,
{
    let items = ArrayView1::from(select(owner.get()));
    // SAFETY: a frozen class is never borrowed mutably, so what it lends stays in place for as long as it lives.
    let array = unsafe { PyArray1::borrow_from_array(&items, owner.clone().into_any()) };
    array.readwrite().make_nonwriteable();
    array
}
