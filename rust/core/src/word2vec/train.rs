//! One epoch of word2vec over a corpus that has been turned into ids once.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use serde::Deserialize;

use super::cbow::Hidden;
use super::composition::Composition;
use super::kernel::{Learner, MAX_INPUTS, MAX_OUTPUTS, NEGATIVE_BIT, sign};
use super::noise::{Class, Noise};
use super::plan::Plan;
use super::softmax::Softmax;
use super::weights::{Row, Shared};
use super::window::{self, Span, Window, assign_slots};
use super::{Network, Options, Tables};
use crate::Result;
use crate::runtime::{Job, Random};
use crate::simd::{self, Floats, at_full_width};
use crate::vocab::IdCorpus;

/// The fewest words worth a thread: with fewer, threads mostly contend for rows. It also keeps small runs repeatable.
pub(super) const WORDS_PER_THREAD: usize = 100_000;
/// How far ahead rows are prefetched, for CBOW and for skip-gram, whose steps are longer.
const STEPS_AHEAD: [usize; 2] = [3, 2];

#[derive(Deserialize)]
pub struct Epoch {
    /// How many epochs the model has had; each draws its own samples.
    pub number: u64,
    pub first_rate: f64,
    pub last_rate: f64,
    /// Which of a cluster's copies of the model this is. Each draws its own samples too.
    pub replica: u64,
    /// Only this one of so many equal parts of the epoch is to be trained.
    pub part: (usize, usize),
}

/// One step, for checking the kernels against their twins: its kind, inputs, outputs with their signs, and rate.
pub type Sample = (&'static str, Vec<u32>, Vec<(u32, f32)>, f32);

pub(super) fn signed(targets: &[u32]) -> Vec<(u32, f32)> {
    targets.iter().map(|&target| (target & !NEGATIVE_BIT, sign(target, targets[0]))).collect()
}

#[derive(Clone)]
pub(super) struct Chunk {
    pub ids: Range<usize>,
    /// About how many words of the epoch come before it.
    pub done: usize,
}

fn is_coprime(a: usize, b: usize) -> bool {
    if b == 0 { a == 1 } else { is_coprime(b, a % b) }
}

/// The work of one epoch.
pub(super) struct EpochRun<'a> {
    pub network: &'a Network,
    pub corpus: &'a IdCorpus,
    pub epoch: &'a Epoch,
}

#[derive(Default)]
struct Scratch {
    plan: Plan,
    hidden: Hidden,
    softmax: Softmax,
    slots: Vec<u32>,
    window_rows: window::Rows,
}

impl EpochRun<'_> {
    /// Chunks of the corpus in a scattered order, so that no one topic is learned last.
    pub fn chunks(&self, size: usize) -> impl Iterator<Item = Chunk> + use<> {
        let words = self.corpus.ids.len();
        // At least 64 to an epoch, so that the learning rate falls smoothly on a small corpus too.
        let size = size.min(words / 64).max(1);
        let count = words.div_ceil(size);
        // Steps of the golden ratio spread evenly, and one with no common factor reaches every chunk.
        let golden = (count as f64 * 0.618_034) as usize;
        let step = (golden..)
            .find(|&step| is_coprime(step, count))
            .expect("count + 1 has no common factor with count");
        let mut next = self.random(words).bits() as usize;
        let all = (0..count).map(move |done| {
            next = (next % count + step) % count;
            Chunk { ids: next * size..words.min((next + 1) * size), done: done * size }
        });
        let (part, parts) = self.epoch.part;
        all.take(count * (part + 1) / parts).skip(count * part / parts)
    }

    /// The epoch's chunks, each a few milliseconds' work.
    fn tasks(&self) -> impl Iterator<Item = Chunk> + use<> {
        let Options { window, vector_size, .. } = self.network.options;
        let outputs = self.network.outputs_per_prediction();
        self.chunks(((1 << 26) / (window as usize * outputs * vector_size.max(64))).min(1024))
    }

    pub fn random(&self, position: usize) -> Random {
        Random::new(self.network.options.seed)
            .stream(1 + self.epoch.number + (self.epoch.replica << 32))
            .stream(position as u64)
    }

    pub fn rate(&self, position: usize) -> f32 {
        let Epoch { first_rate, last_rate, .. } = self.epoch;
        (first_rate + (last_rate - first_rate) * position as f64 / self.corpus.ids.len() as f64) as f32
    }

    #[inline(always)]
    fn plan(&self, task: Chunk, noise: &Class, plan: &mut Plan) {
        let mut random = self.random(task.done);
        self.network.sampler.plan_windows(self.corpus, task.ids, &mut random, plan);
        self.network.sampler.plan_targets(noise, &mut random, plan);
    }

    /// Most of a step's rows are its negatives'. If each thread has its own, they stay in its caches.
    fn noise(&self, threads: usize) -> Noise {
        let Network { options, counts, .. } = self.network;
        // Only skip-gram divides the noise into classes, which would cost CBOW a point and a half on analogies.
        Noise::new(&options.noise(counts), if options.sg { threads } else { 1 })
    }

    pub fn samples(&self) -> Vec<Sample> {
        let Options { hs, negative, softmax, window, .. } = self.network.options;
        let (mut plan, mut samples) = (Plan::default(), Vec::new());
        let noise = self.noise(1);
        for task in self.tasks() {
            self.plan(task.clone(), noise.next_for(0), &mut plan);
            let (words, mut slots, mut span) = (plan.words(), Vec::new(), Span::default());
            assign_slots(words.len(), window as usize, &mut slots);
            // With n-grams, the steps are on slots, and a word that enters or leaves one is a sample too.
            let has_subwords = self.network.composition.is_some();
            let moves = |kind, positions: Range<usize>| {
                let as_sample = |at| {
                    (kind, vec![slots[at], words[at], Composition::trains_hot_rows(at).into()], vec![], 0.0)
                };
                Vec::from_iter(positions.filter(|_| has_subwords).map(as_sample))
            };
            for step in 0..plan.len() {
                let [leaving, entering] = span.move_to(plan.position(step), window as usize, words.len());
                samples.extend([moves("leave", leaving), moves("enter", entering)].concat());
                let mut push = |kind, targets: &[u32]| {
                    samples.push((
                        kind,
                        plan.neighbours(step, if has_subwords { &slots } else { words }).concat(),
                        signed(targets),
                        self.rate(task.done),
                    ));
                };
                if hs {
                    push("tree", self.network.paths.of(plan.centre(step)));
                }
                if negative > 0 || softmax {
                    push(if softmax { "softmax" } else { "negatives" }, plan.targets(step));
                }
            }
            samples.extend(moves("leave", span.leave_all()));
        }
        samples
    }

    pub fn train(&self, tables: &Tables<Shared<'_>>, job: &Job) -> Result<(f64, u64)> {
        if self.network.options.deterministic || self.network.options.softmax {
            job.limit_threads(1);
        }
        let (mut tasks, mut total) = (self.tasks(), (0.0, 0));
        let noise = self.noise(job.threads());
        let work = |(worker, scratch): &mut (usize, Scratch), task: Chunk| {
            let noise = noise.next_for(*worker);
            job.advance(task.ids.len() as u64);
            Ok(self.run(tables, task, noise, scratch))
        };
        let add = |(loss, predictions)| {
            total = (total.0 + loss, total.1 + predictions);
            Ok(())
        };
        job.pipeline(|| Ok(tasks.next()), |worker| (worker, Scratch::default()), work, add)?;
        Ok(total)
    }

    #[inline(never)]
    fn run(
        &self,
        tables: &Tables<Shared<'_>>,
        task: Chunk,
        noise: &Class,
        scratch: &mut Scratch,
    ) -> (f64, u64) {
        dispatch!(simd::level(), simd => self.run_at_full_width(simd, tables, task, noise, scratch))
    }

    #[inline(always)]
    fn run_at_full_width<S: Simd>(
        &self,
        simd: S,
        tables: &Tables<Shared<'_>>,
        task: Chunk,
        noise: &Class,
        scratch: &mut Scratch,
    ) -> (f64, u64) {
        at_full_width!(S, self.run_with(simd, tables, task, noise, scratch))
    }

    #[inline(always)]
    fn run_with<S: Simd, V: Floats<S>>(
        &self,
        simd: S,
        tables: &Tables<Shared<'_>>,
        task: Chunk,
        noise: &Class,
        scratch: &mut Scratch,
    ) -> (f64, u64) {
        let Scratch { plan, hidden, softmax: softmax_scratch, slots, window_rows } = scratch;
        let Options { sg, cbow_mean, hs, negative, softmax, window, .. } = self.network.options;
        let mut learner = Learner::<S, V>::new(simd, self.rate(task.done), tables.inputs.size());
        let mut predictions = 0;
        self.plan(task, noise, plan);
        let (mut ids, mut rows) = ([0; MAX_INPUTS], [std::ptr::null_mut(); MAX_INPUTS]);
        // With n-grams, the inputs are the rows of the window's own table.
        let (mut input_table, mut input_rows, mut composed) = (tables.inputs, plan.words(), None);
        if let Some(composition) = &self.network.composition {
            assign_slots(plan.words().len(), window as usize, slots);
            let new =
                composed.insert(Window::new(composition, tables.inputs, plan.words(), slots, window_rows));
            (input_table, input_rows) = (new.current, &slots[..]);
        }
        for step in 0..plan.len() {
            if let Some(composed) = &mut composed {
                // SAFETY: the learner has the input table's size.
                unsafe { composed.move_to(&learner, plan.position(step), window as usize) };
            }
            let inputs: &[Row] = if sg {
                let ids = plan.inputs(step, input_rows, &mut ids);
                rows.iter_mut().zip(ids).for_each(|(row, &id)| *row = input_table.row(id));
                &rows[..ids.len()]
            } else {
                // SAFETY: the learner has this table's size.
                rows[0] = unsafe {
                    hidden.gather(&learner, input_table, plan.neighbours(step, input_rows), cbow_mean)
                };
                &rows[..1]
            };
            predictions += inputs.len() as u64;
            let ahead = (step + STEPS_AHEAD[usize::from(sg)]).min(plan.len() - 1);
            // A loop keeps this to one call site, since each inlines a copy of the whole kernel.
            for in_tree in
                [true, false].into_iter().filter(|&in_tree| if in_tree { hs } else { negative > 0 })
            {
                let table = if in_tree { tables.nodes } else { tables.outputs };
                let targets = |step| {
                    if in_tree { self.network.paths.of(plan.centre(step)) } else { plan.targets(step) }
                };
                let mut upcoming =
                    [input_table.row(input_rows[plan.entering(ahead, window)]); MAX_OUTPUTS + 1];
                let later = upcoming.iter_mut().zip(targets(ahead)).take(MAX_OUTPUTS);
                later.for_each(|(row, &target)| *row = table.row(target & !NEGATIVE_BIT));
                // SAFETY: all tables and the hidden row have the same length, as `Network::train` checks.
                unsafe { learner.sgd_step(inputs, table, targets(step), &upcoming) };
            }
            for &input in inputs.iter().take_while(|_| softmax) {
                // SAFETY: as above.
                unsafe { softmax_scratch.sgd_step(&mut learner, input, tables.outputs, plan.centre(step)) };
            }
            if !sg {
                // SAFETY: this step began with `gather`.
                unsafe {
                    hidden.scatter(&learner, input_table, plan.neighbours(step, input_rows), cbow_mean)
                };
            }
        }
        if let Some(composed) = &mut composed {
            // SAFETY: the learner has the input table's size.
            unsafe { composed.leave_all(&learner) };
        }
        (learner.loss.total(), predictions)
    }
}
