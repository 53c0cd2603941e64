//! What an index works out about itself when it first needs it, and keeps until it changes.

use crate::vocab::Words;

pub(super) struct Vocabulary {
    /// The live documents' terms, in code point order.
    pub words: Words,
    pub frequencies: Vec<usize>,
    /// For each part, each of its terms' id here, or `NO_ID`.
    pub ids: Vec<Vec<u32>>,
}

/// What TF-IDF cosine scoring needs of one `Part`.
pub(super) struct Cosine {
    /// For each document, one over the length of its TF-IDF vector.
    pub inverse_norms: Vec<f32>,
    /// For each term, the highest product of its count in a document and that document's inverse norm.
    pub bounds: Vec<f32>,
}
