//! The rank of each pair of tokens, in a table whose lookups read one cache line and take no branch.

use fearless_simd::{prelude::*, u32x8};
use foldhash::HashMap;

use crate::runtime::HugeArray;
use crate::simd::prefetch;

pub const NO_RANK: u32 = (1 << 24) - 1;
const SLOTS: usize = 8;
/// In a bucket's last slot, for a bucket that could not hold all its pairs.
const SPILLED: u32 = u32::MAX;

/// The last slot holds no pair. It answers for those that match no other.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Bucket {
    tags: [u32; SLOTS],
    ranks: [u32; SLOTS],
}

/// A pair, scrambled in a way that can be undone. Its high bits choose the bucket and its low 32 are the tag, and
/// together those are all its bits, so an equal tag in that bucket proves an equal pair.
#[derive(Clone, Copy, Default)]
pub struct Place {
    bucket: u32,
    tag: u32,
}

pub struct Ranks {
    buckets: HugeArray<Bucket>,
    id_bits: u32,
    bucket_bits: u32,
    spilled: HashMap<(u32, u32), u32>,
}

impl Ranks {
    /// For ids up to and including `highest_id`. Of a pair that is given twice, the first rank holds.
    pub fn new(pairs: impl ExactSizeIterator<Item = ([u32; 2], u32)> + Clone, highest_id: u32) -> Ranks {
        let id_bits = (highest_id.max(1 << 15)).ilog2() + 1;
        let bucket_bits = ((pairs.len() / 4).max(1).ilog2() + 1).max(2 * id_bits - 32);
        let buckets =
            HugeArray::hot(1 << bucket_bits, || Bucket { tags: [0; SLOTS], ranks: [NO_RANK; SLOTS] });
        let mut table = Ranks { buckets, id_bits, bucket_bits, spilled: HashMap::default() };
        let mut sizes = vec![0u8; table.buckets.len()];
        let mut ahead = pairs.clone().skip(16);
        for ([left, right], rank) in pairs {
            ahead.next().inspect(|&([left, right], _)| _ = table.prefetch(left, right));
            let Place { bucket: number, tag } = table.place(left, right);
            let (bucket, size) = (&mut table.buckets[number as usize], &mut sizes[number as usize]);
            if usize::from(*size) < SLOTS - 1 {
                (bucket.tags[usize::from(*size)], bucket.ranks[usize::from(*size)]) = (tag, rank);
                *size += 1;
            } else {
                bucket.ranks[SLOTS - 1] = SPILLED;
                table.spilled.entry((number, tag)).or_insert(rank);
            }
        }
        table
    }

    #[inline(always)]
    fn place(&self, left: u32, right: u32) -> Place {
        let pair = u64::from(left) << self.id_bits | u64::from(right);
        let scrambled = pair.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let bucket = scrambled << (64 - 2 * self.id_bits) >> (64 - self.bucket_bits);
        Place { bucket: bucket as u32, tag: scrambled as u32 }
    }

    /// Starts loading the pair's bucket, for `rank_at`.
    #[inline(always)]
    pub fn prefetch(&self, left: u32, right: u32) -> Place {
        let place = self.place(left, right);
        prefetch(self.buckets.as_ptr().wrapping_add(place.bucket as usize));
        place
    }

    #[inline(always)]
    pub fn rank_at<S: Simd>(&self, simd: S, place: Place) -> u32 {
        let bucket = &self.buckets[place.bucket as usize];
        let matches = u32x8::load_array_ref(simd, &bucket.tags).simd_eq(place.tag).to_bitmask();
        match bucket.ranks[(matches | 1 << (SLOTS - 1)).trailing_zeros() as usize] {
            SPILLED => self.spilled_rank(place),
            rank => rank,
        }
    }

    #[cold]
    fn spilled_rank(&self, Place { bucket, tag }: Place) -> u32 {
        self.spilled.get(&(bucket, tag)).copied().unwrap_or(NO_RANK)
    }

    #[inline]
    pub fn rank(&self, left: u32, right: u32) -> u32 {
        // Vector instructions that every CPU of this kind has need no dispatch.
        fearless_simd::dispatch!(fearless_simd::Level::baseline(), simd => self.rank_at(simd, self.place(left, right)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Random;

    #[test]
    fn agrees_with_a_hash_map_for_any_size_of_vocabulary() {
        let mut random = Random::new(1);
        for (size, count) in [(3, 4), (300, 30_000), (200_000, 500), (NO_RANK, 70_000)] {
            let mut draw = || [random.below(size), random.below(size)];
            let expected: HashMap<[u32; 2], u32> = (0..count).map(|rank| (draw(), rank)).collect();
            let ranks = Ranks::new(expected.iter().map(|(&pair, &rank)| (pair, rank)), size);
            for pair in expected.keys().copied().chain((0..50_000).map(|_| draw())).chain([[0, 0], [size, 0]])
            {
                assert_eq!(ranks.rank(pair[0], pair[1]), expected.get(&pair).copied().unwrap_or(NO_RANK));
            }
        }
    }
}
