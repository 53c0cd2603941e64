//! One step of learning yes-or-no predictions, which serves negative sampling and hierarchical softmax
//! (Mikolov et al., 2013).
//!
//! The words around a centre word share its targets (Ji et al., 2016). That makes the step three small
//! matrix products, which run from registers.

use std::marker::PhantomData;

use fearless_simd::{f32x8, f32x16, prelude::*};

use super::loss::Loss;
use super::weights::{LINE, Row, Shared};
use crate::simd::{Floats, LANES, prefetch_for_writing};

/// More words than this pulling on the same outputs at once would overshoot.
pub(super) const MAX_INPUTS: usize = 10;
/// Six rows and their six changes, an input and a factor fill AVX2's sixteen registers.
pub(super) const MAX_OUTPUTS: usize = 6;

/// A target is the number of an output row, with this bit if the right answer is no.
pub(super) const NEGATIVE_BIT: u32 = 1 << 31;

/// One thread's learning rate and loss. It works on rows a `V` at a time.
pub(super) struct Learner<S: Simd, V> {
    pub simd: S,
    pub rate: f32,
    pub loss: Loss<S>,
    /// How many `V`s cover a row.
    pub vectors: usize,
    width: PhantomData<V>,
}

/// A target's label: 1 for yes, -1 for no, and 0 for a negative that happens to be the true word, `first`.
#[inline(always)]
pub(super) fn sign(target: u32, first: u32) -> f32 {
    // This is arithmetic, since in a Huffman tree a branch on the label would be unpredictable.
    (i32::from(target != first ^ NEGATIVE_BIT) * (1 - 2 * (target >> 31) as i32)) as f32
}

impl<S: Simd, V: Floats<S>> Learner<S, V> {
    /// For rows of `size` floats.
    #[inline(always)]
    pub fn new(simd: S, rate: f32, size: usize) -> Self {
        Learner { simd, rate, loss: Loss::new(simd), vectors: size.div_ceil(V::LEN), width: PhantomData }
    }

    /// # Safety
    /// `row` has the learner's size and its padding, and `at` is below `vectors`.
    #[inline(always)]
    pub unsafe fn load(&self, row: Row, at: usize) -> V {
        // SAFETY: the caller's promise.
        V::from_slice(self.simd, unsafe { std::slice::from_raw_parts(row.add(at * V::LEN), V::LEN) })
    }

    /// # Safety
    /// As for `load`.
    #[inline(always)]
    pub unsafe fn store(&self, row: Row, at: usize, vector: V) {
        // SAFETY: the caller's promise.
        unsafe { row.add(at * V::LEN).copy_from_nonoverlapping(vector.as_slice().as_ptr(), V::LEN) }
    }

    /// One SGD step for each of `inputs` against every target. `upcoming` are the rows that a later step will need.
    ///
    /// # Safety
    /// The `inputs` and the rows of `table` have the learner's size.
    #[inline(always)]
    pub unsafe fn sgd_step(&mut self, inputs: &[Row], table: Shared<'_>, targets: &[u32], upcoming: &[Row]) {
        for group in targets.chunks(MAX_OUTPUTS) {
            let first = targets[0];
            // SAFETY: the caller's promise.
            unsafe {
                match group.len() {
                    1 => self.step_group::<1>(inputs, table, group, first, upcoming),
                    2 => self.step_group::<2>(inputs, table, group, first, upcoming),
                    3 => self.step_group::<3>(inputs, table, group, first, upcoming),
                    4 => self.step_group::<4>(inputs, table, group, first, upcoming),
                    5 => self.step_group::<5>(inputs, table, group, first, upcoming),
                    _ => self.step_group::<MAX_OUTPUTS>(inputs, table, group, first, upcoming),
                }
            }
        }
    }

    /// # Safety
    /// As for `sgd_step`.
    #[inline(always)]
    unsafe fn step_group<const N: usize>(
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
        let signs = f32x8::load_array(self.simd, signs);
        let mut gradients = [[0.0; 2 * LANES]; MAX_INPUTS / 2];
        for (pair, gradients) in inputs.chunks(2).zip(&mut gradients) {
            // SAFETY: the caller's promise.
            let scores = unsafe {
                match *pair {
                    [first, second] => self.scores([first, second], &outputs),
                    _ => self.scores([pair[0]], &outputs),
                }
            };
            let signs = signs.combine(signs * (pair.len() - 1) as f32);
            *gradients = (self.loss.logistic_loss(scores, signs) * self.rate).to_array();
        }
        // SAFETY: as above.
        unsafe { self.update(inputs, &outputs, gradients.as_flattened().as_chunks().0, upcoming) };
    }

    /// One SGD step for each of the first `count` inputs, with its own output as a positive example.
    ///
    /// # Safety
    /// Every row has the learner's size.
    #[inline(always)]
    pub unsafe fn step_pairs(&mut self, inputs: &[Row; LANES], outputs: &[Row; LANES], count: usize) {
        let mut sums = [[V::splat(self.simd, 0.0); LANES]; 2];
        for at in 0..self.vectors {
            for k in 0..LANES {
                // SAFETY: `at` is below `vectors`.
                sums[0][k] =
                    unsafe { self.load(inputs[k], at).mul_add(self.load(outputs[k], at), sums[0][k]) };
            }
        }
        let signs = f32x16::load_array(self.simd, std::array::from_fn(|k| f32::from(k < count)));
        let gradients = (self.loss.logistic_loss(V::sum_each_of_two(sums), signs) * self.rate).to_array();
        for ((&input, &output), gradient) in inputs.iter().zip(outputs).zip(gradients).take(count) {
            for at in 0..self.vectors {
                // SAFETY: `at` is below `vectors`.
                unsafe {
                    let (old_input, old_output) = (self.load(input, at), self.load(output, at));
                    self.store(input, at, old_output.mul_add(gradient, old_input));
                    self.store(output, at, old_input.mul_add(gradient, old_output));
                }
            }
        }
    }

    /// The dot product of input `i`, of one or two, with output `k` in lane `8 i + k`.
    ///
    /// # Safety
    /// Every row has the learner's size.
    #[inline(always)]
    unsafe fn scores<const I: usize, const N: usize>(
        &self,
        inputs: [Row; I],
        outputs: &[Row; N],
    ) -> f32x16<S> {
        let mut sums = [[V::splat(self.simd, 0.0); LANES]; 2];
        for at in 0..self.vectors {
            // SAFETY: `at` is below `vectors`.
            unsafe {
                let loaded = [self.load(inputs[0], at), self.load(inputs[I - 1], at)];
                for k in 0..N {
                    let output = self.load(outputs[k], at);
                    for i in 0..I {
                        sums[i][k] = loaded[i].mul_add(output, sums[i][k]);
                    }
                }
            }
        }
        V::sum_each_of_two(sums)
    }

    /// Adds `gradients[i][k]` times output `k` to input `i`, and the same times input `i` to output `k`.
    ///
    /// # Safety
    /// Every row has the learner's size.
    #[inline(always)]
    unsafe fn update<const N: usize>(
        &self,
        inputs: &[Row],
        outputs: &[Row; N],
        gradients: &[[f32; LANES]],
        upcoming: &[Row],
    ) {
        for at in 0..self.vectors {
            // Spread through this loop, the loads overlap with its arithmetic; in a burst they would stall.
            if (at * V::LEN).is_multiple_of(LINE) {
                upcoming.iter().for_each(|row| prefetch_for_writing(row.wrapping_add(at * V::LEN)));
            }
            let mut changes = [V::splat(self.simd, 0.0); N];
            let mut old_outputs = changes;
            // SAFETY: `at` is below `vectors`.
            unsafe {
                for k in 0..N {
                    old_outputs[k] = self.load(outputs[k], at);
                }
                for (&input, gradient) in inputs.iter().zip(gradients) {
                    let old = self.load(input, at);
                    let mut new = old;
                    for k in 0..N {
                        let factor = V::splat(self.simd, gradient[k]);
                        changes[k] = factor.mul_add(old, changes[k]);
                        new = factor.mul_add(old_outputs[k], new);
                    }
                    self.store(input, at, new);
                }
                // Loaded again, as a word may have been drawn twice.
                for k in 0..N {
                    self.store(outputs[k], at, self.load(outputs[k], at) + changes[k]);
                }
            }
        }
    }
}
