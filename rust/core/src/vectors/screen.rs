//! A copy of the vectors in 8 bits, which gives an upper bound on every cosine from a quarter of the memory traffic.
//!
//! Each word's unit vector is written as `u = m + s c + e`. Here `m` is the table's mean direction, `c` holds whole
//! numbers from -127 to 127, `s` is the word's scale, and `e` is what the rounding lost. A query of length 1 is
//! rounded to 16 bits, as `q = r + d`. Then
//!
//! ```text
//! q·u  =  q·m + s (r·c) + s (d·c) + q·e  <=  q·m + s (r·c) + |d| |s c| + |e|
//! ```
//!
//! by the Cauchy-Schwarz inequality. `r·c` is a sum of integers, and so exact. The last two terms, and an allowance
//! for the rounding of floats, are the word's margin. A word whose bound is below the k-th best cosine so far cannot
//! be a neighbour. Taking `m` out keeps `s` and `e` small even where all the vectors point much the same way.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use crate::Result;
use crate::runtime::{Job, zeroed};
use crate::simd::{self, dot, multiply_pairs, round_to_pairs, set_bits};

/// The words that lie side by side, one in each lane of the widest vector.
pub(super) const BLOCK: usize = 16;
/// Up to this size, `r·c` fits in 32 bits.
pub(super) const MAX_SCREENED_SIZE: usize = 1 << 16;
/// A query is scaled to this length before it is rounded.
const QUERY_LENGTH: f32 = (1 << 14) as f32;
const LARGEST_CODE: f32 = 127.0;
/// Any `m` gives a true bound, so a sample of this many words is enough to choose it.
const SAMPLE: usize = 512;
const FLOATS_PER_TASK: usize = 1 << 20;
/// In cache lines.
const PREFETCH_AHEAD: usize = 32;

/// For each word of a block, four of its numbers `c` in the order 0, 2, 1, 3. So a lane's even bytes are one pair,
/// and its odd bytes the next.
type Quads = [i32; BLOCK];

pub(super) struct Screen {
    mean: Vec<f32>,
    /// A block after a block.
    codes: Vec<Quads>,
    /// For each block: its words' `s / QUERY_LENGTH`, and their margins.
    weights: Vec<[[f32; BLOCK]; 2]>,
}

/// `N` queries that go through the table together.
pub(super) struct Tile<const N: usize> {
    /// For each four numbers, each query's two pairs.
    pairs: Vec<[[i32; 2]; N]>,
    /// Each query's `q·m`.
    offsets: [f32; N],
    /// A word passes if its bound reaches its query's floor.
    pub floors: [f32; N],
}

impl Screen {
    pub fn new(vectors: &[f32], inverse_lengths: &[f32], size: usize, job: &Job) -> Result<Screen> {
        let (quads, blocks) = (size.div_ceil(4), inverse_lengths.len().div_ceil(BLOCK));
        let mean = mean_direction(vectors, inverse_lengths, size);
        let (mut codes, mut weights): (Vec<Quads>, Vec<[[f32; BLOCK]; 2]>) =
            (zeroed(blocks * quads), zeroed(blocks));
        let step = FLOATS_PER_TASK.div_ceil(BLOCK * size);
        let words = vectors.chunks(step * BLOCK * size).zip(inverse_lengths.chunks(step * BLOCK));
        let tasks = words.zip(codes.chunks_mut(step * quads).zip(weights.chunks_mut(step)));
        job.map(tasks, |((vectors, inverse_lengths), (codes, weights))| {
            let (mut rest, mut rounded) = (vec![0.0; size], vec![0; 4 * quads]);
            dispatch!(simd::level(), simd => {
                for (word, (vector, &inverse_length)) in vectors.chunks(size).zip(inverse_lengths).enumerate() {
                    for ((rest, value), mean) in rest.iter_mut().zip(vector).zip(&mean) {
                        *rest = value * inverse_length - mean;
                    }
                    let (block, lane) = (word / BLOCK, word % BLOCK);
                    [weights[block][0][lane], weights[block][1][lane]] = quantize(simd, &mut rest, &mut rounded);
                    for (quad, &[a, b, c, d]) in codes[block * quads..].iter_mut().zip(rounded.as_chunks().0) {
                        quad[lane] = i32::from_le_bytes([a, c, b, d]);
                    }
                }
            });
            Ok(())
        })?;
        Ok(Screen { mean, codes, weights })
    }

    /// Of up to `N` queries, each of length 1 or 0. No word passes for those that are lacking.
    #[inline(always)]
    pub fn tile<S: Simd, const N: usize>(&self, simd: S, queries: &[f32]) -> Tile<N> {
        let quads = self.mean.len().div_ceil(4);
        let mut tile =
            Tile { pairs: vec![[[0; 2]; N]; quads], offsets: [0.0; N], floors: [f32::INFINITY; N] };
        let mut rounded = vec![0; 2 * quads];
        for (number, query) in queries.chunks(self.mean.len()).enumerate() {
            round_to_pairs(query, QUERY_LENGTH, &mut rounded);
            tile.pairs.iter_mut().zip(rounded.as_chunks().0).for_each(|(pairs, &own)| pairs[number] = own);
            tile.offsets[number] = dot(simd, query, &self.mean);
            tile.floors[number] = f32::NEG_INFINITY;
        }
        tile
    }

    /// For each of the tile's queries, a bit for each word of the block that passes.
    #[inline(always)]
    pub fn sift<S: Simd, const N: usize>(&self, simd: S, tile: &Tile<N>, block: usize) -> [u64; N] {
        let codes = &self.codes[block * tile.pairs.len()..][..tile.pairs.len()];
        let mut passed = [0; N];
        for first in (0..BLOCK).step_by(S::i32s::LEN) {
            let lanes = first..first + S::i32s::LEN;
            let mut sums = [S::i32s::splat(simd, 0); N];
            for (quads, pairs) in codes.iter().zip(&tile.pairs) {
                simd::prefetch(std::ptr::from_ref(quads).wrapping_add(PREFETCH_AHEAD));
                let bytes: S::i16s = S::i32s::from_slice(simd, &quads[lanes.clone()]).bitcast();
                let (even, odd) = ((bytes << 8 >> 8).bitcast(), (bytes >> 8).bitcast());
                for query in 0..N {
                    let [first_pair, second_pair] = pairs[query];
                    sums[query] += multiply_pairs(simd, even, S::i32s::splat(simd, first_pair))
                        + multiply_pairs(simd, odd, S::i32s::splat(simd, second_pair));
                }
            }
            let scales = S::f32s::from_slice(simd, &self.weights[block][0][lanes.clone()]);
            let margins = S::f32s::from_slice(simd, &self.weights[block][1][lanes]);
            for query in 0..N {
                let bounds = sums[query].to_float::<S::f32s>() * scales + margins + tile.offsets[query];
                passed[query] |= bounds.simd_ge(tile.floors[query]).to_bitmask() << first;
            }
        }
        passed
    }
}

/// The words of a block that have passed, among `words`.
#[inline(always)]
pub(super) fn survivors(passed: u64, block: usize, words: &Range<usize>) -> impl Iterator<Item = usize> {
    set_bits(passed, block * BLOCK).filter(|word| words.contains(word))
}

fn mean_direction(vectors: &[f32], inverse_lengths: &[f32], size: usize) -> Vec<f32> {
    let step = inverse_lengths.len().div_ceil(SAMPLE).max(1);
    let (mut mean, count) = (vec![0.0; size], inverse_lengths.len().div_ceil(step) as f32);
    for (vector, inverse_length) in vectors.chunks(size).zip(inverse_lengths).step_by(step) {
        if vector.iter().all(|value| (value * inverse_length).is_finite()) {
            mean.iter_mut().zip(vector).for_each(|(mean, value)| *mean += value * inverse_length / count);
        }
    }
    mean
}

/// Rounds `u - m` into `codes`, leaves `e` in its place, and returns the word's two weights.
#[inline(always)]
fn quantize<S: Simd>(simd: S, rest: &mut [f32], codes: &mut [u8]) -> [f32; 2] {
    /// Adding this rounds to a whole number, and leaves that in the low bits. A cast would not be vectorized.
    const ROUNDER: f32 = (3 << 22) as f32;
    // Floats without a sign are in the order of their bits, whose maximum the compiler can vectorize.
    let largest = f32::from_bits(rest.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0));
    let (scale, length) = ((largest / LARGEST_CODE).max(f32::EPSILON), dot(simd, rest, rest).sqrt());
    let inverse_scale = scale.recip();
    for (value, code) in rest.iter_mut().zip(codes) {
        let rounded = *value * inverse_scale + ROUNDER;
        *code = rounded.to_bits() as u8;
        *value -= (rounded - ROUNDER) * scale;
    }
    let (lost, size) = (dot(simd, rest, rest).sqrt(), rest.len() as f32);
    // Each of the query's numbers is off by at most a half, and `|s c|` is at most `length + lost`.
    let query_lost = 0.51 * size.sqrt() / QUERY_LENGTH;
    let float_rounding = 4.0 * (size + 8.0) * f32::EPSILON;
    [scale / QUERY_LENGTH, lost + query_lost * (length + lost) + float_rounding]
}
