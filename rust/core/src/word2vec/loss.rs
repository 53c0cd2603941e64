//! The logistic loss of yes-or-no predictions, and its gradient, sixteen predictions at a time.

use std::f64::consts::LN_2;

use fearless_simd::{f32x16, prelude::*, u32x16};

use crate::simd::{SIGMOID_REACH, sigmoid};

/// The sum of `-ln(probability of the right answer)`, kept as a product, so that no step takes a logarithm.
pub(super) struct Loss<S: Simd> {
    /// The product's two fields; together they cannot underflow.
    mantissas: f32x16<S>,
    exponents: u32x16<S>,
    factors: u32,
    /// What lies beyond the sigmoid's reach, where the loss grows linearly.
    excess: f32x16<S>,
    /// Losses that were worked out elsewhere.
    pub other: f64,
}

impl<S: Simd> Loss<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let (mantissas, excess) = (f32x16::splat(simd, 1.0), f32x16::splat(simd, 0.0));
        Loss { mantissas, exponents: u32x16::splat(simd, 0), factors: 0, excess, other: 0.0 }
    }

    /// Adds the loss of `scores`, and returns the way in which they should move. A sign is 1 for yes, -1 for
    /// no, and 0 for a lane that is not in use.
    #[inline(always)]
    pub fn logistic_loss(&mut self, scores: f32x16<S>, signs: f32x16<S>) -> f32x16<S> {
        let (margins, one) = (scores * signs, f32x16::splat(scores.simd, 1.0));
        let right = sigmoid(margins);
        // An unused lane has the probability 1/2, which is doubled.
        let product: u32x16<S> = (self.mantissas * (right * (one + one - signs * signs))).bitcast();
        self.exponents += product >> 23;
        self.mantissas = (product & 0x7F_FFFF | 1f32.to_bits()).bitcast();
        self.factors += 1;
        self.excess -= (margins + SIGMOID_REACH).min(0.0);
        (one - right) * signs
    }

    #[inline(always)]
    pub fn total(&self) -> f64 {
        let lanes =
            self.mantissas.to_array().into_iter().zip(self.exponents.to_array()).zip(self.excess.to_array());
        let lane = |((mantissa, exponent), excess): ((f32, u32), f32)| {
            f64::from(excess)
                - f64::from(mantissa).ln()
                - (f64::from(exponent) - 127.0 * f64::from(self.factors)) * LN_2
        };
        self.other + lanes.map(lane).sum::<f64>()
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    fn twice<S: Simd>(simd: S, values: [f32; 8]) -> f32x16<S> {
        f32x16::from_slice(simd, &values.repeat(2))
    }

    #[test]
    fn the_total_is_the_sum_of_logarithms_even_for_very_wrong_scores() {
        let (scores, signs) =
            ([0.3, -2.0, 50.0, -70.0, 9.0, 4.0, 1.0, 0.0], [1.0, 1.0, -1.0, 1.0, 1.0, -1.0, 0.0, -1.0]);
        let total = dispatch!(Level::new(), simd => {
            let mut loss = Loss::new(simd);
            (0..1000).for_each(|_| _ = loss.logistic_loss(twice(simd, scores), twice(simd, signs)));
            loss.total()
        });
        let each =
            |(score, sign): (&f32, f32)| f64::from(sign * sign) * f64::from(-score * sign).exp().ln_1p();
        let expected = 2000.0 * scores.iter().zip(signs).map(each).sum::<f64>();
        assert!((total / expected - 1.0).abs() < 1e-4, "{total} and {expected}");
    }
}
