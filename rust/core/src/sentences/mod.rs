//! Where sentences end.

mod abbreviations;
mod splitter;

pub use splitter::{Splitter, unwrapped};
