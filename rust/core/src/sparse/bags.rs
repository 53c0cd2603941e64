//! A corpus whose vocabulary is being learned, with each row's terms sorted so that repeats stand together.

use std::ops::Range;

use fearless_simd::dispatch;

use super::weighting::Row;
use super::{Csr, Value, Weighting};
use crate::Result;
use crate::runtime::{Job, collected, copied, memory_for_buffers, row_ranges, split_lengths, zeroed};
use crate::simd::{self, sort_ids};
use crate::vocab::IdCorpus;

const IDS_PER_TASK: usize = 1 << 16;

pub struct Bags {
    pub corpus: IdCorpus,
    /// For each term, the number of rows that have it.
    pub frequencies: Vec<u64>,
}

impl Bags {
    pub fn new(mut corpus: IdCorpus, job: &Job) -> Result<Bags> {
        job.begin("counting documents", Some(corpus.ids.len() as u64));
        let (offsets, tasks) = (&corpus.offsets, row_ranges(&corpus.offsets, IDS_PER_TASK));
        let parts =
            split_lengths(&mut corpus.ids, tasks.iter().map(|rows| offsets[rows.end] - offsets[rows.start]));
        // Repeats are tallied, not first occurrences: they are fewer, and of words that stay in cache.
        let init = || (zeroed::<u64>(corpus.words.len()), Vec::new());
        let tallies = job.for_each(tasks.into_iter().zip(parts), init, |(repeats, spare), (rows, ids)| {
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
                    job.in_parts(&spare[..found], |some| some.iter().for_each(|&id| repeats[id as usize] += 1))?;
                }
                Ok(())
            })
        })?;
        let mut frequencies = copied(&corpus.counts);
        for (repeats, _) in tallies {
            frequencies.iter_mut().zip(repeats).for_each(|(frequency, repeats)| *frequency -= repeats);
        }
        Ok(Bags { corpus, frequencies })
    }

    /// Keeps only the terms `kept`, which are in rising order.
    pub fn keep(&mut self, kept: &[u32], job: &Job) -> Result<()> {
        self.frequencies = collected(kept.iter().map(|&id| self.frequencies[id as usize]));
        self.corpus.keep(kept, job)
    }

    /// Ranges of rows whose matrices each take a modest part of the memory budget.
    pub fn blocks(&self) -> Vec<Range<usize>> {
        row_ranges(&self.corpus.offsets, (memory_for_buffers() / 64).clamp(1 << 10, 1 << 25))
    }

    /// Rows are sized first, so that every task writes straight into the arrays that SciPy will own.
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
        let sizes = job.map(&tasks, |rows| {
            Ok(dispatch!(simd::level(), _ => corpus.rows_in(rows.clone()).map(distinct).sum::<usize>()))
        })?;

        job.begin("weighing", Some(tasks.len() as u64));
        let size = sizes.iter().sum();
        let mut csr = Csr { values: zeroed(size), columns: zeroed(size), row_starts: zeroed(rows.len() + 1) };
        let parts = split_lengths(&mut csr.values, sizes.iter().copied())
            .into_iter()
            .zip(split_lengths(&mut csr.columns, sizes.iter().copied()))
            .zip(split_lengths(&mut csr.row_starts[1..], tasks.iter().map(|rows| rows.len())));
        job.for_each(tasks.iter().zip(parts), Row::default, |row, (rows, ((values, columns), lengths))| {
            let mut at = 0;
            dispatch!(simd::level(), _ => for (ids, length) in corpus.rows_in(rows.clone()).zip(lengths) {
                let distinct = row.count::<false>(ids);
                row.weigh(weighting, &mut columns[at..][..distinct], &mut values[at..][..distinct]);
                (at, *length) = (at + distinct, distinct as i64);
            });
            job.advance(1);
            Ok(())
        })?;
        (1..csr.row_starts.len()).for_each(|row| csr.row_starts[row] += csr.row_starts[row - 1]);
        Ok(csr)
    }
}
