//! One step of learning yes-or-no predictions, which serves negative sampling and hierarchical softmax
//! (Mikolov et al., 2013).
//!
//! The words around a centre word share its targets (Ji et al., 2016). That makes the step three small
//! matrix products, which run from registers.

use fearless_simd::{f32x8, prelude::*};

use super::loss::Loss;
use super::weights::{Row, Shared};
use crate::simd::{LANES, prefetch_for_writing, sum_each};

/// More words than this pulling on the same outputs at once would overshoot.
pub(super) const MAX_INPUTS: usize = 10;
/// Six rows and their six changes, an input and a factor fill AVX2's sixteen registers.
pub(super) const MAX_OUTPUTS: usize = 6;

/// A target is the number of an output row, with this bit if the right answer is no.
pub(super) const NEGATIVE_BIT: u32 = 1 << 31;

/// One thread's learning rate and loss.
pub(super) struct Learner<S: Simd> {
    pub simd: S,
    pub rate: f32,
    pub loss: Loss<S>,
}

/// A target's label: 1 for yes, -1 for no, and 0 for a negative that happens to be the true word, `first`.
#[inline(always)]
pub(super) fn sign(target: u32, first: u32) -> f32 {
    // This is arithmetic, since in a Huffman tree a branch on the label would be unpredictable.
    (i32::from(target != first ^ NEGATIVE_BIT) * (1 - 2 * (target >> 31) as i32)) as f32
}

impl<S: Simd> Learner<S> {
    #[inline(always)]
    pub fn new(simd: S, rate: f32) -> Self {
        Learner { simd, rate, loss: Loss::new(simd) }
    }

    /// One SGD step for each of `inputs` against every target. `upcoming` are the rows that a later step will need.
    ///
    /// # Safety
    /// Each of `inputs` is as long as a row of `table`.
    #[inline(always)]
    pub unsafe fn sgd_step(&mut self, inputs: &[Row], table: Shared<'_>, targets: &[u32], upcoming: &[Row]) {
        for group in targets.chunks(MAX_OUTPUTS) {
            let first = targets[0];
            // SAFETY: the caller's promise.
            unsafe {
                match group.len() {
                    1 => self.teach_group::<1>(inputs, table, group, first, upcoming),
                    2 => self.teach_group::<2>(inputs, table, group, first, upcoming),
                    3 => self.teach_group::<3>(inputs, table, group, first, upcoming),
                    4 => self.teach_group::<4>(inputs, table, group, first, upcoming),
                    5 => self.teach_group::<5>(inputs, table, group, first, upcoming),
                    _ => self.teach_group::<MAX_OUTPUTS>(inputs, table, group, first, upcoming),
                }
            }
        }
    }

    /// # Safety
    /// As for `sgd_step`.
    #[inline(always)]
    unsafe fn teach_group<const N: usize>(
        &mut self,
        inputs: &[Row],
        table: Shared<'_>,
        targets: &[u32],
        first: u32,
        upcoming: &[Row],
    ) {
        let (mut outputs, mut signs) = ([std::ptr::null_mut(); N], [0.0; LANES]);
        (0..N).for_each(|k| {
            (outputs[k], signs[k]) = (table.row(targets[k] & !NEGATIVE_BIT), sign(targets[k], first))
        });
        let (simd, vectors) = (self.simd, table.vectors());
        let signs = f32x8::load_array(simd, signs);
        let mut gradients = [[0.0; LANES]; MAX_INPUTS];
        for (pair, gradients) in inputs.chunks(2).zip(gradients.as_chunks_mut::<2>().0) {
            // SAFETY: every row has `vectors` vectors.
            let scores = unsafe { scores(simd, [pair[0], pair[pair.len() - 1]], &outputs, vectors) };
            gradients[0] = (self.loss.logistic_loss(scores[0], signs) * self.rate).to_array();
            gradients[1] =
                (self.loss.logistic_loss(scores[1], signs * (pair.len() - 1) as f32) * self.rate).to_array();
        }
        // SAFETY: as above.
        unsafe { update(simd, inputs, &outputs, &gradients, vectors, upcoming) };
    }

    /// One SGD step for each of the first `count` inputs, with its own output as a positive example.
    ///
    /// # Safety
    /// Every row is valid for `vectors` items.
    #[inline(always)]
    pub unsafe fn teach_pairs(
        &mut self,
        inputs: &[Row; LANES],
        outputs: &[Row; LANES],
        count: usize,
        vectors: usize,
    ) {
        let simd = self.simd;
        let mut sums = [f32x8::splat(simd, 0.0); LANES];
        for at in 0..vectors {
            for k in 0..LANES {
                // SAFETY: `at` is below `vectors`.
                sums[k] = unsafe { load(simd, inputs[k], at).mul_add(load(simd, outputs[k], at), sums[k]) };
            }
        }
        let signs = f32x8::load_array(simd, std::array::from_fn(|k| f32::from(k < count)));
        let gradients = (self.loss.logistic_loss(sum_each(sums), signs) * self.rate).to_array();
        for ((&input, &output), gradient) in inputs.iter().zip(outputs).zip(gradients).take(count) {
            // SAFETY: the caller's promise.
            unsafe { pull_together(simd, input, output, gradient, vectors) };
        }
    }
}

/// Adds `factor` times each row to the other.
///
/// # Safety
/// Both are valid for `vectors` items.
#[inline(always)]
unsafe fn pull_together<S: Simd>(simd: S, first: Row, second: Row, factor: f32, vectors: usize) {
    for at in 0..vectors {
        // SAFETY: `at` is below `vectors`.
        unsafe {
            let (a, b) = (load(simd, first, at), load(simd, second, at));
            first.add(at).write(b.mul_add(factor, a).to_array());
            second.add(at).write(a.mul_add(factor, b).to_array());
        }
    }
}

/// For each of two inputs, its dot product with output `k` in lane `k`.
///
/// # Safety
/// Every row is valid for `vectors` items.
#[inline(always)]
unsafe fn scores<S: Simd, const N: usize>(
    simd: S,
    inputs: [Row; 2],
    outputs: &[Row; N],
    vectors: usize,
) -> [f32x8<S>; 2] {
    let mut sums = [[f32x8::splat(simd, 0.0); LANES]; 2];
    for at in 0..vectors {
        // SAFETY: `at` is below `vectors`.
        unsafe {
            let (first, second) = (load(simd, inputs[0], at), load(simd, inputs[1], at));
            for k in 0..N {
                let output = load(simd, outputs[k], at);
                sums[0][k] = first.mul_add(output, sums[0][k]);
                sums[1][k] = second.mul_add(output, sums[1][k]);
            }
        }
    }
    [sum_each(sums[0]), sum_each(sums[1])]
}

/// Adds `gradients[i][k]` times output `k` to input `i`, and the same times input `i` to output `k`.
///
/// # Safety
/// Every row is valid for `vectors` items.
#[inline(always)]
unsafe fn update<S: Simd, const N: usize>(
    simd: S,
    inputs: &[Row],
    outputs: &[Row; N],
    gradients: &[[f32; LANES]],
    vectors: usize,
    upcoming: &[Row],
) {
    for at in 0..vectors {
        // Spread through this loop, the loads overlap with its arithmetic; in a burst they would stall.
        upcoming.iter().for_each(|row| prefetch_for_writing(row.wrapping_add(at)));
        let mut changes = [f32x8::splat(simd, 0.0); N];
        let mut old_outputs = changes;
        // SAFETY: `at` is below `vectors`.
        unsafe {
            for k in 0..N {
                old_outputs[k] = load(simd, outputs[k], at);
            }
            for (&input, gradient) in inputs.iter().zip(gradients) {
                let old = load(simd, input, at);
                let mut new = old;
                for k in 0..N {
                    let factor = f32x8::splat(simd, gradient[k]);
                    changes[k] = factor.mul_add(old, changes[k]);
                    new = factor.mul_add(old_outputs[k], new);
                }
                input.add(at).write(new.to_array());
            }
            // Loaded again, as a word may have been drawn twice.
            for k in 0..N {
                outputs[k].add(at).write((load(simd, outputs[k], at) + changes[k]).to_array());
            }
        }
    }
}

/// # Safety
/// `row` is valid for more than `at` items.
#[inline(always)]
pub(super) unsafe fn load<S: Simd>(simd: S, row: Row, at: usize) -> f32x8<S> {
    // SAFETY: the caller's promise.
    f32x8::load_array(simd, unsafe { row.add(at).read() })
}
