//! Reads Python strings without leaving a UTF-8 copy on them, as borrowing one would.

use pyo3::exceptions::PyUnicodeEncodeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use textmill_core::corpus::MAX_DOCUMENT_BYTES;

use crate::error::InputError;

pub fn with_text<T>(string: &Bound<'_, PyString>, use_text: impl FnOnce(&str) -> T) -> PyResult<T> {
    let bytes = match string.encode_utf8() {
        Err(error) if error.is_instance_of::<PyUnicodeEncodeError>(string.py()) => {
            without_surrogates(string)?
        }
        encoded => encoded?,
    };
    if bytes.as_bytes().len() > MAX_DOCUMENT_BYTES {
        return Err(InputError::new_err("a text is longer than the limit of 1 GiB; break it into parts"));
    }
    // SAFETY: the bytes come from Python's strict UTF-8 encoder.
    Ok(use_text(unsafe { str::from_utf8_unchecked(bytes.as_bytes()) }))
}

/// As in tiktoken, a pair of surrogates is the character that it spells, and a lone one is U+FFFD.
#[cold]
fn without_surrogates<'py>(string: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyBytes>> {
    let utf16 =
        string.py().get_type::<PyString>().call_method1("encode", (string, "utf-16-le", "surrogatepass"))?;
    utf16.call_method1("decode", ("utf-16-le", "replace"))?.cast::<PyString>()?.encode_utf8()
}

/// A `str` argument.
pub struct Text(pub String);

impl FromPyObject<'_, '_> for Text {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Text> {
        with_str(&object, str::to_owned).map(Text)
    }
}

pub fn with_str<T>(object: &Bound<'_, PyAny>, use_text: impl FnOnce(&str) -> T) -> PyResult<T> {
    match object.cast::<PyString>() {
        Ok(string) => with_text(string, use_text),
        Err(_) => Err(InputError::new_err(format!("expected a str, not {}", object.get_type().name()?))),
    }
}
