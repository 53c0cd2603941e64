//! Runs one epoch, lock-free or in blocks.

use super::blocks::Blocks;
use super::train::{Epoch, EpochRun, Sample, WORDS_PER_THREAD};
use super::weights::Weights;
use super::{Network, Tables};
use crate::runtime::Job;
use crate::vocab::IdCorpus;
use crate::{Result, ensure};

/// A mean loss for each output that only a diverged model reaches; a coin toss has 0.69. It shows divergence
/// sooner than the weights do.
const DIVERGED_LOSS: f64 = 20.0;

impl Network {
    /// Returns the summed loss, and the number of predictions that it is of.
    pub fn train(
        &self,
        tables: &mut Tables<Weights>,
        corpus: &IdCorpus,
        epoch: &Epoch,
        job: &Job,
    ) -> Result<(f64, u64)> {
        ensure!(corpus.words.len() == self.counts.len(), Input, "the corpus has another vocabulary");
        ensure!(tables.inputs.rows() > 0, Input, "this training has finished");
        let (run, shared) = (EpochRun { network: self, corpus, epoch }, tables.as_mut().map(Weights::share));
        let lengths = [shared.outputs, shared.nodes].map(|table| table.size());
        assert_eq!(lengths, [shared.inputs.size(); 2]);
        job.begin("training", Some(corpus.ids.len() as u64));
        job.limit_threads(corpus.ids.len() / WORDS_PER_THREAD);
        let (loss, predictions) = match Blocks::for_run(&run) {
            Some(blocks) => blocks.train(&shared, job)?,
            None => run.train(&shared, job)?,
        };
        let most_loss = DIVERGED_LOSS * predictions as f64 * self.outputs_per_prediction() as f64;
        ensure!(
            loss <= most_loss && !tables.have_diverged(job)?,
            Input,
            "training diverged in epoch {} at a learning rate of {}; lower alpha",
            epoch.number + 1,
            epoch.first_rate as f32
        );
        Ok((loss, predictions))
    }

    /// Every step that `train` takes, in order.
    pub fn samples(&self, corpus: &IdCorpus, epoch: &Epoch) -> Vec<Sample> {
        let run = EpochRun { network: self, corpus, epoch };
        Blocks::for_run(&run).map_or_else(|| run.samples(), |blocks| blocks.samples())
    }
}
