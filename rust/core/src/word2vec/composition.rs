//! Which rows of the input table make up each word's vector, in a model with character n-grams.
//!
//! A word's vector is the mean of a row for itself and one for each of its n-grams, and all of those take the same
//! steps. So n-grams that occur in just the same words would always be equal, and they share a row. With trigrams and
//! the words `cart` and `card`:
//!
//! | row | stands for | weight in `cart` | in `card` |
//! |---|---|---|---|
//! | 0 | `cart` itself, `art` and `rt>` | 3/5 | |
//! | 1 | `card` itself, `ard` and `rd>` | | 3/5 |
//! | 2 | `<ca` and `car` | 2/5 | 2/5 |
//!
//! To find these groups without comparing lists of words, each word has a random tag, and an n-gram's signature is the
//! sum of its words' tags. Equal signatures get one row. Above, `art` has the signature `tag(cart)`, which is that of the
//! word's own row, and both `<ca` and `car` have `tag(cart) + tag(card)`.
//!
//! An n-gram that many words have, such as `ing>`, is hot. It has far more steps than it needs, and threads slow each
//! other down by writing it, so it takes only some of them.

use foldhash::HashMap;

use super::weights::Weights;
use crate::Result;
use crate::fasttext::{Ngrams, Subwords};
use crate::runtime::{Grow, Job, Random, collected, with_capacity, zeroed};
use crate::simd::prefetch;
use crate::vocab::Words;

const WORDS_PER_TASK: usize = 1 << 10;
/// An n-gram that comes more often than this in the vocabulary is hot.
const MOST_COLD_USES: u32 = 100;
/// Hot rows take the change of one word in this many.
const HOT_PERIOD: usize = 8;

/// A row, and its weight in a word's vector.
pub(super) type Part = (u32, f32);
/// This many fill a cache line.
const PARTS_PER_LINE: usize = 8;

pub(super) struct Composition {
    ngrams: Ngrams,
    /// Word after word. A word's own row is its first, and its hot ones are its last.
    parts: Vec<Part>,
    /// For each word: where its parts start, and where the hot ones among them do.
    starts: Vec<[usize; 2]>,
    /// Each bucket in use with its row, sorted.
    rows: Vec<(u32, u32)>,
    pub row_count: usize,
}

/// The words that have an n-gram.
#[derive(Clone, Copy, Default)]
struct Users {
    /// The sum of their tags, which in practice differs between any two sets of words.
    signature: u64,
    count: u32,
}

fn tag(word: u32) -> u64 {
    Random::new(word.into()).bits()
}

impl Composition {
    pub fn new(words: &Words, ngrams: Ngrams, job: &Job) -> Result<Composition> {
        // The first pass lists each word's buckets, and sums each bucket's signature.
        let (mut buckets, mut ends) = (Vec::new(), with_capacity(words.len()));
        let mut users = HashMap::<u32, Users>::default();
        for (word, id) in words.iter().zip(0..) {
            let first = buckets.len();
            ngrams.each_subword(word, |some| buckets.grown_for(some.len()).extend_from_slice(some));
            for (at, &bucket) in buckets.iter().enumerate().skip(first) {
                let Users { signature, count } = users.grown_for(1).entry(bucket).or_default();
                (*signature, *count) = (signature.wrapping_add(tag(id)), count.saturating_add(1));
                job.check_at(at)?;
            }
            ends.push(buckets.len());
        }

        // The second gives each new signature the next row. The words' own rows come first, in the order of their ids.
        let mut row_of = HashMap::<u64, u32>::default();
        row_of.grown_for(words.len()).extend((0..words.len() as u32).map(|id| (tag(id), id)));
        let (mut parts, mut starts) = (Vec::new(), with_capacity(words.len() + 1));
        let mut start = 0;
        // For the word and each of its n-grams, this has whether it is hot, and its row.
        let mut own_rows: Vec<(bool, u32)> = Vec::new();
        for (end, id) in ends.into_iter().zip(0..) {
            own_rows.clear();
            own_rows.grown_for(1 + end - start).push((false, id));
            for at in std::mem::replace(&mut start, end)..end {
                let Users { signature, count } = users[&buckets[at]];
                let new_row = row_of.len() as u32;
                let row = *row_of.grown_for(1).entry(signature).or_insert(new_row);
                own_rows.push((count > MOST_COLD_USES, row));
                job.check_at(at)?;
            }
            // Sorting puts the word's own row first and the hot ones last. A row's repeats become its weight.
            own_rows.sort_unstable();
            let runs = own_rows.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()));
            let cold_count = runs.clone().filter(|&((is_hot, _), _)| !is_hot).count();
            starts.push([parts.len(), parts.len() + cold_count]);
            let total = own_rows.len();
            parts
                .grown_for(total)
                .extend(runs.map(|((_, row), repeats)| (row, repeats as f32 / total as f32)));
        }
        starts.push([parts.len(); 2]);
        let mut rows = collected(users.iter().map(|(&bucket, users)| (bucket, row_of[&users.signature])));
        rows.sort_unstable();
        Ok(Composition { ngrams, parts, starts, rows, row_count: row_of.len() })
    }

    #[inline(always)]
    pub fn of(&self, word: u32) -> &[Part] {
        &self.parts[self.starts[word as usize][0]..self.starts[word as usize + 1][0]]
    }

    /// Whether the word at this position of a chunk passes its change on to its hot rows too.
    #[inline(always)]
    pub fn trains_hot_rows(position: usize) -> bool {
        position.is_multiple_of(HOT_PERIOD)
    }

    /// The first of a word's parts, which take its change at this position.
    #[inline(always)]
    pub fn trained_at(&self, word: u32, position: usize) -> &[Part] {
        let [start, hot] = self.starts[word as usize];
        if Self::trains_hot_rows(position) { self.of(word) } else { &self.parts[start..hot] }
    }

    /// Finding a word's parts takes two loads, one after the other. This starts the first for the word `later`, and
    /// the second for the word `sooner`, which was `later` in the call before.
    #[inline(always)]
    pub fn prefetch(&self, later: u32, sooner: u32) {
        prefetch(self.starts.as_ptr().wrapping_add(later as usize));
        let list = self.of(sooner);
        (0..list.len() + PARTS_PER_LINE)
            .step_by(PARTS_PER_LINE)
            .for_each(|at| prefetch(list.as_ptr().wrapping_add(at)));
    }

    /// The vectors of the first `count` words.
    pub fn vectors(&self, table: &Weights, count: usize, job: &Job) -> Result<Vec<f32>> {
        let size = table.size();
        let mut vectors = zeroed(count * size);
        job.map(
            vectors.chunks_mut(WORDS_PER_TASK * size).zip((0..).step_by(WORDS_PER_TASK)),
            |(vectors, first)| {
                for (vector, word) in vectors.chunks_mut(size).zip(first..) {
                    for &(row, weight) in self.of(word) {
                        vector.iter_mut().zip(table.row(row)).for_each(|(sum, value)| *sum += weight * value);
                    }
                }
                Ok(())
            },
        )?;
        Ok(vectors)
    }

    /// Makes the table go on from an earlier model, whose words are the first of ours and have these `vectors`.
    pub fn restore(&self, table: &mut Weights, vectors: &[f32], earlier: &Subwords, job: &Job) -> Result<()> {
        let (size, words) = (table.size(), self.starts.len() - 1);
        for (own, word) in earlier.table().chunks(size).take(vectors.len() / size).zip(0..) {
            table.row_mut(word).copy_from_slice(own);
        }
        for &(bucket, row) in self.rows.iter().filter(|&&(_, row)| row as usize >= words) {
            earlier.vector_of_bucket(bucket).inspect(|vector| table.row_mut(row).copy_from_slice(vector));
        }
        // Where the user has set a word's vector, or its n-grams are now shared, its own row makes up the difference.
        let composed = self.vectors(table, vectors.len() / size, job)?;
        for ((wanted, composed), word) in vectors.chunks(size).zip(composed.chunks(size)).zip(0..) {
            let (_, own_weight) = self.of(word)[0];
            for ((own, wanted), composed) in table.row_mut(word).iter_mut().zip(wanted).zip(composed) {
                *own += (wanted - composed) / own_weight;
            }
        }
        Ok(())
    }

    pub fn subwords(&self, table: Vec<f32>, size: usize) -> Subwords {
        let buckets = collected(self.rows.iter().map(|&(bucket, _)| bucket));
        let rows = collected(self.rows.iter().map(|&(_, row)| row));
        Subwords::new(self.ngrams, table.into(), size, [buckets.into(), rows.into()])
            .expect("the table has `row_count` rows")
    }
}
