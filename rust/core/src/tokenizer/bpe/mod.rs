//! Byte-pair encoding (Sennrich et al., 2016) over bytes.

mod cache;
mod merges;
mod train;

pub use cache::Cache;
pub use merges::{Merge, Merges};
pub use train::Trainer;

/// Ids and ranks leave a byte free in 32 bits, which the cache and the merge loop use.
pub const MAX_VOCAB_SIZE: usize = (1 << 24) - 1;
