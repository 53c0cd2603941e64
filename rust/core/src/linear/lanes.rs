//! Weights for several problems side by side, so that one pass over a text's features serves them all.
//!
//! Each weight is kept times its feature's value, which makes a term's score a plain sum of rows. Nothing here fuses
//! a multiplication with an addition, so every CPU gets the same bits.

use std::array::from_fn;

use super::TEXTS_PER_CHECK;
use super::examples::{Examples, Occurrence};
use super::features::Part;
use crate::Result;
use crate::runtime::{Job, zeroed};
use crate::simd::prefetch;

/// The rows are all over memory, so each is asked for this many steps before it is needed.
const AHEAD: usize = 32;

/// For each feature, a number in each of `N` lanes.
pub(super) struct Lanes<const N: usize> {
    numbers: Vec<f32>,
    /// Where the first row starts, so that none straddles two cache lines.
    first: usize,
}

impl<const N: usize> Lanes<N> {
    pub fn new(features: usize) -> Self {
        let numbers: Vec<f32> = zeroed((features + 1) * N);
        Lanes { first: numbers.as_ptr().align_offset(N * size_of::<f32>()), numbers }
    }

    #[inline(always)]
    pub fn rows(&self) -> &[[f32; N]] {
        self.numbers[self.first..][..self.numbers.len() - N].as_chunks().0
    }

    #[inline(always)]
    pub fn rows_mut(&mut self) -> &mut [[f32; N]] {
        let length = self.numbers.len() - N;
        self.numbers[self.first..][..length].as_chunks_mut().0
    }

    #[inline(always)]
    pub fn score(&self, text: &[Occurrence]) -> [f32; N] {
        let (rows, mut sums) = (self.rows(), [0.0; N]);
        for (at, occurrence) in text.iter().enumerate() {
            prefetch(rows.as_ptr().wrapping_add(text[(at + AHEAD).min(text.len() - 1)].feature as usize));
            sums = plus_multiple(sums, occurrence.multiple, rows[occurrence.feature as usize]);
        }
        sums
    }

    /// Adds `amounts` times the text's features to the weights.
    #[inline(always)]
    pub fn add(&mut self, text: &[Occurrence], amounts: [f32; N]) {
        let rows = self.rows_mut();
        for occurrence in text {
            let row = &mut rows[occurrence.feature as usize];
            *row = plus_multiple(*row, occurrence.times_square, amounts);
        }
    }

    /// As `add` for each of the texts, starting from zeros. The terms are summed first, so that each word's n-grams are
    /// visited only once.
    #[inline(always)]
    pub fn set_to_sum(
        &mut self,
        examples: &Examples,
        texts: impl Iterator<Item = (usize, [f32; N])>,
        job: &Job,
    ) -> Result<()> {
        let rows = self.rows_mut();
        rows.fill([0.0; N]);
        for (step, (text, amounts)) in texts.enumerate() {
            for (term, multiple) in examples.terms_of(text) {
                rows[term] = plus_multiple(rows[term], multiple, amounts);
            }
            if step % TEXTS_PER_CHECK == 0 {
                job.check()?;
            }
        }
        for term in 0..examples.features.terms.len() {
            job.check_at(term)?;
            if largest(rows[term]) == 0.0 {
                continue;
            }
            let sums = rows[term];
            rows[term] = plus_multiple([0.0; N], examples.features.own_part(term).square, sums);
            for part in examples.features.grams_of(term) {
                let row = &mut rows[part.feature as usize];
                *row = plus_multiple(*row, part.square, sums);
            }
        }
        Ok(())
    }

    /// Adds the weights of each word's n-grams to its own, after which a known word needs only its own row.
    #[inline(always)]
    pub fn gather_words(&mut self, examples: &Examples, job: &Job) -> Result<()> {
        let rows = self.rows_mut();
        for word in 0..examples.features.word_count() {
            let add = |sums, gram: &Part| plus_multiple(sums, 1.0, rows[gram.feature as usize]);
            rows[word] = examples.features.grams_of(word).iter().fold(rows[word], add);
            job.check_at(word)?;
        }
        Ok(())
    }

    /// A text's scores, after `gather_words`.
    #[inline(always)]
    pub fn gathered_score(&self, examples: &Examples, text: usize) -> [f32; N] {
        let mut sums = [0.0; N];
        for (term, multiple) in examples.terms_of(text) {
            sums = plus_multiple(sums, multiple, self.rows()[term]);
        }
        sums
    }
}

#[inline(always)]
pub(super) fn plus_multiple<const N: usize>(sums: [f32; N], multiple: f32, row: [f32; N]) -> [f32; N] {
    from_fn(|lane| sums[lane] + multiple * row[lane])
}

#[inline(always)]
pub(super) fn largest<const N: usize>(numbers: [f32; N]) -> f32 {
    // The bits of sizes sort as the sizes do, and unlike floats, integers may be compared in any order.
    f32::from_bits(numbers.iter().fold(0, |most, number| most.max(number.abs().to_bits())))
}
