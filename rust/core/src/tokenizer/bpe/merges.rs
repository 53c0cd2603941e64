//! Encodes one piece: the pair with the best rank merges first, the leftmost among equals.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fearless_simd::{dispatch, prelude::*, u32x8};
use foldhash::HashMap;

use crate::simd;

const NO_RANK: u32 = (1 << 24) - 1;
/// Up to here, scanning all pairs with vectors beats a heap. Positions must fit in a byte.
const MAX_SCANNED: usize = 248;

#[derive(Clone, Copy)]
pub struct Merge {
    pub left: u32,
    pub right: u32,
    pub result: u32,
}

pub struct Merges {
    list: Vec<Merge>,
    ranks: HashMap<u64, u32>,
    byte_ids: [u32; 256],
    /// The rank of each pair of bytes, which saves hashing the first round.
    byte_pair_ranks: Vec<[u32; 256]>,
}

#[inline(always)]
pub(super) fn pair_key(left: u32, right: u32) -> u64 {
    u64::from(left) << 32 | u64::from(right)
}

/// Symbols as a linked list over their first bytes' positions.
pub(super) struct Scratch {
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

impl Merges {
    /// `list` is in order of rank. Merges that `allowed` refuses stay listed but never apply.
    pub fn new(list: Vec<Merge>, byte_ids: [u32; 256], allowed: impl Fn(&Merge) -> bool) -> Merges {
        let byte_of: HashMap<u32, usize> = byte_ids.into_iter().zip(0..).collect();
        let mut byte_pair_ranks = vec![[NO_RANK; 256]; 256];
        let mut ranks = HashMap::with_capacity_and_hasher(list.len(), Default::default());
        for (merge, rank) in list.iter().zip(0..).filter(|(merge, _)| allowed(merge)) {
            ranks.insert(pair_key(merge.left, merge.right), rank);
            if let (Some(&left), Some(&right)) = (byte_of.get(&merge.left), byte_of.get(&merge.right)) {
                byte_pair_ranks[left][right] = rank;
            }
        }
        Merges { list, ranks, byte_ids, byte_pair_ranks }
    }

    pub fn list(&self) -> &[Merge] {
        &self.list
    }

    #[inline(always)]
    fn rank(&self, left: u32, right: u32) -> u32 {
        self.ranks.get(&pair_key(left, right)).copied().unwrap_or(NO_RANK)
    }

    pub(super) fn encode(&self, piece: &[u8], scratch: &mut Scratch, out: &mut Vec<u32>) {
        if piece.len() <= MAX_SCANNED {
            dispatch!(simd::level(), simd => self.encode_by_scanning(simd, piece, scratch, out));
        } else {
            self.encode_by_heap(piece, out);
        }
    }

    #[inline(always)]
    fn encode_by_scanning<S: Simd>(&self, simd: S, piece: &[u8], scratch: &mut Scratch, out: &mut Vec<u32>) {
        const NO_PAIR: u32 = u32::MAX;
        let Scratch { ids, pairs, next, previous } = scratch;
        let length = piece.len();
        for (at, &byte) in piece.iter().enumerate() {
            ids[at] = self.byte_ids[usize::from(byte)];
            (next[at], previous[at]) = (at as u8 + 1, (at as u8).wrapping_sub(1));
        }
        for (at, bytes) in piece.windows(2).enumerate() {
            pairs[at] = self.byte_pair_ranks[usize::from(bytes[0])][usize::from(bytes[1])] << 8 | at as u32;
        }
        pairs[length.saturating_sub(1)..][..8].fill(NO_PAIR);
        loop {
            let mut lowest = u32x8::splat(simd, NO_PAIR);
            for vector in &pairs.as_chunks::<8>().0[..length.div_ceil(8)] {
                lowest = lowest.min(u32x8::load_array_ref(simd, vector));
            }
            let best = lowest.reduce_min();
            let Some(merge) = self.list.get((best >> 8) as usize) else { break };
            let at = usize::from(best as u8);
            let gone = usize::from(next[at]);
            let after = usize::from(next[gone]);
            (ids[at], next[at], previous[after], pairs[gone]) =
                (merge.result, after as u8, at as u8, NO_PAIR);
            pairs[at] =
                if after < length { self.rank(merge.result, ids[after]) << 8 | at as u32 } else { NO_PAIR };
            if at > 0 {
                let before = usize::from(previous[at]);
                pairs[before] = self.rank(ids[before], merge.result) << 8 | before as u32;
            }
        }
        let mut at = 0;
        while at < length {
            out.push(ids[at]);
            at = usize::from(next[at]);
        }
    }

    fn encode_by_heap(&self, piece: &[u8], out: &mut Vec<u32>) {
        #[derive(Clone, Copy)]
        struct Symbol {
            id: u32,
            /// Of the pair that starts here. A heap entry with another rank is stale.
            rank: u32,
            previous: u32,
            next: u32,
        }
        let symbol = |(&byte, at): (&u8, u32)| Symbol {
            id: self.byte_ids[usize::from(byte)],
            rank: piece
                .get(at as usize + 1)
                .map_or(NO_RANK, |&next| self.byte_pair_ranks[usize::from(byte)][usize::from(next)]),
            previous: at.wrapping_sub(1),
            next: at + 1,
        };
        let mut symbols: Vec<Symbol> = piece.iter().zip(0..).map(symbol).collect();
        let ranked = symbols.iter().zip(0..).filter(|(symbol, _)| symbol.rank != NO_RANK);
        let mut heap: BinaryHeap<_> = ranked.map(|(symbol, at)| Reverse(pair_key(symbol.rank, at))).collect();
        while let Some(Reverse(entry)) = heap.pop() {
            let (rank, at) = ((entry >> 32) as u32, entry as u32);
            let left = symbols[at as usize];
            if left.rank != rank {
                continue;
            }
            let after = symbols[left.next as usize].next;
            symbols[left.next as usize].rank = NO_RANK;
            symbols[at as usize] = Symbol { id: self.list[rank as usize].result, next: after, ..left };
            if let Some(following) = symbols.get_mut(after as usize) {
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
        out.extend(chain.map(|symbol| symbol.id));
    }
}
