//! fastText's model files, prediction with its supervised models, and the vectors of character n-grams.
//!
//! A file is a `Header`, a `Dictionary`, and two of `Matrix`: the input and the output. The input has a row for each
//! word, and then one for each bucket into which n-grams are hashed. To classify "good film" with word pairs and
//! character trigrams:
//!
//! | step | file | here |
//! |---|---|---|
//! | find the text's rows | `dictionary`, `ngrams` | `good`, `<go`, `goo`, `ood`, `od>`, `film`, `<fi` ..., `</s>`, `good film`, `film </s>` |
//! | take their mean | `hidden`, `cache` | the hidden vector |
//! | multiply it by the output | `loss` | a score for each label, which the loss turns into a probability |

mod cache;
mod classifier;
mod dictionary;
mod file;
mod header;
mod hidden;
mod input;
mod loss;
mod matrix;
mod ngrams;
mod pruning;
mod subwords;
mod vector_file;

pub use classifier::Classifier;
pub use header::MAGIC;
pub use ngrams::Ngrams;
pub use subwords::Subwords;
pub use vector_file::{Training, WordVectors, read_vectors, write_vectors};
