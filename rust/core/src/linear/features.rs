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
use crate::vocab::{WordTable, Words};

pub(super) const GRAM_WEIGHT: f32 = 0.5;
/// Only so many of a word's characters make n-grams. More are a key, a hash or the like.
const MOST_CHARACTERS: usize = 40;
/// From here on are Han, kana, Hangul and emoji, where one character says as much as several letters do.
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
    /// With a space at each end of the word, its runs of 2 to 5 characters, or of 1 to 2 wide ones. The whole word and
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
    /// Term `t` has the features `parts[starts[t]..starts[t + 1]]`: itself, and then its n-grams.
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
        let is_kept =
            |&term: &u32| bags.frequencies[term as usize] > 1 || is_one_word(bags.corpus.words.get(term));
        let mut kept = collected((0..bags.corpus.words.len() as u32).filter(is_kept));
        // With the common terms first, their rows and their n-grams' share few cache lines and pages.
        let rank = |term: u32| (bags.frequencies[term as usize].leading_zeros(), term);
        job.sort_by(&mut kept, |&a, &b| rank(a).cmp(&rank(b)))?;
        bags.keep(&kept, job)?;
        let terms = bags.corpus.words.clone();

        let (mut table, mut scratch) = (WordTable::default(), Grams::default());
        let (mut gram_ids, mut gram_ends) = (Vec::new(), Vec::new());
        for (at, term) in terms.iter().enumerate() {
            if is_one_word(term) {
                table.count(scratch.of(term), &mut gram_ids);
            }
            gram_ends.grown_for(1).push(gram_ids.len());
            job.check_at(at)?;
        }
        let (grams, _) = table.finish();

        // An n-gram's document frequency is taken as the sum of its words'.
        let mut frequencies: Vec<u64> = zeroed(grams.len());
        let (mut starts, mut parts) = (vec![0], Vec::new());
        parts.grown_for(terms.len() + gram_ids.len());
        for (term, &end) in gram_ends.iter().enumerate() {
            let own_grams = &gram_ids[parts.len() - term..end];
            own_grams.iter().for_each(|&gram| frequencies[gram as usize] += bags.frequencies[term]);
            parts.push(Part { feature: term as u32, square: 0.0 });
            parts.extend(
                own_grams.iter().map(|gram| Part { feature: terms.len() as u32 + gram, square: 0.0 }),
            );
            starts.grown_for(1).push(parts.len());
            job.check_at(term)?;
        }
        let idf = |&frequency: &u64| idf(frequency, bags.corpus.rows);
        let gram_values = frequencies.iter().map(|frequency| GRAM_WEIGHT * idf(frequency));
        let values = collected(bags.frequencies.iter().map(idf).chain(gram_values));
        parts.iter_mut().for_each(|part| part.square = values[part.feature as usize].powi(2));
        Ok(Features { terms, grams, values, starts, parts })
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    pub fn parts_of(&self, term: usize) -> &[Part] {
        &self.parts[self.starts[term]..self.starts[term + 1]]
    }

    #[inline(always)]
    pub fn prefetch_parts(&self, term: usize) {
        let parts = self.parts_of(term);
        [0, parts.len() / 3, parts.len() * 2 / 3, parts.len() - 1]
            .iter()
            .for_each(|&at| prefetch(&parts[at]));
    }

    /// The length of each term's vector, followed by each n-gram's value.
    pub fn lengths(&self) -> Vec<f32> {
        let length = |term| self.parts_of(term).iter().map(|part| part.square).sum::<f32>().sqrt();
        collected((0..self.terms.len()).map(length).chain(self.values[self.terms.len()..].iter().copied()))
    }
}
