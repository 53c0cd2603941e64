//! Interpolated modified Kneser-Ney (Chen and Goodman, 1998), as KenLM has it (Heafield et al., 2013).
//!
//! Each n-gram is linked to its suffix, the n-gram without its first word. Counting the links that arrive at an
//! n-gram gives its number of distinct left neighbours, and following one gives the probability to mix in.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::evidence::{Evidence, weigh_level};
use crate::ngram::Level;
use crate::runtime::{Buffer, Job, split_lengths};
use crate::simd::prefetch;
use crate::vocab::NO_ID;
use crate::{Result, ensure};

/// The discounts for counts of 0, 1, 2, and 3 or more, where a corpus is too small to estimate them.
const FALLBACK: [f64; 4] = [0.0, 0.5, 1.0, 1.5];
const AHEAD: usize = 16;

pub(super) struct KneserNey<'a> {
    evidence: &'a Evidence<'a>,
    /// Each n-gram's suffix, by level; unigrams have none. A level's suffixes and neighbours are freed by `weigh`.
    suffixes: Vec<Buffer<u32>>,
    /// Each n-gram's number of distinct left neighbours, by level; the last level has none.
    left_neighbours: Vec<Buffer<u32>>,
}

/// A suffix is the child, with the same symbol, of the parent's suffix.
fn link(
    level: &Level,
    lower: &Level,
    parents_suffixes: &[u32],
    job: &Job,
) -> Result<(Buffer<u32>, Buffer<u32>)> {
    let (mut counts, mut suffixes) = (Buffer::zeroed(lower.size())?, Buffer::zeroed(level.size())?);
    let (arrivals, families) = (counts.as_atomic(), level.families());
    let parts = split_lengths(&mut suffixes, families.iter().map(|(_, children)| children.len()));
    job.map(families.iter().zip(parts), |((parents, children), suffixes)| {
        let symbols = &level.symbols[children.clone()];
        if parents_suffixes.is_empty() {
            suffixes.copy_from_slice(symbols);
        } else {
            for parent in parents.clone() {
                let own = level.children(parent);
                suffixes[own.start - children.start..own.end - children.start].fill(parents_suffixes[parent]);
            }
            lower.descend(suffixes, symbols);
        }
        ensure!(!suffixes.contains(&NO_ID), Format, "the counts are damaged: an n-gram's suffix is missing");
        for (at, &suffix) in suffixes.iter().enumerate() {
            prefetch(
                arrivals.as_ptr().wrapping_add(suffixes.get(at + AHEAD).map_or(0, |&later| later as usize)),
            );
            arrivals[suffix as usize].fetch_add(1, Relaxed);
        }
        job.advance(children.len() as u64);
        Ok(())
    })?;
    Ok((suffixes, counts))
}

/// `totals[k]` is the number of n-grams whose count is `k`.
fn discounts(totals: [f64; 6]) -> [f64; 4] {
    let y = totals[1] / (totals[1] + 2.0 * totals[2]);
    let discount =
        |k: usize| if k == 0 { 0.0 } else { k as f64 - (k + 1) as f64 * y * totals[k + 1] / totals[k] };
    if (1..=3).all(|k| discount(k) > 0.0 && discount(k) <= k as f64) {
        std::array::from_fn(discount)
    } else {
        FALLBACK
    }
}

impl<'a> KneserNey<'a> {
    pub fn new(evidence: &'a Evidence<'a>, job: &Job) -> Result<Self> {
        let levels = &evidence.counts.levels[..evidence.order];
        job.begin("linking n-grams", Some(levels[1..].iter().map(|level| level.size() as u64).sum()));
        let (mut suffixes, mut left_neighbours) = (vec![Buffer::default()], Vec::new());
        for depth in 1..levels.len() {
            let (own, arrivals) = link(&levels[depth], &levels[depth - 1], &suffixes[depth - 1], job)?;
            suffixes.push(own);
            left_neighbours.push(arrivals);
        }
        left_neighbours.push(Buffer::default());
        Ok(KneserNey { evidence, suffixes, left_neighbours })
    }

    /// `lower` has the probabilities of the level before.
    pub fn weigh(&mut self, depth: usize, lower: &[f32], job: &Job) -> Result<[Buffer<f32>; 2]> {
        let (evidence, level) = (self.evidence, &self.evidence.counts.levels[depth]);
        let (suffixes, neighbours) =
            (std::mem::take(&mut self.suffixes[depth]), std::mem::take(&mut self.left_neighbours[depth]));
        let (suffixes, neighbours) = (&suffixes[..], &neighbours[..]);
        // The longest n-grams, and those that open a sentence, have no left neighbours, and keep their own counts.
        let count = |at: usize| match neighbours.get(at).map_or(0, |&count| count) {
            0 => evidence.count(depth, at),
            count => count.into(),
        };
        let tallies = job.map(level.families(), |(_, children)| {
            let mut tally = [0u32; 6];
            children.for_each(|at| tally[count(at).min(5) as usize] += 1);
            Ok(tally)
        })?;
        let discounts =
            discounts(std::array::from_fn(|k| tallies.iter().map(|tally| f64::from(tally[k])).sum()));

        let gather_lower = |children: Range<usize>, probabilities: &mut [f32]| {
            for (at, probability) in children.zip(probabilities) {
                prefetch(
                    lower.as_ptr().wrapping_add(suffixes.get(at + AHEAD).map_or(0, |&later| later as usize)),
                );
                *probability = match depth {
                    0 => f32::from(evidence.can_be_predicted(0, at)) / evidence.vocabulary as f32,
                    _ => lower[suffixes[at] as usize],
                };
            }
        };
        let interpolate = |children: Range<usize>, probabilities: &mut [f32]| {
            let (mut total, mut freed) = (0.0, 0.0);
            for at in children.clone() {
                let count = count(at);
                total += count as f64;
                freed +=
                    if evidence.is_kept(depth, at) { discounts[count.min(3) as usize] } else { count as f64 };
            }
            if total == 0.0 {
                return 1.0;
            }
            let share = total.recip();
            for (count, probability) in children.map(count).zip(probabilities) {
                *probability = ((count as f64 - discounts[count.min(3) as usize]
                    + freed * f64::from(*probability))
                    * share) as f32;
            }
            freed * share
        };
        weigh_level(level, job, gather_lower, interpolate)
    }
}
