//! A column of strings, read in place through Arrow's C data interface.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use textmill_core::corpus::{Batch, CanPart, Chunk, MAX_DOCUMENT_BYTES, Source};
use textmill_core::runtime::Job;
use textmill_core::{Error, Result, ensure};

use crate::error::{from_python, to_python};

// The three structures of the specification. One whose `release` is null is empty.

#[repr(C)]
struct Schema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *mut *mut Schema,
    dictionary: *mut Schema,
    release: Option<unsafe extern "C" fn(*mut Schema)>,
    private_data: *mut c_void,
}

#[repr(C)]
struct Array {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const u8,
    children: *mut *mut Array,
    dictionary: *mut Array,
    release: Option<unsafe extern "C" fn(*mut Array)>,
    private_data: *mut c_void,
}

#[repr(C)]
struct Stream {
    get_schema: Option<unsafe extern "C" fn(*mut Stream, *mut Schema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Stream, *mut Array) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut Stream) -> *const c_char>,
    release: Option<unsafe extern "C" fn(*mut Stream)>,
    private_data: *mut c_void,
}

macro_rules! released_on_drop {
    ($($type:ty),*) => {$(
        impl Default for $type {
            fn default() -> Self {
                // SAFETY: every field is a number, a raw pointer or an optional function.
                unsafe { std::mem::zeroed() }
            }
        }

        impl Drop for $type {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: we own the structure, and the specification has its owner call this once.
                    unsafe { release(self) }
                }
            }
        }

        // SAFETY: the specification lets a structure move between threads, if one uses it at a time.
        unsafe impl Send for $type {}
    )*};
}

released_on_drop!(Schema, Array, Stream);

#[derive(Clone, Copy)]
enum Layout {
    Offsets32,
    Offsets64,
    Views,
}

impl Array {
    /// `None` for a missing value.
    ///
    /// # Safety
    /// The array has this layout, and more than `row` rows.
    unsafe fn get(&self, layout: Layout, row: usize) -> Option<&[u8]> {
        let at = self.offset as usize + row;
        // SAFETY: the specification gives each layout these buffers, and the producer has filled them.
        unsafe {
            let buffer = |index: usize| *self.buffers.add(index);
            if self.null_count != 0 && !buffer(0).is_null() && *buffer(0).add(at / 8) >> (at % 8) & 1 == 0 {
                return None;
            }
            let narrow = |index: usize| buffer(1).cast::<i32>().add(index).read_unaligned() as usize;
            let wide = |index: usize| buffer(1).cast::<i64>().add(index).read_unaligned() as usize;
            let (data, start, length) = match layout {
                Layout::Offsets32 => (2, narrow(at), narrow(at + 1) - narrow(at)),
                Layout::Offsets64 => (2, wide(at), wide(at + 1) - wide(at)),
                // A view is a length, then either up to 12 bytes, or a prefix, a buffer and a start.
                Layout::Views if narrow(4 * at) <= 12 => (1, 16 * at + 4, narrow(4 * at)),
                Layout::Views => (2 + narrow(4 * at + 2), narrow(4 * at + 3), narrow(4 * at)),
            };
            Some(if length == 0 { &[] } else { std::slice::from_raw_parts(buffer(data).add(start), length) })
        }
    }
}

struct Reader {
    stream: Stream,
    layout: Layout,
    array: Array,
    /// The next row, within `array` and within the column.
    at: usize,
    row: u64,
}

#[pyclass(frozen, module = "textmill._core")]
pub struct ArrowColumn(Mutex<Reader>);

#[pymethods]
impl ArrowColumn {
    /// Takes over what `__arrow_c_stream__` returned. `None` if the column is not of strings.
    #[staticmethod]
    fn open(capsule: &Bound<'_, PyCapsule>) -> PyResult<Option<ArrowColumn>> {
        let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast::<Stream>();
        // SAFETY: a capsule of this name holds a stream, and leaving an empty one in its place moves it out.
        let mut stream = unsafe { pointer.replace(Stream::default()) };
        let mut schema = Schema::default();
        let get_schema = stream.get_schema.filter(|_| stream.release.is_some());
        // SAFETY: the stream is live, and the schema is ours to fill.
        let code = get_schema.map(|get_schema| unsafe { get_schema(&mut stream, &mut schema) });
        stream.check(code).map_err(to_python)?;
        // SAFETY: a filled schema has a format, which ends with NUL.
        let layout = match unsafe { CStr::from_ptr(schema.format) }.to_bytes() {
            b"u" => Layout::Offsets32,
            b"U" => Layout::Offsets64,
            b"vu" => Layout::Views,
            _ => return Ok(None),
        };
        Ok(Some(ArrowColumn(Mutex::new(Reader { stream, layout, array: Array::default(), at: 0, row: 0 }))))
    }
}

impl Stream {
    /// `code` is what its last call returned; `None` if it could not be called.
    fn check(&mut self, code: Option<c_int>) -> Result<()> {
        ensure!(code.is_some(), Input, "the Arrow column has been read already");
        if code == Some(0) {
            return Ok(());
        }
        // SAFETY: the stream is live, and its last call failed.
        let message = self.get_last_error.map(|get| unsafe { get(self) }).filter(|text| !text.is_null());
        // SAFETY: a message ends with NUL, and lasts until the stream's next call.
        let cause = message.map_or(c"no cause is given", |text| unsafe { CStr::from_ptr(text) });
        Err(Error::Input(format!("the Arrow column could not be read: {}", cause.to_string_lossy())))
    }
}

impl ArrowColumn {
    pub fn source(column: Py<ArrowColumn>) -> impl Source + Send {
        ColumnSource(column)
    }
}

struct ColumnSource(Py<ArrowColumn>);

impl Source for ColumnSource {
    fn next(&mut self, job: &Job, _: Option<CanPart<'_>>) -> Result<Option<Chunk>> {
        let Reader { stream, layout, array, at, row } =
            &mut *self.0.get().0.lock().expect("no earlier panic");
        let mut batch = Batch::default();
        while !batch.is_full() && stream.release.is_some() {
            if *at == array.length as usize {
                (*array, *at) = (Array::default(), 0);
                // SAFETY: the stream is live, and the array is ours to fill.
                let code = stream.get_next.map(|get_next| unsafe { get_next(stream, array) });
                stream.check(code)?;
                if array.release.is_none() {
                    *stream = Stream::default();
                }
                continue;
            }
            // SAFETY: the layout is that of the stream's schema, and `at` is below the length.
            let bytes = unsafe { array.get(*layout, *at) }.ok_or_else(|| missing(*row))?;
            ensure!(
                bytes.len() <= MAX_DOCUMENT_BYTES,
                Input,
                "row {row} is longer than the limit of 1 GiB; break it into parts"
            );
            batch.push(
                simdutf8::basic::from_utf8(bytes)
                    .map_err(|_| Error::Input(format!("row {row} is not valid UTF-8")))?,
            );
            (*at, *row) = (*at + 1, *row + 1);
        }
        job.advance(batch.spans.len() as u64);
        Ok((!batch.spans.is_empty()).then_some(Chunk::Ready(batch)))
    }
}

fn missing(row: u64) -> Error {
    Python::attach(|py| from_python(super::items::refusal("not_a_text", &py.None().into_bound(py), row)))
}
