//! Cleaning a corpus: filters, duplicates, and writing out what is left.

mod buckets;
mod copies;
mod duplicates;
mod rounds;
mod sketch;
mod verdicts;
mod write;

pub use copies::Copies;
pub use duplicates::{Likeness, find_duplicates};
pub use rounds::{Callbacks, Options, Summary, clean};
pub use verdicts::{Rejection, Selection};
pub use write::OutputFormat;
