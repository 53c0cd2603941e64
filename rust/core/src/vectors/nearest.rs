//! Exact nearest neighbours by cosine.
//!
//! For many queries, a blocked matrix product in 16 bits rules most words out, and the rest are scored as they are
//! for one query. So a query's result does not depend on its batch.

use std::ops::Range;

use fearless_simd::{dispatch, i32x8, prelude::*};

use super::KeyedVectors;
use crate::Result;
use crate::runtime::{Best, Job};
use crate::simd::{self, LANES, dot, multiply_pairs, round_to_pairs};

/// About half a millisecond of scanning; less is not worth a thread.
const FLOATS_PER_TASK: usize = 1 << 20;
/// Two vectors of queries by six words fill AVX2's registers.
const PANEL: usize = 2 * LANES;
const ROWS: usize = 6;
/// The words that all of a task's queries meet before the next are loaded; they stay in the first-level cache.
const PAIRS_PER_BLOCK: usize = 1 << 12;
const QUERIES_PER_TASK: usize = 16 * PANEL;
/// Vectors are scaled to this length before they are rounded to 16 bits.
const UNIT: f32 = (1 << 14) as f32;

impl KeyedVectors {
    /// For each query, which has length 1, the `count` words among the first `among` with the highest cosine.
    /// Ties go to the earlier word.
    pub fn nearest(
        &self,
        queries: &[f32],
        count: usize,
        among: usize,
        job: &Job,
    ) -> Result<Vec<Vec<(u32, f32)>>> {
        let (size, among) = (self.size(), among.min(self.inverse_lengths().len()));
        let groups = queries.chunks(QUERIES_PER_TASK * size);
        // Words are shared out only when the queries cannot be, since each part starts with no threshold.
        let parts = (4 * job.threads() / groups.len().max(1))
            .clamp(1, (among * size).div_ceil(FLOATS_PER_TASK).max(1));
        let tasks = groups.flat_map(|group| {
            (0..parts).map(move |part| (group, among * part / parts..among * (part + 1) / parts))
        });
        job.begin("searching", Some((queries.len() / size * parts) as u64));
        let found = job.map(tasks, |(queries, words)| {
            let mut best: Vec<_> = queries.chunks_exact(size).map(|_| Best::new(count)).collect();
            dispatch!(simd::level(), simd => self.scan(simd, queries, words, &mut best, job))?;
            job.advance(best.len() as u64);
            Ok(best.into_iter().map(Best::finish).collect::<Vec<_>>())
        })?;
        let merge = |parts: &[Vec<Vec<(u32, f32)>>], query: usize| {
            let mut best = Best::new(count);
            parts.iter().flat_map(|part| &part[query]).for_each(|&(id, cosine)| best.offer(id, cosine));
            best.finish()
        };
        Ok(found
            .chunks(parts)
            .flat_map(|parts| (0..parts[0].len()).map(move |query| merge(parts, query)))
            .collect())
    }

    #[inline(always)]
    fn scan<S: Simd>(
        &self,
        simd: S,
        queries: &[f32],
        words: Range<usize>,
        best: &mut [Best<f32>],
        job: &Job,
    ) -> Result<()> {
        let (size, inverse_lengths) = (self.size(), self.inverse_lengths());
        if let [best] = best {
            for id in words {
                best.offer(id as u32, dot(simd, self.row(id), queries) * inverse_lengths[id]);
            }
            return Ok(());
        }
        let pairs = size.div_ceil(2);
        let block = (PAIRS_PER_BLOCK / pairs).max(1).next_multiple_of(ROWS);
        let (mut panels, mut rounded) =
            (vec![[0; PANEL]; best.len().div_ceil(PANEL) * pairs], vec![0; block * pairs]);
        let mut thresholds = vec![[i32::MAX; PANEL]; best.len().div_ceil(PANEL)];
        for (number, query) in queries.chunks_exact(size).enumerate() {
            thresholds[number / PANEL][number % PANEL] = i32::MIN;
            round_to_pairs(query, UNIT, &mut rounded);
            panels[number / PANEL * pairs..]
                .iter_mut()
                .zip(&rounded[..pairs])
                .for_each(|(lanes, &pair)| lanes[number % PANEL] = pair);
        }
        // Rounding moves each of the two vectors by at most `shift`, and a sum of floats is not exact either.
        let shift = 0.51 * (size as f32).sqrt() / UNIT;
        let slack = 2.0 * shift + shift * shift + 2.0 * (size + 2) as f32 * f32::EPSILON;
        for start in words.clone().step_by(block) {
            for (id, row) in (start..words.end).zip(rounded.chunks_exact_mut(pairs)) {
                round_to_pairs(self.row(id), UNIT * inverse_lengths[id], row);
            }
            for (group, (panel, thresholds)) in panels.chunks_exact(pairs).zip(&mut thresholds).enumerate() {
                for (first, rows) in (start..words.end).step_by(ROWS).zip(rounded.chunks_exact(ROWS * pairs))
                {
                    let mut passed = sift(simd, panel, rows, thresholds);
                    while passed != 0 {
                        let (id, lane) = (
                            first + passed.trailing_zeros() as usize / PANEL,
                            passed.trailing_zeros() as usize % PANEL,
                        );
                        passed &= passed - 1;
                        if id < words.end
                            && let Some(best) = best.get_mut(group * PANEL + lane)
                        {
                            let query = &queries[(group * PANEL + lane) * size..][..size];
                            best.offer(id as u32, dot(simd, self.row(id), query) * inverse_lengths[id]);
                            thresholds[lane] = ((best.threshold() - slack) * UNIT * UNIT) as i32;
                        }
                    }
                }
            }
            job.check()?;
        }
        Ok(())
    }
}

/// Bit `word * PANEL + query` says whether that product reaches the query's threshold.
#[inline(always)]
fn sift<S: Simd>(simd: S, panel: &[[i32; PANEL]], words: &[i32], thresholds: &[i32; PANEL]) -> u128 {
    let mut rows = [&[][..]; ROWS];
    (0..ROWS).for_each(|k| rows[k] = &words[k * panel.len()..][..panel.len()]);
    let mut sums = [[i32x8::splat(simd, 0); 2]; ROWS];
    for at in 0..panel.len() {
        let halves =
            [i32x8::from_slice(simd, &panel[at][..LANES]), i32x8::from_slice(simd, &panel[at][LANES..])];
        for k in 0..ROWS {
            let pair = i32x8::splat(simd, rows[k][at]);
            sums[k][0] += multiply_pairs(simd, pair, halves[0]);
            sums[k][1] += multiply_pairs(simd, pair, halves[1]);
        }
    }
    let mut passed = 0;
    for (k, sums) in sums.iter().enumerate() {
        for half in 0..2 {
            let thresholds = i32x8::from_slice(simd, &thresholds[half * LANES..][..LANES]);
            passed |= u128::from(sums[half].simd_ge(thresholds).to_bitmask()) << (k * PANEL + half * LANES);
        }
    }
    passed
}
