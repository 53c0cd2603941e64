//! The input side of a model: the rows that stand for a word, and their sum.

use std::ops::Range;

use super::dictionary::Dictionary;
use super::matrix::add_rows;
use crate::simd::prefetch;
use crate::store::Array;

pub(super) struct InputLayer {
    pub dictionary: Dictionary,
    pub table: Array<f32>,
    pub dimension: usize,
}

impl InputLayer {
    #[inline]
    pub fn add_rows(&self, rows: &[u32], sum: &mut [f32]) {
        add_rows(&self.table, rows, sum);
    }

    pub fn prefetch_rows(&self, rows: &[u32]) {
        for &row in rows {
            let first = self.table.as_ptr().wrapping_add(row as usize * self.dimension);
            prefetch(first);
            prefetch(first.wrapping_add(self.dimension - 1));
        }
    }

    /// Appends the buckets of the character n-grams that begin at `starts`, and starts loading what finds their rows.
    pub fn push_subwords(&self, marked: &[u8], starts: Range<usize>, buckets: &mut Vec<u32>) {
        if !starts.is_empty() {
            let first = buckets.len();
            self.dictionary.ngrams.push_subwords(marked, starts, buckets);
            self.dictionary.prefetch_buckets(&buckets[first..]);
        }
    }
}
