//! Exact nearest neighbours by cosine.
//!
//! A `Screen` rules most words out, and the rest are scored in full. So a query's result is that of scoring every
//! word, and does not depend on its batch.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::{dispatch, prelude::*};

use super::screen::{BLOCK, MAX_SCREENED_SIZE, Screen, survivors};
use super::{KeyedVectors, normalize};
use crate::Result;
use crate::runtime::{Best, Job, copied, zeroed};
use crate::simd::{self, dot};

/// Less is not worth a thread.
const FLOATS_PER_TASK: usize = 1 << 21;
/// The sums of this many queries, and a block's numbers, fill AVX2's registers.
const TILE: usize = 8;
const QUERIES_PER_TASK: usize = 32 * TILE;
/// Making the screen takes about as long as this many full scans, so a table gets one once it has had as many.
const SCANS_FOR_A_SCREEN: usize = 3;

impl KeyedVectors {
    /// For each query, the `count` words among the first `among` with the highest cosine. Ties go to the earlier word.
    pub fn nearest(
        &self,
        queries: &[f32],
        count: usize,
        among: usize,
        job: &Job,
    ) -> Result<Vec<Vec<(u32, f32)>>> {
        let (size, among) = (self.size(), among.min(self.inverse_lengths().len()));
        let queries = self.unit_queries(queries);
        let screen = self.screen_for(among.saturating_mul(queries.len() / size), job)?;
        let groups = queries.chunks(QUERIES_PER_TASK * size);
        // Words are shared out only when the queries cannot be, since each part starts with no threshold.
        let parts = (2 * job.threads() / groups.len().max(1))
            .clamp(1, (among * size).div_ceil(FLOATS_PER_TASK).max(1));
        let tasks = groups.flat_map(|group| {
            (0..parts).map(move |part| (group, among * part / parts..among * (part + 1) / parts))
        });
        job.begin("searching", Some((queries.len() / size * parts) as u64));
        let found = job.map(tasks, |(queries, words)| {
            let mut best: Vec<_> = queries.chunks_exact(size).map(|_| Best::new(count)).collect();
            dispatch!(simd::level(), simd => match screen {
                None => self.scan(simd, queries, words, &mut best, job),
                Some(screen) if best.len() == 1 => self.scan_screened::<_, 1>(simd, screen, queries, words, &mut best, job),
                Some(screen) => self.scan_screened::<_, TILE>(simd, screen, queries, words, &mut best, job),
            })?;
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

    /// A row for each of the first `among` words, with its cosine to each query.
    pub fn cosines(&self, queries: &[f32], among: usize, job: &Job) -> Result<Vec<f32>> {
        let (size, among) = (self.size(), among.min(self.inverse_lengths().len()));
        let queries = self.unit_queries(queries);
        let (width, step) = (queries.len() / size, FLOATS_PER_TASK.div_ceil(size));
        let mut cosines = zeroed(among * width);
        job.map(cosines.chunks_mut(step * width.max(1)).zip((0..).step_by(step)), |(cosines, first)| {
            dispatch!(simd::level(), simd => for (row, word) in cosines.chunks_mut(width).zip(first..) {
                for (cosine, query) in row.iter_mut().zip(queries.chunks(size)) {
                    *cosine = self.cosine_to(simd, word, query);
                }
            });
            Ok(())
        })?;
        Ok(cosines)
    }

    fn unit_queries(&self, queries: &[f32]) -> Vec<f32> {
        let mut units = copied(queries);
        units.chunks_mut(self.size()).for_each(normalize);
        units
    }

    #[inline(always)]
    fn cosine_to<S: Simd>(&self, simd: S, word: usize, query: &[f32]) -> f32 {
        dot(simd, self.row(word), query) * self.inverse_lengths()[word]
    }

    /// The screen, if it pays now that `cosines` more are wanted.
    fn screen_for(&self, cosines: usize, job: &Job) -> Result<Option<&Screen>> {
        let add = |earlier: usize| Some(earlier.saturating_add(cosines));
        let so_far =
            self.cosines_wanted.fetch_update(Relaxed, Relaxed, add).unwrap_or(0).saturating_add(cosines);
        if so_far <= SCANS_FOR_A_SCREEN * self.words().len() || self.size() > MAX_SCREENED_SIZE {
            return Ok(None);
        }
        self.screen
            .try_get(|| Screen::new(self.vectors(), self.inverse_lengths(), self.size(), job))
            .map(Some)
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
        for word in words {
            for (query, best) in queries.chunks(self.size()).zip(&mut *best) {
                best.offer(word as u32, self.cosine_to(simd, word, query));
            }
            job.check_at(word)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn scan_screened<S: Simd, const N: usize>(
        &self,
        simd: S,
        screen: &Screen,
        queries: &[f32],
        words: Range<usize>,
        best: &mut [Best<f32>],
        job: &Job,
    ) -> Result<()> {
        let size = self.size();
        let mut tiles = Vec::new();
        for queries in queries.chunks(N * size) {
            tiles.push(screen.tile::<S, N>(simd, queries));
        }
        let blocks_between_checks = (16 * FLOATS_PER_TASK).div_ceil(BLOCK * queries.len());
        for block in words.start / BLOCK..words.end.div_ceil(BLOCK) {
            for ((tile, queries), best) in
                tiles.iter_mut().zip(queries.chunks(N * size)).zip(best.chunks_mut(N))
            {
                let passed = screen.sift(simd, tile, block);
                if passed == [0; N] {
                    continue;
                }
                for (number, (query, best)) in queries.chunks(size).zip(best).enumerate() {
                    for word in survivors(passed[number], block, &words) {
                        best.offer(word as u32, self.cosine_to(simd, word, query));
                    }
                    tile.floors[number] = best.threshold();
                }
            }
            if (block + 1).is_multiple_of(blocks_between_checks) {
                job.check()?;
            }
        }
        Ok(())
    }
}
