//! Unicode, the Analyzer, and the trait for tokenizing text.

mod analyzer;
mod classes;
mod padded;
mod phrases;
mod pieces;
mod segmenter;
mod sentences;
pub mod spacing;

pub use analyzer::{Analyzer, Description, Options, is_unspaced, unaccented};
pub use classes::{Block, CLASSES, ClassTable, Classifier, Spread};
pub use padded::{PADDING, Padded};
use phrases::Joiner;
pub use phrases::PhrasePass;
pub use pieces::{PieceBuffer, Pieces};
pub use segmenter::{Scanner, Segmenter, slices};
pub use sentences::Sentences;
