//! One step of skip-gram with negative sampling (Mikolov et al., 2013).
//!
//! The words around a centre word share its negatives (Ji et al., 2016). That makes the step three small
//! matrix products, which run from registers.

use fearless_simd::{f32x8, prelude::*};

use super::weights::Shared;
use crate::simd::{LANES, prefetch, sigmoid, sum_each};

/// More words than this pulling on the same outputs at once would overshoot.
pub(super) const MAX_INPUTS: usize = 10;
/// Six rows and their six changes, an input and a factor fill AVX2's sixteen registers.
const MAX_OUTPUTS: usize = 6;

type Row = *mut [f32; LANES];
/// Rows that a later step will need.
pub(super) type Upcoming = [Row; MAX_OUTPUTS + 1];

#[derive(Clone, Copy)]
pub(super) struct Tables<'a> {
    inputs: Shared<'a>,
    outputs: Shared<'a>,
}

impl<'a> Tables<'a> {
    pub fn new(inputs: Shared<'a>, outputs: Shared<'a>) -> Self {
        assert_eq!(inputs.vectors(), outputs.vectors());
        Tables { inputs, outputs }
    }

    #[inline(always)]
    pub fn upcoming(&self, input: u32, outputs: &[u32]) -> Upcoming {
        let mut rows = [self.inputs.row(input); MAX_OUTPUTS + 1];
        rows.iter_mut().zip(outputs).take(MAX_OUTPUTS).for_each(|(row, &id)| *row = self.outputs.row(id));
        rows
    }

    /// Teaches each of `inputs` to predict `outputs[0]` and none of the other outputs.
    #[inline(always)]
    pub fn step<S: Simd>(&self, simd: S, inputs: &[u32], outputs: &[u32], rate: f32, upcoming: &Upcoming) {
        let mut rows = [std::ptr::null_mut(); MAX_INPUTS];
        let rows = &mut rows[..inputs.len()];
        rows.iter_mut().zip(inputs).for_each(|(row, &id)| *row = self.inputs.row(id));
        for (group, ids) in outputs.chunks(MAX_OUTPUTS).enumerate() {
            let (mut labels, mut rates) = ([0.0; LANES], [0.0; LANES]);
            // A negative that happens to be the centre word teaches nothing.
            rates
                .iter_mut()
                .zip(ids)
                .for_each(|(lane, &id)| *lane = if id == outputs[0] { 0.0 } else { rate });
            if group == 0 {
                (labels[0], rates[0]) = (1.0, rate);
            }
            let lesson = (f32x8::load_array(simd, labels), f32x8::load_array(simd, rates));
            match ids.len() {
                1 => self.learn::<S, 1>(simd, rows, ids, lesson, upcoming),
                2 => self.learn::<S, 2>(simd, rows, ids, lesson, upcoming),
                3 => self.learn::<S, 3>(simd, rows, ids, lesson, upcoming),
                4 => self.learn::<S, 4>(simd, rows, ids, lesson, upcoming),
                5 => self.learn::<S, 5>(simd, rows, ids, lesson, upcoming),
                _ => self.learn::<S, MAX_OUTPUTS>(simd, rows, ids, lesson, upcoming),
            }
        }
    }

    #[inline(always)]
    fn learn<S: Simd, const N: usize>(
        &self,
        simd: S,
        inputs: &[Row],
        ids: &[u32],
        (labels, rates): (f32x8<S>, f32x8<S>),
        upcoming: &Upcoming,
    ) {
        let mut outputs = [std::ptr::null_mut(); N];
        (0..N).for_each(|k| outputs[k] = self.outputs.row(ids[k]));
        let vectors = self.inputs.vectors();
        let mut gradients = [[0.0; LANES]; MAX_INPUTS];
        for (pair, gradients) in inputs.chunks(2).zip(gradients.as_chunks_mut::<2>().0) {
            // SAFETY: every row comes from `Shared::row` of a table with `vectors` vectors in a row.
            let scores = unsafe { scores(simd, [pair[0], pair[pair.len() - 1]], &outputs, vectors) };
            gradients[0] = ((labels - sigmoid(scores[0])) * rates).to_array();
            gradients[1] = ((labels - sigmoid(scores[1])) * rates).to_array();
        }
        // SAFETY: as above.
        unsafe { update(simd, inputs, &outputs, &gradients, vectors, upcoming) };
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
    upcoming: &Upcoming,
) {
    for at in 0..vectors {
        // Spread through this loop, the loads overlap with its arithmetic; in a burst they would stall.
        upcoming.iter().for_each(|row| prefetch(row.wrapping_add(at)));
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
unsafe fn load<S: Simd>(simd: S, row: Row, at: usize) -> f32x8<S> {
    // SAFETY: the caller's promise.
    f32x8::load_array(simd, unsafe { row.add(at).read() })
}
