//! Python lists, and the named tuples in them.

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, ffi};

const STEP: usize = 1 << 16;

/// Making a long list's items holds the GIL, so this looks for Ctrl-C itself.
#[inline]
pub fn list_of<'py, T: IntoPyObject<'py>>(
    py: Python<'py>,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
) -> PyResult<Bound<'py, PyList>> {
    try_list_of(py, items.into_iter().map(|item| item.into_bound_py_any(py)))
}

/// As `list_of`, for items whose making can fail.
#[inline]
pub fn try_list_of<'py, T>(
    py: Python<'py>,
    items: impl IntoIterator<Item = PyResult<Bound<'py, T>>, IntoIter: ExactSizeIterator>,
) -> PyResult<Bound<'py, PyList>> {
    let mut items = items.into_iter();
    let list = PyList::new(py, items.by_ref().take(STEP).map(|item| Attempt(item.map(Bound::into_any))))?;
    for (index, item) in items.enumerate() {
        if index.is_multiple_of(STEP) {
            py.check_signals()?;
        }
        list.append(item?.into_any())?;
    }
    Ok(list)
}

struct Attempt<'py>(PyResult<Bound<'py, PyAny>>);

impl<'py> IntoPyObject<'py> for Attempt<'py> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    #[inline]
    fn into_pyobject(self, _: Python<'py>) -> PyResult<Self::Output> {
        self.0
    }
}

/// `PyTuple::new` crosses into Python five times for a pair, and this once.
#[inline]
pub fn pair<'py>(first: &Bound<'py, PyAny>, second: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: two live objects follow their count, and the call returns a new tuple or null.
    unsafe { Bound::from_owned_ptr_or_err(first.py(), ffi::PyTuple_Pack(2, first.as_ptr(), second.as_ptr())) }
}

#[inline]
pub fn tuple_of<'a, 'py: 'a>(
    py: Python<'py>,
    mut items: impl ExactSizeIterator<Item = &'a Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    if items.len() == 2
        && let (Some(first), Some(second)) = (items.next(), items.next())
    {
        return pair(first, second);
    }
    Ok(PyTuple::new(py, items)?.into_any())
}

/// PyO3's `get_slice` panics where memory is short.
#[inline]
pub fn slice_of<'py>(tuple: &Bound<'py, PyTuple>, span: Range<usize>) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: the object is a live tuple, and the call returns a new reference or null.
    unsafe {
        Bound::from_owned_ptr_or_err(
            tuple.py(),
            ffi::PyTuple_GetSlice(tuple.as_ptr(), span.start as _, span.end as _),
        )
    }
}

/// A subclass of `tuple`, whose instances are made without running its `__new__`, which is Python code.
pub struct NamedTuple<'py> {
    class: Bound<'py, PyType>,
    new_tuple: ffi::newfunc,
    /// From Python 3.14 on a tuple caches its hash, which only `tuple.__new__` sets up.
    can_fill_in_place: bool,
}

impl<'py> FromPyObject<'_, 'py> for NamedTuple<'py> {
    type Error = PyErr;

    fn extract(class: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let class = class.cast::<PyType>()?.to_owned();
        if !class.is_subclass_of::<PyTuple>()? {
            return Err(pyo3::exceptions::PyTypeError::new_err("expected a subclass of tuple"));
        }
        // SAFETY: `tuple` has this slot, and the slot holds a `newfunc`.
        let new_tuple = unsafe {
            let slot = ffi::PyType_GetSlot(&raw mut ffi::PyTuple_Type, ffi::Py_tp_new);
            std::mem::transmute::<*mut std::ffi::c_void, ffi::newfunc>(slot)
        };
        Ok(NamedTuple { can_fill_in_place: class.py().version_info() < (3, 14), class, new_tuple })
    }
}

impl<'py> NamedTuple<'py> {
    pub fn py(&self) -> Python<'py> {
        self.class.py()
    }

    /// As `of`, without the two tuples that it makes on the way.
    pub fn pair(&self, first: Bound<'py, PyAny>, second: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        if !self.can_fill_in_place {
            return self.of((first, second));
        }
        // SAFETY: the type is a subclass of tuple, so this makes one with two empty slots, as `tuple.__new__`
        // does. Nobody else has seen it yet, and each slot takes over a reference.
        unsafe {
            let pair = Bound::from_owned_ptr_or_err(
                self.py(),
                ffi::PyType_GenericAlloc(self.class.as_type_ptr(), 2),
            )?;
            ffi::PyTuple_SetItem(pair.as_ptr(), 0, first.into_ptr());
            ffi::PyTuple_SetItem(pair.as_ptr(), 1, second.into_ptr());
            Ok(pair)
        }
    }

    pub fn of(&self, fields: impl IntoPyObject<'py>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.class.py();
        let arguments = (fields,).into_pyobject(py)?;
        // SAFETY: this is `tuple.__new__(class, fields)` for a subclass of `tuple`, and it returns a new reference.
        unsafe {
            let made = (self.new_tuple)(self.class.as_type_ptr(), arguments.as_ptr(), std::ptr::null_mut());
            Bound::from_owned_ptr_or_err(py, made)
        }
    }
}

/// Keeps Python's garbage collector from starting, as every few hundred new tuples would make it.
pub struct PausedCollector<'py> {
    was_enabled: bool,
    _attached: Python<'py>,
}

impl<'py> PausedCollector<'py> {
    pub fn new(py: Python<'py>) -> Self {
        // SAFETY: the thread is attached.
        PausedCollector { was_enabled: unsafe { ffi::PyGC_Disable() } == 1, _attached: py }
    }
}

impl Drop for PausedCollector<'_> {
    fn drop(&mut self) {
        if self.was_enabled {
            // SAFETY: the thread is still attached.
            unsafe { ffi::PyGC_Enable() };
        }
    }
}
