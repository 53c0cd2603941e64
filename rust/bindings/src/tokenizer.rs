//! The Tokenizer.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyList};
use textmill_core::Result;
use textmill_core::runtime::{Job, Lazy};
use textmill_core::sentences::Splitter;
use textmill_core::simd::prefetch;
use textmill_core::tokenizer::{
    self, Call, Decoding, Format, Layout, Located, PassageLimits, Split, train::Learned,
};

use crate::batch::Batch;
use crate::decode::{self, StreamDecoder};
use crate::error::to_python;
use crate::lists::list_of;
use crate::options::{Options, to_dict};
use crate::runtime::{run, run_for};
use crate::strings::{Text, with_str};
use crate::texts::Texts;
use crate::tokenizer_batches::{BatchCall, BatchOptions, Names, PaddingArgument, SPEED};

#[pyclass(frozen, module = "textmill._core")]
pub struct Tokenizer {
    pub core: Arc<tokenizer::Tokenizer>,
    /// A Python int for each id that has been given out, since making one costs more than encoding its token.
    ints: Lazy<Box<[PyOnceLock<Py<PyAny>>]>>,
}

impl From<Arc<tokenizer::Tokenizer>> for Tokenizer {
    fn from(core: Arc<tokenizer::Tokenizer>) -> Self {
        Tokenizer { core, ints: Lazy::new() }
    }
}

/// Tokens, merges and scores.
pub type Vocabulary = (Vec<String>, Vec<(String, String)>, Vec<f64>);

pub fn unpack(Learned { tokens, merges, scores }: Learned) -> Vocabulary {
    (tokens, merges, scores)
}

/// The published patterns, by name.
#[pyfunction]
pub fn split_patterns(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let named = Split::ALL.into_iter().filter_map(|split| Some((split.name(), split.pattern()?)));
    pyo3::types::IntoPyDict::into_py_dict(named, py)
}

impl Tokenizer {
    fn ids(&self, text: &str, allowed: &Names, job: &Job) -> Result<Vec<u32>> {
        let mut ids = Vec::with_capacity(text.len() / 2 + 4);
        self.core.encoder().encode(text, &*self.core.allow(allowed.as_deref())?, &mut ids, job)?;
        Ok(ids)
    }

    fn located(&self, text: &str, allowed: &Names, job: &Job) -> Result<Located> {
        let room = text.len() / 3 + 4;
        let mut found = Located { ids: Vec::with_capacity(room), places: Vec::with_capacity(room) };
        self.core.encoder().align(text, &*self.core.allow(allowed.as_deref())?, &mut found, job)?;
        Ok(found)
    }

    #[inline]
    pub fn ordinary_ids(&self, text: &Bound<'_, PyAny>, add_special_tokens: bool) -> PyResult<Vec<u32>> {
        let py = text.py();
        with_str(text, |text| {
            run_for(py, text.len() / SPEED, |job| self.core.encode(text, add_special_tokens, job))
        })?
    }

    pub fn list<'py>(&self, py: Python<'py>, ids: &[u32]) -> PyResult<Bound<'py, PyList>> {
        let ints = self.ints.get(|| (0..self.core.vocab_size()).map(|_| PyOnceLock::new()).collect());
        let int = |&id: &u32| match ints[id as usize].get(py) {
            Some(int) => int,
            None => first_int(py, &ints[id as usize], id),
        };
        // Each int is in a cache line of its own. Asking for them first lets the waits for memory overlap.
        for &id in ids.iter().take(1024) {
            ints[id as usize].get(py).inspect(|int| prefetch(int.as_ptr()));
        }
        list_of(py, ids.iter().map(int))
    }
}

#[cold]
fn first_int<'a>(py: Python<'_>, slot: &'a PyOnceLock<Py<PyAny>>, id: u32) -> &'a Py<PyAny> {
    let Ok(int) = id.into_pyobject(py);
    let _ = slot.set(py, int.into_any().unbind());
    slot.get(py).expect("the slot was just set")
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

    fn id(&self, token: &Bound<'_, PyAny>) -> PyResult<Option<u32>> {
        with_str(token, |token| self.core.id(token))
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

    /// The tokens of these ids, which `encode` gave.
    fn spell(&self, ids: Vec<u32>) -> Vec<&str> {
        ids.into_iter().map(|id| self.core.token(id).unwrap_or("")).collect()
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
            self.core.assemble_ids(&self.ids(&text.0, &allowed, job)?, second.as_deref(), layout.0)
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
            let second = pair.map(|pair| self.located(&pair.0, &allowed, job)).transpose()?;
            self.core.assemble_spans(&self.located(&text.0, &allowed, job)?, second.as_ref(), layout.0)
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
            self.core.assemble_ids(&self.core.sample(&text.0, alpha, seed, job)?, None, layout)
        })
    }

    fn chunks<'py>(
        &self,
        py: Python<'py>,
        text: Text,
        max_tokens: usize,
        overlap: usize,
        add_special_tokens: bool,
        language: Option<&str>,
    ) -> PyResult<Bound<'py, PyList>> {
        let limits = PassageLimits { max_tokens, overlap, add_special_tokens };
        let spans = run_for(py, text.0.len(), |job| {
            self.core.passages(&text.0, limits, Splitter::new(language), job)
        })?;
        list_of(py, spans.into_iter().map(|span| &text.0[span]))
    }

    /// The fields of an `EncodedBatch`.
    fn encode_batch<'py>(
        &self,
        py: Python<'py>,
        texts: Batch<SPEED>,
        pairs: Option<Batch<SPEED>>,
        allowed: Names,
        options: Options<BatchOptions>,
    ) -> PyResult<Bound<'py, PyDict>> {
        BatchCall { tokenizer: &self.core, texts, pairs, allowed, options: options.0 }.flat(py)
    }

    /// Matrices of the ids, the attention mask and the type ids; and whatever else was asked for, flat.
    fn encode_padded<'py>(
        &self,
        py: Python<'py>,
        texts: Batch<SPEED>,
        pairs: Option<Batch<SPEED>>,
        allowed: Names,
        options: Options<BatchOptions>,
        padding: PaddingArgument,
    ) -> PyResult<Bound<'py, PyDict>> {
        BatchCall { tokenizer: &self.core, texts, pairs, allowed, options: options.0 }.padded(py, padding)
    }

    /// The offsets that `encode_batch` would give.
    fn count_tokens<'py>(
        &self,
        py: Python<'py>,
        texts: Batch<SPEED>,
        allowed: Names,
        add_special_tokens: bool,
    ) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let all = texts.run(py, |source, job| {
            let allowed = self.core.allow(allowed.as_deref())?;
            self.core.encode_all(source, &self.core.call(&allowed, add_special_tokens, job), false)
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

    fn decode_bytes<'py>(&self, ids: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        decode::decode(&self.core, ids, Decoding { skip_special: false, as_text: false })
    }

    fn decode_batch<'py>(
        &self,
        py: Python<'py>,
        rows: decode::Rows<'py>,
        skip_special: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        decode::decode_batch(py, &self.core, rows, Decoding { skip_special, as_text: true })
    }

    fn decode_stream(&self, skip_special: bool, prompt: &Bound<'_, PyAny>) -> PyResult<StreamDecoder> {
        StreamDecoder::new(self.core.clone(), skip_special, prompt)
    }

    fn extend(&self, py: Python<'_>, texts: Texts, wanted: usize) -> PyResult<Vocabulary> {
        run(py, |job| self.core.extend(&mut texts.into_source(), wanted, job)).map(unpack)
    }
}
