//! N-gram counts.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyInt, PyList, PySequence, PyString, PyTuple, PyType};
use textmill_core::ngram::{self, Lexicon, MAX_ORDER};
use textmill_core::simd::prefetch;
use textmill_core::text::Sentences;

use crate::arrays::Flat;
use crate::batch::Batch;
use crate::error::InputError;
use crate::lists::{pair, slice_of, try_list_of, tuple_of};
use crate::mixins::core_of;
use crate::options::{Options, to_dict};
use crate::runtime::{run, run_here};
use crate::strings::utf8;
use crate::text::{SegmenterArgument, segmenter_to_python};
use crate::vocab::Words;

/// Visits the symbols of a word, or of a `textmill.ngram.Boundary`.
#[inline]
pub fn each_symbol(lexicon: Lexicon<'_>, key: &Bound<'_, PyAny>, mut visit: impl FnMut(u32)) -> PyResult<()> {
    static BOUNDARY: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let text = utf8(key)?;
    if let Some(symbol) = ngram::boundary(&text)
        && key.is_instance(BOUNDARY.import(key.py(), "textmill.ngram", "Boundary")?)?
    {
        visit(symbol);
        return Ok(());
    }
    run_here(|| {
        lexicon.each_symbol(&text, visit);
        Ok(())
    })
}

/// Every run of `n` tokens, in order: `ngrams(["ala", "ma", "kota"], 2)` is `[("ala", "ma"), ("ma", "kota")]`.
#[pyfunction]
pub fn ngrams<'py>(tokens: &Bound<'py, PyAny>, n: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    let py = tokens.py();
    let n: usize = match n.cast_exact::<PyInt>().ok().and_then(|n| n.extract::<isize>().ok()) {
        Some(n @ 1..) => n as usize,
        _ => py.import("textmill._base.check")?.call_method1("whole", ("n", n, 1))?.extract()?,
    };
    // A tuple holds the tokens, since allocating can run code that changes a list.
    let tokens = match tokens.cast_exact::<PyList>() {
        Ok(list) => list.to_tuple(),
        Err(_) => py.get_type::<PyTuple>().call1((tokens,))?.cast_into()?,
    };
    let count = (tokens.len() + 1).saturating_sub(n);
    try_list_of(py, (0..count).map(|start| slice_of(&tokens, start..start + n)))
}

#[pyclass(frozen, subclass, mapping, module = "textmill._core")]
pub struct NgramCountsMixin;

#[pymethods]
impl NgramCountsMixin {
    fn __getitem__(this: &Bound<'_, Self>, ngram: &Bound<'_, PyAny>) -> PyResult<u64> {
        let counts = core_of::<NgramCounts>(this)?;
        let (counts, mut symbols) = (counts.get(), [0; MAX_ORDER]);
        let length = counts.read_ngram(ngram, 1, counts.0.order(), &mut symbols)?;
        Ok(length.map_or(0, |length| counts.0.get(&symbols[..length])))
    }

    fn __contains__(this: &Bound<'_, Self>, ngram: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(Self::__getitem__(this, ngram)? > 0)
    }
}

#[pyclass(frozen, module = "textmill._core")]
pub struct NgramCounts(pub ngram::NgramCounts);

impl NgramCounts {
    /// Writes the symbols of a word or of a sequence of words, and returns their number; `None` if one is unknown.
    #[inline]
    fn read_ngram(
        &self,
        ngram: &Bound<'_, PyAny>,
        fewest: usize,
        most: usize,
        symbols: &mut [u32; MAX_ORDER],
    ) -> PyResult<Option<usize>> {
        let (lexicon, mut length, mut is_known) = (self.0.lexicon(), 0, true);
        let mut push = |symbol| {
            symbols[length.min(MAX_ORDER - 1)] = symbol;
            length += 1;
            is_known &= symbol != lexicon.unknown;
        };
        let words = as_words(ngram)?;
        let count = words.as_ref().map_or(1, |words| words.len());
        if !(fewest..=most).contains(&count) {
            return Err(InputError::new_err(format!(
                "the number of words, for these counts, must be a whole number from {fewest} to {most}, not {count}"
            )));
        }
        match words {
            Some(words) => {
                words.iter_borrowed().try_for_each(|word| each_symbol(lexicon, &word, &mut push))?
            }
            None => each_symbol(lexicon, ngram, &mut push)?,
        }
        // An n-gram with an unknown word never occurs, so its length is no error.
        if is_known && length > most {
            return Err(InputError::new_err(format!(
                "the analyzer splits {} into {length} words, too many for counts of order={}",
                ngram.repr()?,
                self.0.order()
            )));
        }
        Ok(is_known.then_some(length))
    }
}

/// `None` for a key that is a single word.
#[inline]
fn as_words<'py>(key: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyTuple>>> {
    if let Ok(words) = key.cast_exact::<PyTuple>() {
        return Ok(Some(words.clone()));
    }
    if key.is_exact_instance_of::<PyString>() || key.is_instance_of::<PyString>() {
        return Ok(None);
    }
    key.cast::<PySequence>().ok().map(|words| words.to_tuple()).transpose()
}

#[pymethods]
impl NgramCounts {
    #[classattr]
    const START: u32 = ngram::START;
    #[classattr]
    const END: u32 = ngram::END;
    #[classattr]
    const MAX_ORDER: usize = MAX_ORDER;

    #[staticmethod]
    fn count(
        py: Python<'_>,
        texts: Batch,
        for_strings: (SegmenterArgument, Options<Sentences>),
        for_token_lists: (SegmenterArgument, Options<Sentences>),
        order: usize,
    ) -> PyResult<Option<NgramCounts>> {
        let [for_strings, for_token_lists] =
            [for_strings, for_token_lists].map(|(segmenter, sentences)| (segmenter.0, sentences.0));
        Ok(texts
            .run(py, |source, job| {
                ngram::NgramCounts::count(source, for_strings, for_token_lists, order, job)
            })?
            .map(NgramCounts))
    }

    #[getter]
    fn sentences<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_dict(py, &self.0.sentences)
    }

    #[getter]
    fn segmenter<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        segmenter_to_python(py, self.0.segmenter())
    }

    #[getter]
    fn order(&self) -> usize {
        self.0.order()
    }

    fn successors(&self, context: &Bound<'_, PyAny>, limit: usize) -> PyResult<Vec<(Option<&str>, u64)>> {
        let mut symbols = [0; MAX_ORDER];
        let length = self.read_ngram(context, 0, self.0.order() - 1, &mut symbols)?;
        let found = length.map_or(Vec::new(), |length| self.0.successors(&symbols[..length], limit));
        let word = |symbol: u32| symbol.checked_sub(ngram::FIRST_WORD).map(|id| self.0.words().get(id));
        Ok(found.into_iter().map(|(symbol, count)| (word(symbol), count)).collect())
    }

    fn merged(&self, py: Python<'_>, other: &NgramCounts) -> PyResult<NgramCounts> {
        run(py, |job| self.0.merged(&other.0, job)).map(NgramCounts)
    }

    /// How many distinct plain n-grams there are, and how many occurrences of them.
    fn sizes(&self, py: Python<'_>, length: usize) -> PyResult<(u64, u64)> {
        let add = |(distinct, total): (u64, u64), (_, count)| (distinct + 1, total.saturating_add(count));
        run(py, |_| Ok(self.0.plain(length)?.fold((0, 0), add)))
    }

    fn words(&self) -> Words {
        Words(self.0.words().clone())
    }

    /// Word ids, `length` after `length`, and counts.
    fn at_least<'py>(
        &self,
        py: Python<'py>,
        min_count: u64,
        length: usize,
    ) -> PyResult<(Flat<'py, u32>, Flat<'py, u64>)> {
        let (ids, counts) = run(py, |job| self.0.at_least(min_count, length, job))?;
        Ok((ids.into_pyarray(py), counts.into_pyarray(py)))
    }

    fn most_common<'py>(&self, py: Python<'py>, limit: usize, length: usize) -> PyResult<Bound<'py, PyList>> {
        let (ids, counts) = run(py, |job| self.0.most_common(limit, length, job))?;
        let words = self.0.words();
        // One string for each word, however many n-grams have it. Making them in order reads the words in order.
        let mut is_used = vec![false; words.len()];
        ids.iter().for_each(|&id| is_used[id as usize] = true);
        let mut strings = vec![None; words.len()];
        for (id, _) in (0..).zip(is_used).filter(|&(_, is_used)| is_used) {
            strings[id as usize] = Some(PyString::new(py, words.get(id)).into_any());
        }
        let string = |id: &u32| strings[*id as usize].as_ref().expect("each word that is used has a string");
        // The strings lie all over memory, and each one's reference count is about to be written.
        let (mut far, mut near) = (ids.iter().skip(32 * length), ids.iter().skip(16 * length));
        let entry = |(ids, count): (&[u32], u64)| {
            far.by_ref().take(length).for_each(|&id| prefetch(&strings[id as usize]));
            near.by_ref().take(length).for_each(|id| prefetch(string(id).as_ptr()));
            pair(&tuple_of(py, ids.iter().map(string))?, &PyInt::new(py, count))
        };
        try_list_of(py, ids.chunks(length).zip(counts).map(entry))
    }
}
