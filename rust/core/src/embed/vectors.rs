//! Words with their vectors.

use fearless_simd::{Simd, dispatch};

use crate::Result;
use crate::cut::Cut;
use crate::runtime::{Job, Lazy};
use crate::simd::{self, dot};
use crate::store::{Array, Reader, Stored, Writer};
use crate::vocab::Words;

/// About half a millisecond of scanning; less is not worth a thread.
const FLOATS_PER_TASK: usize = 1 << 20;

pub struct KeyedVectors {
    cut: Cut,
    words: Words,
    counts: Array<u64>,
    vectors: Array<f32>,
    size: usize,
    inverse_lengths: Lazy<Vec<f32>>,
}

impl KeyedVectors {
    pub(super) fn new(cut: Cut, words: Words, counts: Array<u64>, vectors: Array<f32>, size: usize) -> Self {
        KeyedVectors { cut, words, counts, vectors, size, inverse_lengths: Lazy::new() }
    }

    pub fn cut(&self) -> &Cut {
        &self.cut
    }

    pub fn words(&self) -> &Words {
        &self.words
    }

    pub fn counts(&self) -> &[u64] {
        &self.counts
    }

    pub fn vectors(&self) -> &[f32] {
        &self.vectors
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The `count` words among the first `among` with the highest cosine to `query`, which has length 1.
    /// Ties go to the earlier word.
    pub fn nearest(&self, query: &[f32], count: usize, among: usize, job: &Job) -> Result<Vec<(u32, f32)>> {
        let inverse_lengths = self.inverse_lengths.get(|| {
            let lengths = self
                .vectors
                .chunks(self.size)
                .map(|row| dispatch!(simd::level(), simd => dot(simd, row, row)).sqrt());
            lengths.map(|length| if length > 0.0 { length.recip() } else { 0.0 }).collect()
        });
        let rows = FLOATS_PER_TASK.div_ceil(self.size);
        let tasks = inverse_lengths[..among.min(self.words.len())].chunks(rows).zip((0..).step_by(rows));
        let found = job.map(tasks, |(inverse_lengths, first)| {
            Ok(dispatch!(simd::level(), simd => self.scan(simd, query, count, first, inverse_lengths)))
        })?;
        let mut best = found.concat();
        keep_best(&mut best, count);
        Ok(best)
    }

    #[inline(always)]
    fn scan<S: Simd>(
        &self,
        simd: S,
        query: &[f32],
        count: usize,
        first: usize,
        inverse_lengths: &[f32],
    ) -> Vec<(u32, f32)> {
        let (mut best, mut lowest) = (Vec::new(), f32::NEG_INFINITY);
        let rows = self.vectors[first * self.size..].chunks_exact(self.size);
        for ((row, inverse_length), id) in rows.zip(inverse_lengths).zip(first as u32..) {
            let cosine = dot(simd, row, query) * inverse_length;
            if cosine > lowest {
                best.push((id, cosine));
                if best.len() > count.saturating_mul(4) {
                    keep_best(&mut best, count);
                    lowest = best.last().map_or(f32::INFINITY, |&(_, cosine)| cosine);
                }
            }
        }
        keep_best(&mut best, count);
        best
    }
}

fn keep_best(scored: &mut Vec<(u32, f32)>, count: usize) {
    scored.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    scored.truncate(count);
}

impl Stored for KeyedVectors {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        self.cut.write(writer);
        self.words.write(writer);
        writer.setting("vector_size", &self.size);
        writer.array("counts", &self.counts);
        writer.matrix("vectors", &self.vectors, self.size);
    }

    fn read(reader: &Reader) -> Result<KeyedVectors> {
        let (words, size) = (Words::read(reader)?, reader.setting::<usize>("vector_size")?);
        let (counts, vectors): (Array<u64>, Array<f32>) = (reader.array("counts")?, reader.array("vectors")?);
        let fits = size > 0
            && !words.is_empty()
            && counts.len() == words.len()
            && words.len().checked_mul(size) == Some(vectors.len());
        reader.require(fits, "a count and a vector for every word")?;
        Ok(KeyedVectors::new(Cut::read(reader)?, words, counts, vectors, size))
    }
}
