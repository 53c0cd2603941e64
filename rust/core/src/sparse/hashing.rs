//! The hash that gives scikit-learn's columns: MurmurHash3's 32-bit form, with seed 0.

#[inline(always)]
fn murmur3(bytes: &[u8]) -> i32 {
    let scramble = |block: u32| block.wrapping_mul(0xCC9E_2D51).rotate_left(15).wrapping_mul(0x1B87_3593);
    let (blocks, tail) = bytes.as_chunks::<4>();
    let mut hash = blocks.iter().fold(0u32, |hash, &block| {
        (hash ^ scramble(u32::from_le_bytes(block))).rotate_left(13).wrapping_mul(5).wrapping_add(0xE654_6B64)
    });
    hash ^= scramble(tail.iter().rfold(0, |block, &byte| block << 8 | u32::from(byte))) ^ bytes.len() as u32;
    hash = (hash ^ hash >> 16).wrapping_mul(0x85EB_CA6B);
    hash = (hash ^ hash >> 13).wrapping_mul(0xC2B2_AE35);
    (hash ^ hash >> 16) as i32
}

/// The term's column, and then a bit that says whether it counts negatively.
#[inline(always)]
pub(super) fn id(term: &[u8], columns: u32, alternate_sign: bool) -> u32 {
    let hash = murmur3(term);
    (hash.unsigned_abs() % columns) << 1 | u32::from(alternate_sign & (hash < 0))
}
