//! A column of strings, read in place through Arrow's C stream interface.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::sync::Mutex;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::{
    Array, GenericStringArray, LargeStringArray, OffsetSizeTrait, StringArray, StringViewArray,
};
use arrow_schema::DataType;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use textmill_core::corpus::{BATCH_BYTES, Chunk, MAX_DOCUMENT_BYTES, RecordBatch, SafeBoundary, Split};
use textmill_core::runtime::Job;
use textmill_core::{Error, Result, ensure};

use crate::error::{from_python, to_python};

/// The specification's `ArrowArrayStream`. arrow-array's own reader takes only tables.
#[repr(C)]
#[derive(Default)]
struct Stream {
    get_schema: Option<unsafe extern "C" fn(*mut Stream, *mut FFI_ArrowSchema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Stream, *mut FFI_ArrowArray) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut Stream) -> *const c_char>,
    /// `None` in a stream that has been moved away.
    release: Option<unsafe extern "C" fn(*mut Stream)>,
    private_data: *mut c_void,
}

// SAFETY: the specification lets a stream move between threads, if one uses it at a time.
unsafe impl Send for Stream {}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: we own the stream, and the specification has its owner call this once.
            unsafe { release(self) }
        }
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::Input(format!("the Arrow column could not be read: {cause}"))
}

impl Stream {
    fn data_type(&mut self) -> Result<DataType> {
        let mut schema = FFI_ArrowSchema::empty();
        let get_schema = self.get_schema.filter(|_| self.release.is_some());
        // SAFETY: the stream is live, and the schema is ours to fill.
        let code = get_schema.map(|get_schema| unsafe { get_schema(self, &mut schema) });
        self.check(code)?;
        Ok(DataType::try_from(&schema).unwrap_or(DataType::Null))
    }

    /// # Safety
    /// `data_type` is what `Stream::data_type` gave for this stream. The array's buffers are read as that type.
    unsafe fn next_array(&mut self, data_type: &DataType) -> Result<Option<Strings>> {
        let mut array = FFI_ArrowArray::empty();
        // SAFETY: the stream is live, and the array is ours to fill.
        let code = self.get_next.map(|get_next| unsafe { get_next(self, &mut array) });
        self.check(code)?;
        if array.is_released() {
            return Ok(None);
        }
        // SAFETY: the array comes from the stream whose schema has this type.
        let data = unsafe { from_ffi_and_data_type(array, data_type.clone()) }.map_err(unreadable)?;
        data.validate().map_err(unreadable)?;
        Ok(Some(match data_type {
            DataType::Utf8 => Strings::Narrow(data.into()),
            DataType::LargeUtf8 => Strings::Wide(data.into()),
            _ => Strings::Views(data.into()),
        }))
    }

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
        Err(unreadable(cause.to_string_lossy()))
    }
}

#[derive(Clone)]
enum Strings {
    Narrow(StringArray),
    Wide(LargeStringArray),
    Views(StringViewArray),
}

impl Strings {
    fn array(&self) -> &dyn Array {
        match self {
            Strings::Narrow(array) => array,
            Strings::Wide(array) => array,
            Strings::Views(array) => array,
        }
    }

    /// `None` if the row's offsets lead outside its buffer. The arrays' own `value` would trust them.
    fn bytes(&self, row: usize) -> Option<&[u8]> {
        fn between_offsets<O: OffsetSizeTrait>(array: &GenericStringArray<O>, row: usize) -> Option<&[u8]> {
            let offsets = array.value_offsets();
            array.value_data().get(offsets[row].to_usize()?..offsets[row + 1].to_usize()?)
        }
        match self {
            Strings::Narrow(array) => between_offsets(array, row),
            Strings::Wide(array) => between_offsets(array, row),
            Strings::Views(array) => {
                // A view is a length, then either up to 12 bytes, or a prefix, a buffer and a start.
                let [length, _, buffer, start] =
                    [0, 32, 64, 96].map(|shift| (array.views()[row] >> shift) as u32 as usize);
                if length <= 12 {
                    return array.views().inner().get(16 * row + 4..16 * row + 4 + length);
                }
                array.data_buffers().get(buffer)?.get(start..start + length)
            }
        }
    }

    /// `first_row` is the number in the column of the first of `rows`.
    fn batch(&self, rows: Range<usize>, first_row: u64) -> Result<RecordBatch> {
        let (mut batch, nulls) = (RecordBatch::default(), self.array().nulls());
        for (at, row) in rows.zip(first_row..) {
            if nulls.is_some_and(|nulls| nulls.is_null(at)) {
                return Err(missing(row));
            }
            let bytes =
                self.bytes(at).ok_or_else(|| unreadable(format!("row {row} lies outside its buffer")))?;
            ensure!(
                bytes.len() <= MAX_DOCUMENT_BYTES,
                Input,
                "row {row} is longer than the limit of 1 GiB; break it into parts"
            );
            let text = simdutf8::basic::from_utf8(bytes);
            batch.push(text.map_err(|_| Error::Input(format!("row {row} is not valid UTF-8")))?);
        }
        Ok(batch)
    }
}

#[pyclass(frozen, module = "textmill._core")]
pub struct ArrowColumn {
    stream: Mutex<Stream>,
    data_type: DataType,
}

#[pymethods]
impl ArrowColumn {
    /// Takes over what `__arrow_c_stream__` returned. `None`, leaving it as it was, if it is not of strings.
    #[staticmethod]
    fn open(capsule: &Bound<'_, PyCapsule>) -> PyResult<Option<ArrowColumn>> {
        let mut pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast::<Stream>();
        // SAFETY: a capsule of this name holds a stream, and nothing else uses it while we hold the GIL.
        let stream = unsafe { pointer.as_mut() };
        let data_type = stream.data_type().map_err(to_python)?;
        let is_of_strings = matches!(data_type, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View);
        Ok(is_of_strings.then(|| ArrowColumn { stream: Mutex::new(std::mem::take(stream)), data_type }))
    }
}

impl ArrowColumn {
    pub fn split(column: Py<ArrowColumn>) -> Box<dyn Split> {
        Box::new(ColumnSplit { column, array: None, at: 0, row: 0 })
    }

    fn next_array(&self) -> Result<Option<Strings>> {
        let mut stream = self.stream.lock().expect("no earlier read panicked");
        // SAFETY: `open` took the type from this stream.
        unsafe { stream.next_array(&self.data_type) }
    }

    /// For a column of one array.
    pub fn first_array(&self, job: &Job) -> Result<RecordBatch> {
        let Some(strings) = self.next_array()? else { return Ok(RecordBatch::default()) };
        job.advance(strings.array().len() as u64);
        strings.batch(0..strings.array().len(), 0)
    }
}

struct ColumnSplit {
    column: Py<ArrowColumn>,
    array: Option<Strings>,
    /// The next row, within `array` and within the column.
    at: usize,
    row: u64,
}

impl Split for ColumnSplit {
    fn next(&mut self, job: &Job, _: Option<SafeBoundary<'_>>) -> Result<Option<Chunk>> {
        while self.array.as_ref().is_none_or(|strings| self.at == strings.array().len()) {
            let Some(strings) = self.column.get().next_array()? else { return Ok(None) };
            (self.array, self.at) = (Some(strings), 0);
        }
        let strings = self.array.clone().expect("the loop above ends with an array");
        let (start, length, first_row, mut bytes) = (self.at, strings.array().len(), self.row, 0);
        while self.at < length && bytes < BATCH_BYTES {
            bytes += 1 + strings.bytes(self.at).map_or(0, <[u8]>::len);
            self.at += 1;
        }
        let rows = start..self.at;
        self.row += rows.len() as u64;
        job.advance(rows.len() as u64);
        Ok(Some(Chunk::new(bytes, move |_| strings.batch(rows, first_row))))
    }

    /// Its producer may be Python code.
    fn needs_caller(&self) -> bool {
        true
    }
}

fn missing(row: u64) -> Error {
    Python::attach(|py| from_python(super::items::refusal("not_a_text", &py.None().into_bound(py), row)))
}
