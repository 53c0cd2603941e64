//! Word counts that all threads add to.
//!
//! Every thread meets most of the common words, so with a full table each, memory would grow with the threads. A
//! thread whose table has reached its allowance therefore moves the counts here, and starts again.

use std::sync::{Mutex, PoisonError};

use super::{BLOCK, Key, Seeds, WordTable};
use crate::Result;
use crate::runtime::{Grow, Job};
use crate::text::PieceBuffer;

/// Each shard has a lock and a share of the words, so threads seldom wait for each other.
const SHARDS: usize = 64;
/// A word takes about 64 bytes, so the threads' tables get a sixteenth of what their caches may take.
const CACHE_BYTES_PER_WORD: usize = 1024;

pub(super) struct Totals {
    shards: Vec<Mutex<WordTable>>,
    /// In one thread's table.
    most_words: usize,
}

impl Totals {
    /// `None` for up to two threads, whose tables together are too small for sharing to save anything.
    pub fn for_job(job: &Job) -> Option<Totals> {
        (job.threads() > 2).then(|| Totals {
            shards: (0..SHARDS).map(|_| Mutex::default()).collect(),
            most_words: job.cache_bytes() / CACHE_BYTES_PER_WORD,
        })
    }

    #[inline]
    pub fn drain_if_full(&self, table: &mut WordTable) {
        if table.len() > self.most_words {
            self.drain(table);
        }
    }

    fn drain(&self, table: &mut WordTable) {
        let ((words, counts), seeds) = (table.take(), Seeds::of_process());
        let mut ids_by_shard = vec![Vec::new(); SHARDS];
        for (word, id) in words.iter().zip(0..) {
            // A table places its words by the hash's highest bits, so those must not choose the shard.
            let shard = (Key::of(word.as_bytes()).hash(seeds) >> 24) as usize % SHARDS;
            ids_by_shard[shard].grown_for(1).push(id);
        }
        let mut buffer = PieceBuffer::default();
        for (shard, ids) in self.shards.iter().zip(ids_by_shard) {
            for ids in ids.chunks(BLOCK) {
                let pieces = buffer.set_words(ids.iter().map(|&id| words.get(id)));
                // A lock is poisoned only if memory ran out, and then the job fails anyway.
                let mut shard = shard.lock().unwrap_or_else(PoisonError::into_inner);
                shard.add_block(pieces, |index| counts[ids[index] as usize]);
            }
        }
    }

    /// Tables that together have all the counts, given the threads' own.
    pub fn finish(&self, tables: Vec<WordTable>, job: &Job) -> Result<Vec<WordTable>> {
        let shards = || self.shards.iter().map(|shard| shard.lock().unwrap_or_else(PoisonError::into_inner));
        if shards().all(|shard| shard.is_empty()) {
            return Ok(tables);
        }
        job.map(tables, |mut table| {
            self.drain(&mut table);
            Ok(())
        })?;
        Ok(shards().map(|mut shard| std::mem::take(&mut *shard)).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::runtime::Random;

    #[test]
    fn draining_loses_no_count() {
        let (job, mut random) = (Job::new(3), Random::new(1));
        let totals = Totals { most_words: 300, ..Totals::for_job(&job).unwrap() };
        let (mut tables, mut expected) = (vec![WordTable::default(), WordTable::default()], BTreeMap::new());
        for turn in 0..200 {
            let mut draw = |_| random.below(9000).to_string().repeat(1 + random.below(6) as usize);
            let words: Vec<String> = (0..100).map(&mut draw).collect();
            let (table, mut buffer) = (&mut tables[turn % 2], PieceBuffer::default());
            table.count(buffer.set_words(words.iter().map(String::as_str)), &mut Vec::new());
            totals.drain_if_full(table);
            assert!(table.len() <= 300);
            words.into_iter().for_each(|word| *expected.entry(word).or_insert(0) += 1);
        }
        let mut found = BTreeMap::new();
        for (words, counts) in totals.finish(tables, &job).unwrap().into_iter().map(WordTable::finish) {
            found.extend(words.iter().map(str::to_owned).zip(counts));
        }
        assert_eq!(found, expected);
    }
}
