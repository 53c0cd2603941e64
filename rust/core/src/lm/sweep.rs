//! Scores many positions at once: every bigram is looked up, then every trigram, and so on.
//!
//! N-grams are taken in the order of their first words, which is the trie's own order. So each level is swept
//! from end to end, where the text's order would wait for a page of memory at nearly every step.
//!
//! The textbook goes through a sentence word by word, and backs off from the longest n-gram. This goes through the
//! orders, and grows from the shortest. Take `<s> the red mill`, and a trigram model that has `<s> the`, `the red`
//! and `<s> the red`, but not `red mill`. With P for a log10 probability and B for a backoff weight:
//!
//! ```text
//! after     the             red                 mill
//! order 1   P(the)          P(red)              P(mill)
//! order 2   P(the | <s>)    P(red | the)        P(mill) + B(red)
//! order 3   unchanged       P(red | <s> the)    P(mill) + B(red) + B(the red)
//! ```
//!
//! Each n-gram found at one order is tried with the next word. A hit replaces that word's score, and goes on to the
//! next order. A miss adds the context's backoff weight, and ends there.

use std::hint::select_unpredictable;

use super::{LanguageModel, Smoothing};
use crate::simd::{blocks, matching, prefetch};
use crate::vocab::NO_ID;

const AHEAD: usize = 32;

#[derive(Default)]
pub struct Sweep {
    /// For each position: its log10 probability, and the level of the n-gram that gives it.
    pub(super) scores: Vec<f32>,
    pub(super) depths: Vec<u8>,
    /// For each position, the length of its longest context that the model has.
    contexts: Vec<u8>,
    /// The n-grams that can still grow: where each ends, and its node.
    pub(super) ends: Vec<u32>,
    pub(super) nodes: Vec<u32>,
    next_symbols: Vec<u32>,
    children: Vec<u32>,
    /// For a model of hashes: each position's longest n-gram so far, and that n-gram's backoff.
    pub(super) hashes: Vec<u64>,
    pub(super) backoffs: Vec<f32>,
    /// The bucket that each of `ends` is looked for from.
    pub(super) buckets: Vec<usize>,
}

impl Sweep {
    /// `reaches` says how many of the symbols before each are its context.
    pub(super) fn run(&mut self, model: &LanguageModel, symbols: &[u32], reaches: &[u8]) {
        let unigrams = &model.probabilities[0][..];
        self.scores.clear();
        self.scores.extend(symbols.iter().map(|&symbol| unigrams[symbol as usize]));
        for levels in [&mut self.depths, &mut self.contexts] {
            levels.clear();
            levels.resize(symbols.len(), 0);
        }
        if symbols.len() > 2 * AHEAD {
            self.sort_roughly(symbols, unigrams.len());
        } else {
            // So few positions share no pages of memory, in any order.
            self.ends.splice(.., 0..symbols.len() as u32);
            self.nodes.splice(.., symbols.iter().copied());
            symbols.iter().for_each(|&symbol| model.prefetch_context(1, symbol));
        }
        (1..model.order()).for_each(|depth| self.grow(model, depth, symbols, reaches));
        for at in (0..symbols.len())
            .take_while(|_| matches!(model.smoothing, Smoothing::AddK | Smoothing::StupidBackoff))
        {
            let unseen = self.contexts[at]..reaches[at];
            self.scores[at] =
                unseen.fold(self.scores[at], |score, _| model.after_miss(score, model.constant));
        }
    }

    fn sort_roughly(&mut self, symbols: &[u32], vocabulary: usize) {
        let buckets = (symbols.len() / 8).max(1).next_power_of_two();
        let shift = vocabulary.next_power_of_two().ilog2().saturating_sub(buckets.ilog2());
        let mut places = vec![0u32; buckets];
        symbols.iter().for_each(|&symbol| places[symbol as usize >> shift] += 1);
        places.iter_mut().fold(0, |total, place| total + std::mem::replace(place, total));
        self.ends.resize(symbols.len(), 0);
        self.nodes.resize(symbols.len(), 0);
        for (&symbol, at) in symbols.iter().zip(0..) {
            let place = &mut places[symbol as usize >> shift];
            (self.ends[*place as usize], self.nodes[*place as usize]) = (at, symbol);
            *place += 1;
        }
    }

    /// Tries each n-gram with the symbol after it, and keeps those that the model has.
    fn grow(&mut self, model: &LanguageModel, depth: usize, symbols: &[u32], reaches: &[u8]) {
        let Sweep { scores, depths, contexts, ends, nodes, next_symbols, children, .. } = self;
        next_symbols.resize(ends.len(), 0);
        children.resize(ends.len(), 0);
        // A trained model has an n-gram only if it has its suffix too; another's ARPA file need not.
        let least_depth = if model.smoothing.has_all_suffixes() { depth as u8 - 1 } else { 0 };
        let mut count = 0;
        for block in blocks(ends.len()) {
            for index in matching(block, |index| {
                reaches.get(ends[index] as usize + 1).is_some_and(|&reach| usize::from(reach) >= depth)
            }) {
                let (next, node) = (ends[index] as usize + 1, nodes[index]);
                (ends[count], nodes[count], next_symbols[count]) = (next as u32, node, symbols[next]);
                children[count] = select_unpredictable(depths[next] >= least_depth, node, NO_ID);
                count += 1;
            }
        }
        model.levels[depth].descend(&mut children[..count], &next_symbols[..count]);

        let (probabilities, backoffs) = (&model.probabilities[depth][..], &model.backoffs[depth - 1][..]);
        let weight_of = |child: u32, parent: u32| {
            select_unpredictable(child == NO_ID, (backoffs, parent), (probabilities, child))
        };
        // The loop below prefetches for all but its first steps, which for one sentence are all that there are.
        for (&child, &parent) in children[..count.min(AHEAD)].iter().zip(&*nodes) {
            let (weights, place) = weight_of(child, parent);
            prefetch(weights.as_ptr().wrapping_add(place as usize));
            model.prefetch_context(depth + 1, child);
        }
        let mut kept = 0;
        for index in 0..count {
            let later = (index + AHEAD).min(count - 1);
            let (weights, place) = weight_of(children[later], nodes[later]);
            prefetch(weights.as_ptr().wrapping_add(place as usize));
            let (weights, place) = weight_of(children[index], nodes[index]);
            let (at, child, weight) = (ends[index] as usize, children[index], weights[place as usize]);
            let missed = model.after_miss(scores[at], model.cost_of_context(weight));
            scores[at] =
                f32::from_bits(select_unpredictable(child == NO_ID, missed.to_bits(), weight.to_bits()));
            (depths[at], contexts[at]) =
                (select_unpredictable(child == NO_ID, depths[at], depth as u8), depth as u8);
            (ends[kept], nodes[kept]) = (at as u32, child);
            kept += usize::from(child != NO_ID);
        }
        ends.truncate(kept);
        nodes.truncate(kept);
    }
}
