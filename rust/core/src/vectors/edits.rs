//! Changes to a table of vectors that have not been copied into it yet.
//!
//! A table never changes, and making a new one copies every row. So additions and replacements wait here, where
//! lookups see them at once, until a call needs the whole table in one piece.

use foldhash::HashMap;

use super::KeyedVectors;
use crate::Result;
use crate::runtime::{Grow, Job, collected, filled, with_capacity};

#[derive(Clone, Default)]
pub struct Edits {
    /// Each new word's row. These rows follow the table's.
    added: HashMap<Box<str>, u32>,
    added_vectors: Vec<f32>,
    /// For a row of the table, where its new vector starts in `replacements`.
    replaced: HashMap<u32, usize>,
    replacements: Vec<f32>,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.replaced.is_empty()
    }

    /// The number of words in the table as edited.
    #[inline]
    pub fn rows(&self, table: &KeyedVectors) -> usize {
        table.words().len() + self.added.len()
    }

    #[inline]
    fn exact_row(&self, table: &KeyedVectors, word: &str) -> Option<u32> {
        table.words().id(word).or_else(|| self.added.get(word).copied())
    }

    /// The row of `word` as given, or else in another spelling.
    #[inline]
    pub fn row_of(&self, table: &KeyedVectors, word: &str) -> Option<u32> {
        table.segmenter().find(word, |spelling| self.exact_row(table, spelling))
    }

    /// `None` if the table's own row still stands.
    #[inline]
    pub fn new_vector(&self, table: &KeyedVectors, row: u32) -> Option<&[f32]> {
        let rest = match (row as usize).checked_sub(table.words().len()) {
            Some(number) => &self.added_vectors[number * table.size()..],
            None => &self.replacements[*self.replaced.get(&row)?..],
        };
        Some(&rest[..table.size()])
    }

    #[inline]
    pub fn vector<'a>(&'a self, table: &'a KeyedVectors, row: u32) -> &'a [f32] {
        self.new_vector(table, row).unwrap_or_else(|| table.row(row as usize))
    }

    /// Makes room for `count` calls of `set`, so that running out of memory cannot leave only some of them done.
    pub fn reserve(&mut self, table: &KeyedVectors, count: usize, replace: bool) {
        self.added.grown_for(count);
        self.added_vectors.grown_for(count * table.size());
        if replace {
            let most = count.min(table.words().len());
            self.replaced.grown_for(most);
            self.replacements.grown_for(most * table.size());
        }
    }

    /// Returns the word's row. A word that is there keeps its vector, unless `replace`.
    pub fn set(&mut self, table: &KeyedVectors, word: &str, vector: &[f32], replace: bool) -> u32 {
        let next_row = self.rows(table) as u32;
        let row =
            table.words().id(word).unwrap_or_else(|| *self.added.entry(word.into()).or_insert(next_row));
        if row == next_row {
            self.added_vectors.extend_from_slice(vector);
        } else if replace {
            self.vector_mut(table, row).copy_from_slice(vector);
        }
        row
    }

    fn vector_mut(&mut self, table: &KeyedVectors, row: u32) -> &mut [f32] {
        let rest = match (row as usize).checked_sub(table.words().len()) {
            Some(number) => &mut self.added_vectors[number * table.size()..],
            None => {
                let start = *self.replaced.entry(row).or_insert(self.replacements.len());
                self.replacements.resize(self.replacements.len().max(start + table.size()), 0.0);
                &mut self.replacements[start..]
            }
        };
        &mut rest[..table.size()]
    }

    /// A new table with these changes in it.
    pub fn applied_to(&self, table: &KeyedVectors, job: &Job) -> Result<KeyedVectors> {
        let (size, rows) = (table.size(), self.rows(table));
        let mut vectors = with_capacity(rows * size);
        for part in [table.vectors(), &self.added_vectors] {
            job.in_parts(part, |some| vectors.extend_from_slice(some))?;
        }
        for (&row, &start) in &self.replaced {
            vectors[row as usize * size..][..size].copy_from_slice(&self.replacements[start..][..size]);
        }
        let mut new_words = filled("", self.added.len());
        for (word, &row) in &self.added {
            new_words[row as usize - table.words().len()] = word;
        }
        let words = if new_words.is_empty() {
            table.words().clone()
        } else {
            table.words().iter().chain(new_words).collect()
        };
        let counts = collected((0..rows).map(|row| table.counts().get(row).copied().unwrap_or(0)));
        KeyedVectors::new(table.segmenter().clone(), words, counts.into(), vectors.into(), size)?
            .with(table.other_keys().clone())
    }
}
