//! Word vectors: nearest neighbours, the vectors of texts, and other tools' files.

mod arithmetic;
mod edits;
pub mod formats;
mod guide;
mod keyed_vectors;
mod means;
mod nearest;
mod screen;

pub use arithmetic::{Mean, cosine, normalize};
pub use edits::Edits;
pub use guide::Pairing;
pub use keyed_vectors::{KeyedVectors, OtherKeys};
