//! Words as numbers: the word table, and a corpus as ids.

mod combine;
mod corpus;
mod key;
mod map;
mod merge;
mod phrases;
mod reader;
mod table;
mod totals;
mod words;

pub use corpus::{IdCorpus, Rows, Sink};
pub use key::{Key, Seeds};
pub use map::{BLOCK, Keys, PieceMap, Visitor};
pub use reader::WordReader;
pub use table::WordTable;
pub use words::{Words, WordsBuilder};

/// Stands where an id would, for a word that has none.
pub const NO_ID: u32 = u32::MAX;

/// Two numbers as one, which sorts by the first and then the second.
#[inline(always)]
pub fn pair_key(first: u32, second: u32) -> u64 {
    u64::from(first) << 32 | u64::from(second)
}

/// The two numbers of a `pair_key`.
#[inline(always)]
pub fn halves(key: u64) -> [usize; 2] {
    [(key >> 32) as usize, key as u32 as usize]
}
