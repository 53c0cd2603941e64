//! The Tokenizer.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use textmill_core::tokenizer::{self, Split, TrainOptions};

use crate::runtime::{run, run_for};
use crate::strings::Text;
use crate::texts::Texts;

#[pyclass(frozen, module = "textmill._core")]
pub struct Tokenizer(pub Arc<tokenizer::Tokenizer>);

impl From<tokenizer::Tokenizer> for Tokenizer {
    fn from(tokenizer: tokenizer::Tokenizer) -> Self {
        Tokenizer(Arc::new(tokenizer))
    }
}

type IdsAndOffsets<'py> = (Bound<'py, PyArray1<u32>>, Bound<'py, PyArray1<i64>>);

#[pymethods]
impl Tokenizer {
    #[staticmethod]
    fn train(
        py: Python<'_>,
        texts: Texts,
        vocab_size: usize,
        split: &str,
        special_tokens: Vec<Text>,
    ) -> PyResult<Self> {
        let special_tokens = special_tokens.into_iter().map(|token| token.0).collect();
        let trained = run(py, |job| {
            let options = TrainOptions { vocab_size, split: Split::named(split)?, special_tokens };
            tokenizer::Tokenizer::train(&mut texts.into_source(), &options, job)
        });
        trained.map(Self::from)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        run(py, |_| tokenizer::Tokenizer::load(&path)).map(Self::from)
    }

    #[staticmethod]
    fn from_json(py: Python<'_>, json: Text) -> PyResult<Self> {
        run(py, |_| tokenizer::Tokenizer::from_json(json.0, "the pickled tokenizer")).map(Self::from)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        run(py, |_| self.0.save(&path))
    }

    #[getter]
    fn json(&self) -> &str {
        self.0.json()
    }

    #[getter]
    fn split(&self) -> &str {
        self.0.split().name()
    }

    #[getter]
    fn vocab_size(&self) -> usize {
        self.0.vocab_size()
    }

    /// By id.
    fn tokens(&self) -> Vec<Option<&str>> {
        (0..self.0.vocab_size() as u32).map(|id| self.0.token(id)).collect()
    }

    fn token(&self, id: u32) -> Option<&str> {
        self.0.token(id)
    }

    fn id(&self, token: Text) -> Option<u32> {
        self.0.id(&token.0)
    }

    fn merges(&self) -> Vec<(&str, &str)> {
        self.0.merges().collect()
    }

    fn special_tokens(&self) -> Vec<(String, u32)> {
        self.0.special_tokens().to_vec()
    }

    /// `allowed` is `None` for all special tokens.
    fn encode(&self, py: Python<'_>, text: Text, allowed: Option<Vec<String>>) -> PyResult<Vec<u32>> {
        run_for(py, text.0.len(), |job| {
            let mut ids = Vec::with_capacity(text.0.len() / 3);
            self.0.encoder().encode(&text.0, &*self.0.allow(allowed.as_deref())?, &mut ids, job)?;
            Ok(ids)
        })
    }

    fn encode_batch<'py>(
        &self,
        py: Python<'py>,
        texts: Texts,
        allowed: Option<Vec<String>>,
    ) -> PyResult<IdsAndOffsets<'py>> {
        let all = run(py, |job| {
            self.0.encode_all(&mut texts.into_source(), &*self.0.allow(allowed.as_deref())?, job)
        })?;
        Ok((all.ids.into_pyarray(py), all.offsets.into_pyarray(py)))
    }

    fn decode<'py>(
        &self,
        py: Python<'py>,
        ids: PyReadonlyArray1<'_, i64>,
        skip_special: bool,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let ids = ids.as_array();
        let bytes = run_for(py, ids.len(), |_| self.0.decode(ids.iter().copied(), skip_special))?;
        Ok(PyBytes::new(py, &bytes))
    }
}
