//! Texts from a Python iterator.

use std::fmt::Write;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyByteArray, PyBytes, PyDict, PyFrozenSet, PyIterator, PySet, PyString, PyTuple};
use textmill_core::Result;
use textmill_core::corpus::{BATCH_BYTES, Chunk, RecordBatch, SafeBoundary, Split};
use textmill_core::runtime::{Grow, Job};

use crate::error::{InputError, from_python};
use crate::strings::{Converter, with_text};

/// This many batches at the start are smaller, so that a list of modest size still keeps several threads busy.
const SMALL_BATCHES: usize = 8;

/// An iterable of strings, or of token lists.
pub struct Items {
    /// `None` once it has ended.
    iterator: Option<Py<PyIterator>>,
    /// Takes an item that is no string, and its row.
    step: Option<Py<PyAny>>,
    /// Whether that step makes the token lists.
    step_tokenizes: bool,
    /// Told if the tokens turn out to be whole numbers. Without it, those are refused.
    on_integer_tokens: Option<Py<PyAny>>,
    are_integers: Option<bool>,
    row: u64,
    batches: usize,
    are_lists: Option<bool>,
    converter: Converter,
}

impl Split for Items {
    fn next(&mut self, job: &Job, _: Option<SafeBoundary<'_>>) -> Result<Option<Chunk>> {
        let first_row = self.row;
        let batch = Python::attach(|py| self.fill(py)).map_err(from_python)?;
        job.advance(self.row - first_row);
        Ok((self.row > first_row).then(|| batch.into()))
    }

    fn needs_caller(&self) -> bool {
        true
    }
}

impl Items {
    pub fn new(
        iterator: Py<PyIterator>,
        step: Option<Py<PyAny>>,
        step_tokenizes: bool,
        on_integer_tokens: Option<Py<PyAny>>,
    ) -> Items {
        Items {
            iterator: Some(iterator),
            step,
            step_tokenizes,
            on_integer_tokens,
            are_integers: None,
            row: 0,
            batches: 0,
            are_lists: None,
            converter: Converter::default(),
        }
    }

    fn fill(&mut self, py: Python<'_>) -> PyResult<RecordBatch> {
        let mut batch = RecordBatch::default();
        let Some(iterator) = self.iterator.take() else { return Ok(batch) };
        for item in iterator.bind(py) {
            let mut item = item?;
            if let Some(step) = &self.step
                && !item.is_instance_of::<PyString>()
            {
                item = step.bind(py).call1((item, self.row))?;
            }
            self.push(&item, &mut batch)?;
            self.row += 1;
            if batch.is_full() || self.batches < SMALL_BATCHES && batch.text.len() >= BATCH_BYTES / 4 {
                self.batches += 1;
                self.iterator = Some(iterator);
                break;
            }
        }
        Ok(batch)
    }

    fn push(&mut self, item: &Bound<'_, PyAny>, batch: &mut RecordBatch) -> PyResult<()> {
        if let Ok(text) = item.cast::<PyString>() {
            self.expect_lists(false)?;
            return self.converter.push(text, batch);
        }
        let is_no_list = item.is_instance_of::<PyBytes>()
            || item.is_instance_of::<PyByteArray>()
            || item.is_instance_of::<PyDict>()
            || item.is_instance_of::<PySet>()
            || item.is_instance_of::<PyFrozenSet>();
        let (false, Ok(tokens)) = (is_no_list, item.try_iter()) else {
            return Err(refusal("not_a_text", item, self.row));
        };
        self.expect_lists(true)?;
        let first = batch.spans.len();
        for token in tokens {
            match token?.cast_into::<PyString>() {
                Ok(token) => {
                    self.expect_integers(item.py(), false)?;
                    with_text(&token, |token| batch.push(token))?;
                }
                Err(other) => self.push_integer(&other.into_inner(), batch)?,
            }
        }
        // A token list from the user's own function is taken as it is.
        if !self.step_tokenizes {
            let mut tokens = batch.spans[first..].iter().map(|span| &batch.text[span.clone()]);
            if tokens.any(if item.is_instance_of::<PyTuple>() { has_several_words } else { is_prose }) {
                return Err(refusal("table_row", item, self.row));
            }
        }
        batch.end_list().map_err(crate::error::to_python)
    }

    /// A whole number is the word of its digits.
    fn push_integer(&mut self, token: &Bound<'_, PyAny>, batch: &mut RecordBatch) -> PyResult<()> {
        let number =
            token.extract::<i64>().map(i128::from).or_else(|_| token.extract::<u64>().map(i128::from));
        let is_taken = self.on_integer_tokens.is_some() && !token.is_instance_of::<PyBool>();
        let (true, Ok(number)) = (is_taken, number) else {
            return Err(refusal("not_a_token", token, self.row));
        };
        self.expect_integers(token.py(), true)?;
        let start = batch.text.len();
        write!(batch.text.grown_for(20), "{number}").expect("writing to a string cannot fail");
        batch.spans.grown_for(1).push(start..batch.text.len());
        Ok(())
    }

    fn expect_integers(&mut self, py: Python<'_>, integers: bool) -> PyResult<()> {
        match (self.are_integers.replace(integers), &self.on_integer_tokens) {
            (None, Some(tell)) if integers => tell.call0(py).map(drop),
            (Some(earlier), _) if earlier != integers => Err(InputError::new_err(format!(
                "row {} mixes numbers with strings as tokens; give only one kind",
                self.row
            ))),
            _ => Ok(()),
        }
    }

    fn expect_lists(&mut self, lists: bool) -> PyResult<()> {
        if *self.are_lists.get_or_insert(lists) == lists {
            return Ok(());
        }
        Err(InputError::new_err(format!(
            "row {} mixes strings with token lists; give only one kind",
            self.row
        )))
    }
}

/// A tuple with such a token is the cells of a table and no token list.
fn has_several_words(token: &str) -> bool {
    token.split_whitespace().nth(1).is_some() || token.chars().count() > 2 && token.contains(['，', '。'])
}

/// A list may hold phrases and names as tokens, but none is this long.
fn is_prose(token: &str) -> bool {
    token.len() > 48 && token.split([' ', '，', '。']).filter(|part| !part.is_empty()).nth(11).is_some()
}

/// The error for an item that is no text, as `function` in `textmill._base.rows` words it.
#[cold]
pub fn refusal(function: &str, item: &Bound<'_, PyAny>, row: u64) -> PyErr {
    let error =
        item.py().import("textmill._base.rows").and_then(|texts| texts.call_method1(function, (item, row)));
    error.map_or_else(|failure| failure, PyErr::from_value)
}
