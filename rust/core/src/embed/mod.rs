//! Word vectors: word2vec, nearest neighbours, and the vectors of texts.

mod alias;
mod blocks;
pub mod formats;
mod guide;
mod huffman;
mod kernel;
mod loss;
mod means;
mod nearest;
mod network;
mod noise;
mod plan;
mod softmax;
mod train;
mod vectors;
mod weights;

pub use guide::Pairing;
pub use network::{Network, Options, Tables};
pub use train::{Epoch, Sample};
pub use vectors::KeyedVectors;
pub use weights::Weights;
