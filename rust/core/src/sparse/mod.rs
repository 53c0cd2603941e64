//! Bag of words and TF-IDF: an `IdCorpus` of terms becomes a sparse matrix.

mod matrix;
mod terms;

pub use matrix::{Csr, Norm, Value, Weighting, document_frequencies, matrix};
pub use terms::{keep_known, word_ngrams};
