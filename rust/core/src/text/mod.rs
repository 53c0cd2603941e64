//! Unicode, the Analyzer, and the trait for cutting text.

mod analyzer;
mod classes;
mod cutter;
mod phrases;
mod pieces;

pub use analyzer::{Analyzer, Description, Options, is_unspaced};
pub use classes::{Block, CLASSES, ClassTable, Classifier, Spread};
pub use cutter::{Cutter, Knife, slices};
use phrases::Joiner;
pub use phrases::PhrasePass;
pub use pieces::{PADDING, Padded, PieceBuffer, Pieces};
