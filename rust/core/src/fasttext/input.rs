//! The input side of a model: the rows that stand for a word, and their sum.

use std::ops::Range;

use super::dictionary::{Dictionary, END_OF_LINE};
use super::matrix::add_rows;
use crate::runtime::Grow;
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

    /// Sets `marked` to `<word>`, or to nothing if the word has no character n-grams.
    pub fn mark(&self, word: &str, marked: &mut Vec<u8>) {
        marked.clear();
        if self.dictionary.ngrams.has_subwords() && word != END_OF_LINE {
            marked.grown_for(word.len() + 2).push(b'<');
            marked.extend_from_slice(word.as_bytes());
            marked.push(b'>');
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
