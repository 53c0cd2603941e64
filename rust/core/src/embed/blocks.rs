//! Skip-gram with negative sampling that is parallel and still repeatable.
//!
//! Words are classed by their rank modulo `CLASSES`. A round's (input, output) pairs are sorted into blocks
//! by their two classes, and a block draws its negatives from its outputs' class. Blocks that share no class
//! share no row, so they run together without a race. The order is the same on any number of threads.

use fearless_simd::{Simd, dispatch};

use super::alias::AliasTable;
use super::kernel::{Learner, MAX_OUTPUTS, NO};
use super::plan::Plan;
use super::train::{Pass, Sample, Stretch, WORDS_PER_THREAD, signed};
use super::weights::{Row, Shared};
use super::{Options, Tables};
use crate::Result;
use crate::runtime::{Job, Random};
use crate::simd::{self, LANES};

/// Also the most threads that can work at once.
const CLASSES: usize = 8;
/// In a smaller vocabulary, one class's words are too few to stand for all as negatives.
const FEWEST_WORDS: usize = 1000;
const STRETCHES_PER_ROUND: usize = 8;
/// Divided by the window, the words of a stretch.
const PAIRS_PER_STRETCH: usize = 1 << 17;

type Pair = [u32; 2];

/// The pairs of one stretch, by block.
struct Sorted {
    plan: Plan,
    blocks: Vec<Vec<Pair>>,
}

/// A block's steps. Each has up to `LANES` pairs, which share their negatives.
#[derive(Default)]
struct Steps {
    pairs: Vec<Pair>,
    negatives: Vec<u32>,
}

pub(super) struct Blocks<'a> {
    pass: &'a Pass<'a>,
    /// For each class.
    noise: Vec<AliasTable>,
}

impl<'a> Blocks<'a> {
    /// Whether blocks are used depends on the options and the corpus, never on the threads.
    pub fn for_pass(pass: &'a Pass<'a>) -> Option<Self> {
        let (options, counts) = (&pass.network.options, &pass.network.counts);
        let Options { deterministic, sg, hs, softmax, .. } = *options;
        let is_large = pass.corpus.ids.len() >= 2 * WORDS_PER_THREAD && counts.len() >= FEWEST_WORDS;
        let noise = |class: usize| AliasTable::new(&options.noise(counts[class..].iter().step_by(CLASSES)));
        (deterministic && sg && !hs && !softmax && is_large)
            .then(|| Blocks { pass, noise: (0..CLASSES).map(noise).collect() })
    }

    /// Sorts each round's pairs, and shows `visit` its first position with each set of blocks that can run together.
    fn each_phase(
        &self,
        job: &Job,
        mut visit: impl FnMut(usize, &[Sorted], [usize; CLASSES]) -> Result<()>,
    ) -> Result<()> {
        let size = PAIRS_PER_STRETCH / self.pass.network.options.window as usize;
        let stretches: Vec<_> = self.pass.stretches(size.min(self.pass.corpus.ids.len() / 256)).collect();
        let empty = |_| Sorted { plan: Plan::default(), blocks: vec![Vec::new(); CLASSES * CLASSES] };
        let mut sorted: Vec<_> = (0..STRETCHES_PER_ROUND).map(empty).collect();
        for round in stretches.chunks(STRETCHES_PER_ROUND) {
            job.map(round.iter().zip(&mut sorted), |(stretch, sorted)| {
                self.sort(stretch.clone(), sorted);
                job.advance(stretch.ids.len() as u64);
                Ok(())
            })?;
            for shift in 0..CLASSES {
                let blocks = std::array::from_fn(|class| class * CLASSES + (class + shift) % CLASSES);
                visit(round[0].done, &sorted[..round.len()], blocks)?;
            }
        }
        Ok(())
    }

    fn sort(&self, stretch: Stretch, Sorted { plan, blocks }: &mut Sorted) {
        let mut random = self.pass.random(stretch.done);
        self.pass.network.sampler.plan_windows(self.pass.corpus, stretch.ids, &mut random, plan);
        blocks.iter_mut().for_each(Vec::clear);
        for step in 0..plan.len() {
            let output = plan.centre(step);
            for &input in plan.inputs(step, &mut Default::default()) {
                blocks[input as usize % CLASSES * CLASSES + output as usize % CLASSES].push([input, output]);
            }
        }
    }

    fn plan(&self, position: usize, sorted: &[Sorted], block: usize, steps: &mut Steps) {
        steps.pairs.clear();
        sorted.iter().for_each(|stretch| steps.pairs.extend_from_slice(&stretch.blocks[block]));
        let (class, mut random): (_, Random) =
            (block % CLASSES, self.pass.random(position).stream(block as u64));
        steps.negatives.resize(steps.pairs.len().div_ceil(LANES) * self.pass.network.options.negative, 0);
        steps
            .negatives
            .fill_with(|| (self.noise[class].draw(&mut random) * CLASSES as u32 + class as u32) | NO);
    }

    pub fn samples(&self) -> Vec<Sample> {
        let (mut samples, mut steps) = (Vec::new(), Steps::default());
        let listed = self.each_phase(&Job::new(1), |position, sorted, blocks| {
            for block in blocks {
                self.plan(position, sorted, block, &mut steps);
                let negatives = steps.negatives.chunks(self.pass.network.options.negative);
                for (pairs, negatives) in steps.pairs.chunks(LANES).zip(negatives) {
                    let (inputs, outputs): (Vec<_>, _) = pairs.iter().map(|&[a, b]| (a, (b, 1.0))).unzip();
                    samples.push(("pairs", inputs.clone(), outputs, self.pass.rate(position)));
                    samples.push(("negatives", inputs, signed(negatives), self.pass.rate(position)));
                }
            }
            Ok(())
        });
        listed.expect("nothing stops this job");
        samples
    }

    pub fn train(&self, tables: &Tables<Shared<'_>>, job: &Job) -> Result<(f64, u64)> {
        let mut total = (0.0, 0);
        self.each_phase(job, |position, sorted, blocks| {
            let mut blocks = blocks.into_iter();
            let work = |steps: &mut Steps, block| {
                self.plan(position, sorted, block, steps);
                let rate = self.pass.rate(position);
                let loss = dispatch!(simd::level(), simd => self.run(simd, tables, steps, rate, job))?;
                Ok((loss, steps.pairs.len() as u64))
            };
            let add = |(loss, pairs)| {
                total = (total.0 + loss, total.1 + pairs);
                Ok(())
            };
            job.pipeline(|| Ok(blocks.next()), |_| Steps::default(), work, add).map(drop)
        })?;
        Ok(total)
    }

    #[inline(always)]
    fn run<S: Simd>(
        &self,
        simd: S,
        tables: &Tables<Shared<'_>>,
        steps: &Steps,
        rate: f32,
        job: &Job,
    ) -> Result<f64> {
        let Steps { pairs, negatives } = steps;
        let (negative, count) = (self.pass.network.options.negative, pairs.len().div_ceil(LANES));
        // A step's inputs, outputs and first negatives. Past the end, the last one stands in.
        let rows = |step: usize| -> [Row; 2 * LANES + MAX_OUTPUTS - 1] {
            let mut rows = [std::ptr::null_mut(); _];
            for k in 0..LANES {
                let [input, output] = pairs[(step * LANES + k).min(pairs.len() - 1)];
                (rows[k], rows[LANES + k]) = (tables.inputs.row(input), tables.outputs.row(output));
            }
            for (k, row) in rows[2 * LANES..].iter_mut().enumerate() {
                *row = tables.outputs.row(negatives[(step * negative + k).min(negatives.len() - 1)] & !NO);
            }
            rows
        };
        if pairs.is_empty() {
            return Ok(0.0);
        }
        let (mut learner, mut upcoming) = (Learner::new(simd, rate), rows(0));
        for step in 0..count {
            let now = std::mem::replace(&mut upcoming, rows(step + 1));
            let ([inputs, outputs], _) = now.as_chunks::<LANES>() else { unreachable!() };
            let used = LANES.min(pairs.len() - step * LANES);
            // SAFETY: both tables' rows have the same length, as `Network::train` checks.
            unsafe {
                learner.teach_pairs(inputs, outputs, used, tables.inputs.vectors());
                learner.teach(
                    &inputs[..used],
                    tables.outputs,
                    &negatives[step * negative..][..negative],
                    &upcoming,
                );
            }
            if step % 64 == 63 {
                job.check()?;
            }
        }
        Ok(learner.loss.total())
    }
}
