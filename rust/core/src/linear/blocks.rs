//! Solves several binary problems at once, one in each lane of a vector.
//!
//! A problem is to tell one class from the rest, perhaps without one fold of the texts.

use std::array::from_fn;

use super::TEXTS_PER_CHECK;
use super::examples::{Examples, Labels};
use super::lanes::{Lanes, largest, plus_multiple};
use crate::Result;
use crate::runtime::{Job, Random, collected, zeroed};

/// The square of the constant feature whose weight is the bias.
const BIAS_SQUARE: f32 = 0.05;
/// A step that would move no score by this much is not taken.
const TOLERANCE: f32 = 0.01;

#[derive(Clone, Copy)]
pub(super) struct Problem {
    pub class: u32,
    pub held_out: Option<u8>,
}

/// No fold, and then each of the first `folds`.
pub(super) fn held_out_folds(folds: u8) -> impl Iterator<Item = Option<u8>> {
    [None].into_iter().chain((0..folds).map(Some))
}

/// Up to `N` problems.
pub(super) struct Block<'a, const N: usize> {
    examples: &'a Examples,
    labels: &'a Labels<'a>,
    problems: &'a [Problem],
    /// For each text: 1 where it has the lane's class, -1 where it has not, and 0 where it is left out.
    signs: Vec<[i8; N]>,
}

impl<'a, const N: usize> Block<'a, N> {
    pub fn new(examples: &'a Examples, labels: &'a Labels<'a>, problems: &'a [Problem]) -> Self {
        let sign =
            |text: usize, lane: usize| match problems.get(lane) {
                Some(problem)
                    if problem.held_out != Some(labels.folds[text]) && labels.weights[text] > 0.0 =>
                {
                    if labels.of(text).contains(&problem.class) { 1 } else { -1 }
                }
                _ => 0,
            };
        let signs = collected((0..examples.count()).map(|text| from_fn(|lane| sign(text, lane))));
        Block { examples, labels, problems, signs }
    }

    /// Linear SVMs with the squared hinge loss, by dual coordinate descent (Hsieh et al., 2008). Returns the biases.
    ///
    /// The weights are a sum of the texts, each times its sign and a dual variable that is never negative. A step
    /// sets one text's variable to what is best, given all the others. `cost` is liblinear's C.
    #[inline(always)]
    pub fn fit_svm(&self, cost: f64, passes: usize, weights: &mut Lanes<N>, job: &Job) -> Result<[f32; N]> {
        weights.rows_mut().fill([0.0; N]);
        let mut duals: Vec<[f32; N]> = zeroed(self.signs.len());
        let (mut biases, mut scratch) = (self.mean_signs(), Vec::new());
        let (mut order, mut random) = (collected(0..self.signs.len()), Random::new(0));
        for pass in 0..passes {
            // Some passes take only the support vectors: the texts whose dual is above 0 in some lane.
            let takes_all = pass < 2 || pass % 2 == 1;
            // This is a Fisher-Yates shuffle, with a fixed seed so that every fit is the same.
            (1..order.len()).for_each(|last| order.swap(last, random.below(last as u32 + 1) as usize));
            for (step, &text) in order.iter().enumerate() {
                if step % TEXTS_PER_CHECK == 0 {
                    job.check()?;
                }
                let (old, signs) = (duals[text], self.signs[text].map(f32::from));
                if largest(if takes_all { signs } else { old }) == 0.0 {
                    continue;
                }
                // The squared hinge loss adds 1 / 2C to the diagonal of the dual problem.
                let ridge = (0.5 / (cost * self.labels.weights[text])).min(1e30) as f32;
                let curvature = self.examples.sizes[text].squares + BIAS_SQUARE + ridge;
                let features = self.examples.spell_out(text, &mut scratch);
                let scores = weights.score(features);
                let new: [f32; N] = from_fn(|lane| {
                    let gradient = signs[lane] * (scores[lane] + biases[lane]) - 1.0 + ridge * old[lane];
                    (old[lane] - gradient / curvature).max(0.0) * signs[lane].abs()
                });
                let changes: [f32; N] = from_fn(|lane| (new[lane] - old[lane]) * signs[lane]);
                if largest(changes) * curvature >= TOLERANCE {
                    duals[text] = new;
                    biases = plus_multiple(biases, BIAS_SQUARE, changes);
                    weights.add(features, changes);
                }
            }
            job.advance(1);
        }
        Ok(biases)
    }

    /// The bias starts here. For a rare class, that leaves most other texts needing no step at all.
    fn mean_signs(&self) -> [f32; N] {
        let (mut sums, mut totals) = ([0.0; N], [f64::MIN_POSITIVE; N]);
        for (signs, weight) in self.signs.iter().zip(self.labels.weights) {
            sums = from_fn(|lane| sums[lane] + weight * f64::from(signs[lane]));
            totals = from_fn(|lane| totals[lane] + weight * f64::from(signs[lane].abs()));
        }
        from_fn(|lane| (sums[lane] / totals[lane]) as f32)
    }

    /// Complement Naive Bayes's evidence: `-ln(1 - own / (total + alpha))`, of a feature's sum in the lane's class
    /// and in all classes.
    #[inline(always)]
    pub fn fit_bayes(&self, totals: &Totals, alpha: f32, evidence: &mut Lanes<N>, job: &Job) -> Result<()> {
        let lanes: [usize; N] =
            from_fn(|lane| self.problems.get(lane).map_or(0, |one| Totals::lane(one.held_out)));
        let scales: [f32; N] = from_fn(|lane| {
            self.problems.get(lane).map_or(0.0, |one| totals.scales[lanes[lane]][one.class as usize])
        });
        let members =
            self.signs.iter().enumerate().filter(|(_, signs)| signs.contains(&1)).map(|(text, signs)| {
                let weight = self.labels.weights[text] as f32;
                (text, from_fn(|lane| weight * scales[lane] * f32::from(signs[lane].max(0))))
            });
        evidence.set_to_sum(self.examples, members, job)?;
        let by_feature =
            evidence.rows_mut().iter_mut().zip(totals.sums.rows()).zip(&self.examples.features.values);
        for (feature, ((row, totals), value)) in by_feature.enumerate() {
            job.check_at(feature)?;
            if largest(*row) == 0.0 {
                continue;
            }
            for (own, &lane) in row.iter_mut().zip(&lanes).filter(|(own, _)| **own != 0.0) {
                // Rounding could leave the other classes less than nothing.
                let others = (totals[lane] - *own).max(0.0);
                *own = value * (1.0 + *own / (others + alpha * value)).ln();
            }
        }
        Ok(())
    }
}

/// Each feature's sum in all classes, which are first scaled to one size. The first lane is of all texts, and each
/// other holds one fold out.
pub(super) struct Totals {
    sums: Lanes<{ Totals::LANES }>,
    scales: Vec<Vec<f32>>,
}

impl Totals {
    pub const LANES: usize = 8;

    fn lane(held_out: Option<u8>) -> usize {
        held_out.map_or(0, |fold| usize::from(fold) + 1)
    }

    pub fn of(examples: &Examples, labels: &Labels<'_>, folds: u8, job: &Job) -> Result<Totals> {
        let held_out: Vec<_> = held_out_folds(folds).collect();
        let scales: Vec<_> = held_out.iter().map(|&fold| examples.class_scales(labels, fold)).collect();
        let amounts = |text: usize| {
            let mut amounts = [0.0; Totals::LANES];
            for ((amount, &fold), scales) in amounts.iter_mut().zip(&held_out).zip(&scales) {
                if fold != Some(labels.folds[text]) {
                    let scale: f32 = labels.of(text).iter().map(|&class| scales[class as usize]).sum();
                    *amount = labels.weights[text] as f32 * scale;
                }
            }
            amounts
        };
        let mut sums = Lanes::new(examples.features.count());
        sums.set_to_sum(examples, (0..examples.count()).map(|text| (text, amounts(text))), job)?;
        Ok(Totals { sums, scales })
    }
}
