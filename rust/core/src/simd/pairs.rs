//! Dot products of 16-bit numbers, two to a lane, of which x86 does twice as many in a cycle as of floats.

use fearless_simd::prelude::*;

/// In each lane, the product of the low halves plus that of the high halves.
#[inline(always)]
pub fn multiply_pairs<S: Simd>(simd: S, a: S::i32s, b: S::i32s) -> S::i32s {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_mm_madd_epi16, _mm256_madd_epi16, _mm512_madd_epi16};
        use std::mem::transmute_copy as cast;

        let level = simd.level();
        // SAFETY: in each arm, the level shows that the CPU has the instruction, and the number of lanes that the
        // vectors have the size of its operands. Both types are plain numbers.
        unsafe {
            match S::i32s::LEN {
                16 if level.as_avx512().is_some() => return cast(&_mm512_madd_epi16(cast(&a), cast(&b))),
                8 if level.as_avx2().is_some() => return cast(&_mm256_madd_epi16(cast(&a), cast(&b))),
                4 if level.as_sse2().is_some() => return cast(&_mm_madd_epi16(cast(&a), cast(&b))),
                _ => {}
            }
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = simd;
    (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16)
}

/// Writes each of `values`, times `scale` and rounded, into a half of `pairs`. The results must fit in 16 bits.
#[inline(always)]
pub fn round_to_pairs(values: &[f32], scale: f32, pairs: &mut [i32]) {
    // Adding this leaves the rounded number in the low bits. A cast would not be vectorized.
    const ROUNDER: f32 = (3 << 22) as f32;
    let halves: &mut [i16] = bytemuck::cast_slice_mut(pairs);
    halves
        .iter_mut()
        .zip(values)
        .for_each(|(half, value)| *half = (value * scale + ROUNDER).to_bits() as i16);
}
