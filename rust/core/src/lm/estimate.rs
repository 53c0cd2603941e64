//! From counts to probabilities, a level at a time.

use std::ops::Range;

use serde::Deserialize;

use super::kneser_ney::KneserNey;
use super::model::{Cache, unknown_symbol};
use super::{LanguageModel, Smoothing};
use crate::ngram::{Level, NgramCounts, START};
use crate::runtime::{Buffer, Job, split_lengths};
use crate::{Result, ensure};

#[derive(Deserialize)]
pub struct Options {
    pub order: usize,
    smoothing: Smoothing,
    k: f64,
    backoff: f64,
    /// For each length, the count up to which n-grams are dropped. It does not fall.
    prune: Vec<u64>,
    max_vocab: usize,
    min_count: u64,
}

/// What every smoothing reads.
pub(super) struct Evidence<'a> {
    pub counts: &'a NgramCounts,
    pub order: usize,
    prune: &'a [u64],
    unknown: u32,
    /// The number of words that can be predicted: all, with `<unk>` and `</s>`.
    pub vocabulary: f64,
}

impl Evidence<'_> {
    #[inline(always)]
    pub fn can_be_predicted(&self, depth: usize, index: usize) -> bool {
        depth > 0 || index > START as usize || index == self.unknown as usize
    }

    #[inline(always)]
    pub fn count(&self, depth: usize, index: usize) -> u64 {
        if self.can_be_predicted(depth, index) { self.counts.counts[depth].get(index) } else { 0 }
    }

    #[inline(always)]
    pub fn is_kept(&self, depth: usize, index: usize) -> bool {
        let is_special =
            || depth == 0 && (index <= crate::ngram::END as usize || index == self.unknown as usize);
        self.prune[depth] == 0 || self.counts.counts[depth].get(index) > self.prune[depth] || is_special()
    }
}

/// Has `weigh` fill in each parent's children's probabilities, and return the parent's backoff.
pub(super) fn weigh_level(
    level: &Level,
    job: &Job,
    prepare: impl Fn(Range<usize>, &mut [f32]) + Sync,
    weigh: impl Fn(Range<usize>, &mut [f32]) -> f64 + Sync,
) -> Result<[Buffer<f32>; 2]> {
    let (mut probabilities, mut backoffs, families) =
        (Buffer::zeroed(level.size())?, Buffer::zeroed(level.starts.len() - 1)?, level.families());
    let parts = split_lengths(&mut probabilities, families.iter().map(|(_, children)| children.len()))
        .into_iter()
        .zip(split_lengths(&mut backoffs, families.iter().map(|(parents, _)| parents.len())));
    job.map(families.iter().zip(parts), |((parents, all), (probabilities, backoffs))| {
        prepare(all.clone(), probabilities);
        for (children, backoff) in parents.clone().map(|parent| level.children(parent)).zip(backoffs) {
            let own = &mut probabilities[children.start - all.start..children.end - all.start];
            *backoff = weigh(children, own) as f32;
        }
        job.advance(all.len() as u64);
        Ok(())
    })?;
    Ok([probabilities, backoffs])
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
            cut: counts.cut().clone(),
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
