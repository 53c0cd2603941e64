//! BPE's merges. In a piece, the pair with the best rank goes first, the leftmost among equals.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::ranks::{NO_RANK, Ranks};
use crate::Result;
use crate::runtime::{Job, collected};
use crate::vocab::{halves, pair_key};

/// Stands for the result of a rank that pairs with different results share.
const VARIOUS: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Merge {
    pub left: u32,
    pub right: u32,
    pub result: u32,
    /// Below `NO_RANK`.
    pub rank: u32,
}

pub struct Merges {
    pub ranks: Ranks,
    /// An id that merges with nothing.
    pub gap: u32,
    /// The token that each rank's merge makes, or `VARIOUS`.
    results: Vec<u32>,
    various: HashMap<u64, u32>,
}

impl Merges {
    /// All ids are below `vocab_size`. Of a pair that is listed twice, the later rank holds.
    pub fn new(list: &[&Merge], vocab_size: usize) -> Merges {
        let gap = vocab_size as u32;
        let ranks = Ranks::new(list.iter().rev().map(|merge| ([merge.left, merge.right], merge.rank)), gap);
        let mut results = vec![None; list.iter().map(|merge| merge.rank as usize + 1).max().unwrap_or(0)];
        for merge in list {
            let result = &mut results[merge.rank as usize];
            *result =
                Some(if result.is_some_and(|other| other != merge.result) { VARIOUS } else { merge.result });
        }
        let results: Vec<u32> = results.into_iter().map(|result| result.unwrap_or(0)).collect();
        let various = list.iter().filter(|merge| results[merge.rank as usize] == VARIOUS);
        let various = various.map(|merge| (pair_key(merge.left, merge.right), merge.result)).collect();
        Merges { ranks, gap, results, various }
    }

    #[inline(always)]
    pub fn rank(&self, left: u32, right: u32) -> u32 {
        self.ranks.rank(left, right)
    }

    #[inline(always)]
    pub fn result(&self, rank: u32, left: u32, right: u32) -> u32 {
        match self.results[rank as usize] {
            VARIOUS => self.various[&pair_key(left, right)],
            result => result,
        }
    }

    /// Merges a long piece, by a heap. `emit` gets each token, and the position of the symbol after it.
    pub fn apply(&self, first_symbols: &[u32], job: &Job, mut emit: impl FnMut(u32, usize)) -> Result<()> {
        #[derive(Clone, Copy)]
        struct Symbol {
            id: u32,
            /// The rank of the pair that starts here. A heap entry with another rank is stale.
            rank: u32,
            previous: u32,
            next: u32,
        }
        let length = first_symbols.len();
        let symbol = |at: usize| Symbol {
            id: first_symbols[at],
            rank: if at + 1 < length { self.rank(first_symbols[at], first_symbols[at + 1]) } else { NO_RANK },
            previous: (at as u32).wrapping_sub(1),
            next: at as u32 + 1,
        };
        let mut symbols: Vec<Symbol> = collected((0..length).map(symbol));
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
