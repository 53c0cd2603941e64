//! Lengths, cosines and means of a few vectors. Sums are in `f64`, where no square of an `f32` overflows.

use fearless_simd::dispatch;

use crate::simd;

/// Sums that are kept side by side, so that the compiler can put them in vectors.
const SUMS: usize = 16;

#[inline(always)]
fn wide_dot(left: &[f32], right: &[f32]) -> f64 {
    let product = |(&a, &b): (&f32, &f32)| f64::from(a) * f64::from(b);
    let (left_chunks, left_rest) = left.as_chunks::<SUMS>();
    let (right_chunks, right_rest) = right.as_chunks::<SUMS>();
    let mut sums = [0.0; SUMS];
    for (a, b) in left_chunks.iter().zip(right_chunks) {
        for lane in 0..SUMS {
            sums[lane] += product((&a[lane], &b[lane]));
        }
    }
    let rest: f64 = left_rest.iter().zip(right_rest).map(product).sum();
    for width in [8, 4, 2, 1] {
        (0..width).for_each(|lane| sums[lane] += sums[lane + width]);
    }
    sums[0] + rest
}

/// Zero for a vector of zeros.
#[inline(always)]
fn inverse_length(vector: &[f32]) -> f64 {
    let length = wide_dot(vector, vector).sqrt();
    if length == 0.0 { 0.0 } else { length.recip() }
}

/// Scales a vector to length 1. Zeros stay zeros.
pub fn normalize(vector: &mut [f32]) {
    dispatch!(simd::level(), _ => {
        let scale = inverse_length(vector);
        vector.iter_mut().for_each(|value| *value = (f64::from(*value) * scale) as f32);
    });
}

/// Zero if either is all zeros.
pub fn cosine(left: &[f32], right: &[f32]) -> f32 {
    dispatch!(simd::level(), _ => (wide_dot(left, right) * inverse_length(left) * inverse_length(right)) as f32)
}

/// A weighted mean. As in gensim, it is divided by the sum of the weights' sizes.
pub struct Mean {
    sums: Vec<f64>,
    total: f64,
}

impl Mean {
    pub fn new(size: usize) -> Mean {
        Mean { sums: vec![0.0; size], total: 0.0 }
    }

    /// With `normalized`, the vector counts as if it had length 1.
    pub fn add(&mut self, vector: &[f32], weight: f64, normalized: bool) {
        dispatch!(simd::level(), _ => {
            let scale = if normalized { weight * inverse_length(vector) } else { weight };
            self.sums.iter_mut().zip(vector).for_each(|(sum, &value)| *sum += scale * f64::from(value));
        });
        self.total += weight.abs();
    }

    /// Writes the mean, or zeros if nothing has weight, and starts again.
    pub fn take(&mut self, mean: &mut [f32]) {
        let total = if self.total == 0.0 { 1.0 } else { self.total };
        dispatch!(simd::level(), _ => for (value, sum) in mean.iter_mut().zip(&mut self.sums) {
            *value = (std::mem::take(sum) / total) as f32;
        });
        self.total = 0.0;
    }
}
