//! N-gram counts.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use textmill_core::ngram;

use crate::arrays::Flat;
use crate::runtime::{run, run_here};
use crate::strings::Text;
use crate::text::{SegmenterArgument, segmenter_to_python};
use crate::texts::Texts;
use crate::vocab::Words;

#[pyclass(frozen, module = "textmill._core")]
pub struct NgramCounts(pub ngram::NgramCounts);

#[pymethods]
impl NgramCounts {
    #[classattr]
    const START: u32 = ngram::START;
    #[classattr]
    const END: u32 = ngram::END;
    #[classattr]
    const MAX_ORDER: usize = ngram::MAX_ORDER;

    #[staticmethod]
    fn count(
        py: Python<'_>,
        texts: Texts,
        segmenter: SegmenterArgument,
        order: usize,
    ) -> PyResult<Option<NgramCounts>> {
        Ok(run(py, |job| ngram::NgramCounts::count(&mut texts.into_source(), segmenter.0, order, job))?
            .map(NgramCounts))
    }

    #[getter]
    fn segmenter<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        segmenter_to_python(py, self.0.segmenter())
    }

    #[getter]
    fn order(&self) -> usize {
        self.0.order()
    }

    fn symbols(&self, key: Text) -> PyResult<Vec<u32>> {
        run_here(|| Ok(self.0.symbols(&key.0)))
    }

    fn get(&self, symbols: Vec<u32>) -> u64 {
        self.0.get(&symbols)
    }

    fn successors(&self, context: Vec<u32>, limit: usize) -> Vec<(Option<&str>, u64)> {
        let word = |symbol: u32| symbol.checked_sub(ngram::FIRST_WORD).map(|id| self.0.words().get(id));
        self.0.successors(&context, limit).into_iter().map(|(symbol, count)| (word(symbol), count)).collect()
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
        // One string for each word, however many n-grams have it.
        let mut strings: Vec<Option<Bound<'py, PyString>>> = vec![None; words.len()];
        let list = PyList::empty(py);
        for (ids, count) in ids.chunks(length).zip(counts) {
            let string = |&id: &u32| {
                strings[id as usize].get_or_insert_with(|| PyString::new(py, words.get(id))).clone()
            };
            list.append((PyTuple::new(py, ids.iter().map(string))?, count))?;
            py.check_signals()?;
        }
        Ok(list)
    }
}
