//! Training a tokenizer.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use textmill_core::tokenizer;
use textmill_core::vocab::IdCorpus;

use crate::arrays::Flat;
use crate::options::Options;
use crate::runtime::run;
use crate::texts::Texts;
use crate::tokenizer::{Vocabulary, unpack};
use crate::vocab::Words;

#[pyclass(frozen, module = "textmill._core")]
pub struct Trainer(tokenizer::train::Trainer);

#[pymethods]
impl Trainer {
    #[new]
    fn new(py: Python<'_>, options: Options<tokenizer::train::Options>) -> PyResult<Trainer> {
        run(py, |_| tokenizer::train::Trainer::new(options.0)).map(Trainer)
    }

    fn is_safe_boundary(&self, before: char, after: char) -> bool {
        self.0.is_safe_boundary(before, after)
    }

    fn train(&self, py: Python<'_>, texts: Texts) -> PyResult<Vocabulary> {
        run(py, |job| self.0.learn(self.0.count(&mut texts.into_source(), job)?, job)).map(unpack)
    }

    /// The first half of `train`: the distinct pieces, and their counts.
    fn count<'py>(&self, py: Python<'py>, texts: Texts) -> PyResult<(Words, Flat<'py, u64>)> {
        let pieces = run(py, |job| self.0.count(&mut texts.into_source(), job))?;
        Ok((Words(pieces.words), pieces.counts.into_pyarray(py)))
    }

    /// The second half of `train`: learns a vocabulary from the counted pieces.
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
