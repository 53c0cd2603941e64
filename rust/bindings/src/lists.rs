//! Long Python lists. Making their items holds the GIL, so it must look for Ctrl-C itself.

use pyo3::prelude::*;
use pyo3::types::PyList;

const STEP: usize = 1 << 16;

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
