//! Ids to text.

use std::borrow::Cow;
use std::sync::Arc;

use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};
use pyo3::{ffi, intern};
use textmill_core::runtime::{Grow, Job};
use textmill_core::tokenizer::{self, Decoding, Tokenizer};

use crate::error::{InputError, from_python, to_python};
use crate::runtime::{run_for, run_here};
use crate::strings::string_of;

/// This many ids are decoded in about the time that one byte is encoded.
const IDS_PER_BYTE: usize = 4;

fn id_of(tokenizer: &Tokenizer, number: i64) -> PyResult<u32> {
    u32::try_from(number).map_err(|_| to_python(tokenizer.no_such_id(number)))
}

fn not_ids(py: Python<'_>, cause: PyErr) -> PyErr {
    if cause.is_instance_of::<PyTypeError>(py) || cause.is_instance_of::<PyOverflowError>(py) {
        return InputError::new_err(format!(
            "ids must be one flat sequence of token ids ({})",
            cause.value(py)
        ));
    }
    cause
}

#[inline(always)]
fn extract_id(tokenizer: &Tokenizer, item: &Bound<'_, PyAny>) -> PyResult<u32> {
    id_of(tokenizer, item.extract().map_err(|cause| not_ids(item.py(), cause))?)
}

/// An item that is an int, and could be an id. This takes a third of the time of `extract_id`.
#[inline(always)]
fn plain_id(list: &Bound<'_, PyList>, index: usize) -> Option<u32> {
    // SAFETY: the item is borrowed from the list, and no Python code runs while it is read.
    let number = unsafe {
        let item = ffi::PyList_GetItem(list.as_ptr(), index as _);
        if item.is_null() || ffi::PyLong_CheckExact(item) == 0 {
            ffi::PyErr_Clear();
            return None;
        }
        // An int that is too large gives -1.
        ffi::PyLong_AsLongAndOverflow(item, &mut 0)
    };
    u32::try_from(number).ok()
}

fn make_room(ids: &mut Vec<u32>, more: usize) -> PyResult<()> {
    run_here(|| Ok(ids.grown_for(more))).map(drop)
}

/// Appends the ids of any iterable of whole numbers.
fn extend_ids(tokenizer: &Tokenizer, ids: &mut Vec<u32>, row: &Bound<'_, PyAny>) -> PyResult<()> {
    let py = row.py();
    if let Ok(list) = row.cast_exact::<PyList>() {
        let length = list.len();
        make_room(ids, length)?;
        for index in 0..length {
            ids.push(match plain_id(list, index) {
                Some(id) => id,
                None => extract_id(tokenizer, &list.get_item(index)?)?,
            });
            if index % (1 << 20) == (1 << 20) - 1 {
                py.check_signals()?;
            }
        }
    } else if let Ok(array) = row.cast::<PyArray1<u32>>()
        && let Ok(own) = array.readonly().as_slice()
    {
        make_room(ids, own.len())?;
        ids.extend_from_slice(own);
    } else if let Ok(array) = row.cast::<PyArray1<i64>>()
        && let Ok(own) = array.readonly().as_slice()
    {
        make_room(ids, own.len())?;
        own.iter().try_for_each(|&number| id_of(tokenizer, number).map(|id| ids.push(id)))?;
    } else {
        // Arrays and tensors make their own lists much faster than they are iterated over.
        let items = match row.getattr_opt(intern!(py, "tolist"))? {
            Some(tolist) => tolist.call0()?,
            None => row.clone(),
        };
        let list = py.get_type::<PyList>().call1((items,)).map_err(|cause| not_ids(py, cause))?;
        extend_ids(tokenizer, ids, &list)?;
    }
    Ok(())
}

/// A str if `how.as_text`, and else bytes.
pub fn decode<'py>(
    tokenizer: &Tokenizer,
    row: &Bound<'py, PyAny>,
    how: Decoding,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, mut ids, mut bytes) = (row.py(), Vec::new(), Vec::new());
    extend_ids(tokenizer, &mut ids, row)?;
    run_for(py, ids.len() / IDS_PER_BYTE, |job| tokenizer.decode(&ids, how, &mut bytes, job))?;
    Ok(if how.as_text { string_of(py, &bytes)?.into_any() } else { PyBytes::new(py, &bytes).into_any() })
}

/// The rows of ids that `decode_batch` takes.
#[derive(FromPyObject)]
pub enum Rows<'py> {
    /// All ids, and the offsets of the rows.
    Flat(PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, i64>),
    Each(Bound<'py, PyList>),
}

pub fn decode_batch<'py>(
    py: Python<'py>,
    tokenizer: &Tokenizer,
    rows: Rows<'py>,
    how: Decoding,
) -> PyResult<Bound<'py, PyList>> {
    let (ids, offsets): (Cow<'_, [u32]>, Cow<'_, [i64]>) = match &rows {
        Rows::Flat(ids, offsets) => (ids.as_slice()?.into(), offsets.as_slice()?.into()),
        Rows::Each(rows) => {
            let (mut ids, mut offsets) = (Vec::new(), vec![0]);
            for row in rows {
                extend_ids(tokenizer, &mut ids, &row)?;
                offsets.push(ids.len() as i64);
                py.check_signals()?;
            }
            (ids.into(), offsets.into())
        }
    };
    if !offsets.is_sorted() || offsets.iter().any(|&offset| offset as usize > ids.len()) {
        return Err(InputError::new_err("the batch's offsets do not belong to its ids"));
    }
    let texts = PyList::empty(py).unbind();
    let append = |py: Python<'_>, bytes: &[u8], ends: &[usize]| {
        let starts = [0].iter().chain(ends);
        starts
            .zip(ends)
            .try_for_each(|(&start, &end)| texts.bind(py).append(string_of(py, &bytes[start..end])?))
    };
    run_for(py, ids.len() / IDS_PER_BYTE + offsets.len(), |job| {
        let rows = offsets.windows(2).map(|bounds| &ids[bounds[0] as usize..bounds[1] as usize]);
        tokenizer.decode_all(rows, how, job, |bytes, ends| {
            Python::attach(|py| append(py, bytes, ends)).map_err(from_python)
        })
    })?;
    Ok(texts.into_bound(py))
}

/// Decodes ids as they are generated. What `step` and `finish` return joins to what `decode` gives.
#[pyclass(module = "textmill._core")]
pub struct StreamDecoder {
    tokenizer: Arc<Tokenizer>,
    state: tokenizer::StreamDecoder,
    job: Job,
}

impl StreamDecoder {
    /// The prompt's text is not given out, but what follows is decoded as its continuation.
    pub fn new(
        tokenizer: Arc<Tokenizer>,
        skip_special: bool,
        prompt: &Bound<'_, PyAny>,
    ) -> PyResult<StreamDecoder> {
        let (mut ids, mut state) = (Vec::new(), tokenizer::StreamDecoder::new(skip_special));
        extend_ids(&tokenizer, &mut ids, prompt)?;
        run_for(prompt.py(), ids.len(), |job| {
            ids.iter()
                .enumerate()
                .try_for_each(|(at, &id)| state.step(&tokenizer, id, job).and_then(|_| job.check_at(at)))
        })?;
        Ok(StreamDecoder { tokenizer, state, job: Job::new(1) })
    }
}

#[pymethods]
impl StreamDecoder {
    /// The text that this id completes. It is empty while a character is still incomplete.
    fn step(&mut self, id: &Bound<'_, PyAny>) -> PyResult<&str> {
        let id = extract_id(&self.tokenizer, id)?;
        run_here(|| self.state.step(&self.tokenizer, id, &self.job))
    }

    /// Whatever is still held back. Call it after the last id.
    fn finish(&mut self) -> PyResult<&str> {
        run_here(|| self.state.finish(&self.tokenizer, &self.job))
    }
}
