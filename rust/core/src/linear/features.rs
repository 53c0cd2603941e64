//! The linear classifier's features: a text's terms, and the character n-grams of those that are single words.
//!
//! Each term stands for a fixed vector: its own idf, and half the idf of each of its character n-grams. A text is the
//! sum of its terms' vectors, each times `1 + ln(count)`, divided by the length that the sum would have if they were
//! orthogonal. So a text never has to be spelled out as n-grams, and a model can add a known word's up beforehand.

use crate::Result;
use crate::runtime::{Grow, Job, collected, zeroed};
use crate::simd::prefetch;
use crate::sparse::Bags;
use crate::text::{PieceBuffer, Pieces};
use crate::vocab::{WordTable, Words, halves, pair_key};

pub(super) const GRAM_WEIGHT: f32 = 0.5;
/// Only so many of a word's characters make n-grams. More are a key, a hash or the like.
const MOST_CHARACTERS: usize = 40;
/// From here on are Han, kana, Hangul and most emoji, where one character says as much as several letters do.
const FIRST_WIDE: char = '\u{2E80}';

pub(super) fn is_one_word(term: &str) -> bool {
    !term.contains(' ')
}

pub(super) fn idf(frequency: u64, documents: u64) -> f32 {
    (((documents + 1) as f64 / (frequency.min(documents) + 1) as f64).ln() + 1.0) as f32
}

/// Scratch space for a word's character n-grams.
#[derive(Default)]
pub(super) struct Grams {
    padded: String,
    starts: Vec<usize>,
    buffer: PieceBuffer,
}

impl Grams {
    /// With a space at each end of the word, its runs of 2 to 5 characters, or of 1 to 2 if the first is wide. The whole word and
    /// a lone space are left out. So `cat` has ` c`, `ca`, `at`, `t `, ` ca`, `cat`, `at `, ` cat` and `cat `.
    pub fn of(&mut self, word: &str) -> Pieces<'_> {
        self.padded.clear();
        self.padded.push(' ');
        self.padded.extend(word.chars().take(MOST_CHARACTERS));
        self.padded.push(' ');
        self.starts.clear();
        self.starts.extend(self.padded.char_indices().map(|(at, _)| at));
        self.starts.push(self.padded.len());
        self.buffer.text.set(&self.padded);
        self.buffer.clear_bounds();

        let length = self.starts.len() - 1;
        let (shortest, longest) = if word.starts_with(|first| first >= FIRST_WIDE) { (1, 2) } else { (2, 5) };
        for size in shortest..=longest.min(length - 1) {
            let margin = usize::from(size == 1);
            for first in margin..=length - size - margin {
                self.buffer.push_bounds(self.starts[first], self.starts[first + size]);
            }
        }
        self.buffer.pieces()
    }
}

/// Features are numbered with the terms first, and the character n-grams after them.
pub(super) struct Features {
    pub terms: Words,
    pub grams: Words,
    /// For each feature, its value in a term's vector.
    pub values: Vec<f32>,
    /// Word `w` has the n-grams `parts[starts[w]..starts[w + 1]]`. The words come before the other terms.
    starts: Vec<usize>,
    parts: Vec<Part>,
}

#[derive(Clone, Copy)]
pub(super) struct Part {
    pub feature: u32,
    /// The square of its value, which is kept here to spare the training loop a trip to memory.
    pub square: f32,
}

impl Features {
    /// First drops from `bags` the runs of several words that only one text has.
    pub fn of(bags: &mut Bags, job: &Job) -> Result<Features> {
        job.begin("finding features", None);
        // With the words first, and the common ones first among those, the rows in most use share few pages.
        let ranked = bags.corpus.words.iter().zip(&bags.frequencies).zip(0..).filter_map(
            |((term, &frequency), id)| {
                let is_word = is_one_word(term);
                // Rarity is at most 64, so it stays below the bit that puts the words first.
                let rarity = frequency.leading_zeros();
                (is_word || frequency > 1).then(|| pair_key(u32::from(!is_word) << 8 | rarity, id))
            },
        );
        let mut ranked = collected(ranked);
        job.sort_by(&mut ranked, u64::cmp)?;
        bags.keep(&collected(ranked.iter().map(|&key| halves(key)[1] as u32)), job)?;
        let terms = bags.corpus.words.clone();

        let (mut table, mut scratch) = (WordTable::default(), Grams::default());
        let (mut gram_ids, mut starts) = (Vec::new(), vec![0]);
        for (at, word) in terms.iter().take_while(|term| is_one_word(term)).enumerate() {
            table.count(scratch.of(word), &mut gram_ids);
            starts.grown_for(1).push(gram_ids.len());
            job.check_at(at)?;
        }
        let (grams, _) = table.finish();

        // An n-gram's document frequency is taken as the sum of its words'.
        let mut frequencies: Vec<u64> = zeroed(grams.len());
        for (word, bounds) in starts.windows(2).enumerate() {
            gram_ids[bounds[0]..bounds[1]]
                .iter()
                .for_each(|&gram| frequencies[gram as usize] += bags.frequencies[word]);
            job.check_at(word)?;
        }
        let idf = |&frequency: &u64| idf(frequency, bags.corpus.rows);
        let gram_values = frequencies.iter().map(|frequency| GRAM_WEIGHT * idf(frequency));
        let values = collected(bags.frequencies.iter().map(idf).chain(gram_values));
        let features = gram_ids.iter().map(|gram| terms.len() as u32 + gram);
        let parts =
            collected(features.map(|feature| Part { feature, square: values[feature as usize].powi(2) }));
        Ok(Features { terms, grams, values, starts, parts })
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    pub fn word_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The term's own feature.
    #[inline(always)]
    pub fn own_part(&self, term: usize) -> Part {
        Part { feature: term as u32, square: self.values[term].powi(2) }
    }

    #[inline(always)]
    pub fn grams_of(&self, term: usize) -> &[Part] {
        if term < self.word_count() { &self.parts[self.starts[term]..self.starts[term + 1]] } else { &[] }
    }

    /// The term's own feature, and then its n-grams.
    #[inline(always)]
    pub fn parts_of(&self, term: usize) -> impl Iterator<Item = Part> {
        std::iter::once(self.own_part(term)).chain(self.grams_of(term).iter().copied())
    }

    #[inline(always)]
    pub fn prefetch_parts(&self, term: usize) {
        prefetch(self.values.as_ptr().wrapping_add(term));
        if term < self.word_count() {
            // Three cache lines hold the n-grams of most words.
            let first = self.parts.as_ptr().wrapping_add(self.starts[term]);
            [0, 8, 16].into_iter().for_each(|offset| prefetch(first.wrapping_add(offset)));
        }
    }

    /// The length of each term's vector, followed by each n-gram's value.
    pub fn lengths(&self) -> Vec<f32> {
        let length = |term| self.parts_of(term).map(|part| part.square).sum::<f32>().sqrt();
        collected((0..self.terms.len()).map(length).chain(self.values[self.terms.len()..].iter().copied()))
    }
}
