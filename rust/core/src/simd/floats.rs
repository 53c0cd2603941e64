//! Arithmetic on rows of `f32`.

use fearless_simd::{f32x8, f32x16, prelude::*, u32x16};

pub const LANES: usize = 8;
/// Beyond this, to either side, `sigmoid` is constant.
pub const SIGMOID_REACH: f32 = 30.0 * std::f32::consts::LN_2;

#[inline(always)]
pub fn dot<S: Simd>(simd: S, left: &[f32], right: &[f32]) -> f32 {
    let (left_vectors, left_rest) = left.as_chunks::<16>();
    let (right_vectors, right_rest) = right.as_chunks::<16>();
    let mut sums = f32x16::splat(simd, 0.0);
    for (a, b) in left_vectors.iter().zip(right_vectors) {
        sums = f32x16::load_array_ref(simd, a).mul_add(f32x16::load_array_ref(simd, b), sums);
    }
    sums.reduce_sum() + left_rest.iter().zip(right_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// The sums of all the vectors' lanes in groups of eight, in order.
#[inline(always)]
fn add_eights<S: Simd, V: Floats<S>>([a, b, c, d, e, f, g, h]: [V; 8]) -> V {
    add_neighbours(
        add_neighbours(add_neighbours(a, b), add_neighbours(c, d)),
        add_neighbours(add_neighbours(e, f), add_neighbours(g, h)),
    )
}

#[inline(always)]
fn add_neighbours<S: Simd, V: Floats<S>>(first: V, second: V) -> V {
    first.unzip_low(second) + first.unzip_high(second)
}

/// A vector of 8 or 16 floats. A kernel that is generic over it is entered through `at_full_width!`.
pub trait Floats<S: Simd>: SimdFloat<S, Element = f32> {
    /// Lane `8 i + k` of the result is the sum of the lanes of `vectors[i][k]`.
    fn sum_each_of_two(vectors: [[Self; 8]; 2]) -> f32x16<S>;
}

/// Whether a register holds 16 floats.
pub const fn is_wide<S: Simd>() -> bool {
    S::f32s::LEN == 16
}

/// Calls a method that is generic over `Simd` and `Floats`, with the floats that fill a register of `$simd`.
macro_rules! at_full_width {
    ($simd:ty, $owner:ident.$method:ident $arguments:tt) => {
        if const { $crate::simd::is_wide::<$simd>() } {
            $owner.$method::<$simd, fearless_simd::f32x16<$simd>> $arguments
        } else {
            $owner.$method::<$simd, fearless_simd::f32x8<$simd>> $arguments
        }
    };
}
pub(crate) use at_full_width;

impl<S: Simd> Floats<S> for f32x8<S> {
    #[inline(always)]
    fn sum_each_of_two([first, second]: [[Self; 8]; 2]) -> f32x16<S> {
        add_eights(first).combine(add_eights(second))
    }
}

impl<S: Simd> Floats<S> for f32x16<S> {
    #[inline(always)]
    fn sum_each_of_two([first, second]: [[Self; 8]; 2]) -> f32x16<S> {
        add_neighbours(add_eights(first), add_eights(second))
    }
}

/// `1 / (1 + e^-x)`, within 2e-5.
#[inline(always)]
pub fn sigmoid<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    use std::f32::consts::{LN_2, LOG2_E};
    /// Adding it rounds to a whole number, and leaves that number's exponent field in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32 + 127.0;

    // e^-x = 2^whole * e^rest, with `rest` small enough for five terms of the Taylor series.
    let power = x.max(-SIGMOID_REACH).min(SIGMOID_REACH) * -LOG2_E;
    let rounded = power + ROUNDER;
    let rest = (power - (rounded - ROUNDER)) * LN_2;
    let series = rest.mul_add(1.0 / 24.0, 1.0 / 6.0).mul_add(rest, 0.5).mul_add(rest, 1.0).mul_add(rest, 1.0);
    let whole: f32x16<S> = (rounded.bitcast::<u32x16<S>>() << 23).bitcast();
    f32x16::splat(x.simd, 1.0) / series.mul_add(whole, 1.0)
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn sigmoid_is_close_on_every_instruction_set() {
        for level in [Level::new(), Level::baseline(), Level::fallback()] {
            for x in (-4000..4000).map(|step| step as f32 / 100.0) {
                let ours = dispatch!(level, simd => sigmoid(f32x16::splat(simd, x))[0]);
                assert!((ours - 1.0 / (1.0 + (-x).exp())).abs() < 2e-5, "at {x}");
            }
        }
    }
}
