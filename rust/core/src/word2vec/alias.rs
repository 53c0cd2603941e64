//! Draws from a fixed distribution in constant time, by Walker's alias method.

use crate::runtime::{Random, collected};
use crate::simd::prefetch;

pub(super) struct AliasTable {
    /// For each outcome: the share of its column that it keeps, out of 2^32, and who has the rest.
    columns: Vec<(u32, u32)>,
}

impl AliasTable {
    pub fn new(weights: &[f64]) -> AliasTable {
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        let mut heights: Vec<f64> = collected(weights.iter().map(|weight| weight / mean));
        let mut columns: Vec<_> = collected((0..weights.len() as u32).map(|outcome| (u32::MAX, outcome)));
        let (mut short, mut tall): (Vec<usize>, Vec<usize>) =
            (0..weights.len()).partition(|&at| heights[at] < 1.0);
        while let (Some(filled), Some(&donor)) = (short.pop(), tall.last()) {
            columns[filled] = ((heights[filled] * 2f64.powi(32)) as u32, donor as u32);
            heights[donor] -= 1.0 - heights[filled];
            if heights[donor] < 1.0 {
                short.extend(tall.pop());
            }
        }
        AliasTable { columns }
    }

    /// Starts loading what `draw` would read.
    #[inline(always)]
    pub fn prefetch(&self, random: &mut Random) {
        prefetch(self.columns.as_ptr().wrapping_add(random.below(self.columns.len() as u32) as usize));
    }

    #[inline(always)]
    pub fn draw(&self, random: &mut Random) -> u32 {
        let scaled = u128::from(random.bits()) * self.columns.len() as u128;
        let (column, height) = ((scaled >> 64) as u32, (scaled >> 32) as u32);
        let (kept, alias) = self.columns[column as usize];
        std::hint::select_unpredictable(height < kept, column, alias)
    }
}
