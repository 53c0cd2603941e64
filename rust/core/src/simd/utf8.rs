//! Code points to UTF-8.

use fearless_simd::{dispatch, prelude::*, u8x64, u32x16};

use crate::runtime::Grow;

const LANES: usize = 16;
/// Code points are taken this many at a time, as text that is all ASCII goes much faster.
const RUN: usize = 4 * LANES;

/// Appends the text, and returns true. If any of the numbers is no character, as a surrogate is not, it appends
/// nothing. `code_points` is scratch space: it gets padded.
pub fn push_code_points(text: &mut String, code_points: &mut Vec<u32>) -> bool {
    let count = code_points.len();
    code_points.resize(count.next_multiple_of(RUN), 0);
    text.grown_for(4 * code_points.len() + RUN);
    // SAFETY: the string stays UTF-8. Only its spare room is written, and its length grows only over whole characters.
    let bytes = unsafe { text.as_mut_vec() };
    let room = bytes.spare_capacity_mut();
    let Some(written) = dispatch!(super::level(), simd => encode(simd, code_points, room)) else {
        return false;
    };
    // SAFETY: that many bytes were written, as UTF-8. Each zero of the padding took one at their end.
    unsafe { bytes.set_len(bytes.len() + written - (code_points.len() - count)) };
    true
}

#[inline(always)]
fn encode<S: Simd>(simd: S, code_points: &[u32], room: &mut [std::mem::MaybeUninit<u8>]) -> Option<usize> {
    let mut written = 0;
    let mut write = |bytes: u8x64<S>, count: usize| {
        room[written..written + 64]
            .iter_mut()
            .zip(bytes.to_array())
            .for_each(|(slot, byte)| _ = slot.write(byte));
        written += count;
    };
    let mut invalid = u32x16::splat(simd, 0).simd_ne(0);
    for run in code_points.as_chunks::<RUN>().0 {
        let vectors = run.as_chunks::<LANES>().0;
        let (a, b) = (u32x16::load_array_ref(simd, &vectors[0]), u32x16::load_array_ref(simd, &vectors[1]));
        let (c, d) = (u32x16::load_array_ref(simd, &vectors[2]), u32x16::load_array_ref(simd, &vectors[3]));
        if (a | b | c | d).simd_lt(0x80).all_true() {
            write(a.narrow(b).narrow(c.narrow(d)), RUN);
            continue;
        }
        for points in [a, b, c, d] {
            invalid |= (points >> 11).simd_eq(0xD800 >> 11) | points.simd_gt(char::MAX as u32);
            let spelled: u8x64<S> = spell(points).bitcast();
            let kept = spelled.simd_ne(0xFF);
            write(spelled.compress(kept), kept.to_bitmask().count_ones() as usize);
        }
    }
    invalid.all_false().then_some(written)
}

/// Each lane's UTF-8, after as many bytes of 0xFF as fill the lane. UTF-8 itself never has that byte.
#[inline(always)]
fn spell<S: Simd>(points: u32x16<S>) -> u32x16<S> {
    let simd = points.simd;
    let sixes = points >> 18 | points >> 4 & 0x3F00 | points << 10 & 0x3F_0000 | points << 24 & 0x3F00_0000;
    let markers =
        points.simd_lt(0x1_0000).select(u32x16::splat(simd, 0x8080_E0FF), u32x16::splat(simd, 0x8080_80F0));
    let markers = points.simd_lt(0x800).select(u32x16::splat(simd, 0x80C0_FFFF), markers);
    points.simd_lt(0x80).select(points << 24 | 0xFF_FFFF, sixes | markers)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Random;

    #[test]
    fn agrees_with_the_standard_library() {
        let edges = [
            0, 0x7F, 0x80, 0xFF, 0x7FF, 0x800, 0xD7FF, 0xD800, 0xDFFF, 0xE000, 0xFFFF, 0x1_0000, 0x10_FFFF,
            0x11_0000,
        ];
        let mut random = Random::new(1);
        for _ in 0..20_000 {
            let (length, odd) = (random.below(200), 1 + random.below(150));
            let mut draw = |_| match random.below(odd) {
                0 => edges[random.below(edges.len() as u32) as usize],
                1 => random.below(0x2_0000),
                _ => random.below(0x80),
            };
            let mut code_points: Vec<u32> = (0..length).map(&mut draw).collect();
            let expected: Option<String> = code_points.iter().map(|&point| char::from_u32(point)).collect();
            let mut text = String::from("é");
            assert_eq!(push_code_points(&mut text, &mut code_points), expected.is_some());
            assert_eq!(text, format!("é{}", expected.unwrap_or_default()));
        }
    }
}
