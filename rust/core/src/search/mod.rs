//! Ranked search by BM25 or TF-IDF cosine, over segments that never change.

mod batch;
mod bits;
mod counts;
mod derived;
mod directory;
mod edit;
mod filter;
mod id;
mod index;
mod lookup;
mod many_queries;
mod matching;
mod merge;
mod metadata;
mod part;
mod query;
mod rank;
mod scorer;
mod segment;
mod similarity;
mod spellings;
mod statistics;
mod terms;
mod token_lists;
mod value;

pub use batch::Additions;
pub use filter::Condition;
pub use id::Id;
pub use index::{Index, Options};
pub use matching::nearest_texts;
pub use query::Query;
pub use rank::Request;
pub use value::Value;
