//! Sorts many short rows of ids, without the branch misses of comparing them one by one.

use fearless_simd::{i32x8, prelude::*};

use super::LANES;
use crate::Result;
use crate::runtime::Job;

/// Up to this length, comparing every pair is quicker than sorting by digits.
const SHORT: usize = 160;

/// `spare` is scratch space.
#[inline(always)]
pub fn sort_ids<S: Simd>(simd: S, ids: &mut [u32], spare: &mut Vec<u32>, job: &Job) -> Result<()> {
    if ids.len() > SHORT {
        return sort_by_digits(ids, spare, job);
    }
    sort_by_rank(simd, ids);
    Ok(())
}

/// An id's place is the number of smaller ones.
#[inline(always)]
fn sort_by_rank<S: Simd>(simd: S, ids: &mut [u32]) {
    const STEP: usize = 2 * LANES;
    let (mut signed, mut ranks) = ([0; SHORT], [0; SHORT]);
    signed.iter_mut().zip(&*ids).for_each(|(signed, &id)| *signed = id as i32 ^ i32::MIN);
    for first in (0..ids.len()).step_by(STEP) {
        let own = [
            i32x8::from_slice(simd, &signed[first..][..LANES]),
            i32x8::from_slice(simd, &signed[first + LANES..][..LANES]),
        ];
        let (zero, minus_one) = (i32x8::splat(simd, 0), i32x8::splat(simd, -1));
        let mut smaller = [zero; 2];
        for &other in &signed[..ids.len()] {
            smaller[0] -= own[0].simd_gt(other).select(minus_one, zero);
            smaller[1] -= own[1].simd_gt(other).select(minus_one, zero);
        }
        smaller[0].store_slice(&mut ranks[first..][..LANES]);
        smaller[1].store_slice(&mut ranks[first + LANES..][..LANES]);
    }
    // Equal ids share a rank, and leave gaps after it, which the id before fills.
    ids.fill(0);
    for (&rank, &id) in ranks.iter().zip(&signed[..ids.len()]) {
        ids[rank as usize] = (id ^ i32::MIN) as u32;
    }
    let mut highest = 0;
    for id in ids {
        highest = highest.max(*id);
        *id = highest;
    }
}

#[inline(always)]
fn sort_by_digits(ids: &mut [u32], spare: &mut Vec<u32>, job: &Job) -> Result<()> {
    spare.resize(spare.len().max(ids.len()), 0);
    let used = ids.iter().fold(0, |used, id| used | id);
    let (mut from, mut to) = (&mut *ids, &mut spare[..]);
    let length = from.len();
    let digits = (32 - used.leading_zeros()).div_ceil(8);
    for shift in (0..digits).map(|digit| 8 * digit) {
        let mut places = [0usize; 256];
        let digit = |id: u32| usize::from((id >> shift) as u8);
        job.in_parts(&from[..length], |some| some.iter().for_each(|&id| places[digit(id)] += 1))?;
        places.iter_mut().fold(0, |total, place| total + std::mem::replace(place, total));
        job.in_parts(&from[..length], |some| {
            for &id in some {
                let place = &mut places[digit(id)];
                to[*place] = id;
                *place += 1;
            }
        })?;
        (from, to) = (to, from);
    }
    if digits % 2 == 1 {
        ids.copy_from_slice(&spare[..length]);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::runtime::Random;

    #[test]
    fn agrees_with_the_standard_sort_at_every_length_and_width() {
        let mut random = Random::new(1);
        for level in [Level::new(), Level::fallback()] {
            for length in 0..2 * SHORT {
                let mut ids: Vec<u32> = (0..length).map(|_| random.bits() as u32 >> (length % 32)).collect();
                let mut expected = ids.clone();
                expected.sort();
                dispatch!(level, simd => sort_ids(simd, &mut ids, &mut Vec::new(), &Job::new(1))).unwrap();
                assert_eq!(ids, expected);
            }
        }
    }
}
