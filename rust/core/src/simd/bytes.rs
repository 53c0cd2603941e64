//! From 64 bytes to bit masks, and from bit masks to positions.

use fearless_simd::{mask8x64, prelude::*, u8x16, u8x64, u32x8, u32x16};

use super::is_wide;

/// A set of ASCII bytes: entry `low` has bit `high` set when the byte with those two nibbles is in it.
#[derive(Clone, Copy, PartialEq)]
pub struct AsciiSet([u8; 16]);

impl AsciiSet {
    pub const EMPTY: AsciiSet = AsciiSet([0; 16]);

    /// From inclusive ranges.
    pub const fn of(ranges: &[(u8, u8)]) -> AsciiSet {
        let mut rows = [0; 16];
        let mut index = 0;
        while index < ranges.len() {
            let (mut byte, last) = ranges[index];
            while byte <= last {
                rows[(byte & 15) as usize] |= 1 << (byte >> 4);
                byte += 1;
            }
            index += 1;
        }
        AsciiSet(rows)
    }
}

/// 64 bytes under test. Bit `i` of each mask answers for byte `i`.
#[derive(Clone, Copy)]
pub struct Bytes64<S: Simd> {
    bytes: u8x64<S>,
    low_nibbles: u8x64<S>,
    high_nibble_bits: u8x64<S>,
}

impl<S: Simd> Bytes64<S> {
    #[inline(always)]
    pub fn load(simd: S, bytes: &[u8]) -> Self {
        let bytes = u8x64::from_slice(simd, &bytes[..64]);
        let bit_of_nibble = Self::table(simd, [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0]);
        let high_nibble_bits = bit_of_nibble.swizzle_dyn_within_blocks(bytes >> 4);
        Bytes64 { bytes, low_nibbles: bytes & 15, high_nibble_bits }
    }

    #[inline(always)]
    fn table(simd: S, entries: [u8; 16]) -> u8x64<S> {
        u8x64::block_splat(u8x16::load_array(simd, entries))
    }

    #[inline(always)]
    pub fn within(self, set: AsciiSet) -> u64 {
        if set == AsciiSet::EMPTY {
            return 0;
        }
        let rows = Self::table(self.bytes.simd, set.0).swizzle_dyn_within_blocks(self.low_nibbles);
        !(rows & self.high_nibble_bits).simd_eq(0).to_bitmask()
    }

    #[inline(always)]
    pub fn equal_to(self, byte: u8) -> u64 {
        self.bytes.simd_eq(byte).to_bitmask()
    }

    #[inline(always)]
    pub fn at_least(self, byte: u8) -> u64 {
        self.bytes.simd_ge(byte).to_bitmask()
    }
}

/// For each byte value, the indices of its set bits.
static SET_BITS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut value = 0;
    while value < 256 {
        let (mut rest, mut found) = (value as u32, 0);
        while rest != 0 {
            table[value][found] = rest.trailing_zeros();
            rest &= rest - 1;
            found += 1;
        }
        value += 1;
    }
    table
};

/// A list of positions that can be filled from bit masks without a branch for each bit.
#[derive(Default)]
pub struct Positions {
    /// Longer than `len`, as `push_bits` writes past the end.
    slots: Vec<u32>,
    len: usize,
}

impl Positions {
    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline(always)]
    fn make_room(&mut self) {
        if self.slots.len() < self.len + 64 {
            self.slots.resize(2 * self.len + 64, 0);
        }
    }

    #[inline]
    pub fn push(&mut self, position: usize) {
        self.make_room();
        self.slots[self.len] = position as u32;
        self.len += 1;
    }

    pub fn extend(&mut self, positions: &[u32]) {
        let end = self.len + positions.len();
        self.slots.resize(self.slots.len().max(end), 0);
        self.slots[self.len..end].copy_from_slice(positions);
        self.len = end;
    }

    /// Appends `base + i` for each set bit `i`.
    #[inline(always)]
    pub fn push_bits<S: Simd>(&mut self, simd: S, base: usize, bits: u64) {
        self.make_room();
        let room = &mut self.slots[self.len..self.len + 64];
        self.len += bits.count_ones() as usize;
        if const { is_wide::<S>() } {
            let indices = u8x64::load_array(simd, std::array::from_fn(|index| index as u8));
            let (low, high) = indices.compress(mask8x64::from_bitmask(simd, bits)).widen();
            let first = u32x16::splat(simd, base as u32);
            for (half, room) in [low, high].into_iter().zip(room.as_chunks_mut::<32>().0) {
                let (low, high) = half.widen();
                (low + first).store_slice(&mut room[..16]);
                (high + first).store_slice(&mut room[16..]);
                if bits.count_ones() <= 32 {
                    break;
                }
            }
            return;
        }
        let mut filled = 0;
        let mut first = u32x8::splat(simd, base as u32);
        for byte in bits.to_le_bytes() {
            let positions = u32x8::load_array_ref(simd, &SET_BITS[usize::from(byte)]) + first;
            positions.store_slice(&mut room[filled..filled + 8]);
            first += 8;
            filled += byte.count_ones() as usize;
        }
    }
}

impl std::ops::Deref for Positions {
    type Target = [u32];

    #[inline(always)]
    fn deref(&self) -> &[u32] {
        &self.slots[..self.len]
    }
}
