//! A Unigram tokenizer's random segmentations, which go through no cache.

use super::Tokenizer;
use super::model::Model;
use super::preprocess::{Fragment, PieceSink};
use crate::corpus::Edges;
use crate::runtime::{Job, Random};
use crate::{Error, Result};

struct Sampling<F>(Vec<u32>, F);

impl<F: FnMut(&str, &mut Vec<u32>) -> Result<()>> PieceSink for Sampling<F> {
    fn piece(&mut self, piece: &Fragment<'_>) -> Result<()> {
        (self.1)(&piece.text, &mut self.0)
    }

    fn added_token(&mut self, id: u32, _: &Fragment<'_>) -> Result<()> {
        self.0.push(id);
        Ok(())
    }
}

impl Tokenizer {
    /// A random segmentation of `text`, without the template's tokens.
    pub fn sample(&self, text: &str, alpha: f64, seed: u64, job: &Job) -> Result<Vec<u32>> {
        let Model::Unigram(model) = &self.model else {
            return Err(Error::Input(format!(
                "only a unigram tokenizer can sample, and this one is {}",
                self.model.name()
            )));
        };
        let mut random = Random::new(seed);
        let mut sink = Sampling(Vec::new(), |piece: &str, out: &mut Vec<u32>| {
            model.sample(&self.vocabulary, piece, alpha, &mut random, out, job).and_then(|()| job.check())
        });
        self.preprocessor.run(
            &Fragment::new(text, true),
            Edges::BOTH,
            &self.ordinary,
            &mut self.preprocessor.splitters(),
            &mut sink,
        )?;
        Ok(sink.0)
    }
}
