//! Bag of words and TF-IDF: texts become terms, and terms a sparse matrix.

mod automaton;
mod bags;
mod hashing;
mod matrix;
mod pattern;
mod python_text;
mod recipe;
mod terms;
mod transform;
mod weighting;
mod word_ngrams;

pub use bags::Bags;
pub use matrix::{Csr, CsrView};
pub use recipe::{Options, Recipe};
pub use terms::TermScanner;
pub use transform::Columns;
pub use weighting::{Norm, Value, Weighting};
pub use word_ngrams::word_ngrams;
