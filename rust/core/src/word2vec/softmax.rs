//! The textbook objective: one softmax over the whole vocabulary.

use fearless_simd::{f32x8, prelude::*};

use super::kernel::{Learner, load};
use super::weights::{Row, Shared};
use crate::simd::LANES;

/// Scratch space.
#[derive(Default)]
pub(super) struct Softmax {
    scores: Vec<f32>,
    old_input: Vec<[f32; LANES]>,
}

impl Softmax {
    /// One SGD step towards predicting `word` from `input`.
    ///
    /// # Safety
    /// `input` is as long as a row of `table`.
    #[inline(always)]
    pub unsafe fn sgd_step<S: Simd>(
        &mut self,
        learner: &mut Learner<S>,
        input: Row,
        table: Shared<'_>,
        word: u32,
    ) {
        let simd = learner.simd;
        self.old_input.clear();
        // SAFETY: here and below, `at` is below the number of vectors in a row.
        self.old_input.extend((0..table.vectors()).map(|at| unsafe { input.add(at).read() }));
        self.scores.clear();
        for id in 0..table.rows() as u32 {
            let (output, mut sum) = (table.row(id), f32x8::splat(simd, 0.0));
            for (at, old) in self.old_input.iter().enumerate() {
                // SAFETY: as above.
                sum = f32x8::load_array_ref(simd, old).mul_add(unsafe { load(simd, output, at) }, sum);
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
            for (at, old) in self.old_input.iter().enumerate() {
                // SAFETY: as above.
                unsafe {
                    let old_output = load(simd, output, at);
                    input.add(at).write(old_output.mul_add(gradient, load(simd, input, at)).to_array());
                    output
                        .add(at)
                        .write(f32x8::load_array_ref(simd, old).mul_add(gradient, old_output).to_array());
                }
            }
        }
    }
}
