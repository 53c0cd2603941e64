//! The vectors of character n-grams, which give a vector to a word that was never seen (Bojanowski et al., 2017).

use super::matrix::add_rows;
use super::ngrams::Ngrams;
use super::pruning::KeptBuckets;
use crate::Result;
use crate::runtime::Job;
use crate::store::{Array, Reader, Stored, Writer};

/// Only the buckets in use have a row, and several may have the same one.
pub struct Subwords {
    pub ngrams: Ngrams,
    pub size: usize,
    table: Array<f32>,
    buckets: KeptBuckets,
    /// For each of the buckets, its row in the table.
    rows: Array<u32>,
    /// In a pruned model, a bucket without a row is left out of a mean. In any other, it counts as zeros.
    pub(super) is_pruned: bool,
}

impl Subwords {
    /// `buckets` are sorted, and `rows` has the row of each.
    pub fn new(
        ngrams: Ngrams,
        table: Array<f32>,
        size: usize,
        [buckets, rows]: [Array<u32>; 2],
    ) -> Result<Subwords, &'static str> {
        ngrams.check()?;
        let row_count = table.len().checked_div(size).unwrap_or(0);
        if size == 0 || rows.len() != buckets.len() || rows.iter().any(|&row| row as usize >= row_count) {
            return Err("its n-grams do not each have a vector");
        }
        let buckets = KeptBuckets::new(buckets, ngrams.buckets)?;
        Ok(Subwords { ngrams, size, table, buckets, rows, is_pruned: false })
    }

    pub fn table(&self) -> &[f32] {
        &self.table
    }

    pub fn vector_of_bucket(&self, bucket: u32) -> Option<&[f32]> {
        let row = self.rows[self.buckets.rank(bucket)? as usize] as usize;
        Some(&self.table[row * self.size..][..self.size])
    }

    /// Adds the vectors of a word's n-grams to `sum`. Returns how many a mean would be of.
    pub(super) fn add_to(&self, word: &str, sum: &mut [f32]) -> usize {
        let (mut rows, mut count) = (Vec::new(), 0);
        self.ngrams.each_subword(word, |buckets| {
            rows.clear();
            self.buckets.push_rows(buckets, 0, &mut rows);
            rows.iter_mut().for_each(|rank| *rank = self.rows[*rank as usize]);
            add_rows(&self.table, &rows, sum);
            count += if self.is_pruned { rows.len() } else { buckets.len() };
        });
        count
    }

    /// The mean of the vectors of a word's n-grams. It is zeros if none of them is known.
    pub fn vector(&self, word: &str) -> Vec<f32> {
        let mut vector = vec![0.0; self.size];
        let count = self.add_to(word, &mut vector).max(1) as f32;
        vector.iter_mut().for_each(|value| *value /= count);
        vector
    }

    pub fn is_in(reader: &Reader) -> bool {
        reader.has::<f32>("subwords.table")
    }
}

impl Stored for Subwords {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        writer.setting("subwords", &(self.ngrams, self.size, self.is_pruned));
        writer.matrix("subwords.table", &self.table, self.size);
        writer.array("subwords.buckets", &self.buckets.sorted);
        writer.array("subwords.rows", &self.rows);
    }

    fn read(reader: &Reader, _: &Job) -> Result<Subwords> {
        let (ngrams, size, is_pruned) = reader.setting("subwords")?;
        let buckets = [reader.array("subwords.buckets")?, reader.array("subwords.rows")?];
        let subwords = Subwords::new(ngrams, reader.array("subwords.table")?, size, buckets);
        Ok(Subwords { is_pruned, ..subwords.map_err(|cause| reader.damaged(cause))? })
    }
}
