//! The tables that word2vec trains.

use super::Options;
use super::huffman::Paths;
use super::plan::Sampler;
use super::weights::Weights;
use crate::runtime::{Job, Random};
use crate::{Error, Result, ensure};

const ROWS_PER_TASK: usize = 1 << 12;
/// Healthy weights stay below 100 or so.
const DIVERGED: f32 = 1e4;

/// Each has a row for every word, or none if no objective uses it.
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

    pub(super) fn map<U>(self, mut change: impl FnMut(T) -> U) -> Tables<U> {
        Tables { inputs: change(self.inputs), outputs: change(self.outputs), nodes: change(self.nodes) }
    }
}

pub struct Network {
    pub(super) options: Options,
    pub(super) counts: Vec<u64>,
    pub(super) sampler: Sampler,
    pub(super) paths: Paths,
}

impl Network {
    pub fn new(counts: Vec<u64>, options: Options) -> Result<Network> {
        ensure!(!counts.is_empty(), Input, "the vocabulary is empty");
        let paths = Paths::new(if options.hs { &counts } else { &[] });
        Ok(Network { sampler: Sampler::new(&counts, &options), paths, counts, options })
    }

    /// Starts from the rows that `earlier` has. As in gensim, other inputs are small and random, and other
    /// outputs are zero.
    pub fn weights(&self, earlier: Tables<&[f32]>, job: &Job) -> Result<Tables<Weights>> {
        let Options { vector_size: size, negative, softmax, hs, seed, .. } = self.options;
        let words = self.counts.len();
        let table = |is_used: bool, earlier: &[f32]| {
            let mut table = Weights::zeros(if is_used { words } else { 0 }, size).ok_or_else(|| {
                Error::TooLarge(format!(
                    "{words} vectors of size {size} do not fit in memory; lower vector_size or raise min_count"
                ))
            })?;
            table
                .groups(1)
                .flatten()
                .zip(earlier.chunks_exact(size))
                .for_each(|(row, old)| row.copy_from_slice(old));
            Ok(table)
        };
        let mut inputs = table(true, earlier.inputs)?;
        job.map(inputs.groups(ROWS_PER_TASK).zip((0..).step_by(ROWS_PER_TASK)), |(rows, first)| {
            for (row, id) in rows.zip(first..).filter(|&(_, id)| id >= earlier.inputs.len() / size) {
                let mut random = Random::new(seed).stream(0).stream(id as u64);
                row.fill_with(|| (2.0 * random.fraction() - 1.0) / size as f32);
            }
            Ok(())
        })?;
        Ok(Tables {
            inputs,
            outputs: table(negative > 0 || softmax, earlier.outputs)?,
            nodes: table(hs, earlier.nodes)?,
        })
    }
}

impl Tables<Weights> {
    pub fn to_dense(&mut self) -> Tables<Vec<f32>> {
        self.as_mut().map(Weights::to_dense)
    }

    pub fn into_dense(self) -> Tables<Vec<f32>> {
        self.map(Weights::into_dense)
    }

    pub(super) fn have_diverged(&mut self, job: &Job) -> Result<bool> {
        let tables = [&mut self.inputs, &mut self.outputs, &mut self.nodes];
        let sound =
            job.map(tables.into_iter().flat_map(|table| table.groups(ROWS_PER_TASK)), |mut rows| {
                Ok(rows.all(|row| row.iter().fold(true, |sound, weight| sound & (weight.abs() < DIVERGED))))
            })?;
        Ok(sound.contains(&false))
    }
}
