//! The Tokenizer.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};
use textmill_core::Result;
use textmill_core::corpus::Edges;
use textmill_core::runtime::{Job, Lazy};
use textmill_core::tokenizer::{self, Call, Format, Layout, Split, train::Learned};

use crate::error::to_python;
use crate::lists::list_of;
use crate::options::{Options, to_dict};
use crate::runtime::{run, run_for};
use crate::strings::{Text, with_str};
use crate::texts::Texts;

#[pyclass(frozen, module = "textmill._core")]
pub struct Tokenizer {
    pub core: Arc<tokenizer::Tokenizer>,
    /// A Python int for each id that has been given out, since making one costs more than encoding its token.
    ints: Lazy<Box<[pyo3::sync::PyOnceLock<Py<PyAny>>]>>,
}

impl From<Arc<tokenizer::Tokenizer>> for Tokenizer {
    fn from(core: Arc<tokenizer::Tokenizer>) -> Self {
        Tokenizer { core, ints: Lazy::new() }
    }
}

/// The special tokens that are found in text; `None` for all.
type Names = Option<Vec<String>>;
/// Ids, offsets and type ids.
type Arrays<'py> = (Bound<'py, PyArray1<u32>>, Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<u32>>);

/// Tokens, merges and scores.
pub type Vocabulary = (Vec<String>, Vec<(String, String)>, Vec<f64>);

pub fn unpack(Learned { tokens, merges, scores }: Learned) -> Vocabulary {
    (tokens, merges, scores)
}

/// The published patterns, by name.
#[pyfunction]
pub fn split_patterns(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    pyo3::types::IntoPyDict::into_py_dict(Split::ALL.map(|split| (split.name(), split.pattern())), py)
}

impl Tokenizer {
    fn ids(&self, text: &str, allowed: &Names, job: &Job) -> Result<Vec<u32>> {
        let mut ids = Vec::with_capacity(text.len() / 2 + 4);
        self.core.encoder().encode(
            text,
            Edges::BOTH,
            &*self.core.allow(allowed.as_deref())?,
            &mut ids,
            job,
        )?;
        Ok(ids)
    }

    fn list<'py>(&self, py: Python<'py>, ids: &[u32]) -> PyResult<Bound<'py, PyList>> {
        let ints =
            self.ints.get(|| (0..self.core.vocab_size()).map(|_| pyo3::sync::PyOnceLock::new()).collect());
        let int = |&id: &u32| {
            let slot = &ints[id as usize];
            slot.get(py).unwrap_or_else(|| {
                let Ok(int) = id.into_pyobject(py);
                let _ = slot.set(py, int.into_any().unbind());
                slot.get(py).expect("the slot was just set")
            })
        };
        list_of(py, ids.iter().map(int))
    }
}

fn total_length(text: &Text, pair: &Option<Text>) -> usize {
    text.0.len() + pair.as_ref().map_or(0, |pair| pair.0.len())
}

#[pymethods]
impl Tokenizer {
    #[new]
    fn new(py: Python<'_>, format: Options<Format>, file: &[u8], origin: Text) -> PyResult<Self> {
        let core = run(py, |_| tokenizer::Tokenizer::parse(format.0, file.to_vec(), &origin.0))?;
        Ok(Arc::new(core).into())
    }

    /// The format and the file that the tokenizer was made from.
    fn file<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyBytes>)> {
        let (format, file) = self.core.file();
        Ok((to_dict(py, format)?, PyBytes::new(py, file)))
    }

    fn facts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_dict(py, &self.core.facts())
    }

    #[getter]
    fn vocab_size(&self) -> usize {
        self.core.vocab_size()
    }

    /// By id.
    fn tokens(&self) -> Vec<Option<&str>> {
        (0..self.core.vocab_size() as u32).map(|id| self.core.token(id)).collect()
    }

    fn token(&self, id: u32) -> Option<&str> {
        self.core.token(id)
    }

    fn id(&self, token: Text) -> Option<u32> {
        self.core.id(&token.0)
    }

    fn merges(&self) -> Vec<(&str, &str)> {
        self.core.merges().collect()
    }

    fn scores(&self) -> Vec<f64> {
        self.core.scores().to_vec()
    }

    fn added_tokens(&self) -> Vec<(&str, u32, bool)> {
        self.core.added_tokens().collect()
    }

    fn is_fallback_byte(&self, id: u32) -> bool {
        self.core.is_fallback_byte(id)
    }

    /// The common call, with as little as possible between Python and the encoder.
    fn encode<'py>(
        &self,
        py: Python<'py>,
        text: &Bound<'py, PyAny>,
        add_special_tokens: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        let ids = with_str(text, |text| {
            run_for(py, text.len(), |job| self.core.encode(text, add_special_tokens, job))
        })??;
        self.list(py, &ids)
    }

    fn encode_with<'py>(
        &self,
        py: Python<'py>,
        text: Text,
        pair: Option<Text>,
        allowed: Names,
        layout: Options<Layout>,
    ) -> PyResult<Bound<'py, PyList>> {
        let ids = run_for(py, total_length(&text, &pair), |job| {
            let second = pair.map(|pair| self.ids(&pair.0, &allowed, job)).transpose()?;
            self.core.assemble_one(&self.ids(&text.0, &allowed, job)?, second.as_deref(), layout.0, |id| id)
        })?;
        self.list(py, &ids)
    }

    fn offsets<'py>(
        &self,
        py: Python<'py>,
        text: Text,
        pair: Option<Text>,
        allowed: Names,
        layout: Options<Layout>,
    ) -> PyResult<Bound<'py, PyList>> {
        let offsets = run_for(py, total_length(&text, &pair), |job| {
            let allowed = self.core.allow(allowed.as_deref())?;
            let second = pair.map(|pair| self.core.offsets(&pair.0, &allowed, job)).transpose()?;
            self.core.assemble_one(
                &self.core.offsets(&text.0, &allowed, job)?,
                second.as_deref(),
                layout.0,
                |_| (0, 0),
            )
        })?;
        list_of(py, offsets)
    }

    fn sample(
        &self,
        py: Python<'_>,
        text: Text,
        alpha: f64,
        seed: u64,
        add_special_tokens: bool,
    ) -> PyResult<Vec<u32>> {
        let layout = Layout { add_special_tokens, ..Layout::default() };
        run_for(py, text.0.len(), |job| {
            self.core.assemble_one(&self.core.sample(&text.0, alpha, seed, job)?, None, layout, |id| id)
        })
    }

    /// The type ids are filled for pairs, or if `with_type_ids`.
    fn encode_batch<'py>(
        &self,
        py: Python<'py>,
        texts: Texts,
        pairs: Option<Texts>,
        allowed: Names,
        layout: Options<Layout>,
        with_type_ids: bool,
    ) -> PyResult<Arrays<'py>> {
        let all = run(py, |job| {
            let (allowed, Options(layout)) = (self.core.allow(allowed.as_deref())?, layout);
            let is_plain = pairs.is_none() && layout.max_length.is_none() && !with_type_ids;
            let call = self.core.call(&allowed, is_plain && layout.add_special_tokens, job);
            let encode = |texts: Texts| self.core.encode_all(&mut texts.into_source(), &call, true);
            let firsts = encode(texts)?;
            if is_plain {
                Ok(firsts)
            } else {
                self.core.assemble(&firsts, pairs.map(encode).transpose()?.as_ref(), layout, job)
            }
        })?;
        Ok((all.ids.into_pyarray(py), all.offsets.into_pyarray(py), all.type_ids.into_pyarray(py)))
    }

    /// The offsets that `encode_batch` would give.
    fn count_tokens<'py>(
        &self,
        py: Python<'py>,
        texts: Texts,
        allowed: Names,
        add_special_tokens: bool,
    ) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let all = run(py, |job| {
            let allowed = self.core.allow(allowed.as_deref())?;
            self.core.encode_all(
                &mut texts.into_source(),
                &self.core.call(&allowed, add_special_tokens, job),
                false,
            )
        })?;
        Ok(all.offsets.into_pyarray(py))
    }

    /// The numbers of the texts' bytes, of their tokens, and of the unknown tokens among those.
    fn measure(&self, py: Python<'_>, texts: Texts) -> PyResult<[u64; 3]> {
        run(py, |job| self.core.measure(&mut texts.into_source(), job))
    }

    /// `around` are the ids that go before and after each document.
    fn encode_to_files(
        &self,
        py: Python<'_>,
        texts: Texts,
        allowed: Names,
        around: [Vec<u32>; 2],
        narrow: bool,
        paths: [PathBuf; 2],
    ) -> PyResult<()> {
        run(py, |job| {
            let call = Call { allowed: &*self.core.allow(allowed.as_deref())?, around, job };
            self.core.encode_to_files(&mut texts.into_source(), &call, narrow, [&paths[0], &paths[1]])
        })
    }

    fn is_safe_boundary(&self, allowed: Names, before: char, after: char) -> PyResult<bool> {
        Ok(self.core.is_safe_boundary_with(
            &*self.core.allow(allowed.as_deref()).map_err(to_python)?,
            before,
            after,
        ))
    }

    fn decode<'py>(
        &self,
        py: Python<'py>,
        ids: PyReadonlyArray1<'_, i64>,
        skip_special: bool,
        as_text: bool,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let ids = ids.as_slice()?;
        Ok(PyBytes::new(
            py,
            &run_for(py, ids.len(), |job| self.core.decode(ids, skip_special, as_text, job))?,
        ))
    }

    fn extend(&self, py: Python<'_>, texts: Texts, wanted: usize) -> PyResult<Vocabulary> {
        run(py, |job| self.core.extend(&mut texts.into_source(), wanted, job)).map(unpack)
    }
}
