//! Turns a corpus of words into one of their n-grams, by numbers alone. Only each distinct n-gram is ever spelled.
//!
//! With the words `a` = 0 and `b` = 1, the row `b a b` has the bigrams (1, 0) and (0, 1). Sorted, those get the
//! numbers 1 and 0. A trigram is in turn the pair of a bigram's number and a word. So each length is a level of a
//! trie, and walking that depth first gives `a`, `a b`, `b`, `b a`: the terms in code point order, with no strings
//! compared.

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashMap;

use crate::runtime::{Buffer, Grow, Job, collected, row_ranges, shared_words, split_lengths, zeroed};
use crate::vocab::{IdCorpus, Words, WordsBuilder, halves, pair_key};
use crate::{Result, ensure};

const IDS_PER_TASK: usize = 1 << 17;
/// The table of a bucket's distinct n-grams then stays in a core's cache.
const IDS_PER_BUCKET: u64 = 1 << 15;
/// There are no more tasks or buckets than this, as each task has a place for each bucket.
const MOST_PARTS: usize = 1024;

/// The distinct n-grams of one length.
struct Level {
    /// The `pair_key` of each one's prefix, as numbered in the level before, and its last word. They rise.
    keys: Vec<u64>,
    counts: Vec<u64>,
    /// For each position in the corpus, the n-gram that starts there, if the row has room for one.
    ids: Buffer<u32>,
}

/// `lengths` are those of the n-grams that become terms.
pub fn word_ngrams(corpus: IdCorpus, lengths: RangeInclusive<usize>, job: &Job) -> Result<IdCorpus> {
    job.begin("counting n-grams", None);
    let IdCorpus { words, counts, ids, offsets, rows, is_tokenized, .. } = corpus;
    let mut levels = vec![Level { keys: collected(0..words.len() as u64), counts, ids }];
    while levels.len() < *lengths.end() {
        levels.push(next_level(&levels, &offsets, job)?);
    }
    let first_depth = lengths.start() - 1;
    let Terms { words: terms, counts, ids: term_ids } = spell(&levels, first_depth, &words, job)?;
    let ngram_ids: Vec<_> = levels.into_iter().map(|level| level.ids).collect();
    let (ids, offsets) = rows_of_terms(&ngram_ids, &term_ids, first_depth, &offsets, job)?;
    let mut corpus = IdCorpus { words: terms, counts, rows, is_tokenized, ids, offsets, spacing: None };
    // The trie's order holds only if a space sorts before all that is in a word. And with the token `new york`,
    // two n-grams may have one spelling.
    if words.iter().any(|word| word.bytes().any(|byte| byte <= b' ')) {
        let counts = std::mem::take(&mut corpus.counts);
        corpus.sort_words(corpus.words.clone().iter(), &counts, job)?;
    }
    Ok(corpus)
}

/// Visits the positions in `range` at which `length` words fit in their row.
#[inline(always)]
fn for_each_start(offsets: &[usize], range: Range<usize>, length: usize, mut visit: impl FnMut(usize)) {
    let first_row = offsets.partition_point(|&offset| offset <= range.start) - 1;
    for row in offsets[first_row..].windows(2).take_while(|row| row[0] < range.end) {
        (row[0].max(range.start)..(row[1] + 1).saturating_sub(length).min(range.end)).for_each(&mut visit);
    }
}

/// Gives consecutive n-grams the same bucket until it has its share of the occurrences.
fn buckets_of(counts: &[u64]) -> Vec<u16> {
    let size = IDS_PER_BUCKET.max(counts.iter().sum::<u64>().div_ceil(MOST_PARTS as u64));
    let (mut bucket, mut filled) = (0, 0);
    collected(counts.iter().map(|count| {
        if filled >= size {
            (bucket, filled) = (bucket + 1, 0);
        }
        filled += count;
        bucket
    }))
}

/// Numbers the n-grams that are one word longer than those of the last level.
///
/// Each task deals its keys into buckets by their prefix. Each bucket's keys are then replaced by their ranks.
/// Dealing the same way again, each task finds the rank for each of its positions.
fn next_level(levels: &[Level], offsets: &[usize], job: &Job) -> Result<Level> {
    let (length, words) = (levels.len() + 1, &levels[0].ids[..]);
    let (prefixes, bucket_of) = (&levels[length - 2].ids[..], buckets_of(&levels[length - 2].counts));
    let bucket_at = |at: usize| usize::from(bucket_of[prefixes[at] as usize]);
    let buckets = bucket_of.last().map_or(0, |&last| usize::from(last) + 1);
    let task_size = IDS_PER_TASK.max(words.len().div_ceil(MOST_PARTS));
    let positions = |task: usize| task * task_size..words.len().min((task + 1) * task_size);

    let mut entries = Buffer::<u64>::zeroed(words.len())?;
    let bucket_starts = job.map(entries.chunks_mut(task_size).enumerate(), |(task, entries)| {
        let mut starts = vec![0; buckets + 1];
        for_each_start(offsets, positions(task), length, |at| starts[bucket_at(at) + 1] += 1);
        (0..buckets).for_each(|bucket| starts[bucket + 1] += starts[bucket]);
        let mut next_free = starts.clone();
        for_each_start(offsets, positions(task), length, |at| {
            let place = &mut next_free[bucket_at(at)];
            entries[*place] = pair_key(prefixes[at], words[at + length - 1]);
            *place += 1;
        });
        Ok(starts)
    })?;

    let shared = shared_words(&mut entries);
    let ranked = job.map(0..buckets, |bucket| {
        let tasks = shared.chunks(task_size).zip(&bucket_starts);
        rank(
            &Vec::from_iter(tasks.map(|(entries, starts)| &entries[starts[bucket]..starts[bucket + 1]])),
            job,
        )
    })?;
    let mut first_ids = vec![0];
    ranked.iter().for_each(|[keys, _]| first_ids.push(first_ids[first_ids.len() - 1] + keys.len()));
    check_size(first_ids[buckets])?;

    let mut ids = Buffer::<u32>::zeroed(words.len())?;
    let tasks = ids.chunks_mut(task_size).zip(entries.chunks(task_size)).zip(bucket_starts).enumerate();
    job.map(tasks, |(task, ((ids, ranks), mut next))| {
        for_each_start(offsets, positions(task), length, |at| {
            let bucket = bucket_at(at);
            ids[at - task * task_size] = (first_ids[bucket] + ranks[next[bucket]] as usize) as u32;
            next[bucket] += 1;
        });
        Ok(())
    })?;
    drop(entries);
    let (mut keys, mut counts) = (Vec::new(), Vec::new());
    job.append_all(&mut keys, &Vec::from_iter(ranked.iter().map(|[keys, _]| keys)))?;
    job.append_all(&mut counts, &Vec::from_iter(ranked.iter().map(|[_, counts]| counts)))?;
    Ok(Level { keys, counts, ids })
}

/// Replaces each key in the runs by its rank among their distinct keys. Returns those keys, and their counts.
fn rank(runs: &[&[AtomicU64]], job: &Job) -> Result<[Vec<u64>; 2]> {
    let mut numbers: HashMap<u64, u32> = HashMap::default();
    numbers.grown_for(runs.iter().map(|run| run.len()).sum::<usize>().min(IDS_PER_BUCKET as usize));
    // Numbered as they come, so that only the distinct keys need sorting.
    let mut counts: Vec<u64> = Vec::new();
    for run in runs {
        numbers.grown_for(run.len());
        counts.grown_for(run.len()).resize(numbers.len() + run.len(), 0);
        for entry in *run {
            let next = numbers.len() as u32;
            let number = *numbers.entry(entry.load(Relaxed)).or_insert(next);
            counts[number as usize] += 1;
            entry.store(number.into(), Relaxed);
        }
        job.check()?;
    }
    let mut sorted = collected(numbers);
    job.sort_here_by(&mut sorted, |a, b| a.0.cmp(&b.0))?;
    let mut ranks: Vec<u32> = zeroed(sorted.len());
    sorted.iter().zip(0..).for_each(|(&(_, number), rank)| ranks[number as usize] = rank);
    for run in runs {
        run.iter().for_each(|entry| entry.store(ranks[entry.load(Relaxed) as usize].into(), Relaxed));
        job.check()?;
    }
    let keys = collected(sorted.iter().map(|&(key, _)| key));
    Ok([keys, collected(sorted.iter().map(|&(_, number)| counts[number as usize]))])
}

fn check_size(terms: usize) -> Result<()> {
    ensure!(
        terms < i32::MAX as usize,
        Input,
        "there are more than the limit of 2^31 distinct n-grams; shorten ngram_range"
    );
    Ok(())
}

struct Terms {
    words: Words,
    counts: Vec<u64>,
    /// For each level, the term that each of its n-grams is.
    ids: Vec<Vec<u32>>,
}

/// The levels from `first_depth` on become terms.
fn spell(levels: &[Level], first_depth: usize, words: &Words, job: &Job) -> Result<Terms> {
    let total = levels[first_depth..].iter().map(|level| level.keys.len()).sum();
    check_size(total)?;
    let mut ids: Vec<Vec<u32>> = levels.iter().map(|level| zeroed(level.keys.len())).collect();
    let mut counts = zeroed(total);

    // A task takes some first words, and in each level the n-grams that start with them.
    let (mut unclaimed_ids, mut unclaimed_counts) =
        (Vec::from_iter(ids.iter_mut().map(|ids| &mut ids[..])), &mut counts[..]);
    let (first_words, mut end) = (buckets_of(&levels[0].counts), 0);
    let tasks = first_words.chunk_by(u16::eq).map(|bucket| {
        end += bucket.len();
        let mut nodes = end - bucket.len()..end;
        let mut parts = Vec::new();
        for (depth, (level, unclaimed)) in levels.iter().zip(&mut unclaimed_ids).enumerate() {
            if depth > 0 {
                let first_child = |parent| level.keys.partition_point(|&key| halves(key)[0] < parent);
                nodes = first_child(nodes.start)..first_child(nodes.end);
            }
            let term_ids =
                unclaimed.split_off_mut(..nodes.len()).expect("the tasks' ranges follow each other");
            parts.push(LevelPart { level, nodes: nodes.clone(), term_ids: term_ids.iter_mut() });
        }
        let first_id = (total - unclaimed_counts.len()) as u32;
        let size = parts[first_depth..].iter().map(|part| part.nodes.len()).sum();
        let counts = unclaimed_counts.split_off_mut(..size).expect("the sizes add up to the total");
        Walk {
            parts,
            first_depth,
            words,
            first_id,
            counts,
            text: String::new(),
            terms: WordsBuilder::default(),
        }
    });
    let spelled = job.map(tasks, |mut walk| walk.visit_children(0, 0, job).map(|()| walk.terms))?;
    Ok(Terms { words: WordsBuilder::joined(&spelled, job)?.finish(), counts, ids })
}

/// The n-grams of one level that a walk has still to visit.
struct LevelPart<'a> {
    level: &'a Level,
    nodes: Range<usize>,
    term_ids: std::slice::IterMut<'a, u32>,
}

/// A depth-first walk through one task's part of the trie.
struct Walk<'a> {
    parts: Vec<LevelPart<'a>>,
    first_depth: usize,
    words: &'a Words,
    first_id: u32,
    counts: &'a mut [u64],
    /// The words on the way from the root, each followed by a space.
    text: String,
    terms: WordsBuilder,
}

impl Walk<'_> {
    fn visit_children(&mut self, depth: usize, parent: usize, job: &Job) -> Result<()> {
        let (level, prefix_length) = (self.parts[depth].level, self.text.len());
        while let Some(node) = self.parts[depth].nodes.clone().next()
            && let [prefix, word] = halves(level.keys[node])
            && prefix == parent
        {
            self.parts[depth].nodes.start += 1;
            let word = self.words.get(word as u32);
            self.text.truncate(prefix_length);
            self.text.grown_for(word.len() + 1).push_str(word);
            if depth >= self.first_depth {
                let id = self.terms.push(&self.text);
                self.counts[id as usize] = level.counts[node];
                *self.parts[depth].term_ids.next().expect("each node has a place") = self.first_id + id;
            }
            if depth + 1 < self.parts.len() {
                self.text.push(' ');
                self.visit_children(depth + 1, node, job)?;
            }
            job.check_at(node)?;
        }
        Ok(())
    }
}

/// The ids and offsets of the new corpus. A row has its shortest n-grams first.
fn rows_of_terms(
    ngram_ids: &[Buffer<u32>],
    term_ids: &[Vec<u32>],
    first_depth: usize,
    offsets: &[usize],
    job: &Job,
) -> Result<(Buffer<u32>, Buffer<usize>)> {
    let depths = first_depth..ngram_ids.len();
    let starts =
        |row: usize, depth: usize| offsets[row]..offsets[row + 1].saturating_sub(depth).max(offsets[row]);
    let mut new_offsets = Buffer::<usize>::zeroed(offsets.len())?;
    let mut total = 0;
    for (row, end) in new_offsets[1..].iter_mut().enumerate() {
        total += depths.clone().map(|depth| starts(row, depth).len()).sum::<usize>();
        *end = total;
        job.check_at(row)?;
    }
    let (mut ids, tasks) = (Buffer::<u32>::zeroed(total)?, row_ranges(&new_offsets, IDS_PER_TASK));
    let parts =
        split_lengths(&mut ids, tasks.iter().map(|rows| new_offsets[rows.end] - new_offsets[rows.start]));
    job.map(tasks.into_iter().zip(parts), |(rows, out)| {
        let mut out = out.iter_mut();
        for row in rows {
            for depth in depths.clone() {
                let term_ids = &term_ids[depth][..];
                job.in_parts(&ngram_ids[depth][starts(row, depth)], |ngrams| {
                    ngrams.iter().zip(&mut out).for_each(|(&ngram, id)| *id = term_ids[ngram as usize]);
                })?;
            }
        }
        Ok(())
    })?;
    Ok((ids, new_offsets))
}
