//! One thread's memory of the pieces that it has encoded. In prose nearly every piece is a repeat.

use fearless_simd::dispatch;

use super::merges::{Merges, Scratch};
use crate::simd;
use crate::text::Pieces;
use crate::vocab::{Key, KeyBlock, PieceMap};

/// With these bounds a cache stays under 64 MB. A full one starts again.
const MAX_PIECES: usize = 1 << 19;
const MAX_OVERFLOW_BYTES: usize = 16 << 20;
/// Longer pieces hardly ever come again.
const MAX_PIECE_BYTES: usize = 128;

const INLINE_IDS: usize = 4;
const ID_BITS: u32 = (1 << 24) - 1;

/// The top byte of the last number is the count of ids. A short piece with few ids holds them here. Otherwise
/// the first two numbers say where the ids and the piece's bytes are in the overflow arrays.
#[derive(Clone, Copy, Default)]
struct Encoded([u32; INLINE_IDS]);

impl Encoded {
    #[inline(always)]
    fn count(self) -> usize {
        (self.0[INLINE_IDS - 1] >> 24) as usize
    }

    #[inline(always)]
    fn is_inline(self, key: Key) -> bool {
        key.is_short() && self.count() <= INLINE_IDS
    }
}

#[derive(Default)]
struct Overflow {
    ids: Vec<u32>,
    bytes: Vec<u8>,
}

impl Overflow {
    fn store(&mut self, key: Key, piece: &[u8], ids: &[u32]) -> Encoded {
        let mut encoded = Encoded([0, 0, 0, (ids.len() as u32) << 24]);
        if encoded.is_inline(key) {
            encoded.0.iter_mut().zip(ids).for_each(|(number, id)| *number |= id);
        } else {
            (encoded.0[0], encoded.0[1]) = (self.ids.len() as u32, self.bytes.len() as u32);
            self.ids.extend_from_slice(ids);
            self.bytes.extend_from_slice(piece);
        }
        encoded
    }
}

pub struct Cache {
    map: PieceMap<Encoded>,
    overflow: Overflow,
    keys: KeyBlock,
    scratch: Scratch,
    /// Every hit stores `INLINE_IDS` ids here and advances by the true count, which needs no branch.
    staged: [u32; KeyBlock::SIZE * INLINE_IDS],
}

impl Default for Cache {
    fn default() -> Self {
        Cache {
            map: PieceMap::with_capacity(1 << 10),
            overflow: Overflow::default(),
            keys: KeyBlock::default(),
            scratch: Scratch::default(),
            staged: [0; KeyBlock::SIZE * INLINE_IDS],
        }
    }
}

impl Cache {
    /// Appends the pieces' ids. A cache serves one `Merges` all its life.
    pub fn encode(&mut self, merges: &Merges, pieces: Pieces<'_>, out: &mut Vec<u32>) {
        dispatch!(simd::level(), _ => self.encode_blocks(merges, pieces, out));
    }

    #[inline(always)]
    fn encode_blocks(&mut self, merges: &Merges, pieces: Pieces<'_>, out: &mut Vec<u32>) {
        let Cache { map, overflow, keys, scratch, staged } = self;
        for block in pieces.chunks(KeyBlock::SIZE) {
            if map.len() + block.len() > MAX_PIECES
                || 4 * overflow.ids.len() + overflow.bytes.len() > MAX_OVERFLOW_BYTES
            {
                map.clear();
                *overflow = Overflow::default();
            }
            map.reserve(block.len());
            let mut filled = 0;
            for (index, &(key, home)) in keys.prepare(block, map).iter().enumerate() {
                let same_piece =
                    |encoded: &Encoded| overflow.bytes[encoded.0[1] as usize..].starts_with(block.get(index));
                let found = map.find(key, home, same_piece).map(|at| *map.value(at));
                if let Ok(encoded) = found
                    && encoded.is_inline(key)
                {
                    staged[filled..filled + INLINE_IDS]
                        .copy_from_slice(&encoded.0.map(|number| number & ID_BITS));
                    filled += encoded.count();
                    continue;
                }
                out.extend_from_slice(&staged[..std::mem::take(&mut filled)]);
                match found {
                    Ok(encoded) => {
                        out.extend_from_slice(&overflow.ids[encoded.0[0] as usize..][..encoded.count()])
                    }
                    Err(vacant) => {
                        let (piece, start) = (block.get(index), out.len());
                        merges.encode(piece, scratch, out);
                        if piece.len() <= MAX_PIECE_BYTES {
                            map.fill(vacant, key, overflow.store(key, piece, &out[start..]));
                        }
                    }
                }
            }
            out.extend_from_slice(&staged[..filled]);
        }
    }
}
