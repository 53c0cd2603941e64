//! The distribution of the next word.
//!
//! It comes in layers: the words that have followed the longest context, then those that have followed the next
//! longest, and so on down to all words. A word's probability is that of the first layer that has it.

use std::ops::Range;

use super::{Context, LanguageModel, Smoothing};
use crate::ngram::START;
use crate::runtime::Best;
use crate::simd::position;
use crate::vocab::NO_ID;

pub(super) struct Layer<'a> {
    pub depth: usize,
    pub ngrams: Range<usize>,
    pub symbols: &'a [u32],
    /// `None` where all are the same.
    pub probabilities: Option<&'a [f32]>,
    /// The sum of the log10 backoff weights on the way down to this layer.
    pub paid: f32,
}

impl Layer<'_> {
    #[inline(always)]
    pub fn own_weight(&self, at: usize) -> f32 {
        self.probabilities.map_or(0.0, |probabilities| probabilities[at])
    }

    #[inline]
    pub fn has(&self, symbol: u32) -> bool {
        position(self.symbols, symbol).is_some()
    }
}

impl LanguageModel {
    /// Fills `layers`, the longest context's first. Those with no words, or no probability, are left out.
    pub(super) fn layers<'a>(&'a self, context: &Context, layers: &mut Vec<Layer<'a>>) {
        layers.clear();
        let mut paid = 0.0;
        for depth in (0..=context.length).rev() {
            let (node, level) = (context.nodes[depth], &self.levels[depth]);
            let is_flat = self.smoothing == Smoothing::AddK && depth < context.length;
            if is_flat && depth > 0 {
                continue;
            }
            let ngrams = if node == NO_ID { 0..0 } else { level.children(node as usize) };
            if !ngrams.is_empty() && paid > f32::NEG_INFINITY {
                let probabilities = (!is_flat).then(|| &self.probabilities[depth][ngrams.clone()]);
                layers.push(Layer {
                    depth,
                    symbols: &level.symbols[ngrams.clone()],
                    ngrams,
                    probabilities,
                    paid,
                });
            }
            paid += if depth > 0 { self.step_back(depth, node) } else { 0.0 };
        }
    }

    #[inline(always)]
    pub(super) fn can_follow(&self, symbol: u32, with_unknown: bool) -> bool {
        if symbol == self.unknown { with_unknown } else { symbol > START }
    }

    /// The `count` likeliest next symbols that are possible, with their log10 probabilities.
    pub fn likeliest(&self, context: &Context, count: usize, with_unknown: bool) -> Vec<(u32, f32)> {
        let (mut layers, mut best) = (Vec::new(), Best::new(count));
        self.layers(context, &mut layers);
        for (index, layer) in layers.iter().enumerate() {
            // Returns whether the word beat the threshold, so that a scan in sorted order can stop.
            let mut offer = |at: usize| {
                let (symbol, weight) = (layer.symbols[at], layer.paid + layer.own_weight(at));
                let is_high = weight > best.threshold();
                if is_high
                    && self.can_follow(symbol, with_unknown)
                    && !layers[..index].iter().any(|above| above.has(symbol))
                {
                    best.offer(symbol, weight);
                }
                is_high
            };
            if layer.depth > 0 {
                (0..layer.symbols.len()).for_each(|at| _ = offer(at));
            } else {
                self.likeliest_first().iter().all(|&symbol| offer(symbol as usize));
            }
        }
        best.finish()
    }

    fn likeliest_first(&self) -> &[u32] {
        self.cache.likeliest_first.get(|| {
            let (mut symbols, weights) = (self.levels[0].symbols.to_vec(), &self.probabilities[0]);
            symbols.sort_by(|&a, &b| weights[b as usize].total_cmp(&weights[a as usize]));
            symbols
        })
    }

    /// Every symbol that can be generated, with its log10 probability.
    pub(super) fn everything(&self, layers: &[Layer<'_>]) -> Vec<(u32, f32)> {
        let mut all: Vec<_> =
            self.levels[0].symbols.iter().map(|&symbol| (symbol, f32::NEG_INFINITY)).collect();
        for layer in layers.iter().rev() {
            layer
                .symbols
                .iter()
                .enumerate()
                .for_each(|(at, &symbol)| all[symbol as usize].1 = layer.paid + layer.own_weight(at));
        }
        all.retain(|&(symbol, weight)| weight > f32::NEG_INFINITY && self.can_follow(symbol, false));
        all
    }
}
