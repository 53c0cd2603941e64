//! Word vectors: nearest neighbours, the vectors of texts, and other tools' files.

pub mod formats;
mod guide;
mod keyed_vectors;
mod means;
mod nearest;

pub use guide::Pairing;
pub use keyed_vectors::KeyedVectors;
