//! Cleaning a corpus: filters, duplicates, and writing out what is left.

mod buckets;
mod copies;
mod duplicates;
mod gopher;
mod one_pass;
mod output;
mod overlap;
mod rounds;
mod sketch;
mod survey;
mod verdicts;
mod write;

pub use copies::Copies;
pub use duplicates::{Likeness, find_duplicates};
pub use gopher::gopher_measures;
pub use one_pass::clean;
pub use overlap::Benchmark;
pub use rounds::{Callbacks, Options, Summary};
pub use survey::{Found, settle, survey, write_surveyed};
pub use verdicts::{Selection, Verdict};
