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

struct Counting<'a, Times> {
    words: &'a mut WordBytes,
    ids: &'a mut [u32; BLOCK],
    /// How often the piece at an index counts.
    times: Times,
}

impl<Times: Fn(usize) -> u64> Visitor<Entry> for Counting<'_, Times> {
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
        entry.count += (self.times)(index);
        self.ids[index] = entry.id;
    }
}

impl WordTable {
    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Counts the pieces and appends their ids to `out`.
    pub fn count(&mut self, pieces: Pieces<'_>, out: &mut Vec<u32>) {
        dispatch!(simd::level(), _ => self.count_blocks(pieces, out));
    }

    #[inline(always)]
    fn count_blocks(&mut self, pieces: Pieces<'_>, out: &mut Vec<u32>) {
        let ids = &mut [0; BLOCK];
        for block in pieces.chunks(BLOCK) {
            let counting = &mut Counting { words: &mut self.words, ids, times: |_| 1 };
            self.map.visit_all(block, &mut self.keys, counting);
            out.grown_for(block.len()).extend_from_slice(&ids[..block.len()]);
        }
    }

    /// Counts each of at most `BLOCK` pieces as many times as its index gives.
    pub(super) fn add_block(&mut self, block: Pieces<'_>, times: impl Fn(usize) -> u64) {
        let counting = &mut Counting { words: &mut self.words, ids: &mut [0; BLOCK], times };
        self.map.visit_all(block, &mut self.keys, counting);
    }

    /// As `finish`, and leaves the table empty, with its room.
    pub(super) fn take(&mut self) -> (Words, Vec<u64>) {
        let counts = self.counts();
        self.map.clear();
        (std::mem::take(&mut self.words).finish(), counts)
    }

    pub fn finish(self) -> (Words, Vec<u64>) {
        let counts = self.counts();
        (self.words.finish(), counts)
    }

    fn counts(&self) -> Vec<u64> {
        let mut counts = zeroed(self.words.len());
        self.map.values().for_each(|entry| counts[entry.id as usize] = entry.count);
        counts
    }
}
