//! The tree of hierarchical softmax: a word is a path of yes-or-no choices, short for a frequent word.

use super::kernel::NEGATIVE_BIT;
use crate::runtime::{Grow, collected, filled};

pub(super) struct Paths {
    /// Each word's inner nodes from the leaf up, marked with `NEGATIVE_BIT` where its path takes the second branch.
    targets: Vec<u32>,
    starts: Vec<usize>,
}

impl Paths {
    /// Huffman's tree, which has one inner node fewer than there are words.
    pub fn new(counts: &[u64]) -> Paths {
        let words = counts.len();
        let mut leaves: Vec<usize> = collected(0..words);
        leaves.sort_by_key(|&word| counts[word]);
        let mut weights: Vec<u128> = collected(counts.iter().map(|&count| count.max(1).into()));
        let mut parents = filled(None, 2 * words);
        // Inner nodes are made in order of weight, so two queues can replace a priority queue.
        let (mut leaves, mut next_inner) = (leaves.into_iter().peekable(), words);
        for node in 1..words as u32 {
            let mut weight = 0;
            for branch in [0, NEGATIVE_BIT] {
                let lighter =
                    |&leaf: &usize| weights.get(next_inner).is_none_or(|&inner| weights[leaf] <= inner);
                let child = leaves.next_if(lighter).unwrap_or_else(|| {
                    next_inner += 1;
                    next_inner - 1
                });
                parents[child] = Some((node - 1) | branch);
                weight += weights[child];
            }
            weights.grown_for(1).push(weight);
        }
        let mut paths = Paths { targets: Vec::new(), starts: vec![0] };
        for word in 0..words {
            for target in std::iter::successors(parents[word], |target| {
                parents[words + (target & !NEGATIVE_BIT) as usize]
            }) {
                paths.targets.grown_for(1).push(target);
            }
            paths.starts.grown_for(1).push(paths.targets.len());
        }
        paths
    }

    #[inline(always)]
    pub fn of(&self, word: u32) -> &[u32] {
        &self.targets[self.starts[word as usize]..self.starts[word as usize + 1]]
    }
}
