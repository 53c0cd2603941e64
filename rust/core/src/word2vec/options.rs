//! word2vec's parameters.

use serde::Deserialize;

use crate::fasttext::Ngrams;
use crate::runtime::collected;

/// gensim's names and meanings. Python has checked their ranges.
#[derive(Deserialize)]
pub struct Options {
    pub vector_size: usize,
    pub window: u32,
    pub shrink_windows: bool,
    pub sample: f64,
    pub sg: bool,
    pub cbow_mean: bool,
    pub hs: bool,
    /// 0 under the full softmax.
    pub negative: usize,
    pub ns_exponent: f64,
    pub softmax: bool,
    pub deterministic: bool,
    pub seed: u64,
    /// Only for a model with character n-grams.
    pub subwords: Option<Ngrams>,
}

impl Options {
    /// The weights by which negatives are drawn.
    pub(super) fn noise(&self, counts: &[u64]) -> Vec<f64> {
        collected(counts.iter().map(|&count| (count.max(1) as f64).powf(self.ns_exponent)))
    }
}
