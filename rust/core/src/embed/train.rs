//! Trains skip-gram vectors on a corpus that has been turned into ids once.

use std::cmp::Reverse;
use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use serde::Deserialize;

use super::KeyedVectors;
use super::kernel::{MAX_INPUTS, Tables};
use super::plan::{Plan, Sampler};
use super::weights::Weights;
use crate::corpus::Source;
use crate::cut::Cut;
use crate::runtime::{Job, Random};
use crate::vocab::{IdCorpus, Rows};
use crate::{Error, Result, ensure, simd};

/// With fewer words than this for each, threads mostly fight over the same rows; and small examples repeat.
const WORDS_PER_THREAD: usize = 100_000;
const STEPS_AHEAD: usize = 2;
const ROWS_PER_TASK: usize = 1 << 12;
/// Healthy weights stay below 100 or so.
const DIVERGED: f32 = 1e4;

/// gensim's names and meanings. The façade has checked their ranges.
#[derive(Deserialize)]
pub struct Options {
    pub vector_size: usize,
    pub window: u32,
    pub shrink_windows: bool,
    pub min_count: u64,
    pub sample: f64,
    pub negative: usize,
    pub ns_exponent: f64,
    pub alpha: f64,
    pub min_alpha: f64,
    pub epochs: usize,
    pub seed: u64,
}

pub struct Trainer {
    cut: Cut,
    /// The most frequent word is first.
    corpus: IdCorpus,
    sampler: Sampler,
    options: Options,
}

pub struct Trained {
    pub vectors: KeyedVectors,
    /// The output table, a row for each word.
    pub context_vectors: Vec<f32>,
}

/// One step's inputs, outputs and learning rate.
pub type Sample = (Vec<u32>, Vec<u32>, f32);

impl Trainer {
    pub fn new(source: &mut dyn Source, cut: Cut, options: Options, job: &Job) -> Result<Trainer> {
        let mut corpus = IdCorpus::read(source, cut.cutter(), Rows::Documents, job)?;
        let Some(&highest) = corpus.counts.iter().max() else {
            return Err(Error::Input("the corpus is empty: it has no words to train on".into()));
        };
        let min_count = options.min_count;
        ensure!(
            highest >= min_count,
            Input,
            "no word occurs min_count={min_count} times (the highest count is {highest}); lower min_count or give more text"
        );
        let mut kept: Vec<u32> =
            (0..corpus.words.len() as u32).filter(|&id| corpus.counts[id as usize] >= min_count).collect();
        kept.sort_by_key(|&id| Reverse(corpus.counts[id as usize]));
        corpus.keep(&kept, job)?;
        ensure!(
            corpus.offsets.windows(2).any(|row| row[1] - row[0] > 1),
            Input,
            "no document has two words that reach min_count={min_count}, so there is nothing to learn from; give sentences, not single words"
        );
        Ok(Trainer { cut, sampler: Sampler::new(&corpus.counts, &options), corpus, options })
    }

    /// Stretches of all epochs' words laid end to end, each a few milliseconds' work and within one epoch.
    fn tasks(&self, epoch: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let Options { window, negative, vector_size, .. } = self.options;
        let words = self.corpus.ids.len();
        let cost = window as usize * (negative + 1) * vector_size.max(64);
        // At least 64 to an epoch, so that the learning rate falls smoothly on a small corpus too.
        let size = ((1 << 26) / cost).min(4096).min(words / 64).max(1);
        (0..words)
            .step_by(size)
            .map(move |start| epoch * words + start..epoch * words + words.min(start + size))
    }

    /// Returns the learning rate.
    #[inline(always)]
    fn plan(&self, task: Range<usize>, plan: &mut Plan) -> f32 {
        let Options { alpha, min_alpha, epochs, seed, .. } = self.options;
        let words = self.corpus.ids.len();
        let random = Random::new(seed).stream(1).stream(task.start as u64);
        self.sampler.plan(&self.corpus, task.start % words..task.start % words + task.len(), random, plan);
        (alpha - (alpha - min_alpha.min(alpha)) * task.start as f64 / (epochs * words) as f64) as f32
    }

    /// Every step of training, in order, for checking the kernel against its twin.
    pub fn samples(&self) -> Vec<Sample> {
        let (mut plan, mut samples) = (Plan::default(), Vec::new());
        for task in (0..self.options.epochs).flat_map(|epoch| self.tasks(epoch)) {
            let rate = self.plan(task, &mut plan);
            let sample =
                |step| (plan.inputs(step, &mut [0; MAX_INPUTS]).to_vec(), plan.outputs(step).to_vec(), rate);
            samples.extend((0..plan.len()).map(sample));
        }
        samples
    }

    pub fn train(self, job: &Job) -> Result<Trained> {
        let Options { vector_size, epochs, alpha, .. } = self.options;
        let (mut inputs, mut outputs) = self.first_weights(job)?;
        let words = self.corpus.ids.len();
        job.limit_threads(words / WORDS_PER_THREAD);
        job.begin("training", Some((epochs * words) as u64));
        for epoch in 0..epochs {
            let tables = Tables::new(inputs.share(), outputs.share());
            job.for_each(self.tasks(epoch), Plan::default, |plan, task| {
                job.advance(task.len() as u64);
                dispatch!(simd::level(), simd => self.run(simd, &tables, task, plan));
                Ok(())
            })?;
            job.map(inputs.groups(ROWS_PER_TASK).chain(outputs.groups(ROWS_PER_TASK)), |mut rows| {
                let sound =
                    rows.all(|row| row.iter().fold(true, |sound, weight| sound & (weight.abs() < DIVERGED)));
                ensure!(sound, Input, "training diverged in epoch {}; lower alpha from {alpha}", epoch + 1);
                Ok(())
            })?;
        }
        let IdCorpus { words, counts, ids, .. } = self.corpus;
        drop(ids);
        let vectors =
            KeyedVectors::new(self.cut, words, counts.into(), inputs.into_dense().into(), vector_size);
        Ok(Trained { vectors, context_vectors: outputs.into_dense() })
    }

    /// As in gensim, the inputs start small and random, and the outputs at zero.
    fn first_weights(&self, job: &Job) -> Result<(Weights, Weights)> {
        let (rows, size) = (self.corpus.words.len(), self.options.vector_size);
        let (mut inputs, outputs) =
            Weights::zeros(rows, size).zip(Weights::zeros(rows, size)).ok_or_else(|| {
                Error::Input(format!(
                    "{rows} vectors of size {size} do not fit in memory; lower vector_size or raise min_count"
                ))
            })?;
        job.map(inputs.groups(ROWS_PER_TASK).zip(0..), |(rows, group)| {
            let mut random = Random::new(self.options.seed).stream(0).stream(group);
            rows.for_each(|row| row.fill_with(|| (2.0 * random.fraction() - 1.0) / size as f32));
            Ok(())
        })?;
        Ok((inputs, outputs))
    }

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, tables: &Tables<'_>, task: Range<usize>, plan: &mut Plan) {
        let rate = self.plan(task, plan);
        let mut inputs = [0; MAX_INPUTS];
        for step in 0..plan.len() {
            let ahead = (step + STEPS_AHEAD).min(plan.len() - 1);
            let upcoming = tables.upcoming(plan.entering(ahead, self.options.window), plan.outputs(ahead));
            tables.step(simd, plan.inputs(step, &mut inputs), plan.outputs(step), rate, &upcoming);
        }
    }
}
