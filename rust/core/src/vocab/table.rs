//! One thread's word counts, with ids in the order that it met the words.

use fearless_simd::dispatch;

use super::words::WordBytes;
use super::{BLOCK, Key, Keys, PieceMap, Visitor, Words};
use crate::runtime::{Grow, zeroed};
use crate::simd;
use crate::text::Pieces;

/// The count is beside the key, so that a word costs one trip to memory.
#[derive(Clone, Copy, Default)]
struct Entry {
    count: u64,
    id: u32,
}

pub struct WordTable {
    map: PieceMap<Entry>,
    words: WordBytes,
    keys: Keys,
}

impl Default for WordTable {
    fn default() -> Self {
        WordTable { map: PieceMap::with_capacity(0), words: WordBytes::default(), keys: Keys::default() }
    }
}

struct Counting<'a> {
    words: &'a mut WordBytes,
    ids: &'a mut [u32; BLOCK],
}

impl Visitor<Entry> for Counting<'_> {
    #[inline(always)]
    fn make(&mut self, _: Key, piece: &[u8]) -> Entry {
        Entry { count: 0, id: self.words.push(piece) }
    }

    #[inline(always)]
    fn made_for(&self, entry: &Entry, piece: &[u8]) -> bool {
        self.words.get(entry.id) == piece
    }

    #[inline(always)]
    fn visit(&mut self, index: usize, entry: &mut Entry) {
        entry.count += 1;
        self.ids[index] = entry.id;
    }
}

impl WordTable {
    /// Counts the pieces and appends their ids to `out`.
    pub fn count(&mut self, pieces: Pieces<'_>, out: &mut Vec<u32>) {
        dispatch!(simd::level(), _ => self.count_blocks(pieces, out));
    }

    #[inline(always)]
    fn count_blocks(&mut self, pieces: Pieces<'_>, out: &mut Vec<u32>) {
        let ids = &mut [0; BLOCK];
        for block in pieces.chunks(BLOCK) {
            self.map.visit_all(block, &mut self.keys, &mut Counting { words: &mut self.words, ids });
            out.grown_for(block.len()).extend_from_slice(&ids[..block.len()]);
        }
    }

    pub fn finish(self) -> (Words, Vec<u64>) {
        let mut counts = zeroed(self.words.len());
        self.map.values().for_each(|entry| counts[entry.id as usize] = entry.count);
        (self.words.finish(), counts)
    }
}
