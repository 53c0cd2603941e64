//! Skip-gram with negative sampling that is parallel and still repeatable.
//!
//! Words are classed by their rank modulo `CLASSES`. A round's work is sorted into blocks by the class of its
//! inputs and that of its outputs. Blocks that share no class share no row, so they run together without a
//! race. The order is the same on any number of threads.
//!
//! With 3 classes, the words of rank 0, 3, 6 ... are class 0. The pair (input 4, output 9) goes into block (1, 0). A
//! round then has three phases, each of three blocks that can run on three threads:
//!
//! ```text
//!                  output class 0   output class 1   output class 2
//! input class 0    phase 0          phase 1          phase 2
//! input class 1    phase 2          phase 0          phase 1
//! input class 2    phase 1          phase 2          phase 0
//! ```
//!
//! In a phase each class of inputs and each class of outputs comes once. So only the thread with block (1, 0) can
//! touch input row 4 or output row 9 in phase 2, and it takes its pairs in the order of the text.
//!
//! A window's negatives come from a class that is drawn independently of its centre word's. Using that word's own class
//! would draw it as a negative too often for the very words that it occurs with.

use fearless_simd::{Simd, dispatch};

use super::alias::AliasTable;
use super::kernel::{Learner, MAX_OUTPUTS, NEGATIVE_BIT};
use super::noise::{self, Class, FEWEST_WORDS, MOST_CLASSES};
use super::plan::Plan;
use super::train::{Chunk, EpochRun, Sample, WORDS_PER_THREAD, signed};
use super::weights::{Row, Shared};
use super::{Options, Tables};
use crate::Result;
use crate::runtime::{Job, Random};
use crate::simd::{self, Floats, LANES, at_full_width};

/// Also the most threads that can work at once.
const CLASSES: usize = MOST_CLASSES;
const SHARES_PER_ROUND: usize = 8;
/// Divided by the window, the words that one thread sorts for a round.
const PAIRS_PER_SHARE: usize = 1 << 17;
/// Longer chunks of the corpus would make a round of too few topics.
const WORDS_PER_CHUNK: usize = 1024;

#[derive(Clone, Default)]
struct Block {
    /// An input and an output that stood together.
    pairs: Vec<[u32; 2]>,
    /// Inputs that are due negatives from this block's class of outputs.
    contrasted: Vec<u32>,
}

impl Block {
    fn clear(&mut self) {
        self.pairs.clear();
        self.contrasted.clear();
    }
}

/// One share of a round, by block.
struct Sorted {
    plan: Plan,
    blocks: Vec<Block>,
}

/// Each step takes up to `LANES` of a block's pairs, and as many of its other inputs, which share negatives.
#[derive(Default)]
struct Steps {
    block: Block,
    negatives: Vec<u32>,
}

impl Steps {
    fn len(&self) -> usize {
        self.block.pairs.len().max(self.block.contrasted.len()).div_ceil(LANES)
    }
}

/// Group `number` of `items`, which has `size` of them, or fewer or none near the end.
#[inline(always)]
fn group<T>(items: &[T], number: usize, size: usize) -> &[T] {
    &items[items.len().min(number * size)..items.len().min((number + 1) * size)]
}

pub(super) struct Blocks<'a> {
    run: &'a EpochRun<'a>,
    /// A negative is drawn as a class, and then as a word within it.
    classes: AliasTable,
    noise: Vec<Class>,
}

impl<'a> Blocks<'a> {
    /// Whether blocks are used depends on the options and the corpus, never on the threads.
    pub fn for_run(run: &'a EpochRun<'a>) -> Option<Self> {
        let (options, counts) = (&run.network.options, &run.network.counts);
        let Options { deterministic, sg, hs, softmax, .. } = *options;
        let is_large = run.corpus.ids.len() >= 2 * WORDS_PER_THREAD && counts.len() >= FEWEST_WORDS;
        (deterministic && sg && !hs && !softmax && options.subwords.is_none() && is_large).then(|| {
            let noise = noise::divide(&options.noise(counts), CLASSES, 0);
            let classes = AliasTable::new(&Vec::from_iter(noise.iter().map(|class| class.share)));
            Blocks { run, classes, noise }
        })
    }

    /// Sorts each round's work, and shows `visit` its first position with each set of blocks that can run together.
    fn each_phase(
        &self,
        job: &Job,
        mut visit: impl FnMut(usize, &[Sorted], [usize; CLASSES]) -> Result<()>,
    ) -> Result<()> {
        let words_per_share = PAIRS_PER_SHARE / self.run.network.options.window as usize;
        let words_per_share = words_per_share.min(self.run.corpus.ids.len() / 256).max(1);
        let size = words_per_share.min(WORDS_PER_CHUNK);
        let (mut chunks, per_share) = (self.run.chunks(size), words_per_share / size);
        let empty = |_| Sorted { plan: Plan::default(), blocks: vec![Block::default(); CLASSES * CLASSES] };
        let mut sorted: Vec<_> = (0..SHARES_PER_ROUND).map(empty).collect();
        loop {
            let round: Vec<_> = chunks.by_ref().take(per_share * SHARES_PER_ROUND).collect();
            let Some(first) = round.first() else { return Ok(()) };
            let shares = job.map(round.chunks(per_share).zip(&mut sorted), |(chunks, sorted)| {
                self.sort(chunks, sorted);
                job.advance((chunks.len() * size) as u64);
                Ok(())
            })?;
            for shift in 0..CLASSES {
                let blocks = std::array::from_fn(|class| class * CLASSES + (class + shift) % CLASSES);
                visit(first.done, &sorted[..shares.len()], blocks)?;
            }
        }
    }

    fn sort(&self, chunks: &[Chunk], Sorted { plan, blocks }: &mut Sorted) {
        blocks.iter_mut().for_each(Block::clear);
        for chunk in chunks {
            let mut random = self.run.random(chunk.done);
            self.run.network.sampler.plan_windows(self.run.corpus, chunk.ids.clone(), &mut random, plan);
            for step in 0..plan.len() {
                let (output, noise_class) = (plan.centre(step), self.classes.draw(&mut random) as usize);
                for &input in plan.inputs(step, plan.words(), &mut Default::default()) {
                    let of_input = &mut blocks[input as usize % CLASSES * CLASSES..];
                    of_input[output as usize % CLASSES].pairs.push([input, output]);
                    of_input[noise_class].contrasted.push(input);
                }
            }
        }
    }

    fn plan(
        &self,
        position: usize,
        sorted: &[Sorted],
        number: usize,
        Steps { block, negatives }: &mut Steps,
    ) {
        block.clear();
        for share in sorted {
            block.pairs.extend_from_slice(&share.blocks[number].pairs);
            block.contrasted.extend_from_slice(&share.blocks[number].contrasted);
        }
        let (class, mut random): (_, Random) =
            (number % CLASSES, self.run.random(position).stream(number as u64));
        negatives.resize(block.contrasted.len().div_ceil(LANES) * self.run.network.options.negative, 0);
        negatives.fill_with(|| self.noise[class].draw(&mut random) | NEGATIVE_BIT);
    }

    pub fn samples(&self) -> Vec<Sample> {
        let (mut samples, mut steps) = (Vec::new(), Steps::default());
        let listed = self.each_phase(&Job::new(1), |position, sorted, blocks| {
            let (rate, negative) = (self.run.rate(position), self.run.network.options.negative);
            for block in blocks {
                self.plan(position, sorted, block, &mut steps);
                for step in 0..steps.len() {
                    let pairs = group(&steps.block.pairs, step, LANES).iter();
                    let (inputs, outputs) = pairs.map(|&[input, output]| (input, (output, 1.0))).unzip();
                    samples.push(("pairs", inputs, outputs, rate));
                    let inputs = group(&steps.block.contrasted, step, LANES).to_vec();
                    samples.push((
                        "negatives",
                        inputs,
                        signed(group(&steps.negatives, step, negative)),
                        rate,
                    ));
                }
            }
            Ok(())
        });
        listed.expect("this job has no watcher to stop it");
        samples.retain(|(_, inputs, ..)| !inputs.is_empty());
        samples
    }

    pub fn train(&self, tables: &Tables<Shared<'_>>, job: &Job) -> Result<(f64, u64)> {
        let mut total = (0.0, 0);
        self.each_phase(job, |position, sorted, blocks| {
            let mut blocks = blocks.into_iter();
            let work = |steps: &mut Steps, block| {
                self.plan(position, sorted, block, steps);
                let rate = self.run.rate(position);
                let loss = dispatch!(simd::level(), simd => self.run(simd, tables, steps, rate, job))?;
                Ok((loss, steps.block.pairs.len() as u64))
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
        at_full_width!(S, self.run_with(simd, tables, steps, rate, job))
    }

    #[inline(always)]
    fn run_with<S: Simd, V: Floats<S>>(
        &self,
        simd: S,
        tables: &Tables<Shared<'_>>,
        steps: &Steps,
        rate: f32,
        job: &Job,
    ) -> Result<f64> {
        let Steps { block: Block { pairs, contrasted }, negatives } = steps;
        let negative = self.run.network.options.negative;
        // The rows of a step's pairs, of its other inputs and of its first negatives. Past the end, the last pair
        // stands in, and row 0 for the others, which are then only prefetched.
        let rows = |step: usize| -> [Row; 3 * LANES + MAX_OUTPUTS - 1] {
            let mut rows = [std::ptr::null_mut(); _];
            for k in 0..LANES {
                if let Some(&[input, output]) = pairs.get(step * LANES + k).or(pairs.last()) {
                    (rows[k], rows[LANES + k]) = (tables.inputs.row(input), tables.outputs.row(output));
                }
                rows[2 * LANES + k] = tables.inputs.row(*contrasted.get(step * LANES + k).unwrap_or(&0));
            }
            for (k, row) in rows[3 * LANES..].iter_mut().enumerate() {
                *row = tables.outputs.row(negatives.get(step * negative + k).unwrap_or(&0) & !NEGATIVE_BIT);
            }
            rows
        };
        let (mut learner, mut upcoming) = (Learner::<S, V>::new(simd, rate, tables.inputs.size()), rows(0));
        for step in 0..steps.len() {
            let now = std::mem::replace(&mut upcoming, rows(step + 1));
            let ([inputs, outputs, others], _) = now.as_chunks::<LANES>() else { unreachable!() };
            let (paired, others) =
                (group(pairs, step, LANES).len(), &others[..group(contrasted, step, LANES).len()]);
            // SAFETY: both tables' rows have the same length, as `Network::train` checks, and with any pairs at
            // all, none of theirs is null.
            unsafe {
                if paired > 0 {
                    learner.step_pairs(inputs, outputs, paired);
                }
                learner.sgd_step(others, tables.outputs, group(negatives, step, negative), &upcoming);
            }
            if step % 64 == 63 {
                job.check()?;
            }
        }
        Ok(learner.loss.total())
    }
}
