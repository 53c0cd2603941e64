//! Linear interpolation of models, as one backoff model.
//!
//! It has every n-gram that any of them has, with `p(w | h) = Σ weight(i) p_i(w | h)`. A model gives 0 to a word that
//! only others know. Each context's backoff weight then hands what is left to the words that it lacks:
//!
//! ```text
//! backoff(h) = (1 - Σ p(w | h)) / (1 - Σ p(w | h without its first word)),   over the w that h has
//! ```
//!
//! Say that only `cat` is listed after `the`, with 0.5 in one model and 0.1 in another of equal weight, and that the
//! mix gives `cat` alone 0.2. Then `p(cat | the) = 0.3`, and `backoff(the) = (1 - 0.3) / (1 - 0.2) = 0.875`. A word that
//! has 0.08 alone gets `0.875 * 0.08 = 0.07` after `the`.
//!
//! So a listed n-gram has the exact mixture's probability, and any other a close one. SRILM mixes in the same way.

use std::cmp::Reverse;
use std::ops::Range;

use super::evidence::weigh_level;
use super::{LanguageModel, Smoothing};
use crate::ngram::{FIRST_WORD, Level, MAX_ORDER, START, UNKNOWN_WORD, Union};
use crate::runtime::{Job, collected, filled};
use crate::text::spacing::Spacing;
use crate::vocab::{NO_ID, Words};
use crate::{Result, ensure};

/// Sums of `f32` probabilities are no closer to 1 than this.
const ROUNDING: f64 = 1e-6;

struct Component<'a> {
    model: &'a LanguageModel,
    weight: f64,
    /// For each symbol of the mix, this model's own, or `NO_ID`.
    own_symbols: Vec<u32>,
}

impl Component<'_> {
    /// `None` for a word that only other models know.
    #[inline]
    fn own_symbol(&self, mixed: u32) -> Option<u32> {
        Some(self.own_symbols[mixed as usize]).filter(|&own| own != NO_ID)
    }
}

fn from_log10(log10: f32) -> f64 {
    (log10 * std::f32::consts::LOG2_10).exp2().into()
}

impl LanguageModel {
    /// The weights are above 0 and add up to 1. The models read text in the same way.
    pub fn mix(mut models: Vec<(&LanguageModel, f64)>, job: &Job) -> Result<LanguageModel> {
        ensure!(!models.is_empty(), Input, "there are no models to mix");
        ensure!(
            models.iter().all(|(model, _)| model.smoothing != Smoothing::StupidBackoff),
            Input,
            "stupid backoff gives no probabilities, so it cannot be mixed; train that model with Kneser-Ney"
        );
        models.sort_by(|a, b| a.1.total_cmp(&b.1));
        // The heaviest model's rules come last, and so count.
        let spacings = Vec::from_iter(models.iter().filter_map(|(model, _)| model.spacing.as_ref()));
        let spacing = spacings
            .first()
            .map(|_| Spacing::of_pairs(spacings.iter().flat_map(|each| each.pairs()).copied()));
        models.sort_by_key(|(model, _)| Reverse(model.order()));

        let mut words = collected(
            models.iter().flat_map(|(model, _)| model.words.iter()).filter(|&word| word != UNKNOWN_WORD),
        );
        job.sort_by(&mut words, Ord::cmp)?;
        words.dedup();
        let words: Words = words.into_iter().collect();
        let (mut components, mut mixed_symbols) = (Vec::new(), Vec::new());
        for &(model, weight) in &models {
            // The word `<unk>` is the one that is not found, and becomes symbol 0.
            let found = words
                .ids_of(&model.words, job)?
                .into_iter()
                .map(|id| if id == NO_ID { 0 } else { id + FIRST_WORD });
            let symbols = collected((0..FIRST_WORD).chain(found));
            let mut own_symbols = filled(NO_ID, words.len() + FIRST_WORD as usize);
            symbols.iter().zip(0..).for_each(|(&mixed, own)| own_symbols[mixed as usize] = own);
            components.push(Component { model, weight, own_symbols });
            mixed_symbols.push(symbols);
        }

        let longest = models[0].0;
        let mut mix = LanguageModel {
            segmenter: longest.segmenter.clone(),
            sentences: longest.sentences,
            spacing,
            words,
            smoothing: Smoothing::Mix,
            levels: Vec::new(),
            probabilities: vec![unigrams(&components).into()],
            backoffs: Vec::new(),
            constant: 0.0,
            unknown: 0,
            cache: Default::default(),
        };
        // A level's backoffs need the mix's own shorter n-grams, so it is built an order at a time.
        let mut union = Union::new(&mixed_symbols);
        for depth in 0..longest.order() {
            let levels = Vec::from_iter(models.iter().filter_map(|(model, _)| model.levels.get(depth)));
            let (level, _) = union.next_level(&levels, |_, _| 0, job)?;
            if depth > 0 {
                job.begin("mixing", Some(level.size() as u64));
                let weigh = |children, probabilities: &mut [f32]| {
                    mix.weigh(&components, &level, children, probabilities)
                };
                let [probabilities, backoffs] = weigh_level(&level, job, |_, _| (), weigh)?;
                mix.probabilities.push(probabilities.into());
                mix.backoffs.push(backoffs.into());
            }
            mix.levels.push(level);
        }
        Ok(mix.ready())
    }

    /// For one context's n-grams in the next `level`: fills in their log10 probabilities, and returns its backoff.
    ///
    /// `self` is the mix so far, whose order is the context's length. `probabilities` start as zeros.
    fn weigh(
        &self,
        components: &[Component<'_>],
        level: &Level,
        children: Range<usize>,
        probabilities: &mut [f32],
    ) -> f64 {
        if children.is_empty() {
            return 0.0;
        }
        // The context's symbols are read backwards, on the way up the trie.
        let (mut history, mut node) = ([0; MAX_ORDER], level.parent(children.start));
        let history = &mut history[..self.order()];
        for (symbol, level) in history.iter_mut().zip(&self.levels).rev() {
            (*symbol, node) = (level.symbols[node], level.parent(node));
        }
        let symbols = &level.symbols[children];
        for component @ Component { model, weight, .. } in components {
            let mut own_history = [0; MAX_ORDER];
            for (own, &symbol) in own_history.iter_mut().zip(&*history) {
                *own = component.own_symbol(symbol).unwrap_or(model.unknown);
            }
            let context = model.context(&own_history[..history.len()]);
            for (probability, &symbol) in probabilities.iter_mut().zip(symbols) {
                if symbol != START
                    && let Some(own) = component.own_symbol(symbol)
                {
                    *probability += (weight * from_log10(model.score(&context, own))) as f32;
                }
            }
        }

        // The history is one word too long for the mix so far, so `context` drops its first word.
        let shorter = self.context(history);
        let listed: f64 = probabilities.iter().copied().map(f64::from).sum();
        let lower: f64 = symbols.iter().map(|&symbol| from_log10(self.score(&shorter, symbol))).sum();
        // With no word left to back off to, or in a file whose sums pass 1, the listed words share everything.
        let is_complete = listed > 0.0 && (1.0 - lower < ROUNDING || listed >= 1.0);
        let scale = if is_complete { listed.recip() as f32 } else { 1.0 };
        probabilities
            .iter_mut()
            .for_each(|probability| *probability = (*probability * scale).log10().min(0.0));
        if is_complete { f64::NEG_INFINITY } else { ((1.0 - listed) / (1.0 - lower).max(ROUNDING)).log10() }
    }
}

/// In `f64`, since another tool's file may give the unknown word 1e-100.
fn unigrams(components: &[Component<'_>]) -> Vec<f32> {
    let mut sums = filled(0.0, components[0].own_symbols.len());
    for component @ Component { model, weight, .. } in components {
        // `START` is never predicted, so it gets no share.
        for (sum, symbol) in sums.iter_mut().zip(0..) {
            if symbol != START
                && let Some(own) = component.own_symbol(symbol)
            {
                *sum += weight * 10f64.powf(model.probabilities[0][own as usize].into());
            }
        }
    }
    let total: f64 = sums.iter().sum();
    collected(sums.iter().map(|sum| (sum / total).log10() as f32))
}
