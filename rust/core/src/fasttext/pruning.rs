//! The buckets that have a row: those in use, or those that are left after quantizing with a cutoff.

use fearless_simd::dispatch;

use crate::runtime::zeroed;
use crate::simd;
use crate::store::Array;

/// A bucket's rank among the kept ones gives its row.
pub(super) struct KeptBuckets {
    pub sorted: Array<u32>,
    /// For every 32 buckets: a bit for each that is kept, and the rank of the first of those.
    bitmap: Vec<[u32; 2]>,
}

impl KeptBuckets {
    pub fn new(sorted: Array<u32>, buckets: u32) -> Result<KeptBuckets, &'static str> {
        if !sorted.is_sorted_by(|a, b| a < b) || sorted.last().is_some_and(|&last| last >= buckets) {
            return Err("a kept bucket is repeated or out of range");
        }
        let mut bitmap: Vec<[u32; 2]> = zeroed(sorted.last().map_or(0, |&last| last as usize / 32 + 1));
        for (rank, &bucket) in sorted.iter().enumerate().rev() {
            let [bits, first_rank] = &mut bitmap[bucket as usize / 32];
            *bits |= 1 << (bucket % 32);
            *first_rank = rank as u32;
        }
        Ok(KeptBuckets { sorted, bitmap })
    }

    pub fn rank(&self, bucket: u32) -> Option<u32> {
        let ([bits, first_rank], bit) = (*self.bitmap.get(bucket as usize / 32)?, 1 << (bucket % 32));
        (bits & bit != 0).then(|| first_rank + (bits & (bit - 1)).count_ones())
    }

    pub fn prefetch(&self, buckets: &[u32]) {
        buckets
            .iter()
            .for_each(|&bucket| simd::prefetch(self.bitmap.as_ptr().wrapping_add(bucket as usize / 32)));
    }

    /// Appends `first_row` plus the rank of each bucket that is kept.
    pub fn push_rows(&self, buckets: &[u32], first_row: u32, rows: &mut Vec<u32>) {
        let start = rows.len();
        rows.resize(start + buckets.len(), 0);
        let room = &mut rows[start..];
        // Whether a bucket was kept is a coin toss, so nothing branches on it. Dispatching makes counting bits cheap.
        let count = dispatch!(simd::level(), _ => buckets.iter().fold(0, |count, &bucket| {
            let [bits, first_rank] = self.bitmap.get(bucket as usize / 32).copied().unwrap_or_default();
            let bit = 1 << (bucket % 32);
            room[count] = first_row + first_rank + (bits & (bit - 1)).count_ones();
            count + usize::from(bits & bit != 0)
        }));
        rows.truncate(start + count);
    }
}
