//! A text's vector: the weighted mean of its words' vectors.

use super::{KeyedVectors, Mean};
use crate::corpus::Source;
use crate::runtime::{Grow, Job, collected, row_ranges, split_lengths, zeroed};
use crate::vocab::{IdCorpus, NO_ID, Rows};
use crate::{Result, ensure};

const IDS_PER_TASK: usize = 1 << 14;

impl KeyedVectors {
    fn check_weights(&self, weights: Option<&[f32]>) -> Result<()> {
        ensure!(
            weights.is_none_or(|weights| weights.len() == self.words().len()),
            Input,
            "a weight for each word"
        );
        Ok(())
    }

    fn add_word(&self, mean: &mut Mean, id: u32, weights: Option<&[f32]>) {
        mean.add(self.row(id as usize), weights.map_or(1.0, |weights| weights[id as usize].into()), false);
    }

    /// A word that was never seen is as rare as any, so it has the full weight.
    fn add_unknown_word(mean: &mut Mean, vector: Option<Vec<f32>>) {
        if let Some(vector) = vector.filter(|vector| vector.iter().any(|&value| value != 0.0)) {
            mean.add(&vector, 1.0, false);
        }
    }

    /// `means` for a few short texts, whose words are not worth counting first.
    pub fn means_of_few<'a>(
        &self,
        texts: impl Iterator<Item = &'a str>,
        weights: Option<&[f32]>,
        job: &Job,
    ) -> Result<Vec<f32>> {
        self.check_weights(weights)?;
        let (mut means, mut mean, mut ids) = (Vec::new(), Mean::new(self.size()), Vec::new());
        for text in texts {
            if let Some(subwords) = self.subwords() {
                self.segmenter().as_dyn().each_word(text, job, &mut |word| match self.words().id(word) {
                    Some(id) => self.add_word(&mut mean, id, weights),
                    None => Self::add_unknown_word(&mut mean, Some(subwords.vector(word))),
                })?;
            } else {
                self.segmenter().push_ids(self.words(), text, job, &mut ids)?;
                ids.drain(..).filter(|&id| id != NO_ID).for_each(|id| self.add_word(&mut mean, id, weights));
            }
            let start = means.len();
            means.grown_for(self.size()).resize(start + self.size(), 0.0);
            mean.take(&mut means[start..]);
        }
        Ok(means)
    }

    /// A row for each text; zeros for one with no known word. `weights` go by word, and are 1 by default.
    pub fn means(&self, source: &mut dyn Source, weights: Option<&[f32]>, job: &Job) -> Result<Vec<f32>> {
        self.check_weights(weights)?;
        let corpus = IdCorpus::read(source, self.segmenter().as_dyn(), Rows::Documents, job)?;
        let find = |word| {
            if corpus.is_tokenized {
                self.segmenter().look_up(self.words(), word)
            } else {
                self.words().id(word)
            }
        };
        let of_subwords = |word| {
            if corpus.is_tokenized { self.subword_vector(word) } else { Some(self.subwords()?.vector(word)) }
        };
        let known: Vec<Option<u32>> = collected(corpus.words.iter().map(find));
        let (size, ranges) = (self.size(), row_ranges(&corpus.offsets, IDS_PER_TASK));
        let mut means = zeroed(corpus.rows as usize * size);
        let parts = split_lengths(&mut means, ranges.iter().map(|rows| rows.len() * size));
        job.begin("averaging", Some(corpus.rows));
        job.for_each(
            ranges.into_iter().zip(parts),
            || Mean::new(size),
            |mean, (rows, means)| {
                job.advance(rows.len() as u64);
                for (row, out) in corpus.rows_in(rows).zip(means.chunks_mut(size)) {
                    for part in row.chunks(IDS_PER_TASK) {
                        for &id in part {
                            match known[id as usize] {
                                Some(row) => self.add_word(mean, row, weights),
                                None => Self::add_unknown_word(mean, of_subwords(corpus.words.get(id))),
                            }
                        }
                        job.check()?;
                    }
                    mean.take(out);
                }
                Ok(())
            },
        )?;
        Ok(means)
    }
}
