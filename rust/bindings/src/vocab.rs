//! A numbered list of words, and a corpus as ids.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use textmill_core::runtime::collected;
use textmill_core::vocab::{self, Rows, WordsBuilder};

use crate::arrays::{Flat, copy};
use crate::error::from_python;
use crate::lists::list_of;
use crate::runtime::{run, run_here, run_on};
use crate::strings::{Text, with_str};
use crate::text::SegmenterArgument;
use crate::texts::Texts;

#[pyclass(frozen, module = "textmill._core")]
pub struct Words(pub vocab::Words);

#[pymethods]
impl Words {
    #[classattr]
    const NO_ID: u32 = vocab::NO_ID;

    #[new]
    fn new(words: &Bound<'_, PyAny>) -> PyResult<Words> {
        collect_words(words, |word, builder| with_str(word, |word| builder.push(word))).map(Words)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn followed_by(&self, other: &Words) -> PyResult<Words> {
        run_here(|| Ok(Words(self.0.iter().chain(other.0.iter()).collect())))
    }

    fn to_list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        list_of(py, self.0.iter())
    }

    fn id(&self, word: Text) -> PyResult<Option<u32>> {
        // The first lookup builds the index.
        run_here(|| Ok(self.0.id(&word.0)))
    }

    fn ids_of<'py>(&self, py: Python<'py>, others: &Words) -> PyResult<Flat<'py, u32>> {
        Ok(run(py, |job| self.0.ids_of(&others.0, job))?.into_pyarray(py))
    }

    fn merged<'py>(&self, py: Python<'py>, other: &Words) -> PyResult<(Words, Vec<Flat<'py, u32>>)> {
        let (words, new_ids) = run(py, |_| Ok(vocab::Words::merged(&[&self.0, &other.0])))?;
        Ok((Words(words), new_ids.into_iter().map(|ids| ids.into_pyarray(py)).collect()))
    }

    fn select(&self, ids: PyReadonlyArray1<'_, u32>) -> PyResult<Words> {
        let ids = checked_ids(&ids, &self.0)?;
        run_here(|| Ok(Words(self.0.select(&ids))))
    }
}

/// A corpus as ids, which Python keeps only for the length of one call.
#[pyclass(module = "textmill._core")]
pub struct IdCorpus(pub vocab::IdCorpus);

#[pymethods]
impl IdCorpus {
    #[new]
    fn new(
        py: Python<'_>,
        texts: Texts,
        segmenter: SegmenterArgument,
        keep_ids: bool,
        threads: Option<usize>,
    ) -> PyResult<IdCorpus> {
        let read = if keep_ids { vocab::IdCorpus::read } else { vocab::IdCorpus::count };
        run_on(py, threads, |job| read(&mut texts.into_source(), segmenter.0.as_dyn(), Rows::Documents, job))
            .map(IdCorpus)
    }

    #[getter]
    fn documents(&self) -> u64 {
        self.0.rows
    }

    #[getter]
    fn is_tokenized(&self) -> bool {
        self.0.is_tokenized
    }

    #[getter]
    fn longest_document(&self) -> usize {
        self.0.offsets.windows(2).map(|row| row[1] - row[0]).max().unwrap_or(0)
    }

    fn words(&self) -> Words {
        Words(self.0.words.clone())
    }

    fn counts<'py>(&self, py: Python<'py>) -> PyResult<Flat<'py, u64>> {
        copy(py, &self.0.counts)
    }

    fn adopt(&mut self, py: Python<'_>, vocabulary: &Words, threads: Option<usize>) -> PyResult<()> {
        run_on(py, threads, |job| self.0.adopt(&vocabulary.0, job))
    }

    fn digest(&self, py: Python<'_>) -> u64 {
        py.detach(|| self.0.digest())
    }
}

/// The words that `push` makes of the items of an iterable.
pub fn collect_words(
    items: &Bound<'_, PyAny>,
    push: impl Fn(&Bound<'_, PyAny>, &mut WordsBuilder) -> PyResult<u32>,
) -> PyResult<vocab::Words> {
    let mut items = items.try_iter()?;
    run_here(|| {
        let mut builder = WordsBuilder::default();
        items.try_for_each(|item| push(&item?, &mut builder).map(drop)).map_err(from_python)?;
        Ok(builder.finish())
    })
}

pub fn checked_ids(ids: &PyReadonlyArray1<'_, u32>, words: &vocab::Words) -> PyResult<Vec<u32>> {
    let ids = ids.as_array();
    let ids = run_here(|| Ok(collected(ids.iter().copied())))?;
    match ids.iter().find(|&&id| id as usize >= words.len()) {
        Some(id) => Err(PyIndexError::new_err(format!("there is no word {id}"))),
        None => Ok(ids),
    }
}
