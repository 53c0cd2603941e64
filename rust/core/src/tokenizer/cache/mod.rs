//! The pieces that a tokenizer has encoded. In prose nearly every piece is a repeat.
//!
//! All threads share one table, so what one has encoded serves the others. A block of pieces goes through these steps:
//!
//! 1. Each piece becomes a key, and its home slot is prefetched.
//! 2. The home slots are read, without a branch. Frequent pieces come early in a text, so most are found there.
//! 3. The others are searched for.
//! 4. The ids are written. The model is faster on many pieces together, so a piece that is new leaves a hole, and
//!    `fill_holes` puts its ids there later.
//!
//! Each step runs over the whole block, which lets the waits for memory overlap.

mod entry;
mod misses;
mod shared;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::{dispatch, prelude::*};

use self::entry::{ELSEWHERE, Entry, INLINE_IDS, UNUSED};
use self::misses::Misses;
pub use self::shared::Shared;
use self::shared::Table;
use super::model::Rows;
use super::uncached::Uncached;
use crate::Result;
use crate::runtime::Grow;
use crate::simd::{self, Positions};
use crate::text::Pieces;
use crate::vocab::Key;

const BLOCK: usize = 256;
/// The entries in the widest vector.
const MOST_PER_VECTOR: usize = 16 / INLINE_IDS;
/// Enough new pieces to keep the model busy, and few enough for their slots to stay in the CPU's cache.
const MOST_HOLES: usize = 512;

/// What is known of each piece of a block.
#[repr(C, align(64))]
struct Block {
    /// The entries, with room to round their number up to a whole vector.
    entries: [[u32; INLINE_IDS]; BLOCK + MOST_PER_VECTOR],
    /// Each piece's key, and its hash.
    keys: [(Key, u64); BLOCK],
}

/// One thread's way into a `Shared`, which must always be used with the same kind of `Uncached`.
/// After an error it must be dropped: it may have holes.
pub struct Cache {
    table: Arc<Table>,
    block: Box<Block>,
    /// The block's pieces that are not in their home slots.
    away: Positions,
    misses: Misses,
}

impl Cache {
    pub fn new(shared: &Shared) -> Cache {
        let block = Block { entries: [Entry::ABSENT.0; _], keys: [Default::default(); _] };
        Cache {
            table: shared.table(),
            block: Box::new(block),
            away: Positions::default(),
            misses: Misses::default(),
        }
    }

    /// Lets go of a table that has been replaced.
    #[inline]
    pub fn refresh(&mut self, shared: &Shared) {
        if self.table.is_replaced() {
            self.table = shared.table();
        }
    }

    /// Appends the pieces' ids, or holes for them.
    pub fn encode(
        &mut self,
        pieces: Pieces<'_>,
        shared: &Shared,
        out: &mut Rows,
        uncached: &mut Uncached<'_>,
    ) -> Result<()> {
        for block in pieces.chunks(BLOCK) {
            dispatch!(simd::level(), simd => {
                self.find(simd, block);
                self.write(simd, block, &mut out.ids);
            });
            if self.misses.holes() >= MOST_HOLES {
                self.fill_holes(shared, out, uncached)?;
            }
        }
        Ok(())
    }

    /// Sets the block's entries.
    #[inline(always)]
    fn find<S: Simd>(&mut self, simd: S, pieces: Pieces<'_>) {
        let (Block { entries, keys }, table) = (&mut *self.block, self.table.reader());
        for ((key, &start), &end) in keys.iter_mut().zip(pieces.starts).zip(pieces.ends) {
            let short = Key::if_short(pieces.bytes, start as usize, (end - start) as usize);
            *key = (short, table.prefetch(short));
        }
        self.away.clear();
        for (first, keys) in (0..).step_by(64).zip(keys[..pieces.len()].chunks(64)) {
            // The first piece ends up in the highest of the bits.
            let mut away = 0;
            for (&(key, hash), found) in keys.iter().zip(&mut entries[first..]) {
                let (entry, is_its_own) = table.at_home(key, hash);
                *found = entry.0;
                away = away << 1 | u64::from(!is_its_own);
            }
            self.away.push_bits(simd, first, away.reverse_bits() >> (64 - keys.len()));
        }
        let indices = || self.away.iter().map(|&index| index as usize % BLOCK);
        for index in indices() {
            let (start, end) = (pieces.starts[index] as usize, pieces.ends[index] as usize);
            let key = Key::within(pieces.bytes, start, end - start);
            keys[index] = (key, table.prefetch_further(key));
        }
        for index in indices() {
            let (key, hash) = keys[index];
            let entry = table.get(key, hash);
            entries[index] = entry.0;
            if !entry.is_inline() {
                table.prefetch_overflow(entry);
            }
        }
    }

    /// Appends the ids a vector of entries at a time, by squeezing out the places that are unused.
    #[inline(always)]
    fn write<S: Simd>(&mut self, simd: S, pieces: Pieces<'_>, ids: &mut Vec<u32>) {
        let (Block { entries, keys }, table, count) = (&mut *self.block, self.table.reader(), pieces.len());
        let per_vector = S::u32s::LEN / INLINE_IDS;
        entries[count..count + per_vector].fill([UNUSED; INLINE_IDS]);
        let (entries, room_for) = (&entries[..], |done: usize| INLINE_IDS * (count + per_vector - done));
        let (mut done, mut filled) = (0, ids.len());
        ids.grown_for(room_for(0)).resize(filled + room_for(0), 0);
        let mut room = &mut ids[..];
        while done < count {
            let vector = S::u32s::from_slice(simd, entries[done..done + per_vector].as_flattened());
            let (used, elsewhere) = (vector.simd_ne(UNUSED), vector.simd_eq(ELSEWHERE).to_bitmask());
            vector.compress(used).store_slice(&mut room[filled..filled + S::u32s::LEN]);
            if elsewhere == 0 {
                (done, filled) = (done + per_vector, filled + used.to_bitmask().count_ones() as usize);
                continue;
            }
            // Only the lanes before the first entry that is not inline are kept. That entry is written on its own.
            let lanes = elsewhere.trailing_zeros();
            done += lanes as usize / INLINE_IDS;
            filled += (used.to_bitmask() & ((1 << lanes) - 1)).count_ones() as usize;
            let ((key, hash), piece) = (keys[done], pieces.get(done));
            if let Some(stored) = table.overflow_ids(Entry(entries[done]), key, piece) {
                let end = filled + stored.len();
                if end + room_for(done) > room.len() {
                    let length = end + room_for(done) + BLOCK;
                    ids.grown_for(length - ids.len()).resize(length, 0);
                    room = &mut ids[..];
                }
                room[filled..end].iter_mut().zip(stored).for_each(|(slot, id)| *slot = id.load(Relaxed));
                filled = end;
            } else {
                self.misses.add(key, hash, piece, filled);
                filled += 1;
            }
            done += 1;
        }
        ids.truncate(filled);
    }

    #[inline]
    pub fn has_holes(&self) -> bool {
        self.misses.holes() > 0
    }

    /// Encodes the pieces that wait, and puts their ids into `out`.
    #[inline(never)]
    pub fn fill_holes(&mut self, shared: &Shared, out: &mut Rows, uncached: &mut Uncached<'_>) -> Result<()> {
        let job = uncached.job;
        self.misses.encode(uncached)?;
        self.refresh(shared);
        if !self.table.insert_all(self.misses.encoded(), job) {
            shared.replace(&self.table, self.misses.encoded().len(), job);
            self.refresh(shared);
            self.table.insert_all(self.misses.encoded(), job);
        }
        self.misses.fill(out);
        Ok(())
    }
}
