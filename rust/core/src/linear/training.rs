//! Trains the linear classifier: an SVM and Naive Bayes for each class, and again with each of some folds held out.
//!
//! The caller learns from the held-out scores how to blend the two, and `finish` then makes the model.

use fearless_simd::dispatch;
use serde::Deserialize;

use super::blocks::{Block, Problem, Totals, held_out_folds};
use super::examples::{Examples, Labels};
use super::features::idf;
use super::lanes::{Lanes, largest};
use super::model::{Calibration, LinearModel};
use super::weights::Weights;
use crate::runtime::{Grow, Job, collected, memory, zeroed};
use crate::sparse::Bags;
use crate::vocab::Words;
use crate::{Error, Result, ensure, simd};

/// A weight is dropped if it moves the score of a text of only that feature by less than this.
const SMALLEST_WEIGHT: f32 = 0.02;
/// Naive Bayes's evidence usually gets about this share of the SVM's scale.
const USUAL_BAYES_SHARE: f32 = 0.3;
/// The classes share this many weights, though each may keep `FEWEST_WEIGHTS`.
const MOST_WEIGHTS: usize = 24 << 20;
const FEWEST_WEIGHTS: usize = 16 << 10;
/// Whatever the budget, a fit may take this much.
const SMALL_FIT: usize = 256 << 20;

#[derive(Deserialize)]
pub struct Options {
    /// The SVM's C.
    cost: f64,
    /// How often it goes through the texts.
    passes: usize,
    /// Naive Bayes's smoothing.
    alpha: f32,
    /// The folds from 0 up to this are each held out once.
    folds: u8,
}

#[derive(Clone, Copy)]
struct Entry {
    feature: u32,
    class: u32,
    svm: f32,
    bayes: f32,
}

pub struct Training {
    terms: Words,
    grams: Words,
    lengths: Vec<f32>,
    unseen_idf: f32,
    /// Those of each block, by feature and then by class.
    entries: Vec<Vec<Entry>>,
    biases: Vec<f32>,
    /// The SVM's and Naive Bayes's, each with a row for every sampled text and a column for every class.
    pub held_out_scores: [Vec<f64>; 2],
}

struct Solver<'a> {
    examples: &'a Examples,
    labels: &'a Labels<'a>,
    options: &'a Options,
    totals: &'a Totals,
    sample: &'a [u32],
}

struct Solution {
    entries: Vec<Entry>,
    biases: Vec<f32>,
    /// A place in `held_out_scores`, and the two scores for it.
    scores: Vec<(usize, [f32; 2])>,
}

impl Training {
    /// `sample` lists the texts whose held-out scores are wanted.
    pub fn run(
        bags: &mut Bags,
        labels: &Labels<'_>,
        sample: &[u32],
        options: &Options,
        job: &Job,
    ) -> Result<Self> {
        let texts = bags.corpus.rows as usize;
        labels.check(texts)?;
        let is_held_out =
            |&text: &u32| labels.folds.get(text as usize).is_some_and(|&fold| fold < options.folds);
        ensure!(
            usize::from(options.folds) < Totals::LANES && sample.iter().all(is_held_out),
            Input,
            "each sampled text must be in a fold that is held out"
        );
        // The problems that hold nothing out come first, in the order of their classes. They make the model.
        let problems: Vec<Problem> = held_out_folds(options.folds)
            .flat_map(|held_out| (0..labels.classes as u32).map(move |class| Problem { class, held_out }))
            .collect();
        // Few problems are divided in two, for a second thread. Narrow rows also leave more of them in the cache.
        let width = problems.len().div_ceil(2).next_power_of_two().clamp(4, 16);
        let rows_bytes = 2 * size_of::<f32>() * bags.corpus.ids.len();
        threads_that_fit(rows_bytes, 0)?;
        let examples = Examples::of(bags, job)?;
        let block_bytes = width * size_of::<f32>() * (2 * examples.features.count() + 2 * texts);
        job.limit_threads(threads_that_fit(rows_bytes, block_bytes)?);

        let totals = Totals::of(&examples, labels, options.folds, job)?;
        let solver = Solver { examples: &examples, labels, options, totals: &totals, sample };
        let solutions = match width {
            4 => solver.solve_all::<4>(&problems, job),
            8 => solver.solve_all::<8>(&problems, job),
            _ => solver.solve_all::<16>(&problems, job),
        }?;

        let mut held_out_scores = [(); 2].map(|()| zeroed(sample.len() * labels.classes));
        for &(place, scores) in solutions.iter().flat_map(|solution| &solution.scores) {
            held_out_scores.iter_mut().zip(scores).for_each(|(all, score)| all[place] = f64::from(score));
        }
        Ok(Training {
            terms: examples.features.terms,
            grams: examples.features.grams,
            lengths: examples.lengths,
            unseen_idf: idf(0, texts as u64),
            biases: solutions
                .iter()
                .flat_map(|solution| solution.biases.clone())
                .take(labels.classes)
                .collect(),
            entries: solutions.into_iter().map(|solution| solution.entries).collect(),
            held_out_scores,
        })
    }

    /// A class's logit is to be `scales[0] * svm + scales[1] * bayes`, plus its bias in `calibration`.
    pub fn finish(&self, scales: [f64; 2], mut calibration: Calibration, job: &Job) -> Result<LinearModel> {
        let classes = self.biases.len();
        ensure!(calibration.fits(classes), Input, "the calibration does not fit {classes} classes");
        calibration
            .biases
            .iter_mut()
            .zip(&self.biases)
            .for_each(|(bias, &own)| *bias += scales[0] * f64::from(own));
        let [svm_scale, bayes_scale] = scales.map(|scale| scale as f32);
        let blended =
            |entry: &Entry| (entry.feature, entry.class, svm_scale * entry.svm + bayes_scale * entry.bayes);
        let weights =
            Weights::of(self.entries.iter().flatten().map(blended), self.lengths.len(), classes, job)?;
        Ok(LinearModel {
            terms: self.terms.clone(),
            grams: self.grams.clone(),
            lengths: collected(self.lengths.iter().copied()).into(),
            unseen_idf: self.unseen_idf,
            weights,
            calibration,
        })
    }
}

/// How many threads may each take `own_bytes`. They share half of what is free, and the weights get the rest.
fn threads_that_fit(shared_bytes: usize, own_bytes: usize) -> Result<usize> {
    let budget = memory().max(SMALL_FIT);
    if shared_bytes + own_bytes > budget {
        return Err(Error::TooLarge(format!(
            "the linear classifier needs at least {} MB for these texts, and the memory budget is {} MB; \
             model=\"bayes\" keeps to any budget",
            (shared_bytes + own_bytes) / 1_000_000,
            memory() / 1_000_000,
        )));
    }
    Ok(((budget - shared_bytes) / 2 / own_bytes.max(1)).max(1))
}

impl Solver<'_> {
    fn solve_all<const N: usize>(&self, problems: &[Problem], job: &Job) -> Result<Vec<Solution>> {
        job.begin("training", Some((problems.len().div_ceil(N) * self.options.passes) as u64));
        let (mut blocks, mut solutions) = (problems.chunks(N), Vec::new());
        job.pipeline(
            || Ok(blocks.next()),
            |_| [(); 2].map(|()| Lanes::<N>::new(self.examples.features.count())),
            |tables, problems| dispatch!(simd::level(), _ => self.solve(problems, tables, job)),
            |solution| {
                solutions.push(solution);
                Ok(())
            },
        )?;
        Ok(solutions)
    }

    #[inline(always)]
    fn solve<const N: usize>(
        &self,
        problems: &[Problem],
        tables: &mut [Lanes<N>; 2],
        job: &Job,
    ) -> Result<Solution> {
        let (block, [svm, bayes]) = (Block::new(self.examples, self.labels, problems), tables);
        let biases = block.fit_svm(self.options.cost, self.options.passes, svm, job)?;
        svm.gather_words(self.examples, job)?;
        block.fit_bayes(self.totals, self.options.alpha, bayes, job)?;
        bayes.gather_words(self.examples, job)?;

        let mut scores = Vec::new();
        for (row, &text) in self.sample.iter().enumerate() {
            let holds_out = |problem: &Problem| problem.held_out == Some(self.labels.folds[text as usize]);
            if !problems.iter().any(holds_out) {
                continue;
            }
            let by_svm = svm.gathered_score(self.examples, text as usize);
            let by_bayes = bayes.gathered_score(self.examples, text as usize);
            for (lane, problem) in problems.iter().enumerate().filter(|(_, problem)| holds_out(problem)) {
                let place = row * self.labels.classes + problem.class as usize;
                scores.grown_for(1).push((place, [by_svm[lane] + biases[lane], by_bayes[lane]]));
            }
        }
        let final_ones = &problems[..problems.partition_point(|problem| problem.held_out.is_none())];
        let entries = self.largest_entries(final_ones, svm, bayes, job)?;
        Ok(Solution { entries, biases: biases.to_vec(), scores })
    }

    /// The weights that matter, in the first lanes.
    #[inline(always)]
    fn largest_entries<const N: usize>(
        &self,
        problems: &[Problem],
        svm: &Lanes<N>,
        bayes: &Lanes<N>,
        job: &Job,
    ) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        if problems.is_empty() {
            return Ok(entries);
        }
        let lengths = &self.examples.lengths;
        let effect = |svm: f32, bayes: f32| svm.abs() + USUAL_BAYES_SHARE * bayes;
        for (feature, (svm, bayes)) in svm.rows().iter().zip(bayes.rows()).enumerate() {
            job.check_at(feature)?;
            let effects: [f32; N] = std::array::from_fn(|lane| effect(svm[lane], bayes[lane]));
            let smallest = SMALLEST_WEIGHT * lengths[feature];
            if largest(effects) < smallest {
                continue;
            }
            for lane in simd::matching(0..problems.len(), |lane| effects[lane] >= smallest) {
                let (feature, class) = (feature as u32, problems[lane].class);
                entries.grown_for(1).push(Entry { feature, class, svm: svm[lane], bayes: bayes[lane] });
            }
        }
        let room = problems.len() * FEWEST_WEIGHTS.max(MOST_WEIGHTS / self.labels.classes);
        if entries.len() > room {
            let importance = |entry: &Entry| effect(entry.svm, entry.bayes) / lengths[entry.feature as usize];
            let mut importances = collected(entries.iter().map(importance));
            let cutoff = *importances.select_nth_unstable_by(room, |a, b| b.total_cmp(a)).1;
            entries.retain(|entry| importance(entry) >= cutoff);
        }
        entries.shrink_to_fit();
        Ok(entries)
    }
}
