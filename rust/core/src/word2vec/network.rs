//! The tables that word2vec trains.

use std::sync::Arc;

use super::Options;
use super::composition::Composition;
use super::huffman::Paths;
use super::plan::Sampler;
use super::weights::Weights;
use crate::runtime::{Job, Random, copied};
use crate::vectors::{KeyedVectors, OtherKeys};
use crate::vocab::Words;
use crate::{Error, Result, ensure};

const ROWS_PER_TASK: usize = 1 << 12;
/// Healthy weights stay below 100 or so.
const DIVERGED: f32 = 1e4;

/// Each has a row for every word, or none if no objective uses it. The rows of n-grams follow those of the inputs.
pub struct Tables<T> {
    pub inputs: T,
    /// For negative sampling or the full softmax.
    pub outputs: T,
    /// For hierarchical softmax. As in gensim, the last row is spare.
    pub nodes: T,
}

impl<T> Tables<T> {
    pub(super) fn as_mut(&mut self) -> Tables<&mut T> {
        Tables { inputs: &mut self.inputs, outputs: &mut self.outputs, nodes: &mut self.nodes }
    }

    pub(super) fn into_array(self) -> [T; 3] {
        [self.inputs, self.outputs, self.nodes]
    }

    pub(super) fn map<U>(self, mut change: impl FnMut(T) -> U) -> Tables<U> {
        Tables { inputs: change(self.inputs), outputs: change(self.outputs), nodes: change(self.nodes) }
    }
}

pub struct Network {
    pub(super) options: Options,
    words: Words,
    pub(super) counts: Vec<u64>,
    pub(super) composition: Option<Composition>,
    pub(super) sampler: Sampler,
    pub(super) paths: Paths,
}

impl Network {
    pub fn new(words: Words, counts: Vec<u64>, options: Options, job: &Job) -> Result<Network> {
        ensure!(!counts.is_empty(), Input, "the vocabulary is empty");
        ensure!(counts.len() == words.len(), Input, "a count for each word");
        let (sampler, paths) =
            (Sampler::new(&counts, &options), Paths::new(if options.hs { &counts } else { &[] }));
        let composition = options.subwords.map(|ngrams| Composition::new(&words, ngrams, job));
        Ok(Network { sampler, paths, composition: composition.transpose()?, words, counts, options })
    }

    /// About how many output rows a prediction is scored against. A path in the tree has a dozen or so.
    pub(super) fn outputs_per_prediction(&self) -> usize {
        let Options { negative, softmax, hs, .. } = self.options;
        if softmax { self.counts.len() } else { negative + 1 + 12 * usize::from(hs) }
    }

    /// Starts from an earlier model, whose words are the first of ours. As in gensim, other inputs are small and
    /// random, and other outputs are zero.
    pub fn weights(
        &self,
        earlier: &KeyedVectors,
        [outputs, nodes]: [&[f32]; 2],
        job: &Job,
    ) -> Result<Tables<Weights>> {
        let Options { vector_size: size, negative, softmax, hs, seed, .. } = self.options;
        let words = self.counts.len();
        ensure!(
            earlier.size() == size && earlier.words().len() <= words,
            Input,
            "the earlier model does not fit"
        );
        let table = |rows: usize, earlier: &[f32]| {
            let mut table = Weights::zeros(rows, size).ok_or_else(|| {
                Error::TooLarge(format!(
                    "{rows} vectors of size {size} do not fit in memory; lower vector_size or raise min_count"
                ))
            })?;
            table
                .groups(1)
                .flatten()
                .zip(earlier.chunks_exact(size))
                .for_each(|(row, old)| row.copy_from_slice(old));
            Ok(table)
        };
        let input_rows = self.composition.as_ref().map_or(words, |composition| composition.row_count);
        let mut inputs = table(input_rows, earlier.vectors())?;
        job.map(inputs.groups(ROWS_PER_TASK).zip((0..).step_by(ROWS_PER_TASK)), |(rows, first)| {
            for (row, id) in rows.zip(first..).filter(|&(_, id)| id >= earlier.words().len()) {
                let mut random = Random::new(seed).stream(0).stream(id as u64);
                row.fill_with(|| (2.0 * random.fraction() - 1.0) / size as f32);
            }
            Ok(())
        })?;
        if let (Some(composition), Some(subwords)) = (&self.composition, earlier.subwords()) {
            composition.restore(&mut inputs, earlier.vectors(), subwords, job)?;
        }
        Ok(Tables {
            inputs,
            outputs: table(if negative > 0 || softmax { words } else { 0 }, outputs)?,
            nodes: table(if hs { words } else { 0 }, nodes)?,
        })
    }

    /// The words' vectors, which take texts and keys as `earlier` does; and the two other tables. With `is_last`, the
    /// tables' own memory is used for them, and the tables are left empty.
    pub fn results(
        &self,
        tables: &mut Tables<Weights>,
        earlier: &KeyedVectors,
        is_last: bool,
        job: &Job,
    ) -> Result<(KeyedVectors, [Vec<f32>; 2])> {
        let (size, words) = (self.options.vector_size, self.counts.len());
        let composed =
            self.composition.as_ref().map(|composition| composition.vectors(&tables.inputs, words, job));
        let composed = composed.transpose()?;
        let dense =
            |table: &mut Weights| if is_last { std::mem::take(table).into_dense() } else { table.to_dense() };
        let Tables { inputs, outputs, nodes } = tables.as_mut().map(dense);
        let (vectors, subwords) = match composed.zip(self.composition.as_ref()) {
            Some((vectors, composition)) => (vectors, Some(Arc::new(composition.subwords(inputs, size)))),
            None => (inputs, None),
        };
        let (segmenter, counts) = (earlier.segmenter().clone(), copied(&self.counts).into());
        let vectors = KeyedVectors::new(segmenter, self.words.clone(), counts, vectors.into(), size)?;
        Ok((vectors.with(OtherKeys { subwords, ..earlier.other_keys().clone() })?, [outputs, nodes]))
    }
}

impl Tables<Weights> {
    pub(super) fn have_diverged(&mut self, job: &Job) -> Result<bool> {
        let tables = self.as_mut().into_array();
        let sound =
            job.map(tables.into_iter().flat_map(|table| table.groups(ROWS_PER_TASK)), |mut rows| {
                Ok(rows.all(|row| row.iter().fold(true, |sound, weight| sound & (weight.abs() < DIVERGED))))
            })?;
        Ok(sound.contains(&false))
    }
}
