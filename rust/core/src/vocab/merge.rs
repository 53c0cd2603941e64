//! Merges the threads' word tables into one sorted vocabulary, which does not depend on who counted what.
//!
//! It is a sample sort. A sample of the words gives the bounds of some buckets; every word goes to its bucket;
//! and each bucket is sorted and numbered by one thread. Equal words meet in one bucket.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::words::WordBytes;
use super::{NO_ID, WordTable, Words, WordsBuilder};
use crate::Result;
use crate::runtime::{Job, copied, with_capacity, zeroed};
use crate::simd::prefetch;
use crate::text::Segmenter;

const WORDS_PER_TASK: usize = 1 << 13;
/// A bucket of this size sorts within a core's cache.
const WORDS_PER_BUCKET: usize = 1 << 14;
const MOST_BUCKETS: usize = 1024;
const SAMPLES_PER_BUCKET: usize = 16;
const PREFIX_SIZE: usize = 16;

pub(super) struct Merged {
    pub words: Words,
    pub counts: Vec<u64>,
    /// For each table, the new id of each of its ids, or `NO_ID`.
    pub new_ids: Vec<Vec<u32>>,
}

/// A word to be sorted. Most are told apart by their prefix, without a trip to memory.
#[derive(Clone, Copy)]
struct Entry {
    prefix: [u64; 2],
    length: u32,
    run: u32,
    /// For a word longer than the prefix, its id among its run's long words.
    long_id: u32,
    old_id: u32,
}

/// One task's share of one table's words.
struct Run {
    table: usize,
    entries: Vec<Entry>,
    /// Where each bucket's entries start, once they are in that order.
    bucket_starts: Vec<usize>,
    long_words: WordsBuilder,
}

/// The distinct words of one bucket.
struct Bucket {
    words: WordBytes,
    counts: Vec<u64>,
    /// For each entry: its table, its id there, and its word's id in this bucket.
    renamings: Vec<[u32; 3]>,
}

/// `segmenter` rewrites the words first; words that become equal are counted as one.
pub(super) fn merge(tables: Vec<WordTable>, segmenter: Option<&dyn Segmenter>, job: &Job) -> Result<Merged> {
    job.begin("sorting words", None);
    let (old_words, old_counts): (Vec<_>, Vec<_>) =
        job.map(tables, |table| Ok(table.finish()))?.into_iter().unzip();
    let firsts = |(table, words): (usize, &Words)| {
        (0..words.len()).step_by(WORDS_PER_TASK).map(move |first| (table, first))
    };
    let tasks = old_words.iter().enumerate().flat_map(firsts).zip(0..);
    let mut runs = job.map(tasks, |((table, first), number)| {
        Ok(Run::new(&old_words[table], table, first, number, segmenter))
    })?;
    drop(old_words);

    let bounds = bucket_bounds(&runs);
    job.map(&mut runs, |run| {
        run.distribute(&bounds);
        Ok(())
    })?;
    let buckets = job.map(0..=bounds.len(), |bucket| Bucket::new(bucket, &runs, &old_counts, job))?;
    drop(runs);

    let words = WordBytes::joined(&Vec::from_iter(buckets.iter().map(|bucket| &bucket.words)), job)?;
    let mut counts = Vec::new();
    job.append_all(&mut counts, &Vec::from_iter(buckets.iter().map(|bucket| &bucket.counts)))?;
    let sizes = buckets.iter().map(|bucket| bucket.counts.len() as u32);
    let first_ids: Vec<u32> =
        sizes.scan(0, |total, size| Some(std::mem::replace(total, *total + size))).collect();
    // Ids are stored plus one, so that the zero of a word that was dropped becomes `NO_ID`.
    let new_ids: Vec<Vec<AtomicU32>> = old_counts.iter().map(|counts| zeroed(counts.len())).collect();
    job.map(buckets.into_iter().zip(first_ids), |(bucket, first_id)| {
        for [table, old_id, id] in bucket.renamings {
            new_ids[table as usize][old_id as usize].store(first_id + id + 1, Relaxed);
        }
        Ok(())
    })?;
    let new_ids =
        job.map(new_ids, |ids| Ok(ids.into_iter().map(|id| id.into_inner().wrapping_sub(1)).collect()))?;
    Ok(Merged { words: words.finish(), counts, new_ids })
}

/// The prefix at which each bucket but the first starts.
fn bucket_bounds(runs: &[Run]) -> Vec<u128> {
    let total: usize = runs.iter().map(|run| run.entries.len()).sum();
    let step = (total / MOST_BUCKETS).max(WORDS_PER_BUCKET) / SAMPLES_PER_BUCKET;
    let mut sample: Vec<u128> = runs
        .iter()
        .flat_map(|run| run.entries.iter().skip(step / 2).step_by(step))
        .map(Entry::number)
        .collect();
    sample.sort_unstable();
    sample.into_iter().step_by(SAMPLES_PER_BUCKET).skip(1).collect()
}

impl Entry {
    #[inline(always)]
    fn number(&self) -> u128 {
        u128::from(self.prefix[0]) << 64 | u128::from(self.prefix[1])
    }
}

impl Run {
    fn new(words: &Words, table: usize, first: usize, run: u32, segmenter: Option<&dyn Segmenter>) -> Run {
        let ids = first as u32..words.len().min(first + WORDS_PER_TASK) as u32;
        let mut entries = with_capacity(ids.len());
        let mut long_words = WordsBuilder::default();
        for old_id in ids {
            let piece = words.get(old_id);
            let Some(word) = segmenter.map_or(Some(piece.into()), |segmenter| segmenter.rewrite(piece))
            else {
                continue;
            };
            let mut prefix = [0; PREFIX_SIZE];
            let shared = word.len().min(PREFIX_SIZE);
            prefix[..shared].copy_from_slice(&word.as_bytes()[..shared]);
            let prefix = u128::from_be_bytes(prefix);
            let long_id = if word.len() > PREFIX_SIZE { long_words.push(&word) } else { NO_ID };
            let prefix = [(prefix >> 64) as u64, prefix as u64];
            entries.push(Entry { prefix, length: word.len() as u32, run, long_id, old_id });
        }
        Run { table, entries, bucket_starts: Vec::new(), long_words }
    }

    /// A counting sort of the entries by their buckets.
    fn distribute(&mut self, bounds: &[u128]) {
        let buckets: Vec<usize> = self
            .entries
            .iter()
            .map(|entry| bounds.partition_point(|&bound| bound <= entry.number()))
            .collect();
        let mut starts = vec![0; bounds.len() + 2];
        buckets.iter().for_each(|&bucket| starts[bucket + 1] += 1);
        (1..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
        let mut next_free = starts.clone();
        for (entry, bucket) in copied(&self.entries).into_iter().zip(buckets) {
            self.entries[next_free[bucket]] = entry;
            next_free[bucket] += 1;
        }
        self.bucket_starts = starts;
    }

    fn entries_in(&self, bucket: usize) -> &[Entry] {
        &self.entries[self.bucket_starts[bucket]..self.bucket_starts[bucket + 1]]
    }
}

impl Bucket {
    fn new(number: usize, runs: &[Run], old_counts: &[Vec<u64>], job: &Job) -> Result<Bucket> {
        let mut entries = with_capacity(runs.iter().map(|run| run.entries_in(number).len()).sum());
        runs.iter().for_each(|run| entries.extend_from_slice(run.entries_in(number)));
        let long_word = |entry: &Entry| runs[entry.run as usize].long_words.get(entry.long_id);
        let compare = |a: &Entry, b: &Entry| match a.number().cmp(&b.number()) {
            Ordering::Equal if a.length.min(b.length) as usize > PREFIX_SIZE => {
                long_word(a).cmp(long_word(b))
            }
            Ordering::Equal => a.length.cmp(&b.length),
            unequal => unequal,
        };
        job.sort_here_by(&mut entries, compare)?;

        let (mut words, mut counts, mut renamings) =
            (WordBytes::default(), with_capacity(entries.len()), with_capacity(entries.len()));
        let old_count = |entry: &Entry| &old_counts[runs[entry.run as usize].table][entry.old_id as usize];
        let mut ahead = entries.iter().skip(16);
        for equal in entries.chunk_by(|a, b| compare(a, b).is_eq()) {
            let Entry { prefix, length, .. } = equal[0];
            let id = match prefix.map(u64::to_be_bytes).as_flattened().get(..length as usize) {
                Some(word) => words.push(word),
                None => words.push(long_word(&equal[0]).as_bytes()),
            };
            let mut count = 0;
            for entry in equal {
                ahead.next().inspect(|later| prefetch(old_count(later)));
                count += old_count(entry);
                renamings.push([runs[entry.run as usize].table as u32, entry.old_id, id]);
            }
            counts.push(count);
            job.check_at(id as usize)?;
        }
        Ok(Bucket { words, counts, renamings })
    }
}
