//! What the smoothings share: the counts as they read them, and the loop over a level.

use std::ops::Range;

use crate::Result;
use crate::ngram::{Level, NgramCounts, START};
use crate::runtime::{Buffer, Job, split_lengths};

/// What every smoothing reads.
pub(super) struct Evidence<'a> {
    pub counts: &'a NgramCounts,
    pub order: usize,
    pub prune: &'a [u64],
    pub unknown: u32,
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
