//! Merges the threads' word tables into one sorted vocabulary, which does not depend on who counted what.

use std::cmp::Ordering;

use super::{NO_ID, WordTable, Words, WordsBuilder};
use crate::Result;
use crate::runtime::{Job, filled, with_capacity};
use crate::simd::prefetch;
use crate::text::Cutter;

const WORDS_PER_TASK: usize = 1 << 13;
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
    /// Which task made the entry, and for a word longer than the prefix, its id among that task's long words.
    task: u32,
    long_id: u32,
    old_id: u32,
}

/// `cutter` rewrites the words first; words that become equal are counted as one.
pub(super) fn merge(tables: Vec<WordTable>, cutter: Option<&dyn Cutter>, job: &Job) -> Result<Merged> {
    job.begin("sorting words", None);
    let tables = job.map(tables, |table| Ok(table.finish()))?;
    let tasks: Vec<(usize, usize)> = (tables.iter().enumerate())
        .flat_map(|(table, (words, _))| {
            (0..words.len()).step_by(WORDS_PER_TASK).map(move |first| (table, first))
        })
        .collect();

    let mut entries = with_capacity(tables.iter().map(|(words, _)| words.len()).sum());
    let mut long_words = Vec::new();
    let mut numbered = tasks.iter().enumerate();
    let rewrite = |(): &mut (), (task, &(table, first)): (usize, &(usize, usize))| {
        Ok(entries_of(&tables[table].0, first, task as u32, cutter))
    };
    job.pipeline(
        || Ok(numbered.next()),
        |_| (),
        rewrite,
        |(some, long)| {
            entries.extend(some);
            long_words.push(long);
            Ok(())
        },
    )?;

    let long_word = |entry: &Entry| long_words[entry.task as usize].bytes(entry.long_id);
    let compare = |a: &Entry, b: &Entry| -> Ordering {
        let number = |entry: &Entry| u128::from(entry.prefix[0]) << 64 | u128::from(entry.prefix[1]);
        match number(a).cmp(&number(b)) {
            Ordering::Equal if a.length.min(b.length) as usize > PREFIX_SIZE => {
                long_word(a).cmp(long_word(b))
            }
            Ordering::Equal => a.length.cmp(&b.length),
            unequal => unequal,
        }
    };
    job.sort_by(&mut entries, compare)?;

    let mut words = WordsBuilder::default();
    let mut counts = with_capacity(entries.len());
    let mut new_ids: Vec<_> = tables.iter().map(|(words, _)| filled(NO_ID, words.len())).collect();
    let mut ahead = entries.iter().skip(16);
    for equal in entries.chunk_by(|a, b| compare(a, b).is_eq()) {
        let Entry { prefix, length, .. } = equal[0];
        let id = match prefix.map(u64::to_be_bytes).as_flattened().get(..length as usize) {
            Some(word) => words.push_bytes(word),
            None => words.push_bytes(long_word(&equal[0])),
        };
        counts.push(0);
        for entry in equal {
            if let Some(later) = ahead.next() {
                let (table, old_id) = (tasks[later.task as usize].0, later.old_id as usize);
                prefetch(&new_ids[table][old_id]);
                prefetch(&tables[table].1[old_id]);
            }
            let table = tasks[entry.task as usize].0;
            new_ids[table][entry.old_id as usize] = id;
            counts[id as usize] += tables[table].1[entry.old_id as usize];
        }
        if (id as usize).is_multiple_of(WORDS_PER_TASK) {
            job.check()?;
        }
    }
    Ok(Merged { words: words.finish(), counts, new_ids })
}

fn entries_of(
    words: &Words,
    first: usize,
    task: u32,
    cutter: Option<&dyn Cutter>,
) -> (Vec<Entry>, WordsBuilder) {
    let ids = first as u32..words.len().min(first + WORDS_PER_TASK) as u32;
    let mut entries = Vec::with_capacity(ids.len());
    let mut long_words = WordsBuilder::default();
    for old_id in ids {
        let piece = words.get(old_id);
        let Some(word) = cutter.map_or(Some(piece.into()), |cutter| cutter.rewrite(piece)) else { continue };
        let mut prefix = [0; PREFIX_SIZE];
        let shared = word.len().min(PREFIX_SIZE);
        prefix[..shared].copy_from_slice(&word.as_bytes()[..shared]);
        let prefix = u128::from_be_bytes(prefix);
        let long_id = if word.len() > PREFIX_SIZE { long_words.push(&word) } else { NO_ID };
        let prefix = [(prefix >> 64) as u64, prefix as u64];
        entries.push(Entry { prefix, length: word.len() as u32, task, long_id, old_id });
    }
    (entries, long_words)
}
