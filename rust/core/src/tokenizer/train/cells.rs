//! The distinct words, laid end to end with a cell for each of the symbols that they start out as.

use std::ops::Range;

use foldhash::HashMap;

use crate::runtime::{Grow, Job, collected, zeroed};
use crate::vocab::pair_key;
use crate::{Result, ensure};

/// Fills the cells between two words, and each cell at which a token started until it merged with the one before.
/// So a position that has gone stale never passes for its old pair.
/// Given as a symbol, it splits a word: no pair spans it.
pub const NO_TOKEN: u32 = (1 << 24) - 1;
/// Pairs of tokens below this are indexed without hashing.
const DENSE_TOKENS: usize = 512;
/// In a cell, for a count that is in `Frequent`.
const FREQUENT: u8 = u8::MAX;

/// One first symbol of one distinct word: a token, above a byte for the word's count. A token's id stands in its
/// first cell and in its last, so both of its neighbours are one step away.
#[derive(Clone, Copy)]
pub struct Cell(u32);

impl Cell {
    const GAP: Cell = Cell(NO_TOKEN << 8);

    #[inline(always)]
    pub fn token(self) -> u32 {
        self.0 >> 8
    }

    #[inline(always)]
    pub fn set_token(&mut self, token: u32) {
        self.0 = token << 8 | self.0 & 0xFF;
    }
}

/// The first cell and the count of each word whose count does not fit in a cell. Those are few.
#[derive(Default)]
pub struct Frequent(Vec<(u32, u64)>);

impl Frequent {
    /// The count of the word that has the cell at `at`.
    #[inline(always)]
    pub fn weight(&self, cell: Cell, at: usize) -> u64 {
        match cell.0 as u8 {
            FREQUENT => self.0[self.0.partition_point(|&(first, _)| first as usize <= at) - 1].1,
            count => count.into(),
        }
    }
}

/// `words` are distinct, each with its count.
pub fn lay_out<W: Iterator<Item = u32>>(
    words: impl Iterator<Item = (W, u64)>,
    job: &Job,
) -> Result<(Vec<Cell>, Frequent)> {
    let (mut cells, mut frequent) = (vec![Cell::GAP], Frequent::default());
    for (index, (symbols, count)) in words.enumerate() {
        let small_count = u8::try_from(count).unwrap_or(FREQUENT);
        if small_count == FREQUENT {
            frequent.0.grown_for(1).push((cells.len() as u32, count));
        }
        // A word has no more symbols than bytes.
        cells.grown_for(symbols.size_hint().1.unwrap_or(0) + 1);
        cells.extend(symbols.map(|token| Cell(token << 8 | u32::from(small_count))));
        cells.push(Cell::GAP);
        ensure!(
            cells.len() < u32::MAX as usize,
            Input,
            "the corpus's distinct pieces exceed the limit of 4 GiB; train on a sample"
        );
        if index % 4096 == 0 {
            job.check()?;
        }
    }
    Ok((cells, frequent))
}

/// The pairs that start in one range of the cells.
pub struct Occurrences {
    /// In order of key: each pair's key, its count, and its range of `positions`.
    pub pairs: Vec<(u64, u64, [usize; 2])>,
    pub positions: Vec<u32>,
}

impl Occurrences {
    /// A counting sort of the positions by their pair. `range` starts at a token, and `lengths` are the tokens'.
    pub fn find(
        cells: &[Cell],
        range: Range<usize>,
        frequent: &Frequent,
        lengths: &[u32],
        job: &Job,
    ) -> Result<Self> {
        let mut numbering = Numbering::new(lengths.len());
        // For each pair, its count; and its number of positions, which becomes the place for the next of them.
        let mut totals: Vec<(u64, usize)> = Vec::new();
        each_pair(
            cells,
            range.clone(),
            lengths,
            job,
            #[inline(always)]
            |left, right, at| {
                let pair = numbering.number(left, right);
                if pair == totals.len() {
                    totals.grown_for(1).push((0, 0));
                }
                totals[pair].0 += frequent.weight(cells[at], at);
                totals[pair].1 += 1;
            },
        )?;
        let mut end = 0;
        let mut pairs = collected(numbering.keys.iter().zip(&mut totals).map(|(&key, (count, place))| {
            let start = end;
            end += std::mem::replace(place, start);
            (key, *count, [start, end])
        }));
        let mut positions = zeroed(end);
        each_pair(
            cells,
            range,
            lengths,
            job,
            #[inline(always)]
            |left, right, at| {
                let (_, place) = &mut totals[numbering.number(left, right)];
                positions[*place] = at as u32;
                *place += 1;
            },
        )?;
        job.sort_here_by(&mut pairs, |a, b| a.0.cmp(&b.0))?;
        Ok(Occurrences { pairs, positions })
    }
}

/// Numbers pairs in the order that they are met.
struct Numbering {
    keys: Vec<u64>,
    side: usize,
    dense: Vec<u32>,
    hashed: HashMap<u64, u32>,
}

impl Numbering {
    const UNSEEN: u32 = u32::MAX;

    fn new(tokens: usize) -> Numbering {
        let side = tokens.min(DENSE_TOKENS);
        Numbering {
            keys: Vec::new(),
            side,
            dense: vec![Self::UNSEEN; side * side],
            hashed: HashMap::default(),
        }
    }

    #[inline(always)]
    fn number(&mut self, left: u32, right: u32) -> usize {
        let number = if (left.max(right) as usize) < self.side {
            &mut self.dense[left as usize * self.side + right as usize]
        } else {
            self.hashed.grown_for(1).entry(pair_key(left, right)).or_insert(Self::UNSEEN)
        };
        if *number == Self::UNSEEN {
            *number = self.keys.len() as u32;
            self.keys.grown_for(1).push(pair_key(left, right));
        }
        *number as usize
    }
}

#[inline(always)]
fn each_pair(
    cells: &[Cell],
    range: Range<usize>,
    lengths: &[u32],
    job: &Job,
    mut visit: impl FnMut(u32, u32, usize),
) -> Result<()> {
    const CELLS_PER_CHECK: usize = 1 << 16;
    let (is_unmerged, mut at) = (lengths.last() == Some(&1), range.start);
    while at < range.end {
        let end = range.end.min(at + CELLS_PER_CHECK);
        while at < end {
            let left = cells[at].token();
            let next = at + if is_unmerged || left == NO_TOKEN { 1 } else { lengths[left as usize] as usize };
            if left.max(cells[next].token()) != NO_TOKEN {
                visit(left, cells[next].token(), at);
            }
            at = next;
        }
        job.check()?;
    }
    Ok(())
}
