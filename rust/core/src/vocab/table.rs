//! One thread's word counts, with ids in the order that it met the words.

use fearless_simd::dispatch;

use super::{KeyBlock, PieceMap, Words, WordsBuilder};
use crate::simd;
use crate::text::Pieces;

#[derive(Clone, Copy, Default)]
struct Entry {
    count: u64,
    id: u32,
}

pub struct WordTable {
    map: PieceMap<Entry>,
    words: WordsBuilder,
    keys: KeyBlock,
}

impl Default for WordTable {
    fn default() -> Self {
        WordTable {
            map: PieceMap::with_capacity(0),
            words: WordsBuilder::default(),
            keys: KeyBlock::default(),
        }
    }
}

impl WordTable {
    /// Counts the pieces and appends their ids to `ids`.
    pub fn count(&mut self, pieces: Pieces<'_>, ids: &mut Vec<u32>) {
        dispatch!(simd::level(), _ => self.count_blocks(pieces, ids));
    }

    #[inline(always)]
    fn count_blocks(&mut self, pieces: Pieces<'_>, ids: &mut Vec<u32>) {
        let WordTable { map, words, keys } = self;
        for block in pieces.chunks(KeyBlock::SIZE) {
            map.reserve(block.len());
            let filled = ids.len();
            ids.resize(filled + block.len(), 0);
            for (index, (&(key, home), id)) in
                keys.prepare(block, map).iter().zip(&mut ids[filled..]).enumerate()
            {
                match map.find(key, home, |entry| words.bytes(entry.id) == block.get(index)) {
                    Ok(at) => {
                        let entry = map.value_mut(at);
                        entry.count += 1;
                        *id = entry.id;
                    }
                    Err(vacant) => {
                        *id = words.push_bytes(block.get(index));
                        map.fill(vacant, key, Entry { count: 1, id: *id });
                    }
                }
            }
        }
    }

    pub fn finish(self) -> (Words, Vec<u64>) {
        let mut counts = vec![0; self.words.len()];
        self.map.values().for_each(|entry| counts[entry.id as usize] = entry.count);
        (self.words.finish(), counts)
    }
}
