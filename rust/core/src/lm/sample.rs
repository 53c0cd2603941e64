//! Draws the next word without listing the vocabulary.
//!
//! A layer is picked by its total weight, and a word within it by its own. If a layer above has that word too,
//! the draw is thrown away. What is left is exactly the model's distribution.

use std::f32::consts::LOG2_10;

use super::LanguageModel;
use super::next::Layer;
use super::sums::{Summed, Tables};
use crate::runtime::Random;
use crate::simd::count_while;

/// The running sums of a layer with more words than this are kept from call to call.
const FEW: usize = 16;
/// The cache of running sums is emptied once it has about this many, which take 128 MB.
const MOST_KEPT: usize = 1 << 24;

/// One step's layers, ready to be drawn from.
#[derive(Default)]
pub(super) struct Sampler {
    small_sums: Vec<f64>,
    summed: Vec<Summed>,
    /// The running sums of the layers' total weights.
    totals: Vec<f64>,
}

/// A log10 weight as a plain one, given 1 / temperature.
#[inline(always)]
pub(super) fn tempered(weight: f32, sharpness: f32) -> f64 {
    // NaN comes from a layer with nothing in it.
    (weight * sharpness * LOG2_10).exp2().max(0.0).into()
}

/// Draws an index in proportion to the weights whose running sums are `sums`. `None` if they are all zero.
#[inline]
pub(super) fn pick(sums: &[f64], random: &mut Random) -> Option<usize> {
    pick_below(*sums.last()?, sums, random)
}

#[inline(always)]
fn pick_below(total: f64, sums: &[f64], random: &mut Random) -> Option<usize> {
    let point = random.fine_fraction() * total;
    Some(count_while(sums, |sum| sum <= point)).filter(|&at| at < sums.len())
}

pub(super) fn push_sums(weights: impl Iterator<Item = f64>, sums: &mut Vec<f64>) {
    let mut total = 0.0;
    sums.extend(weights.map(|weight| {
        total += weight;
        total
    }));
}

impl Sampler {
    pub fn prepare(
        &mut self,
        model: &LanguageModel,
        layers: &[Layer<'_>],
        sharpness: f32,
        tables: &mut Tables,
    ) {
        if tables.sharpness != sharpness || tables.sums.len() > MOST_KEPT + model.levels[0].size() {
            *tables = Tables { sharpness, ..Tables::default() };
        }
        self.small_sums.clear();
        self.summed.clear();
        self.totals.clear();
        for layer in layers {
            let sum = |sums: &mut Vec<f64>| {
                let weight = |at| {
                    if model.can_follow(layer.symbols[at], false) {
                        layer.own_weight(at)
                    } else {
                        f32::NEG_INFINITY
                    }
                };
                let (weights, first) = ((0..layer.symbols.len()).map(weight), sums.len());
                let highest = weights.clone().fold(f32::NEG_INFINITY, f32::max);
                push_sums(weights.map(|weight| tempered(weight - highest, sharpness)), sums);
                (first..sums.len(), highest, sums[sums.len() - 1])
            };
            self.summed.push(if layer.symbols.len() <= FEW {
                sum(&mut self.small_sums)
            } else {
                let key = (layer.depth, layer.ngrams.start, layer.probabilities.is_some());
                tables.known.entry(key).or_insert_with(|| sum(&mut tables.sums)).clone()
            });
        }
        let tops = layers.iter().zip(&self.summed).map(|(layer, (_, highest, _))| layer.paid + highest);
        let highest = tops.clone().fold(f32::NEG_INFINITY, f32::max);
        push_sums(
            tops.zip(&self.summed).map(|(top, (_, _, total))| tempered(top - highest, sharpness) * total),
            &mut self.totals,
        );
    }

    #[inline]
    fn sums<'a>(&'a self, layer: usize, tables: &'a Tables) -> &'a [f64] {
        let place = self.summed[layer].0.clone();
        if place.len() <= FEW { &self.small_sums[place] } else { &tables.sums[place] }
    }

    /// A layer, and a place in it; `None` for a draw that is thrown away.
    pub fn draw(&self, layers: &[Layer<'_>], tables: &Tables, random: &mut Random) -> Option<(usize, usize)> {
        let index = pick(&self.totals, random)?;
        let at = pick_below(self.summed[index].2, self.sums(index, tables), random)?;
        (!layers[..index].iter().any(|above| above.has(layers[index].symbols[at]))).then_some((index, at))
    }
}
