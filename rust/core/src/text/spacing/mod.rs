//! Learns from a corpus what stands between two tokens: a space, nothing, or another kind of space.
//!
//! A gap is known by its `Context`: the shapes of two tokens on each side, and whether the same symbol has come an odd
//! number of times, which tells an opening `"` from a closing one. A symbol is its own shape, and a word's is a class
//! such as "capitalized" or "three digits". So the counts stay small, merge by adding, and hold for new words too.
//!
//! `SpacingCounts` become a `Spacing`, which keeps a rule only where a more general one would be wrong. From
//! `Of those 200, 15 came` and `1,000 of 2,000`, it has "no space between a comma and a number" only for three digits.

mod context;
mod counts;
mod rules;

pub use counts::{SpacingCounts, Tally};
pub use rules::Spacing;
