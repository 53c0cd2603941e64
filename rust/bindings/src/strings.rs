//! Reads and makes Python strings.
//!
//! Borrowing a string that is not ASCII leaves a UTF-8 copy on it for as long as it lives. So such a string is borrowed
//! only if it is short and a call takes it on its own. All others are encoded into bytes that are freed at once.

use std::mem::MaybeUninit;
use std::ops::Deref;

use pyo3::exceptions::PyUnicodeEncodeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyCFunction, PyString};
use textmill_core::corpus::{MAX_DOCUMENT_BYTES, RecordBatch};
use textmill_core::runtime::Grow;
use textmill_core::simd::push_code_points;

use crate::error::InputError;
use crate::runtime::run_here;

/// In characters.
const LONGEST_BORROWED: usize = 256;
/// A longer text is converted by Python, which needs less memory.
const MOST_CODE_POINTS: usize = 1 << 18;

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
    unsafe { ffi::PyUnicode_GetLength(string.as_ptr()) as usize }
}

/// The C function of `str.isascii`. The stable ABI has no other way to read that flag, and a call by name takes as
/// long as copying a sentence.
fn find_isascii(py: Python<'_>) -> Option<ffi::PyCFunction> {
    let method = PyString::new(py, "").getattr("isascii").ok()?.cast_into_exact::<PyCFunction>().ok()?;
    // SAFETY: the object is a built-in method, for which neither call can fail.
    unsafe {
        let takes_only_self = ffi::PyCFunction_GetFlags(method.as_ptr()) == ffi::METH_NOARGS;
        ffi::PyCFunction_GetFunction(method.as_ptr()).filter(|_| takes_only_self)
    }
}

/// The text of an ASCII string. Such a string is its own UTF-8, so Python keeps no copy.
#[inline]
fn if_ascii<'a>(string: &'a Bound<'_, PyString>) -> Option<&'a str> {
    static ISASCII: PyOnceLock<Option<ffi::PyCFunction>> = PyOnceLock::new();
    let py = string.py();
    let isascii = (*ISASCII.get_or_init(py, || find_isascii(py)))?;
    // SAFETY: a method without arguments takes its object and null, and gives a new reference or an error.
    let answer = unsafe { Bound::from_owned_ptr_or_err(py, isascii(string.as_ptr(), std::ptr::null_mut())) };
    let is_ascii = answer.ok()?.is(&*PyBool::new(py, true));
    is_ascii.then(|| string.to_str().ok())?.filter(|text| text.len() <= MAX_DOCUMENT_BYTES)
}

/// The test for the exact type comes first, since it needs no call into Python.
#[inline]
pub fn as_string<'a, 'py>(object: &'a Bound<'py, PyAny>) -> Option<&'a Bound<'py, PyString>> {
    object.cast_exact().or_else(|_| object.cast()).ok()
}

/// The text of an argument that must be a `str`.
#[inline]
pub fn utf8<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<Utf8<'a>> {
    let Some(string) = as_string(object) else {
        return Err(InputError::new_err(format!("expected a str, not {}", object.get_type().name()?)));
    };
    if length(string) <= LONGEST_BORROWED
        && let Ok(text) = string.to_str()
    {
        return Ok(Utf8::Borrowed(text));
    }
    without_leaving_a_copy(string)
}

/// For each of many strings, on none of which a copy is left.
pub fn with_text<T>(string: &Bound<'_, PyString>, use_text: impl FnOnce(&str) -> T) -> PyResult<T> {
    Ok(use_text(&without_leaving_a_copy(string)?))
}

/// Reads many documents, and leaves a copy on none.
///
/// Python's own conversion to UTF-8 takes a character at a time, and would be the slowest step of encoding.
#[derive(Default)]
pub struct Converter {
    code_points: Vec<u32>,
    text: String,
}

impl Converter {
    #[inline]
    pub fn push(&mut self, string: &Bound<'_, PyString>, batch: &mut RecordBatch) -> PyResult<()> {
        let start = batch.text.len();
        match if_ascii(string) {
            Some(text) => batch.text.grown_for(text.len()).push_str(text),
            None => append(string, &mut batch.text, &mut self.code_points)?,
        }
        batch.spans.push(start..batch.text.len());
        Ok(())
    }

    #[inline]
    pub fn with_text<T>(
        &mut self,
        string: &Bound<'_, PyString>,
        use_text: impl FnOnce(&str) -> T,
    ) -> PyResult<T> {
        if let Some(text) = if_ascii(string) {
            return Ok(use_text(text));
        }
        self.text.clear();
        run_here(|| Ok(append(string, &mut self.text, &mut self.code_points)))??;
        Ok(use_text(&self.text))
    }
}

/// `code_points` is scratch space.
fn append(string: &Bound<'_, PyString>, text: &mut String, code_points: &mut Vec<u32>) -> PyResult<()> {
    let length = length(string);
    if length <= MOST_CODE_POINTS {
        code_points.clear();
        code_points.reserve(length + 64);
        let written = read_code_points(string, code_points.spare_capacity_mut())?.len();
        // SAFETY: that many code points have just been written.
        unsafe { code_points.set_len(written) };
        if push_code_points(text, code_points) {
            return Ok(());
        }
    }
    encoded(string).map(|encoded| text.grown_for(encoded.len()).push_str(&encoded))
}

/// Fails if they do not fit in `room`.
#[inline]
fn read_code_points<'a>(
    string: &Bound<'_, PyString>,
    room: &'a mut [MaybeUninit<u32>],
) -> PyResult<&'a [u32]> {
    // SAFETY: the call writes within the room. Unless it gives null, it has written all the code points.
    unsafe {
        let start = ffi::PyUnicode_AsUCS4(string.as_ptr(), room.as_mut_ptr().cast(), room.len() as _, 0);
        if start.is_null() {
            return Err(PyErr::fetch(string.py()));
        }
        Ok(std::slice::from_raw_parts(start, length(string)))
    }
}

/// As `with_str`, for a token. Many are not ASCII, and Python would allocate twice to give their UTF-8.
#[inline]
pub fn with_token<T>(object: &Bound<'_, PyAny>, use_text: impl FnOnce(&str) -> T) -> PyResult<T> {
    const LONGEST: usize = 24;
    let Some(string) = object.cast_exact::<PyString>().ok().filter(|string| length(string) <= LONGEST) else {
        return with_str(object, use_text);
    };
    let (mut room, mut bytes, mut size) = ([MaybeUninit::uninit(); LONGEST], [0; 4 * LONGEST], 0);
    for &code_point in read_code_points(string, &mut room)? {
        let Some(character) = char::from_u32(code_point) else { return with_str(object, use_text) };
        size += character.encode_utf8(&mut bytes[size..]).len();
    }
    // SAFETY: the bytes are those of whole characters.
    Ok(use_text(unsafe { str::from_utf8_unchecked(&bytes[..size]) }))
}

#[inline]
fn without_leaving_a_copy<'a>(string: &'a Bound<'_, PyString>) -> PyResult<Utf8<'a>> {
    if_ascii(string).map_or_else(|| encoded(string), |text| Ok(Utf8::Borrowed(text)))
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

/// Bytes that form no character become U+FFFD.
#[inline]
pub fn string_of<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyString>> {
    // SAFETY: the pointer and the length are a slice's, and the call returns a new str or null.
    unsafe {
        let string = ffi::PyUnicode_DecodeUTF8(bytes.as_ptr().cast(), bytes.len() as _, c"replace".as_ptr());
        Ok(Bound::from_owned_ptr_or_err(py, string)?.cast_into_unchecked())
    }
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
