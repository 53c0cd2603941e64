//! A text's vector: the weighted mean of its words' vectors.

use fearless_simd::dispatch;

use super::KeyedVectors;
use crate::corpus::Source;
use crate::runtime::{Job, collected, row_ranges, split_lengths, zeroed};
use crate::vocab::{IdCorpus, Rows};
use crate::{Result, ensure, simd};

const IDS_PER_TASK: usize = 1 << 14;

impl KeyedVectors {
    /// A row for each text; zeros for one with no known word. `weights` go by word, and are 1 by default.
    pub fn means(&self, source: &mut dyn Source, weights: Option<&[f32]>, job: &Job) -> Result<Vec<f32>> {
        ensure!(
            weights.is_none_or(|weights| weights.len() == self.words().len()),
            Input,
            "a weight for each word"
        );
        let corpus = IdCorpus::read(source, self.segmenter().as_dyn(), Rows::Documents, job)?;
        let find = |word| {
            if corpus.is_tokenized {
                self.segmenter().look_up(self.words(), word)
            } else {
                self.words().id(word)
            }
        };
        let known: Vec<Option<u32>> = collected(corpus.words.iter().map(find));
        let (size, ranges) = (self.size(), row_ranges(&corpus.offsets, IDS_PER_TASK));
        let mut means = zeroed(corpus.rows as usize * size);
        let parts = split_lengths(&mut means, ranges.iter().map(|rows| rows.len() * size));
        job.begin("averaging", Some(corpus.rows));
        job.for_each(ranges.into_iter().zip(parts), || vec![0f64; size], |sums, (rows, means)| {
            job.advance(rows.len() as u64);
            for (row, mean) in corpus.rows_in(rows).zip(means.chunks_mut(size)) {
                sums.fill(0.0);
                let mut total = 0.0;
                for part in row.chunks(IDS_PER_TASK) {
                    dispatch!(simd::level(), _ => for id in part.iter().filter_map(|&id| known[id as usize]) {
                        let weight = weights.map_or(1.0, |weights| f64::from(weights[id as usize]));
                        sums.iter_mut().zip(self.row(id as usize)).for_each(|(sum, &value)| *sum += weight * f64::from(value));
                        total += weight;
                    });
                    job.check()?;
                }
                if total > 0.0 {
                    mean.iter_mut().zip(sums.iter()).for_each(|(mean, sum)| *mean = (sum / total) as f32);
                }
            }
            Ok(())
        })?;
        Ok(means)
    }
}
