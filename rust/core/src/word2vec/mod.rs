//! Training word vectors.

mod alias;
mod blocks;
mod cbow;
mod changes;
mod composition;
mod epoch;
mod huffman;
mod kernel;
mod loss;
mod network;
mod noise;
mod options;
mod plan;
mod softmax;
mod train;
mod weights;
mod window;

pub use changes::Changes;
pub use network::{Network, Tables};
pub use options::Options;
pub use train::{Epoch, Sample};
pub use weights::Weights;
