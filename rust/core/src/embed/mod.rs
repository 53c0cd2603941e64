//! Word vectors: skip-gram training, and nearest neighbours.

mod alias;
mod kernel;
mod plan;
mod train;
mod vectors;
mod weights;

pub use train::{Options, Sample, Trained, Trainer};
pub use vectors::KeyedVectors;
