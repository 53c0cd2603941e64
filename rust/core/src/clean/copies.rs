//! Exact copies among texts that one thread has at hand. Hashing such a text costs less than handing it over.

use foldhash::HashMap;

use super::sketch::digest;
use crate::runtime::Grow;

/// The first row that has each digest.
pub struct Copies(HashMap<[u64; 2], usize>);

impl Copies {
    pub fn with_capacity(texts: usize) -> Copies {
        let mut firsts = HashMap::default();
        firsts.grown_for(texts);
        Copies(firsts)
    }

    /// The earlier row that has the same text, if there is one.
    #[inline]
    pub fn original_of(&mut self, row: usize, text: &str) -> Option<usize> {
        Some(*self.0.entry(digest(text)).or_insert(row)).filter(|&first| first != row)
    }
}
