//! Exact nearest neighbours by cosine.
//!
//! For many queries, a blocked matrix product rules most words out, and the rest are scored as they are for
//! one query. So a query's result does not depend on its batch.

use std::ops::Range;

use fearless_simd::{dispatch, f32x8, prelude::*};

use super::KeyedVectors;
use crate::Result;
use crate::runtime::{Best, Job};
use crate::simd::{self, LANES, dot};

/// About half a millisecond of scanning; less is not worth a thread.
const FLOATS_PER_TASK: usize = 1 << 20;
/// Two vectors of queries by six words fill AVX2's registers.
const PANEL: usize = 2 * LANES;
const ROWS: usize = 6;
/// The words that all of a task's queries meet before the next are loaded; they stay in the second-level cache.
const FLOATS_PER_BLOCK: usize = 1 << 15;
const QUERIES_PER_TASK: usize = 8 * PANEL;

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
        // Words are shared out only when the queries cannot be, since each part starts with no floor.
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
        let mut panels = vec![[0.0; PANEL]; best.len().div_ceil(PANEL) * size];
        let mut floors = vec![[f32::INFINITY; PANEL]; best.len().div_ceil(PANEL)];
        for (number, query) in queries.chunks_exact(size).enumerate() {
            floors[number / PANEL][number % PANEL] = f32::NEG_INFINITY;
            panels[number / PANEL * size..]
                .iter_mut()
                .zip(query)
                .for_each(|(lanes, &value)| lanes[number % PANEL] = value);
        }
        // The most by which two orders of summing can differ.
        let slack = 2.0 * (size + 2) as f32 * f32::EPSILON;
        let block = (FLOATS_PER_BLOCK / size).max(1).next_multiple_of(ROWS);
        for start in words.clone().step_by(block) {
            for (group, (panel, floors)) in panels.chunks_exact(size).zip(&mut floors).enumerate() {
                for first in (start..words.end.min(start + block)).step_by(ROWS) {
                    let ids = std::array::from_fn(|k| (first + k).min(words.end - 1));
                    let mut passed = self.sift(simd, panel, ids, inverse_lengths, floors);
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
                            floors[lane] = best.floor() - slack;
                        }
                    }
                }
            }
            job.check()?;
        }
        Ok(())
    }

    /// Bit `word * PANEL + query` says whether that cosine reaches the query's floor.
    #[inline(always)]
    fn sift<S: Simd>(
        &self,
        simd: S,
        panel: &[[f32; PANEL]],
        ids: [usize; ROWS],
        inverse_lengths: &[f32],
        floors: &[f32; PANEL],
    ) -> u128 {
        let mut rows = [&[][..]; ROWS];
        (0..ROWS).for_each(|k| rows[k] = &self.row(ids[k])[..panel.len()]);
        let mut sums = [[f32x8::splat(simd, 0.0); 2]; ROWS];
        for at in 0..panel.len() {
            let halves =
                [f32x8::from_slice(simd, &panel[at][..LANES]), f32x8::from_slice(simd, &panel[at][LANES..])];
            for k in 0..ROWS {
                let value = f32x8::splat(simd, rows[k][at]);
                sums[k] = [value.mul_add(halves[0], sums[k][0]), value.mul_add(halves[1], sums[k][1])];
            }
        }
        let mut passed = 0;
        for k in 0..ROWS {
            for half in 0..2 {
                let floors = f32x8::from_slice(simd, &floors[half * LANES..][..LANES]);
                let mask = (sums[k][half] * inverse_lengths[ids[k]]).simd_ge(floors).to_bitmask();
                passed |= u128::from(mask) << (k * PANEL + half * LANES);
            }
        }
        passed
    }
}
