//! Ranked search by BM25 or TF-IDF cosine, over segments that never change.

mod batch;
mod derived;
mod directory;
mod edit;
mod id;
mod index;
mod merge;
mod query;
mod rank;
mod scorer;
mod segment;
mod statistics;
mod token_lists;

pub use batch::Additions;
pub use id::Id;
pub use index::{Index, Options};
pub use query::Query;
pub use rank::Request;
