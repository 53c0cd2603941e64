//! One thread's memory of the pieces that it has encoded. In prose nearly every piece is a repeat.

use fearless_simd::dispatch;

use crate::runtime::{Grow, Job};
use crate::simd;
use crate::text::Pieces;
use crate::vocab::{BLOCK, Key, Keys, PieceMap, Visitor};
use crate::{Error, Result};

/// A cache that grows past this size is emptied.
const MOST_BYTES: usize = 64 << 20;
/// The map, which doubles when it is two thirds full, then takes half of the cache's bytes.
const BYTES_PER_PIECE: usize = 98;

const INLINE_IDS: usize = 4;
const ID_BITS: u32 = (1 << 24) - 1;

/// A short piece with few ids holds them here, with their count in the top byte of the last. For any other, that
/// byte is 0, and the numbers are where its ids start and end in the overflow, and where its bytes start.
type Encoded = [u32; INLINE_IDS];

#[derive(Default)]
struct Overflow {
    ids: Vec<u32>,
    bytes: Vec<u8>,
}

/// Appends the ids of a piece that is not in the cache.
pub type Encode<'a> = &'a mut dyn FnMut(&str, &mut Vec<u32>) -> Result<()>;

struct Encoding<'a> {
    encode: Encode<'a>,
    failure: Option<Error>,
    overflow: &'a mut Overflow,
    /// Every piece stores `INLINE_IDS` ids here and advances by the true count, which needs no branch.
    staged: &'a mut [u32; BLOCK * INLINE_IDS],
    filled: usize,
    out: &'a mut Vec<u32>,
}

impl Visitor<Encoded> for Encoding<'_> {
    #[inline(always)]
    fn make(&mut self, key: Key, piece: &[u8]) -> Encoded {
        let Overflow { ids, bytes } = &mut *self.overflow;
        let (first_id, first_byte) = (ids.len(), bytes.len());
        if let Err(error) = (self.encode)(str::from_utf8(piece).expect("pieces are whole characters"), ids) {
            self.failure.get_or_insert(error);
        }
        let count = ids.len() - first_id;
        if !key.is_short() {
            bytes.grown_for(piece.len()).extend_from_slice(piece);
        } else if (1..=INLINE_IDS).contains(&count) {
            ids.extend([0; INLINE_IDS]);
            let mut encoded: Encoded = *ids[first_id..].first_chunk().expect("`ids` was just padded");
            encoded[INLINE_IDS - 1] |= (count as u32) << 24;
            ids.truncate(first_id);
            return encoded;
        }
        [first_id as u32, ids.len() as u32, first_byte as u32, 0]
    }

    #[inline(always)]
    fn made_for(&self, &[_, _, first_byte, _]: &Encoded, piece: &[u8]) -> bool {
        self.overflow.bytes[first_byte as usize..].starts_with(piece)
    }

    #[inline(always)]
    fn visit(&mut self, _: usize, &mut encoded: &mut Encoded) {
        let count = (encoded[INLINE_IDS - 1] >> 24) as usize;
        if count == 0 {
            self.flush();
            let ids = &self.overflow.ids[encoded[0] as usize..encoded[1] as usize];
            self.out.grown_for(ids.len()).extend_from_slice(ids);
            return;
        }
        let ids = &mut self.staged[self.filled..self.filled + INLINE_IDS];
        ids.copy_from_slice(&encoded);
        ids[INLINE_IDS - 1] = encoded[INLINE_IDS - 1] & ID_BITS;
        self.filled += count;
    }
}

impl Encoding<'_> {
    #[inline(always)]
    fn flush(&mut self) {
        self.out.grown_for(self.filled).extend_from_slice(&self.staged[..std::mem::take(&mut self.filled)]);
    }
}

pub struct Cache {
    map: PieceMap<Encoded>,
    overflow: Overflow,
    keys: Keys,
    staged: [u32; BLOCK * INLINE_IDS],
}

impl Default for Cache {
    fn default() -> Self {
        let (overflow, keys) = Default::default();
        Cache { map: PieceMap::with_capacity(0), overflow, keys, staged: [0; BLOCK * INLINE_IDS] }
    }
}

impl Cache {
    /// Appends the pieces' ids. A cache must always be given the same `encode`, since it keeps the results.
    pub fn encode(
        &mut self,
        pieces: Pieces<'_>,
        out: &mut Vec<u32>,
        job: &Job,
        encode: Encode<'_>,
    ) -> Result<()> {
        let most_bytes = MOST_BYTES.min(job.cache_bytes());
        dispatch!(simd::level(), _ => self.encode_blocks(pieces, out, most_bytes, encode))
    }

    #[inline(always)]
    fn encode_blocks(
        &mut self,
        pieces: Pieces<'_>,
        out: &mut Vec<u32>,
        most_bytes: usize,
        encode: Encode<'_>,
    ) -> Result<()> {
        let Cache { map, overflow, keys, staged } = self;
        for block in pieces.chunks(BLOCK) {
            let mut encoding = Encoding { encode, failure: None, overflow, staged, filled: 0, out };
            map.visit_all(block, keys, &mut encoding);
            encoding.flush();
            let failure = encoding.failure;
            if failure.is_some()
                || map.len() * BYTES_PER_PIECE > most_bytes
                || 4 * overflow.ids.len() + overflow.bytes.len() > most_bytes / 8 * 3
            {
                map.clear();
                *overflow = Overflow::default();
            }
            failure.map_or(Ok(()), Err)?;
        }
        Ok(())
    }
}
