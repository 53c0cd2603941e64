//! The sum of each distinct word's rows.
//!
//! A word stands for the same rows wherever it occurs, often for dozens. With their sum cached, a word that has been
//! seen costs one look-up and one addition.

use std::ops::Range;

use super::dictionary::Token;
use super::input::InputLayer;
use super::ngrams::{END_OF_LINE, hash};
use crate::runtime::{Grow, Job};
use crate::simd::prefetch;
use crate::text::Pieces;
use crate::vocab::{Key, Keys, NO_ID, PieceMap, WordsBuilder};

/// A larger cache loses as much to slower memory as it gains in hits.
const MOST_WORDS: usize = 170_000;
const MOST_BYTES: usize = 64 << 20;
/// What a word takes in the cache besides its sum.
const BYTES_PER_WORD: usize = 96;
/// In bytes. A longer word, such as a sentence of Chinese, seldom comes again.
const LONGEST_CACHED: usize = 64;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    Summed,
    /// A word whose rows the caller must add itself.
    #[default]
    NotSummed,
    Label,
    EndOfLine,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Cached {
    pub kind: Kind,
    /// How many rows went into its sum, which is row `sum_id` of `WordCache::sums`.
    pub row_count: u16,
    pub sum_id: u32,
    /// Set only if the model has word n-grams.
    pub hash: u32,
    /// The word's id in `WordCache::long_words`, or `NO_ID` for a short one.
    long_id: u32,
}

/// The words of a block that the cache lacks.
#[derive(Default)]
struct Misses {
    /// Their places in the block, and their bounds in the text.
    places: Vec<usize>,
    starts: Vec<u32>,
    ends: Vec<u32>,
    /// Their ids in the dictionary.
    ids: Vec<u32>,
    marked: Vec<u8>,
    buckets: Vec<u32>,
    rows: Vec<u32>,
    /// Each word's part of `buckets`, and later of `rows`.
    spans: Vec<Range<usize>>,
}

/// One thread's cache, always for the same model.
pub(super) struct WordCache {
    words: PieceMap<Cached>,
    long_words: WordsBuilder,
    /// Its first row is zeros, and serves every word that has no rows.
    pub sums: Vec<f32>,
    /// What `look_up` found for each word of its block.
    pub found: Vec<Cached>,
    keys: Keys,
    misses: Misses,
}

impl WordCache {
    pub fn new(model: &InputLayer) -> WordCache {
        let (long_words, found, keys, misses) = Default::default();
        WordCache {
            words: PieceMap::with_capacity(0),
            long_words,
            sums: vec![0.0; model.dimension],
            found,
            keys,
            misses,
        }
    }

    pub fn clear_if_full(&mut self, model: &InputLayer, job: &Job) {
        let bytes = self.words.len() * BYTES_PER_WORD + size_of_val(&self.sums[..]);
        if self.words.len() > MOST_WORDS || bytes > MOST_BYTES.min(job.cache_bytes()) {
            self.words.clear();
            self.long_words = WordsBuilder::default();
            self.sums.truncate(model.dimension);
        }
    }

    /// Fills `found` for at most `BLOCK` words of `text`. Unless it `may_sum`, every word is `Kind::NotSummed`.
    pub fn look_up(&mut self, model: &InputLayer, text: &str, block: Pieces<'_>, may_sum: bool) {
        let WordCache { words, long_words, sums, found, keys, misses } = self;
        found.clear();
        misses.places.clear();
        let made_for = |cached: &Cached, piece: &[u8]| long_words.bytes(cached.long_id) == piece;
        words.get_all(block, keys, made_for, |cached| match cached {
            Some(&cached) => {
                prefetch(sums.as_ptr().wrapping_add(cached.sum_id as usize * model.dimension));
                found.push(cached);
            }
            None => {
                let piece = block.get(found.len());
                if may_sum && piece.len() <= LONGEST_CACHED {
                    misses.places.push(found.len());
                }
                let kind = if piece == END_OF_LINE.as_bytes() { Kind::EndOfLine } else { Kind::NotSummed };
                found.push(Cached { kind, ..Cached::default() });
            }
        });
        if !misses.places.is_empty() {
            self.find_rows_of_misses(model, text, block);
            self.insert_misses(model, text);
        }
    }

    /// Each step waits for memory. Taking it for all the words before the next lets those waits overlap.
    fn find_rows_of_misses(&mut self, model: &InputLayer, text: &str, block: Pieces<'_>) {
        let Misses { places, starts, ends, ids, marked, buckets, rows, spans } = &mut self.misses;
        for numbers in [&mut *starts, ends, ids, buckets, rows] {
            numbers.clear();
        }
        spans.clear();
        starts.extend(places.iter().map(|&place| block.starts[place]));
        ends.extend(places.iter().map(|&place| block.ends[place]));
        let words = Pieces { bytes: block.bytes, starts, ends };
        model.dictionary.entries.find_all(words, &mut self.keys, ids);

        for bounds in words.spans() {
            let first = buckets.len();
            model.dictionary.ngrams.mark(&text[bounds], marked);
            model.push_subwords(marked, 0..marked.len(), buckets);
            spans.push(first..buckets.len());
        }
        for (((bounds, span), &id), &place) in words.spans().zip(spans).zip(&*ids).zip(&*places) {
            let (first, cached) = (rows.len(), &mut self.found[place]);
            match model.dictionary.token(&text[bounds], Some(id).filter(|&id| id != NO_ID)) {
                _ if cached.kind == Kind::EndOfLine => {}
                Token::Label => cached.kind = Kind::Label,
                Token::Word(own_row) => {
                    cached.kind = Kind::Summed;
                    rows.extend(own_row);
                    model.dictionary.push_rows(&buckets[span.clone()], rows);
                    model.prefetch_rows(&rows[first..]);
                }
            }
            *span = first..rows.len();
        }
    }

    /// A word that a block has twice is summed twice, to the same result.
    fn insert_misses(&mut self, model: &InputLayer, text: &str) {
        let WordCache { words, long_words, sums, found, misses, .. } = self;
        for (miss, &place) in misses.places.iter().enumerate() {
            let word = &text[misses.starts[miss] as usize..misses.ends[miss] as usize];
            let (rows, cached) = (&misses.rows[misses.spans[miss].clone()], &mut found[place]);
            if !rows.is_empty() {
                let start = sums.len();
                sums.grown_for(model.dimension).resize(start + model.dimension, 0.0);
                model.add_rows(rows, &mut sums[start..]);
                (cached.sum_id, cached.row_count) = ((start / model.dimension) as u32, rows.len() as u16);
            }
            if model.dictionary.ngrams.has_word_ngrams() {
                cached.hash = hash(word);
            }
            let key = Key::of(word.as_bytes());
            cached.long_id = if key.is_short() { NO_ID } else { long_words.push(word) };
            words.insert(key, *cached, |other| long_words.get(other.long_id) == word);
        }
    }
}
