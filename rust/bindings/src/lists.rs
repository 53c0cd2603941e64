//! Python lists, and the named tuples in them.

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple, PyType};

const STEP: usize = 1 << 16;

/// Making a long list's items holds the GIL, so this looks for Ctrl-C itself.
pub fn list_of<'py, T: IntoPyObject<'py>>(
    py: Python<'py>,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
) -> PyResult<Bound<'py, PyList>> {
    let mut items = items.into_iter();
    let list = PyList::new(py, items.by_ref().take(STEP))?;
    while items.len() > 0 {
        py.check_signals()?;
        list.set_slice(list.len(), list.len(), PyList::new(py, items.by_ref().take(STEP))?.as_any())?;
    }
    Ok(list)
}

/// As `list_of`, for items whose making can fail.
pub fn try_list_of<'py, T>(
    py: Python<'py>,
    items: impl IntoIterator<Item = PyResult<Bound<'py, T>>, IntoIter: ExactSizeIterator>,
) -> PyResult<Bound<'py, PyList>> {
    struct Attempt<'py>(PyResult<Bound<'py, PyAny>>);

    impl<'py> IntoPyObject<'py> for Attempt<'py> {
        type Target = PyAny;
        type Output = Bound<'py, PyAny>;
        type Error = PyErr;

        fn into_pyobject(self, _: Python<'py>) -> PyResult<Self::Output> {
            self.0
        }
    }

    list_of(py, items.into_iter().map(|item| Attempt(item.map(Bound::into_any))))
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
