//! Draws all that is random about a chunk of the corpus before training on it, so that the rows of later
//! steps are known in time to prefetch them.

use std::ops::Range;

use super::Options;
use super::kernel::{MAX_INPUTS, NEGATIVE_BIT};
use super::noise::Class;
use crate::runtime::Random;
use crate::simd::set_bits;
use crate::vocab::IdCorpus;

const DRAWS_AHEAD: usize = 48;

pub(super) struct Sampler {
    /// For each word, its probability of being kept, out of 2^32.
    keep_thresholds: Vec<u32>,
    window: u32,
    shrink_windows: bool,
    outputs_per_step: usize,
    /// A wider window takes several steps.
    inputs_per_step: u32,
}

/// A centre word with some of its neighbours.
#[derive(Clone, Copy)]
struct Step {
    centre: u32,
    /// The neighbours are the words from `first` to `end`, less the centre.
    first: u32,
    end: u32,
}

#[derive(Default)]
pub(super) struct Plan {
    words: Vec<u32>,
    steps: Vec<Step>,
    /// For each step, its targets: the centre word and then the negatives.
    outputs: Vec<u32>,
    outputs_per_step: usize,
}

impl Sampler {
    pub fn new(counts: &[u64], options: &Options) -> Sampler {
        // gensim's two meanings of `sample`: a share of the corpus, or from 1 up, a count.
        let threshold = match options.sample {
            0.0 => f64::INFINITY,
            share if share < 1.0 => share * counts.iter().map(|&count| count as f64).sum::<f64>(),
            count => (count * (3.0 + 5f64.sqrt()) / 2.0).floor(),
        };
        let keep_threshold = |&count: &u64| {
            let ratio = threshold / count.max(1) as f64;
            ((ratio.sqrt() + ratio) * 2f64.powi(32)) as u32
        };
        Sampler {
            keep_thresholds: counts.iter().map(keep_threshold).collect(),
            window: options.window,
            shrink_windows: options.shrink_windows,
            outputs_per_step: 1 + options.negative,
            inputs_per_step: if options.sg { MAX_INPUTS as u32 } else { 2 * options.window },
        }
    }

    /// Plans the centre words at `chunk` of the corpus's ids. Their windows may reach beyond it.
    #[inline(always)]
    pub fn plan_windows(&self, corpus: &IdCorpus, chunk: Range<usize>, random: &mut Random, plan: &mut Plan) {
        plan.words.clear();
        plan.steps.clear();
        let first_row = corpus.offsets.partition_point(|&offset| offset <= chunk.start) - 1;
        for row in corpus.offsets[first_row..].windows(2).take_while(|row| row[0] < chunk.end) {
            let (start, end) = (row[0].max(chunk.start), row[1].min(chunk.end));
            let first = plan.words.len();
            self.add_margin(corpus.ids[row[0]..start].iter().rev(), random, &mut plan.words);
            plan.words[first..].reverse();
            let first_centre = plan.words.len();
            self.add_kept(&corpus.ids[start..end], random, &mut plan.words);
            let centres = first_centre as u32..plan.words.len() as u32;
            self.add_margin(corpus.ids[end..row[1]].iter(), random, &mut plan.words);
            self.add_steps(centres, first as u32..plan.words.len() as u32, random, &mut plan.steps);
        }
    }

    #[inline(always)]
    pub fn plan_targets(&self, noise: &Class, random: &mut Random, plan: &mut Plan) {
        plan.outputs_per_step = self.outputs_per_step;
        plan.outputs.resize(plan.steps.len() * self.outputs_per_step, 0);
        // A copy of the generator runs ahead to prefetch the alias table, which the weights push out of the caches.
        let mut scout = random.clone();
        (0..DRAWS_AHEAD).for_each(|_| noise.words.prefetch(&mut scout));
        for (step, outputs) in plan.steps.iter().zip(plan.outputs.chunks_mut(self.outputs_per_step)) {
            outputs[0] = plan.words[step.centre as usize];
            for output in &mut outputs[1..] {
                noise.words.prefetch(&mut scout);
                *output = noise.draw(random) | NEGATIVE_BIT;
            }
        }
    }

    #[inline(always)]
    fn keeps(&self, id: u32, random: &mut Random) -> bool {
        random.bits() as u32 <= self.keep_thresholds[id as usize]
    }

    #[inline(always)]
    fn add_kept(&self, ids: &[u32], random: &mut Random, words: &mut Vec<u32>) {
        for some in ids.chunks(64) {
            let mut kept = 0;
            for (at, &id) in some.iter().enumerate() {
                kept |= u64::from(self.keeps(id, random)) << at;
            }
            for at in set_bits(kept, 0) {
                words.push(some[at]);
            }
        }
    }

    /// Adds up to a window of words from where a sentence goes on outside the chunk.
    fn add_margin<'a>(&self, ids: impl Iterator<Item = &'a u32>, random: &mut Random, words: &mut Vec<u32>) {
        // Bounded, so that a sentence that subsampling empties is not read through for every chunk.
        let near = ids.take(64 * self.window as usize);
        words.extend(near.filter(|&&id| self.keeps(id, random)).take(self.window as usize));
    }

    #[inline(always)]
    fn add_steps(
        &self,
        centres: Range<u32>,
        sentence: Range<u32>,
        random: &mut Random,
        steps: &mut Vec<Step>,
    ) {
        for centre in centres {
            let reach = self.window - if self.shrink_windows { random.below(self.window) } else { 0 };
            let mut first = centre.saturating_sub(reach).max(sentence.start);
            let last_end = (centre + reach + 1).min(sentence.end);
            while last_end - first > u32::from((first..last_end).contains(&centre)) {
                let full = first + self.inputs_per_step;
                let end = last_end.min(full + u32::from((first..=full).contains(&centre)));
                steps.push(Step { centre, first, end });
                first = end;
            }
        }
    }
}

impl Plan {
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// What subsampling has left.
    #[inline(always)]
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// Where a step's centre word is among the `words`.
    #[inline(always)]
    pub fn position(&self, step: usize) -> usize {
        self.steps[step].centre as usize
    }

    #[inline(always)]
    pub fn centre(&self, step: usize) -> u32 {
        self.words[self.steps[step].centre as usize]
    }

    /// The neighbours before the centre word, and those after it. `rows` has the input row of each of the `words`.
    #[inline(always)]
    pub fn neighbours<'a>(&self, step: usize, rows: &'a [u32]) -> [&'a [u32]; 2] {
        let Step { centre, first, end } = self.steps[step];
        [first..centre.clamp(first, end), (centre + 1).clamp(first, end)..end]
            .map(|range| &rows[range.start as usize..range.end as usize])
    }

    /// Skip-gram's neighbours, without a branch on their number.
    #[inline(always)]
    pub fn inputs<'a>(&self, step: usize, rows: &[u32], buffer: &'a mut [u32; MAX_INPUTS]) -> &'a [u32] {
        let Step { centre, first, end } = self.steps[step];
        let skipped = if (first..end).contains(&centre) { centre } else { u32::MAX };
        let count = (end - first) as usize - usize::from(skipped == centre);
        for (input, at) in buffer.iter_mut().zip(first..) {
            *input = rows[(at + u32::from(at >= skipped)).min(end - 1) as usize];
        }
        &buffer[..count]
    }

    #[inline(always)]
    pub fn targets(&self, step: usize) -> &[u32] {
        &self.outputs[step * self.outputs_per_step..][..self.outputs_per_step]
    }

    /// The position that is about to enter the windows around this step.
    #[inline(always)]
    pub fn entering(&self, step: usize, window: u32) -> usize {
        ((self.steps[step].centre + window) as usize).min(self.words.len() - 1)
    }
}
