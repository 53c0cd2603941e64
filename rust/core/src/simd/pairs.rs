//! Dot products of 16-bit numbers, two to a lane, of which AVX2 does twice as many in a cycle as of floats.

use fearless_simd::{i32x8, prelude::*};

/// In each lane, the product of the low halves plus that of the high halves.
#[inline(always)]
pub fn multiply_pairs<S: Simd>(simd: S, a: i32x8<S>, b: i32x8<S>) -> i32x8<S> {
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx2().is_some() {
        let (a, b) = (bytemuck::cast(a.to_array()), bytemuck::cast(b.to_array()));
        // SAFETY: the level shows that the CPU has AVX2.
        let products: [i32; 8] = bytemuck::cast(unsafe { std::arch::x86_64::_mm256_madd_epi16(a, b) });
        return i32x8::from_slice(simd, &products);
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
