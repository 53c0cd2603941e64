//! The merges of the formats that rank tokens and not pairs: every way that two tokens make up a third.
//!
//! Each token is tried at each place where it could be split. Most such halves are no tokens, and a small filter
//! says so without a branch or a trip to memory. Only the splits that pass it are looked up.

use super::{Merge, Vocabulary};
use crate::runtime::{Grow, zeroed};
use crate::text::{PieceBuffer, Pieces};
use crate::vocab::{Key, Keys, NO_ID, Seeds};

/// This many tokens, and their splits, stay in a core's fastest cache.
const AT_ONCE: usize = 256;
const BITS_PER_TOKEN: usize = 16;

/// A Bloom filter with one hash.
struct Filter {
    words: Vec<u64>,
    shift: u32,
    seeds: Seeds,
}

impl Filter {
    fn of(vocabulary: &Vocabulary) -> Filter {
        let bits = (BITS_PER_TOKEN * vocabulary.tokens.len()).next_power_of_two().max(64);
        let mut filter =
            Filter { words: zeroed(bits / 64), shift: 64 - bits.ilog2(), seeds: Seeds::of_process() };
        for (token, _) in vocabulary.for_text() {
            let bit = filter.bit(Key::of(token.as_bytes()));
            filter.words[bit / 64] |= 1 << (bit % 64);
        }
        filter
    }

    #[inline(always)]
    fn bit(&self, key: Key) -> usize {
        (key.hash(self.seeds) >> self.shift) as usize
    }

    #[inline(always)]
    fn may_have(&self, text: &[u8], start: u32, end: u32) -> bool {
        let bit = self.bit(Key::within(text, start as usize, (end - start) as usize));
        self.words[bit / 64] >> (bit % 64) & 1 == 1
    }
}

/// The places where some tokens may split into two others.
#[derive(Default)]
struct Splits {
    starts: Vec<u32>,
    middles: Vec<u32>,
    ends: Vec<u32>,
    /// The index of each split's token.
    owners: Vec<u32>,
}

impl Splits {
    fn find(&mut self, tokens: Pieces<'_>, filter: &Filter) {
        let Splits { starts, middles, ends, owners } = self;
        let (text, mut count, mut kept) = (tokens.bytes, 0, 0);
        middles.resize(text.len(), 0);
        owners.resize(text.len(), 0);
        for ((&start, &end), owner) in tokens.starts.iter().zip(tokens.ends).zip(0..) {
            for middle in start + 1..end {
                (middles[count], owners[count]) = (middle, owner);
                count += usize::from(text[middle as usize] & 0xC0 != 0x80);
            }
        }
        for at in 0..count {
            let (middle, owner) = (middles[at], owners[at]);
            let (start, end) = (tokens.starts[owner as usize], tokens.ends[owner as usize]);
            (middles[kept], owners[kept]) = (middle, owner);
            kept += usize::from(filter.may_have(text, start, middle) & filter.may_have(text, middle, end));
        }
        middles.truncate(kept);
        owners.truncate(kept);
        for (own, of_tokens) in [(starts, tokens.starts), (ends, tokens.ends)] {
            own.clear();
            own.extend(owners.iter().map(|&owner| of_tokens[owner as usize]));
        }
    }
}

impl Vocabulary {
    /// In order of rank, then of the result, and then of the left token.
    pub fn all_merges(&self, rank_of: impl Fn(u32) -> u32) -> Vec<Merge> {
        let filter = Filter::of(self);
        let mut results: Vec<u32> = self.for_text().map(|(_, id)| id).collect();
        results.sort_by_key(|&id| rank_of(id));
        let (mut buffer, mut splits, mut keys) = (PieceBuffer::default(), Splits::default(), Keys::default());
        let (mut merges, mut lefts, mut rights) = (Vec::new(), Vec::new(), Vec::new());
        merges.grown_for(3 * results.len());
        for results in results.chunks(AT_ONCE) {
            let tokens = buffer.set_words(results.iter().map(|&id| self.tokens.get(id)));
            splits.find(tokens, &filter);
            let Splits { starts, middles, ends, owners } = &splits;
            for (ids, starts, ends) in [(&mut lefts, starts, middles), (&mut rights, middles, ends)] {
                ids.clear();
                self.tokens.find_all(Pieces { starts, ends, ..tokens }, &mut keys, ids);
            }
            merges.grown_for(owners.len());
            for ((&left, &right), &owner) in lefts.iter().zip(&rights).zip(owners) {
                if [left, right].iter().all(|&id| id != NO_ID && self.is_for_text(id)) {
                    let result = results[owner as usize];
                    merges.push(Merge { left, right, result, rank: rank_of(result) });
                }
            }
        }
        for same_result in merges.chunk_by_mut(|a, b| a.result == b.result) {
            same_result.sort_unstable_by_key(|merge| merge.left);
        }
        merges
    }
}
