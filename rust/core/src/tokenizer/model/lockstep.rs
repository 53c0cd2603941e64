//! Merges many short pieces side by side.
//!
//! One piece's merges are a chain: each needs the ranks that the one before looked up, and those come from memory.
//! So a round makes one merge in every piece and only asks for the new ranks, and then reads them all. The waits
//! overlap, and no branch depends on a piece's contents.

use fearless_simd::{dispatch, prelude::*};

use super::merges::Merges;
use super::ranks::{NO_RANK, Place};
use crate::simd::{self, set_bits};

/// Up to here, scanning all pairs with vectors beats a heap. With a gap on each side, positions fit in a byte.
pub const MAX_SYMBOLS: usize = 254;
/// These keep a group within a core's fastest cache.
const CELLS: usize = 2048;
const MOST_PIECES: usize = 64;
/// Each piece has a multiple of this many cells, which is a whole number of vectors on every CPU.
const STRIDE: usize = 16;
const NO_PAIR: u32 = u32::MAX;

/// A piece's cells: a gap, a cell for each of the symbols that it starts out as, and another gap.
#[derive(Clone, Copy, Default)]
struct Piece {
    first: u16,
    symbols: u16,
}

/// A pair of first symbols, whose rank is on its way from memory.
#[derive(Clone, Copy, Default)]
struct Lookup {
    place: Place,
    cell: u16,
    /// The cell's position within its piece.
    position: u8,
}

/// A merge that has been worked out, and waits for the ranks of the two pairs that its token will be in.
#[derive(Clone, Copy, Default)]
struct Join {
    token: u32,
    places: [Place; 2],
    /// The cell of the piece's first gap. The others are positions from there.
    first: u16,
    before: u8,
    left: u8,
    right: u8,
    after: u8,
}

#[repr(C, align(64))]
struct Cells {
    /// The rank of the pair that starts at each cell, above the cell's position. So the least is the next to merge.
    pairs: [u32; CELLS],
    /// A token is in the first of its cells.
    ids: [u32; CELLS],
    /// The number of a token's cells is in the first and in the last of them, which leads to both its neighbours.
    widths: [u8; CELLS],
    lookups: [Lookup; CELLS],
}

/// Some pieces: add them, `merge`, read their `tokens`, and `clear`.
pub struct Group {
    cells: Box<Cells>,
    pieces: Vec<Piece>,
    joins: [Join; MOST_PIECES],
    used: usize,
    asked: usize,
}

impl Default for Group {
    fn default() -> Self {
        let cells =
            Cells { pairs: [NO_PAIR; _], ids: [0; _], widths: [1; _], lookups: [Lookup::default(); _] };
        Group { cells: Box::new(cells), pieces: Vec::new(), joins: [Join::default(); _], used: 0, asked: 0 }
    }
}

/// An index that needs no bounds check. Every cell is below `CELLS` already.
#[inline(always)]
fn within(cell: usize) -> usize {
    cell % CELLS
}

impl Group {
    pub fn len(&self) -> usize {
        self.pieces.len()
    }

    /// Whether another piece may not fit.
    pub fn is_full(&self) -> bool {
        self.pieces.len() == MOST_PIECES || self.used + MAX_SYMBOLS + 2 > CELLS
    }

    pub fn clear(&mut self) {
        self.cells.pairs[..self.used].fill(NO_PAIR);
        self.cells.widths[..self.used].fill(1);
        self.pieces.clear();
        (self.used, self.asked) = (0, 0);
    }

    /// Makes room for a piece, and returns the cell of the gap before it.
    #[inline(always)]
    fn open(&mut self, symbols: usize, merges: &Merges) -> usize {
        assert!(symbols <= MAX_SYMBOLS && !self.is_full());
        let first = self.used;
        self.pieces.push(Piece { first: first as u16, symbols: symbols as u16 });
        self.used += (symbols + 2).next_multiple_of(STRIDE);
        self.cells.ids[within(first)] = merges.gap;
        self.cells.ids[within(first + symbols + 1)] = merges.gap;
        first
    }

    #[inline]
    pub fn add(&mut self, symbols: &[u32], merges: &Merges) {
        let first = self.open(symbols.len(), merges);
        let Cells { ids, lookups, .. } = &mut *self.cells;
        let mut asked = self.asked;
        let Some((&last, _)) = symbols.split_last() else { return };
        for (pair, position) in symbols.windows(2).zip(1..) {
            ids[within(first + position)] = pair[0];
            let place = merges.ranks.prefetch(pair[0], pair[1]);
            lookups[within(asked)] =
                Lookup { place, cell: (first + position) as u16, position: position as u8 };
            asked += 1;
        }
        ids[within(first + symbols.len())] = last;
        self.asked = asked;
    }

    /// As `add`, for symbols that are bytes. Their pairs' ranks are in a plain table.
    #[inline]
    pub fn add_bytes(
        &mut self,
        bytes: &[u8],
        byte_ids: &[u32; 256],
        ranks: &[[u32; 256]; 256],
        merges: &Merges,
    ) {
        let first = self.open(bytes.len(), merges);
        let Cells { ids, pairs, .. } = &mut *self.cells;
        let Some((&last, _)) = bytes.split_last() else { return };
        for (pair, position) in bytes.windows(2).zip(1..) {
            let (left, right) = (usize::from(pair[0]), usize::from(pair[1]));
            ids[within(first + position)] = byte_ids[left];
            pairs[within(first + position)] = ranks[left][right] << 8 | position as u32;
        }
        ids[within(first + bytes.len())] = byte_ids[usize::from(last)];
    }

    pub fn merge(&mut self, merges: &Merges) {
        dispatch!(simd::level(), simd => self.merge_in_rounds(simd, merges));
    }

    #[inline(always)]
    fn merge_in_rounds<S: Simd>(&mut self, simd: S, merges: &Merges) {
        let cells = &mut *self.cells;
        for lookup in &cells.lookups[..self.asked] {
            let rank = merges.ranks.rank_at(simd, lookup.place);
            cells.pairs[within(lookup.cell.into())] = rank << 8 | u32::from(lookup.position);
        }
        // A bit for each piece that may still have a merge to make.
        let mut active = ((1u128 << self.pieces.len()) - 1) as u64;
        let (pieces, mut best, joins) = (&self.pieces[..], [NO_PAIR; MOST_PIECES], &mut self.joins);
        // Reading and writing the cells are separate loops. Many machines do not let a load pass a store whose
        // address is not yet known, and in one loop each piece would then wait for the one before.
        while active != 0 {
            for piece in set_bits(active, 0) {
                best[piece] = cells.best_pair(simd, pieces[piece]);
                active ^= u64::from(best[piece] >> 8 == NO_RANK) << piece;
            }
            for piece in set_bits(active, 0) {
                joins[piece] = cells.plan(pieces[piece], best[piece], merges);
            }
            for piece in set_bits(active, 0) {
                cells.apply(simd, joins[piece], merges);
            }
        }
    }

    /// Gives `emit` each token of a piece, and the position of the symbol after it.
    #[inline(always)]
    pub fn tokens(&self, piece: usize, mut emit: impl FnMut(u32, usize)) {
        let Piece { first, symbols } = self.pieces[piece];
        let mut done = 0;
        while done < usize::from(symbols) {
            let cell = within(usize::from(first) + 1 + done);
            done += usize::from(self.cells.widths[cell]);
            emit(self.cells.ids[cell], done);
        }
    }
}

impl Cells {
    #[inline(always)]
    fn best_pair<S: Simd>(&self, simd: S, piece: Piece) -> u32 {
        let (strides, _) = self.pairs.as_chunks::<STRIDE>();
        let mut lowest = S::u32s::splat(simd, NO_PAIR);
        for stride in 0..=usize::from(piece.symbols) / STRIDE {
            let stride = &strides[(usize::from(piece.first) / STRIDE + stride) % strides.len()];
            for vector in stride.chunks_exact(S::u32s::LEN) {
                lowest = lowest.min(S::u32s::from_slice(simd, vector));
            }
        }
        lowest.reduce_min()
    }

    #[inline(always)]
    fn plan(&self, Piece { first, .. }: Piece, best: u32, merges: &Merges) -> Join {
        let cell = |position: u8| within(usize::from(first) + usize::from(position));
        let left = best as u8;
        let right = left + self.widths[cell(left)];
        let after = right + self.widths[cell(right)];
        let before = left - self.widths[cell(left - 1)];
        let token = merges.result(best >> 8, self.ids[cell(left)], self.ids[cell(right)]);
        let places = [
            merges.ranks.prefetch(self.ids[cell(before)], token),
            merges.ranks.prefetch(token, self.ids[cell(after)]),
        ];
        Join { token, places, first, before, left, right, after }
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, join: Join, merges: &Merges) {
        let Join { token, places, first, before, left, right, after } = join;
        let cell = |position: u8| within(usize::from(first) + usize::from(position));
        let ranks = [merges.ranks.rank_at(simd, places[0]), merges.ranks.rank_at(simd, places[1])];
        self.pairs[cell(before)] = ranks[0] << 8 | u32::from(before);
        self.pairs[cell(left)] = ranks[1] << 8 | u32::from(left);
        self.pairs[cell(right)] = NO_PAIR;
        self.ids[cell(left)] = token;
        self.widths[cell(left)] = after - left;
        self.widths[cell(after - 1)] = after - left;
    }
}
