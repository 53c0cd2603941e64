//! From counts to probabilities, a level at a time.

use std::ops::Range;

use serde::Deserialize;

use super::evidence::{Evidence, weigh_level};
use super::kneser_ney::KneserNey;
use super::model::{Cache, unknown_symbol};
use super::{LanguageModel, Smoothing};
use crate::ngram::NgramCounts;
use crate::runtime::{Buffer, Job};
use crate::text::spacing::Spacing;
use crate::{Result, ensure};

#[derive(Deserialize)]
pub struct Options {
    pub order: usize,
    smoothing: Smoothing,
    k: f64,
    backoff: f64,
    /// For each length, the count up to which n-grams are dropped. It never falls as the length grows.
    prune: Vec<u64>,
    max_vocab: usize,
    min_count: u64,
}

impl LanguageModel {
    pub fn estimate(counts: &NgramCounts, options: &Options, job: &Job) -> Result<LanguageModel> {
        let &Options { order, smoothing, k, .. } = options;
        ensure!(
            (1..=counts.order()).contains(&order) && options.prune.len() == order,
            Input,
            "counts of order {} cannot give a model of order {order}",
            counts.order()
        );
        let limited = counts.limited(options.max_vocab, options.min_count, order, job)?;
        let counts = limited.as_ref().unwrap_or(counts);
        let (levels, unknown) = (counts.levels[..order].to_vec(), unknown_symbol(counts.words()));
        let mut evidence = Evidence { counts, order, prune: &options.prune, unknown, vocabulary: 0.0 };
        evidence.vocabulary = (0..levels[0].size())
            .filter(|&at| evidence.can_be_predicted(0, at) && evidence.is_kept(0, at))
            .count() as f64;

        let mut kneser_ney =
            (smoothing == Smoothing::KneserNey).then(|| KneserNey::new(&evidence, job)).transpose()?;
        job.begin("estimating", Some(levels.iter().map(|level| level.size() as u64).sum()));
        let (mut probabilities, mut backoffs) = (Vec::<Buffer<f32>>::new(), Vec::new());
        for (depth, level) in levels.iter().enumerate() {
            let k = if smoothing == Smoothing::AddK { k } else { 0.0 };
            let by_shares = |children: Range<usize>, probabilities: &mut [f32]| {
                let total = children.clone().map(|at| evidence.count(depth, at) as f64).sum::<f64>()
                    + k * evidence.vocabulary;
                for (at, probability) in
                    children.zip(probabilities).filter(|&(at, _)| evidence.can_be_predicted(depth, at))
                {
                    *probability = ((evidence.count(depth, at) as f64 + k) / total) as f32;
                }
                if total > 0.0 { k / total } else { 1.0 }
            };
            let [own, of_parents] = match &mut kneser_ney {
                Some(kneser_ney) => {
                    kneser_ney.weigh(depth, probabilities.last().map_or(&[], |lower| &lower[..]), job)?
                }
                None => weigh_level(level, job, |_, _| (), by_shares)?,
            };
            probabilities.push(own);
            backoffs.extend((depth > 0).then_some(of_parents));
        }
        job.map(
            probabilities.iter_mut().chain(&mut backoffs).flat_map(|weights| weights.chunks_mut(1 << 18)),
            |weights| {
                // Several times as quick as log10, and within a unit in the last place.
                weights.iter_mut().for_each(|weight| *weight = weight.log2() * std::f32::consts::LOG10_2);
                Ok(())
            },
        )?;

        let model = LanguageModel {
            segmenter: counts.segmenter().clone(),
            sentences: counts.sentences,
            spacing: counts.spacing.as_ref().filter(|_| order > 1).map(Spacing::learned_from),
            words: counts.words().clone(),
            probabilities: probabilities.into_iter().map(Into::into).collect(),
            backoffs: backoffs.into_iter().map(Into::into).collect(),
            constant: match smoothing {
                Smoothing::AddK => -evidence.vocabulary.log10() as f32,
                Smoothing::StupidBackoff => options.backoff.log10() as f32,
                _ => 0.0,
            },
            cache: Cache::default(),
            smoothing,
            levels,
            unknown,
        };
        Ok(if options.prune.iter().any(|&count| count > 0) { model.pruned(&evidence, job)? } else { model }
            .ready())
    }
}
