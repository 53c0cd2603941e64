//! A Markov chain over the model.

use super::next::Layer;
use super::sample::{Sampler, pick, push_sums, tempered};
use super::sums::Tables;
use super::{Context, LanguageModel};
use crate::Result;
use crate::ngram::END;
use crate::runtime::{Job, Random};

/// After this many draws have been thrown away, listing the vocabulary is quicker.
const MOST_DRAWS: usize = 20_000;

/// Says how well a word suits the text so far.
pub trait Guide {
    /// Looks at the text's symbols, and returns a bound that no `pull` passes.
    fn follow(&mut self, text: &[u32]) -> f32;

    /// The natural logarithm of the factor by which the symbol is reweighted.
    fn pull(&self, symbol: u32) -> f32;
}

/// The steps apply in this order, and then the guide.
pub struct Generation {
    pub max_words: usize,
    /// The temperature is above zero.
    pub temperature: f32,
    pub top_k: Option<usize>,
    pub top_p: Option<f64>,
    pub seed: u64,
}

impl LanguageModel {
    /// Adds to `text` until the sentence ends, or nothing but `<unk>` could follow.
    pub fn generate(
        &self,
        text: &mut Vec<u32>,
        options: &Generation,
        mut guide: Option<&mut dyn Guide>,
        job: &Job,
    ) -> Result<()> {
        let (mut shared, mut own) = (self.cache.tables.try_lock(), None);
        let tables = shared.as_deref_mut().unwrap_or_else(|_| own.insert(Tables::default()));
        let (mut context, mut random) = (self.context(text), Random::new(options.seed).stream(0));
        let (mut layers, mut sampler) = (Vec::new(), Sampler::default());
        let is_truncated = options.top_k.is_some() || options.top_p.is_some();
        for made in 0..options.max_words {
            self.layers(&context, &mut layers);
            let bound = guide.as_mut().map_or(0.0, |guide| guide.follow(text));
            let mut drawn = None;
            if !is_truncated {
                sampler.prepare(self, &layers, options.temperature.recip(), tables);
                drawn = (0..MOST_DRAWS.min(self.levels[0].size())).find_map(|_| {
                    let (layer, at) =
                        sampler.draw(&layers, tables, &mut random).map(|(index, at)| (&layers[index], at))?;
                    let chance =
                        |guide: &&mut dyn Guide| f64::from(guide.pull(layer.symbols[at]) - bound).exp();
                    guide
                        .as_ref()
                        .map(chance)
                        .is_none_or(|chance| random.fine_fraction() < chance)
                        .then_some((layer, at))
                });
            }
            let listed = || self.draw_from_list(&context, &layers, options, guide.as_deref(), &mut random);
            let Some(symbol) = drawn.map(|(layer, at)| layer.symbols[at]).or_else(listed) else { break };
            if symbol == END {
                break;
            }
            text.push(symbol);
            // The draw has already found its own n-gram.
            self.push_with(&mut context, |context, length| match drawn {
                Some((layer, at)) if length == layer.depth => (layer.ngrams.start + at) as u32,
                _ => self.extended(context, length, symbol),
            });
            if drawn.is_none() || guide.is_some() || made % 1024 == 1023 {
                job.check()?;
            }
        }
        Ok(())
    }

    fn draw_from_list(
        &self,
        context: &Context,
        layers: &[Layer<'_>],
        options: &Generation,
        guide: Option<&dyn Guide>,
        random: &mut Random,
    ) -> Option<u32> {
        let mut candidates = options
            .top_k
            .map_or_else(|| self.everything(layers), |count| self.likeliest(context, count, false));
        let mut sharpness = options.temperature.recip();
        let highest = |candidates: &[(u32, f32)]| {
            candidates.iter().fold(f32::NEG_INFINITY, |highest, &(_, weight)| highest.max(weight))
        };
        if let Some(share) = options.top_p {
            let top = highest(&candidates);
            let plain = |&(_, weight): &(u32, f32)| tempered(weight - top, sharpness);
            let total: f64 = candidates.iter().map(plain).sum();
            // Words below this cannot make up the rest even all together, so they need no sorting.
            let least =
                top + ((1.0 - share) * total / candidates.len() as f64).log10().min(0.0) as f32 / sharpness;
            candidates.retain(|&(_, weight)| weight >= least);
            candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
            let mut before = 0.0;
            candidates.retain(|candidate| {
                let is_needed = before < share * total;
                before += plain(candidate);
                is_needed
            });
        }
        if let Some(guide) = guide {
            candidates.iter_mut().for_each(|(symbol, weight)| {
                *weight = *weight * sharpness + guide.pull(*symbol) * std::f32::consts::LOG10_E
            });
            sharpness = 1.0;
        }
        let (top, mut sums) = (highest(&candidates), Vec::new());
        push_sums(candidates.iter().map(|&(_, weight)| tempered(weight - top, sharpness)), &mut sums);
        pick(&sums, random).map(|at| candidates[at].0)
    }
}
