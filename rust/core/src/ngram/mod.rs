//! N-gram counts.

mod build;
mod combine;
mod counts;
mod key;
mod level;
mod lexicon;
mod numbers;
mod union;

pub use counts::NgramCounts;
pub use level::Level;
pub use lexicon::{Lexicon, boundary};
pub use numbers::Numbers;
pub use union::Union;

/// Each sentence is counted with `START` before it and `END` after it. No word can be taken for either.
pub const START: u32 = 1;
pub const END: u32 = 2;
/// A word's symbol is its id plus this. Symbol 0 fills the rest of a key after `END`.
pub const FIRST_WORD: u32 = 3;

pub const MAX_ORDER: usize = 32;

/// In tokenized text, this stands for the words that were left out of the vocabulary.
pub const UNKNOWN_WORD: &str = "<unk>";
