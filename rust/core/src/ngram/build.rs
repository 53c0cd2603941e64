//! Counts every order with one sort.
//!
//! Each position of the corpus gives a key: the `order - 1` symbols after it. Keys are bucketed by the symbol
//! at the position and sorted within the bucket. In that order, the n-grams of every length come as runs.
//! Where the keys would not fit in memory, the corpus is read several times, each for a range of buckets.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::key::{Key, Packing};
use super::level::{Level, check_size};
use super::numbers::{Number, Numbers};
use super::{END, FIRST_WORD, MAX_ORDER, START};
use crate::Result;
use crate::runtime::{
    Buffer, Job, collected, memory_for_buffers, row_ranges, shared_words, split_lengths, zeroed,
};
use crate::simd::prefetch;
use crate::vocab::IdCorpus;

const KEYS_PER_TASK: usize = 1 << 16;
/// Keeps the time linear. Past this, each reading's keys go to disk too.
const MAX_READINGS: usize = 16;

pub(super) fn levels(corpus: &IdCorpus, order: usize, job: &Job) -> Result<Vec<(Level, Numbers)>> {
    let positions = corpus.counts.iter().sum::<u64>() + corpus.rows + u64::from(FIRST_WORD);
    if u32::try_from(positions).is_ok() {
        levels_in::<u32>(corpus, order, job)
    } else {
        levels_in::<u64>(corpus, order, job)
    }
}

fn levels_in<N: Number>(corpus: &IdCorpus, order: usize, job: &Job) -> Result<Vec<(Level, Numbers)>> {
    let counts: Vec<N> =
        collected([0, corpus.rows, corpus.rows].iter().chain(&corpus.counts).map(|&count| N::of(count)));
    let bits = counts.len().next_power_of_two().ilog2() as usize;
    let unigrams = (Level::unigrams(counts.len()), N::pack(counts.into()));
    let longer = match (bits * (order - 1)).div_ceil(64) {
        0 => Vec::new(),
        1 => Sorter::<1>::new(corpus, order, bits).levels::<N>(job)?,
        2 => Sorter::<2>::new(corpus, order, bits).levels::<N>(job)?,
        3..=4 => Sorter::<4>::new(corpus, order, bits).levels::<N>(job)?,
        _ => Sorter::<16>::new(corpus, order, bits).levels::<N>(job)?,
    };
    Ok(std::iter::once(unigrams).chain(longer).collect())
}

struct Sorter<'a, const WORDS: usize> {
    corpus: &'a IdCorpus,
    packing: Packing<WORDS>,
    /// The number of levels after the unigrams.
    depth: usize,
    /// Where each symbol's bucket starts, and then the number of keys.
    bucket_starts: Vec<usize>,
}

/// A level so far: its symbols, its counts, and where each parent's n-grams start.
type Growing<N> = (Buffer<u32>, Buffer<N>, Buffer<u32>);

/// One task's share of one level.
struct LevelPart<'a, N> {
    /// The index of the part's first n-gram in its level.
    first: usize,
    symbols: &'a mut [u32],
    counts: &'a mut [N],
    /// For each parent that this task has.
    starts: &'a mut [u32],
}

impl<'a, const WORDS: usize> Sorter<'a, WORDS> {
    fn new(corpus: &'a IdCorpus, order: usize, bits: usize) -> Self {
        // Nothing follows `END`, so its bucket is empty.
        let sizes = [0, 0, corpus.rows, 0].into_iter().chain(corpus.counts.iter().copied());
        let bucket_starts = sizes.scan(0, |total, size| Some(std::mem::replace(total, *total + size) + size));
        let bucket_starts = collected(bucket_starts.map(|start| start as usize));
        Sorter { corpus, packing: Packing::new(bits, order - 1), depth: order - 1, bucket_starts }
    }

    /// Splits `symbols` into ranges whose buckets hold about `size` keys.
    fn ranges(&self, symbols: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
        let ranges = row_ranges(&self.bucket_starts[symbols.start..=symbols.end], size);
        ranges.into_iter().map(move |range| symbols.start + range.start..symbols.start + range.end)
    }

    fn key_count(&self, symbols: &Range<usize>) -> usize {
        self.bucket_starts[symbols.end] - self.bucket_starts[symbols.start]
    }

    /// As `ranges`, each with its keys.
    fn parts<'k>(
        &self,
        symbols: &Range<usize>,
        keys: &'k mut [Key<WORDS>],
        size: usize,
    ) -> Vec<(Range<usize>, &'k mut [Key<WORDS>])> {
        let ranges: Vec<_> = self.ranges(symbols.clone(), size).collect();
        let keys = split_lengths(keys, ranges.iter().map(|symbols| self.key_count(symbols)));
        ranges.into_iter().zip(keys).collect()
    }

    fn buckets<'k>(&self, symbols: Range<usize>, keys: &'k mut [Key<WORDS>]) -> Vec<&'k mut [Key<WORDS>]> {
        split_lengths(keys, symbols.map(|symbol| self.bucket_starts[symbol + 1] - self.bucket_starts[symbol]))
    }

    fn levels<N: Number>(&self, job: &Job) -> Result<Vec<(Level, Numbers)>> {
        let all = 0..self.bucket_starts.len() - 1;
        job.begin("sorting n-grams", Some(3 * self.key_count(&all) as u64));
        let fitting = memory_for_buffers() / 2 / size_of::<Key<WORDS>>();
        let size = fitting.max(self.key_count(&all).div_ceil(MAX_READINGS)).max(1);
        let readings: Vec<_> = self.ranges(all, size).collect();
        // The keys are allocated first: they are written at random, so they gain most from staying in memory.
        let mut keys =
            Buffer::zeroed(readings.iter().map(|symbols| self.key_count(symbols)).max().unwrap_or(0))?;
        let mut levels: Vec<Growing<N>> = (0..self.depth).map(|_| Default::default()).collect();
        for symbols in &readings {
            let is_last = symbols.end + 1 == self.bucket_starts.len();
            self.add_ngrams(symbols, &mut keys[..self.key_count(symbols)], &mut levels, is_last, job)?;
        }
        let level = |(symbols, counts, starts): Growing<N>| {
            (Level { symbols: symbols.into(), starts: starts.into() }, N::pack(counts))
        };
        Ok(levels.into_iter().map(level).collect())
    }

    /// Adds the n-grams that start with one of `firsts`.
    fn add_ngrams<N: Number>(
        &self,
        firsts: &Range<usize>,
        keys: &mut [Key<WORDS>],
        levels: &mut [Growing<N>],
        is_last: bool,
        job: &Job,
    ) -> Result<()> {
        self.fill_buckets(firsts, keys, job)?;

        // For each task, how many parents of bigrams it has, then how many n-grams of each length.
        let sizes = job.map(self.parts(firsts, keys, KEYS_PER_TASK), |(symbols, keys)| {
            job.advance(keys.len() as u64);
            self.sort_buckets(symbols, keys, job)
        })?;
        let sizes_at = |level: usize| sizes.iter().map(move |sizes| sizes[level]);

        let mut shares: Vec<Vec<LevelPart<'_, N>>> = sizes.iter().map(|_| Vec::new()).collect();
        for (level, (symbols, counts, starts)) in levels.iter_mut().enumerate() {
            let (parents, size, mut next) = (sizes_at(level).sum(), sizes_at(level + 1).sum(), symbols.len());
            check_size(next + size)?;
            let (starts, total) = starts.extend_zeroed(parents + usize::from(is_last))?.split_at_mut(parents);
            total.fill((next + size) as u32);
            let symbols = split_lengths(symbols.extend_zeroed(size)?, sizes_at(level + 1));
            let others = split_lengths(counts.extend_zeroed(size)?, sizes_at(level + 1))
                .into_iter()
                .zip(split_lengths(starts, sizes_at(level)));
            for (share, (symbols, (counts, starts))) in shares.iter_mut().zip(symbols.into_iter().zip(others))
            {
                let first = next;
                next += symbols.len();
                share.push(LevelPart { first, symbols, counts, starts });
            }
        }
        let tasks = self.parts(firsts, keys, KEYS_PER_TASK).into_iter().zip(shares);
        job.map(tasks, |((symbols, keys), mut share)| {
            job.advance(keys.len() as u64);
            self.write_runs(self.buckets(symbols, keys), &mut share, job)
        })
        .map(drop)
    }

    /// Each task takes one slice of the corpus and one range of the buckets. Ranges cost a reading of the corpus
    /// each, and slices a place in every bucket each, so a few threads get ranges and many get both.
    fn fill_buckets(&self, firsts: &Range<usize>, keys: &mut [Key<WORDS>], job: &Job) -> Result<()> {
        let tasks = job.threads().min(keys.len().div_ceil(KEYS_PER_TASK)).max(1);
        // The slices' places take at most half as much memory as the keys.
        let most_slices = (keys.len() / firsts.len().max(1) / 2).max(1);
        let slice_count = tasks.div_ceil(2).min(most_slices);
        let slices = match slice_count {
            1 => std::iter::once(0..self.corpus.rows as usize).collect(),
            _ => row_ranges(&self.corpus.offsets, self.corpus.ids.len().div_ceil(slice_count).max(1)),
        };
        let ranges: Vec<_> =
            self.ranges(firsts.clone(), keys.len().div_ceil(tasks.div_ceil(slice_count)).max(1)).collect();

        // A slice's keys follow those of the slice before it in each bucket.
        let base = self.bucket_starts[firsts.start];
        let mut places = vec![collected(self.bucket_starts[firsts.clone()].iter().map(|start| start - base))];
        places.extend(
            job.map(&slices[..slices.len() - 1], |rows| self.bucket_sizes(firsts, rows.clone(), job))?,
        );
        let mut columns: Vec<_> = places.iter_mut().map(|places| places.chunks_mut(KEYS_PER_TASK)).collect();
        let stripes =
            std::iter::from_fn(|| columns.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>());
        job.map(stripes, |mut stripe| {
            for slice in 1..stripe.len() {
                let [before, own] =
                    stripe.get_disjoint_mut([slice - 1, slice]).expect("the two indices differ");
                own.iter_mut().zip(&**before).for_each(|(place, before)| *place += before);
            }
            Ok(())
        })?;

        let keys = shared_words(keys.as_flattened_mut());
        let tasks = slices.iter().zip(&mut places).flat_map(|(rows, places)| {
            let places = split_lengths(places, ranges.iter().map(Range::len));
            ranges.iter().zip(places).map(move |(symbols, places)| (rows.clone(), symbols.clone(), places))
        });
        job.map(tasks, |(rows, symbols, places)| self.fill_share(rows, symbols, places, keys, job)).map(drop)
    }

    /// How many keys these rows have for each of the buckets `symbols`.
    fn bucket_sizes(&self, symbols: &Range<usize>, rows: Range<usize>, job: &Job) -> Result<Vec<usize>> {
        let mut sizes = zeroed(symbols.len());
        let mut add = |symbol: u32, count: usize| {
            if let Some(size) = sizes.get_mut((symbol as usize).wrapping_sub(symbols.start)) {
                *size += count;
            }
        };
        add(START, rows.len());
        let ids = &self.corpus.ids[self.corpus.offsets[rows.start]..self.corpus.offsets[rows.end]];
        job.in_parts(ids, |some| some.iter().for_each(|id| add(id + FIRST_WORD, 1)))?;
        Ok(sizes)
    }

    /// Reads `rows` backwards, so that each key is the one before with a symbol pushed in front. `next_free` has
    /// this task's place in each of the buckets `symbols`.
    fn fill_share(
        &self,
        rows: Range<usize>,
        symbols: Range<usize>,
        next_free: &mut [usize],
        keys: &[AtomicU64],
        job: &Job,
    ) -> Result<()> {
        const STAGED: usize = 1 << 10;
        // Staging every key and keeping only ours avoids a branch that would be a coin toss.
        let mut staged = [(0, [0; WORDS]); STAGED];
        let (mut kept, mut read) = (0, 0usize);
        let mut flush = |staged: &mut [(usize, Key<WORDS>)]| {
            // Each bucket becomes a place in `keys`, which loads while the others are worked out.
            for (place, _) in staged.iter_mut() {
                let next = &mut next_free[*place];
                (*place, *next) = (*next, *next + 1);
                prefetch(keys.as_ptr().wrapping_add(*place * WORDS));
            }
            for &(place, key) in staged.iter() {
                keys[place * WORDS..][..WORDS]
                    .iter()
                    .zip(key)
                    .for_each(|(slot, word)| slot.store(word, Relaxed));
            }
            job.advance(staged.len() as u64);
            job.check()
        };
        for row in self.corpus.rows_in(rows).rev() {
            let mut key = self.packing.push_front([0; WORDS], END);
            for at in (0..=row.len()).rev() {
                let symbol = if at == 0 { START } else { row[at - 1] + FIRST_WORD };
                let bucket = (symbol as usize).wrapping_sub(symbols.start);
                staged[kept] = (bucket, key);
                kept += usize::from(bucket < symbols.len());
                key = self.packing.push_front(key, symbol);
                read += 1;
                // Flush now and then even where few keys are ours, so that Ctrl-C is seen.
                if kept == STAGED || read % (1 << 22) == 0 {
                    flush(&mut staged[..std::mem::take(&mut kept)])?;
                }
            }
        }
        flush(&mut staged[..kept])
    }

    fn sort_buckets(
        &self,
        symbols: Range<usize>,
        keys: &mut [Key<WORDS>],
        job: &Job,
    ) -> Result<[usize; MAX_ORDER]> {
        let mut sizes = [0; MAX_ORDER];
        sizes[0] = symbols.len();
        for bucket in self.buckets(symbols, keys) {
            job.sort_here(bucket)?;
            let mut previous = &[0; WORDS];
            for key in bucket.iter() {
                let shared = self.packing.shared(previous, key);
                for level in 0..self.depth {
                    sizes[level + 1] +=
                        usize::from((level >= shared) & (self.packing.symbol(key, level) != 0));
                }
                previous = key;
            }
        }
        Ok(sizes)
    }

    fn write_runs<N: Number>(
        &self,
        buckets: Vec<&mut [Key<WORDS>]>,
        share: &mut [LevelPart<'_, N>],
        job: &Job,
    ) -> Result<()> {
        for (level, part) in share.iter_mut().enumerate() {
            job.check()?;
            let (mut written, mut parents, mut count) = (0, 0, 0);
            for bucket in &buckets {
                if level == 0 {
                    part.starts[parents] = (part.first + written) as u32;
                    parents += 1;
                }
                let mut previous = &[0; WORDS];
                for key in bucket.iter() {
                    let shared = self.packing.shared(std::mem::replace(&mut previous, key), key);
                    if level > 0 && parents < part.starts.len() {
                        // To avoid a branch, the start is written each time, and kept only if the parent is new.
                        part.starts[parents] = (part.first + written) as u32;
                        parents += usize::from((level > shared) & (self.packing.symbol(key, level - 1) != 0));
                    }
                    let symbol = self.packing.symbol(key, level);
                    if symbol != 0 {
                        let is_new = level >= shared;
                        written += usize::from(is_new);
                        count = std::hint::select_unpredictable(is_new, 1, count + 1);
                        (part.symbols[written - 1], part.counts[written - 1]) = (symbol, N::of(count));
                    }
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_numbers_give_the_same_levels() {
        let (ids, offsets) = (vec![0, 1, 0, 1, 1, 0].into(), vec![0, 4, 6].into());
        let words = ["a", "b"].into_iter().collect();
        let corpus =
            IdCorpus { words, counts: vec![3, 3], rows: 2, is_tokenized: false, ids, offsets, spacing: None };
        let flatten = |levels: Result<Vec<(Level, Numbers)>>| -> Vec<_> {
            let entries = |(level, counts): &(Level, Numbers)| -> Vec<_> {
                (0..level.symbols.len())
                    .map(|at| (level.parent(at), level.symbols[at], counts.get(at)))
                    .collect()
            };
            levels.unwrap().iter().map(entries).collect()
        };
        let job = Job::new(1);
        assert_eq!(flatten(levels_in::<u64>(&corpus, 3, &job)), flatten(levels_in::<u32>(&corpus, 3, &job)));
    }

    #[test]
    fn a_count_past_32_bits_is_kept() {
        let words = ["a"].into_iter().collect();
        let corpus = IdCorpus::counted(words, vec![1 << 33]);
        assert_eq!(levels(&corpus, 1, &Job::new(1)).unwrap()[0].1.get(FIRST_WORD as usize), 1 << 33);
    }
}
