//! Merges the symbols of one piece: the pair with the best rank first, the leftmost among equals.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fearless_simd::{dispatch, prelude::*, u32x8};
use foldhash::HashMap;

use crate::Result;
use crate::runtime::Job;
use crate::simd;
use crate::vocab::{halves, pair_key};

pub const NO_RANK: u32 = (1 << 24) - 1;
/// Stands for the result of a rank that pairs with different results share.
const VARIOUS: u32 = u32::MAX;
/// Up to here, scanning all pairs with vectors beats a heap. Positions must fit in a byte.
const MAX_SCANNED: usize = 248;

#[derive(Clone, Copy)]
pub struct Merge {
    pub left: u32,
    pub right: u32,
    pub result: u32,
    /// Below `NO_RANK`.
    pub rank: u32,
}

pub struct Merges {
    ranks: HashMap<u64, u32>,
    /// The token that each rank's merge makes, or `VARIOUS`.
    results: Vec<u32>,
    various: HashMap<u64, u32>,
}

/// Symbols as a linked list over their first positions.
pub struct Scratch {
    ids: [u32; 256],
    /// The rank of the pair that starts at each position, above the position itself.
    pairs: [u32; 256],
    next: [u8; 256],
    previous: [u8; 256],
}

impl Default for Scratch {
    fn default() -> Self {
        Scratch { ids: [0; 256], pairs: [0; 256], next: [0; 256], previous: [0; 256] }
    }
}

/// The symbols that a piece starts out as.
pub trait Symbols: Copy {
    fn count(self) -> usize;
    fn id(self, at: usize) -> u32;
    /// The rank of the pair that starts at `at`.
    fn rank(self, at: usize, merges: &Merges) -> u32;
}

impl Symbols for &[u32] {
    #[inline(always)]
    fn count(self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn id(self, at: usize) -> u32 {
        self[at]
    }

    #[inline(always)]
    fn rank(self, at: usize, merges: &Merges) -> u32 {
        merges.rank(self[at], self[at + 1])
    }
}

impl Merges {
    pub fn new<'a>(list: impl Iterator<Item = &'a Merge> + Clone) -> Merges {
        let mut ranks =
            HashMap::with_capacity_and_hasher(list.size_hint().1.unwrap_or(0), Default::default());
        let mut results = vec![None; list.clone().map(|merge| merge.rank as usize + 1).max().unwrap_or(0)];
        for merge in list.clone() {
            ranks.insert(pair_key(merge.left, merge.right), merge.rank);
            let result = &mut results[merge.rank as usize];
            *result =
                Some(if result.is_some_and(|other| other != merge.result) { VARIOUS } else { merge.result });
        }
        let results: Vec<u32> = results.into_iter().map(|result| result.unwrap_or(0)).collect();
        let various = list.filter(|merge| results[merge.rank as usize] == VARIOUS);
        let various = various.map(|merge| (pair_key(merge.left, merge.right), merge.result)).collect();
        Merges { ranks, results, various }
    }

    #[inline(always)]
    pub fn rank(&self, left: u32, right: u32) -> u32 {
        self.ranks.get(&pair_key(left, right)).copied().unwrap_or(NO_RANK)
    }

    #[inline(always)]
    pub fn result(&self, rank: u32, left: u32, right: u32) -> u32 {
        match self.results[rank as usize] {
            VARIOUS => self.various[&pair_key(left, right)],
            result => result,
        }
    }

    /// Gives `emit` each token, and the position of the symbol after it.
    #[inline]
    pub fn apply(
        &self,
        symbols: impl Symbols,
        scratch: &mut Scratch,
        job: &Job,
        emit: impl FnMut(u32, usize),
    ) -> Result<()> {
        if symbols.count() <= MAX_SCANNED {
            dispatch!(simd::level(), simd => self.by_scanning(simd, symbols, scratch, emit));
            Ok(())
        } else {
            self.by_heap(symbols, job, emit)
        }
    }

    #[inline(always)]
    fn by_scanning<S: Simd>(
        &self,
        simd: S,
        symbols: impl Symbols,
        scratch: &mut Scratch,
        mut emit: impl FnMut(u32, usize),
    ) {
        const NO_PAIR: u32 = u32::MAX;
        let Scratch { ids, pairs, next, previous } = scratch;
        let length = symbols.count();
        for at in 0..length {
            (ids[at], next[at], previous[at]) = (symbols.id(at), at as u8 + 1, (at as u8).wrapping_sub(1));
        }
        for (at, pair) in pairs[..length.saturating_sub(1)].iter_mut().enumerate() {
            *pair = symbols.rank(at, self) << 8 | at as u32;
        }
        pairs[length.saturating_sub(1)..][..8].fill(NO_PAIR);
        loop {
            let mut lowest = u32x8::splat(simd, NO_PAIR);
            for vector in &pairs.as_chunks::<8>().0[..length.div_ceil(8)] {
                lowest = lowest.min(u32x8::load_array_ref(simd, vector));
            }
            let best = lowest.reduce_min();
            if best >> 8 == NO_RANK {
                break;
            }
            let at = usize::from(best as u8);
            let gone = usize::from(next[at]);
            let (after, merged) = (usize::from(next[gone]), self.result(best >> 8, ids[at], ids[gone]));
            (ids[at], next[at], previous[after], pairs[gone]) = (merged, after as u8, at as u8, NO_PAIR);
            pairs[at] = if after < length { self.rank(merged, ids[after]) << 8 | at as u32 } else { NO_PAIR };
            if at > 0 {
                let before = usize::from(previous[at]);
                pairs[before] = self.rank(ids[before], merged) << 8 | before as u32;
            }
        }
        let mut at = 0;
        while at < length {
            emit(ids[at], usize::from(next[at]));
            at = usize::from(next[at]);
        }
    }

    fn by_heap(
        &self,
        first_symbols: impl Symbols,
        job: &Job,
        mut emit: impl FnMut(u32, usize),
    ) -> Result<()> {
        #[derive(Clone, Copy)]
        struct Symbol {
            id: u32,
            /// The rank of the pair that starts here. A heap entry with another rank is stale.
            rank: u32,
            previous: u32,
            next: u32,
        }
        let length = first_symbols.count();
        let symbol = |at: usize| Symbol {
            id: first_symbols.id(at),
            rank: if at + 1 < length { first_symbols.rank(at, self) } else { NO_RANK },
            previous: (at as u32).wrapping_sub(1),
            next: at as u32 + 1,
        };
        let mut symbols: Vec<Symbol> = (0..length).map(symbol).collect();
        let ranked = symbols.iter().zip(0..).filter(|(symbol, _)| symbol.rank != NO_RANK);
        let mut heap: BinaryHeap<_> = ranked.map(|(symbol, at)| Reverse(pair_key(symbol.rank, at))).collect();
        let mut popped = 0;
        while let Some(Reverse(entry)) = heap.pop() {
            popped += 1;
            job.check_at(popped)?;
            let [rank, at] = halves(entry).map(|half| half as u32);
            let left = symbols[at as usize];
            if left.rank != rank {
                continue;
            }
            let right = symbols[left.next as usize];
            symbols[left.next as usize].rank = NO_RANK;
            symbols[at as usize] =
                Symbol { id: self.result(rank, left.id, right.id), next: right.next, ..left };
            if let Some(following) = symbols.get_mut(right.next as usize) {
                following.previous = at;
            }
            for changed in [left.previous, at] {
                let Some(&first) = symbols.get(changed as usize) else { continue };
                let rank =
                    symbols.get(first.next as usize).map_or(NO_RANK, |second| self.rank(first.id, second.id));
                symbols[changed as usize].rank = rank;
                if rank != NO_RANK {
                    heap.push(Reverse(pair_key(rank, changed)));
                }
            }
        }
        let chain = std::iter::successors(symbols.first(), |symbol| symbols.get(symbol.next as usize));
        chain.for_each(|symbol| emit(symbol.id, symbol.next as usize));
        Ok(())
    }
}
