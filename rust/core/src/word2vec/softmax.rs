//! The textbook objective: one softmax over the whole vocabulary.

use fearless_simd::prelude::*;

use super::kernel::Learner;
use super::weights::{LINE, Row, Shared};
use crate::simd::Floats;

/// Scratch space.
#[derive(Default)]
pub(super) struct Softmax {
    scores: Vec<f32>,
    old_input: Vec<f32>,
}

impl Softmax {
    /// One SGD step towards predicting `word` from `input`.
    ///
    /// # Safety
    /// `input` and the rows of `table` have the learner's size.
    #[inline(always)]
    pub unsafe fn sgd_step<S: Simd, V: Floats<S>>(
        &mut self,
        learner: &mut Learner<S, V>,
        input: Row,
        table: Shared<'_>,
        word: u32,
    ) {
        self.old_input.resize(table.size().next_multiple_of(LINE), 0.0);
        let old_input = self.old_input.as_mut_ptr();
        // SAFETY: here and below, every row has the learner's size and its padding.
        unsafe { old_input.copy_from_nonoverlapping(input, self.old_input.len()) };
        self.scores.clear();
        for id in 0..table.rows() as u32 {
            let (output, mut sum) = (table.row(id), V::splat(learner.simd, 0.0));
            for at in 0..learner.vectors {
                // SAFETY: as above.
                sum = unsafe { learner.load(old_input, at).mul_add(learner.load(output, at), sum) };
            }
            self.scores.push(sum.reduce_sum());
        }
        let highest = self.scores.iter().copied().fold(f32::MIN, f32::max);
        let own = self.scores[word as usize] - highest;
        // Clamping at -40 keeps subnormal numbers, which are slow, out of the updates.
        self.scores.iter_mut().for_each(|score| *score = (*score - highest).max(-40.0).exp());
        let total: f32 = self.scores.iter().sum();
        learner.loss.other += f64::from(total.ln() - own);
        for (score, id) in self.scores.iter().zip(0..) {
            let (output, gradient) = (table.row(id), (f32::from(id == word) - score / total) * learner.rate);
            for at in 0..learner.vectors {
                // SAFETY: as above.
                unsafe {
                    let old_output = learner.load(output, at);
                    learner.store(input, at, old_output.mul_add(gradient, learner.load(input, at)));
                    learner.store(output, at, learner.load(old_input, at).mul_add(gradient, old_output));
                }
            }
        }
    }
}
