//! Training a tokenizer.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use textmill_core::tokenizer::{self, train::Learned};
use textmill_core::vocab::IdCorpus;

use crate::arrays::Flat;
use crate::error::parse_options;
use crate::runtime::run;
use crate::texts::Texts;
use crate::vocab::Words;

/// Tokens, merges and scores.
pub type Vocabulary = (Vec<String>, Vec<(String, String)>, Vec<f64>);

pub fn unpack(Learned { tokens, merges, scores }: Learned) -> Vocabulary {
    (tokens, merges, scores)
}

#[pyclass(frozen, module = "textmill._core")]
pub struct Trainer(tokenizer::train::Trainer);

#[pymethods]
impl Trainer {
    #[new]
    fn new(py: Python<'_>, options_json: &str) -> PyResult<Trainer> {
        run(py, |_| tokenizer::train::Trainer::new(parse_options(options_json)?)).map(Trainer)
    }

    fn can_part(&self, before: char, after: char) -> bool {
        self.0.can_part(before, after)
    }

    fn train(&self, py: Python<'_>, texts: Texts) -> PyResult<Vocabulary> {
        run(py, |job| self.0.learn(self.0.count(&mut texts.into_source(), job)?, job)).map(unpack)
    }

    /// The first half of `train`: the distinct pieces, and their counts.
    fn count<'py>(&self, py: Python<'py>, texts: Texts) -> PyResult<(Words, Flat<'py, u64>)> {
        let pieces = run(py, |job| self.0.count(&mut texts.into_source(), job))?;
        Ok((Words(pieces.words), pieces.counts.into_pyarray(py)))
    }

    /// The second half.
    fn learn(
        &self,
        py: Python<'_>,
        pieces: &Words,
        counts: PyReadonlyArray1<'_, u64>,
    ) -> PyResult<Vocabulary> {
        let pieces = IdCorpus::counted(pieces.0.clone(), counts.as_array().to_vec());
        run(py, |job| self.0.learn(pieces, job)).map(unpack)
    }
}
