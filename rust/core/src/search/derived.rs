//! What an index works out about itself when it first needs it, and keeps until it changes.

use crate::vocab::Words;

pub(super) struct Vocabulary {
    /// The living documents' terms, in code point order.
    pub words: Words,
    pub frequencies: Vec<usize>,
    /// For each part, each of its terms' id here, or `NO_ID`.
    pub ids: Vec<Vec<u32>>,
}

/// For one part.
pub(super) struct Cosine {
    /// For each document, one over the length of its TF-IDF vector.
    pub inverse_norms: Vec<f32>,
    /// For each term, the most that its count times that comes to.
    pub bounds: Vec<f32>,
}
