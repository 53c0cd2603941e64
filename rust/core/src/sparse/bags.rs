//! A corpus whose vocabulary is being learned, with each row's terms sorted so that repeats stand together.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fearless_simd::dispatch;
use xxhash_rust::xxh3::xxh3_64;

use super::weighting::Row;
use super::{Csr, Value, Weighting};
use crate::Result;
use crate::runtime::{Job, collected, memory_for_buffers, row_ranges, split_lengths, zeroed};
use crate::simd::{self, sort_ids};
use crate::vocab::IdCorpus;

const IDS_PER_TASK: usize = 1 << 16;

pub struct Bags {
    pub corpus: IdCorpus,
    /// For each term, the number of rows that have it.
    pub frequencies: Vec<u64>,
    /// The number of matrix entries in each task's rows, which sorting them finds. `None` once terms are dropped.
    task_sizes: Option<Vec<usize>>,
}

/// One thread's way to count into shared totals. A small cache holds back the counts of the common terms, over
/// which the threads would otherwise contend.
struct Tally<'a> {
    totals: &'a [AtomicU64],
    /// A term and its count so far. Their number is a power of two.
    slots: Vec<[u32; 2]>,
}

impl<'a> Tally<'a> {
    fn new(totals: &'a [AtomicU64]) -> Self {
        Tally { totals, slots: zeroed(totals.len().next_power_of_two().min(1 << 16)) }
    }

    #[inline(always)]
    fn add(&mut self, id: u32) {
        let at = id as usize & (self.slots.len() - 1);
        let [held, count] = &mut self.slots[at];
        if *held != id || *count == u32::MAX {
            if *count > 0 {
                self.totals[*held as usize].fetch_add((*count).into(), Relaxed);
            }
            (*held, *count) = (id, 0);
        }
        *count += 1;
    }

    fn finish(self) {
        for [id, count] in self.slots.into_iter().filter(|&[_, count]| count > 0) {
            self.totals[id as usize].fetch_add(count.into(), Relaxed);
        }
    }
}

impl Bags {
    pub fn new(mut corpus: IdCorpus, job: &Job) -> Result<Bags> {
        job.begin("counting documents", Some(corpus.ids.len() as u64));
        let (offsets, tasks) = (&corpus.offsets, row_ranges(&corpus.offsets, IDS_PER_TASK));
        let parts =
            split_lengths(&mut corpus.ids, tasks.iter().map(|rows| offsets[rows.end] - offsets[rows.start]));
        // Repeats are tallied, not first occurrences: they are fewer, and of words that stay in cache.
        let repeats: Vec<AtomicU64> = zeroed(corpus.words.len());
        let init = || (Tally::new(&repeats), Vec::new());
        let mut sizes: Vec<usize> = parts.iter().map(|ids| ids.len()).collect();
        let tasks = tasks.into_iter().zip(parts).zip(&mut sizes);
        let tallies = job.for_each(tasks, init, |(tally, spare), ((rows, ids), size)| {
            job.advance(ids.len() as u64);
            dispatch!(simd::level(), simd => {
                for row in split_lengths(ids, rows.map(|row| offsets[row + 1] - offsets[row])) {
                    sort_ids(simd, row, spare, job)?;
                    spare.resize(spare.len().max(row.len()), 0);
                    let mut found = 0;
                    for pair in row.windows(2) {
                        spare[found] = pair[1];
                        found += usize::from(pair[0] == pair[1]);
                    }
                    *size -= found;
                    job.in_parts(&spare[..found], |some| some.iter().for_each(|&id| tally.add(id)))?;
                }
                Ok(())
            })
        })?;
        job.map(tallies, |(tally, _)| {
            tally.finish();
            Ok(())
        })?;
        let frequencies = repeats
            .into_iter()
            .zip(&corpus.counts)
            .map(|(repeats, count)| count - repeats.into_inner())
            .collect();
        Ok(Bags { corpus, frequencies, task_sizes: Some(sizes) })
    }

    /// Keeps only the terms `kept`, numbered in that order. A row's columns stay sorted only if that order rises.
    pub fn keep(&mut self, kept: &[u32], job: &Job) -> Result<()> {
        self.frequencies = collected(kept.iter().map(|&id| self.frequencies[id as usize]));
        self.task_sizes = None;
        self.corpus.keep(kept, job)
    }

    /// For each row, a hash of its terms' spellings. So copies can be told, even in different corpora.
    pub fn row_hashes(&self, job: &Job) -> Result<Vec<u64>> {
        let corpus = &self.corpus;
        let of_terms = collected(corpus.words.iter().map(|term| xxh3_64(term.as_bytes())));
        let of_row = |row: &[u32]| row.iter().fold(0u64, |sum, &id| sum.wrapping_add(of_terms[id as usize]));
        let of_rows = |rows| Ok(collected(corpus.rows_in(rows).map(of_row)));
        Ok(collected(job.map(row_ranges(&corpus.offsets, IDS_PER_TASK), of_rows)?.into_iter().flatten()))
    }

    /// Ranges of rows whose matrices each take a modest part of the memory budget.
    pub fn blocks(&self) -> Vec<Range<usize>> {
        row_ranges(&self.corpus.offsets, (memory_for_buffers() / 64).clamp(1 << 10, 1 << 25))
    }

    pub fn matrix<V: Value>(
        &self,
        rows: Range<usize>,
        weighting: &Weighting<'_>,
        job: &Job,
    ) -> Result<Csr<V>> {
        let corpus = &self.corpus;
        weighting.check(corpus.words.len())?;
        let mut tasks = row_ranges(&corpus.offsets[rows.start..=rows.end], IDS_PER_TASK);
        tasks.iter_mut().for_each(|task| *task = rows.start + task.start..rows.start + task.end);
        let distinct = |row: &[u32]| {
            row.len() - row.iter().zip(row.iter().skip(1)).map(|(a, b)| usize::from(a == b)).sum::<usize>()
        };
        let sizes = match &self.task_sizes {
            Some(sizes) if rows.len() + 1 == corpus.offsets.len() => sizes.clone(),
            _ => job.map(&tasks, |rows| {
                Ok(dispatch!(simd::level(), _ => corpus.rows_in(rows.clone()).map(distinct).sum::<usize>()))
            })?,
        };

        job.begin("weighing", Some(tasks.len() as u64));
        Csr::fill(
            &tasks,
            &sizes,
            job,
            #[inline(always)]
            |row: &mut Row, number, columns, values| {
                let distinct = row.count::<false>(corpus.row(number));
                row.weigh(weighting, &mut columns[..distinct], &mut values[..distinct]);
                distinct
            },
        )
    }
}
