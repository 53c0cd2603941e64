//! Reads Python strings.
//!
//! Borrowing a string that is not ASCII leaves a UTF-8 copy on it for as long as it lives. So only a short string that
//! a call takes on its own is borrowed, and all others are encoded into bytes that are freed at once.

use std::ops::Deref;

use pyo3::exceptions::PyUnicodeEncodeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use textmill_core::corpus::MAX_DOCUMENT_BYTES;

use crate::error::InputError;

/// In characters.
const LONGEST_BORROWED: usize = 256;

pub enum Utf8<'a> {
    Borrowed(&'a str),
    /// By Python's strict UTF-8 encoder.
    Encoded(Bound<'a, PyBytes>),
}

impl Deref for Utf8<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Utf8::Borrowed(text) => text,
            // SAFETY: the bytes come from Python's strict UTF-8 encoder.
            Utf8::Encoded(bytes) => unsafe { str::from_utf8_unchecked(bytes.as_bytes()) },
        }
    }
}

/// In characters, whatever a subclass's `__len__` says.
#[inline]
pub fn length(string: &Bound<'_, PyString>) -> usize {
    // SAFETY: the object is a live str, for which this cannot fail.
    unsafe { pyo3::ffi::PyUnicode_GetLength(string.as_ptr()) as usize }
}

/// The text of an argument that must be a `str`.
#[inline]
pub fn utf8<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<Utf8<'a>> {
    let Ok(string) = object.cast_exact::<PyString>().or_else(|_| object.cast()) else {
        return Err(InputError::new_err(format!("expected a str, not {}", object.get_type().name()?)));
    };
    if length(string) <= LONGEST_BORROWED
        && let Ok(text) = string.to_str()
    {
        return Ok(Utf8::Borrowed(text));
    }
    encoded(string)
}

/// For each of many strings, on none of which a copy is left.
pub fn with_text<T>(string: &Bound<'_, PyString>, use_text: impl FnOnce(&str) -> T) -> PyResult<T> {
    Ok(use_text(&encoded(string)?))
}

fn encoded<'py>(string: &Bound<'py, PyString>) -> PyResult<Utf8<'py>> {
    let bytes = match string.encode_utf8() {
        Err(error) if error.is_instance_of::<PyUnicodeEncodeError>(string.py()) => {
            without_surrogates(string)?
        }
        encoded => encoded?,
    };
    if bytes.as_bytes().len() > MAX_DOCUMENT_BYTES {
        return Err(InputError::new_err("a text is longer than the limit of 1 GiB; break it into parts"));
    }
    Ok(Utf8::Encoded(bytes))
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
    Ok(use_text(&utf8(object)?))
}
