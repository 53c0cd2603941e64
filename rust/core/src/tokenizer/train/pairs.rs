//! The pairs of neighbouring tokens in a set of words. Each knows where it occurs, so that a merge touches only
//! its own occurrences.

use foldhash::HashMap;

use super::cells::{Cell, Frequent, NO_TOKEN, Occurrences, lay_out};
use crate::Result;
use crate::runtime::{Grow, Job, collected};
use crate::simd::prefetch;
use crate::vocab::pair_key;

const PREFETCH_AHEAD: usize = 24;
const FEWEST_CELLS_PER_TASK: usize = 1 << 18;

struct Pair {
    count: u64,
    /// The range of `Pairs::positions` where it has occurred, in rising order. Some have since merged.
    first: usize,
    occurrences: u32,
}

/// What one merge does to the pairs on one side of it, by the neighbouring token. Dense, so that a pair is
/// hashed once for the merge and not once for each occurrence.
#[derive(Default)]
struct Side {
    weights: Vec<u64>,
    /// First a count of occurrences, then the place for the next position.
    slots: Vec<usize>,
    neighbours: Vec<u32>,
    occurrences: Vec<(u32, u32)>,
}

impl Side {
    #[inline(always)]
    fn add(&mut self, neighbour: u32, position: usize, weight: u64) {
        let at = neighbour as usize;
        if self.slots[at] == 0 {
            self.neighbours.push(neighbour);
        }
        self.slots[at] += 1;
        self.weights[at] += weight;
        self.occurrences.push((neighbour, position as u32));
    }
}

pub struct Pairs {
    cells: Vec<Cell>,
    frequent: Frequent,
    /// Each token's length in cells.
    lengths: Vec<u32>,
    pairs: HashMap<u64, Pair>,
    positions: Vec<u32>,
    /// The pairs that have come into being and are not yet ranked, with their counts.
    pub fresh: Vec<(u64, u64)>,
    sides: [Side; 2],
    threshold: u64,
}

impl Pairs {
    /// `words` are distinct, each with its count, and made of symbols below `alphabet_size`.
    pub fn new<W: Iterator<Item = u32>>(
        words: impl Iterator<Item = (W, u64)>,
        alphabet_size: usize,
        job: &Job,
    ) -> Result<Pairs> {
        let (cells, frequent) = lay_out(words, job)?;
        let lengths = vec![1; alphabet_size];
        let (pairs, positions, fresh, sides) = Default::default();
        let mut pairs = Pairs { cells, frequent, lengths, pairs, positions, fresh, sides, threshold: 1 };
        pairs.index_all(job)?;
        Ok(pairs)
    }

    /// Pairs that are rarer than this may be forgotten. Most pairs are far too rare ever to merge.
    pub fn threshold(&self) -> u64 {
        self.threshold
    }

    pub fn raise_threshold(&mut self, count: u64) {
        self.threshold = self.threshold.max(count);
    }

    /// Finds every pair afresh.
    pub fn index_all(&mut self, job: &Job) -> Result<()> {
        (self.pairs, self.positions, self.fresh, self.threshold) =
            (HashMap::default(), Vec::new(), Vec::new(), 1);
        let Pairs { cells, frequent, lengths, .. } = &*self;
        // The last cell is a gap. Once tokens are longer than a cell, only the first cell is sure to start one.
        let end = cells.len() - 1;
        let size = if lengths.last() == Some(&1) { end.div_ceil(job.threads()) } else { end }
            .max(FEWEST_CELLS_PER_TASK);
        let find =
            |start: usize| Occurrences::find(cells, start..end.min(start + size), frequent, lengths, job);
        let found = job.map((0..end).step_by(size), find)?;
        let mut runs = collected(found.iter().flat_map(|Occurrences { pairs, positions }| {
            pairs.iter().map(|&(key, count, [start, end])| (key, count, &positions[start..end]))
        }));
        job.sort_here_by(&mut runs, |a, b| a.0.cmp(&b.0).then_with(|| a.2[0].cmp(&b.2[0])))?;
        job.append_all(&mut self.positions, &collected(runs.iter().map(|run| run.2)))?;
        let mut first = 0;
        for runs in runs.chunk_by(|a, b| a.0 == b.0) {
            let (key, count) = (runs[0].0, runs.iter().map(|run| run.1).sum());
            let occurrences: usize = runs.iter().map(|run| run.2.len()).sum();
            self.pairs.grown_for(1).insert(key, Pair { count, first, occurrences: occurrences as u32 });
            self.fresh.grown_for(1).push((key, count));
            first += occurrences;
        }
        Ok(())
    }

    /// `None` once a pair no longer occurs, or is forgotten. Until then its count only falls.
    #[inline]
    pub fn count(&self, key: u64) -> Option<u64> {
        self.pairs.get(&key).map(|pair| pair.count)
    }

    /// How often each token occurs, before any merge.
    pub fn symbol_counts(&self) -> Vec<u64> {
        let mut counts = vec![0; self.lengths.len()];
        let symbols = self.cells.iter().enumerate().filter(|(_, cell)| cell.token() != NO_TOKEN);
        symbols.for_each(|(at, &cell)| counts[cell.token() as usize] += self.frequent.weight(cell, at));
        counts
    }

    /// Joins the pair wherever it occurs, into a token with the next id, and returns how often that occurs.
    pub fn merge(&mut self, left: u32, right: u32) -> u64 {
        let new = self.lengths.len() as u32;
        self.lengths.push(self.lengths[left as usize] + self.lengths[right as usize]);
        for side in &mut self.sides {
            side.weights.resize(self.lengths.len(), 0);
            side.slots.resize(self.lengths.len(), 0);
        }
        let merged = self.replace(left, right, new);
        // In `abab`, the first merge makes the pair (new, a) and the second ends it. So the right goes first.
        self.settle(1, |after| pair_key(right, after), |after| pair_key(new, after));
        self.settle(0, |before| pair_key(before, left), |before| pair_key(before, new));
        merged
    }

    fn replace(&mut self, left: u32, right: u32, new: u32) -> u64 {
        let Some(pair) = self.pairs.remove(&pair_key(left, right)) else { return 0 };
        let mut merged = 0;
        let positions = &self.positions[pair.first..][..pair.occurrences as usize];
        let (cells, lengths) = (&mut self.cells[..], &self.lengths[..]);
        let [before_side, after_side] = &mut self.sides;
        before_side.occurrences.grown_for(positions.len());
        after_side.occurrences.grown_for(positions.len());
        let (left_length, new_length) = (lengths[left as usize] as usize, lengths[new as usize] as usize);
        for (index, at) in positions.iter().map(|&at| at as usize).enumerate() {
            if let Some(&ahead) = positions.get(index + PREFETCH_AHEAD) {
                prefetch(cells.as_ptr().wrapping_add(ahead as usize));
            }
            if cells[at].token() != left || cells[at + left_length].token() != right {
                continue;
            }
            cells[at + left_length].set_token(NO_TOKEN);
            cells[at].set_token(new);
            cells[at + new_length - 1].set_token(new);
            let weight = self.frequent.weight(cells[at], at);
            let (before, after) = (cells[at - 1].token(), cells[at + new_length].token());
            if before != NO_TOKEN {
                before_side.add(before, at - lengths[before as usize] as usize, weight);
            }
            if after != NO_TOKEN {
                after_side.add(after, at, weight);
            }
            merged += weight;
        }
        merged
    }

    /// Moves each neighbour's weight from the pair that it was in to the pair that it is in now.
    fn settle(&mut self, side: usize, old_key: impl Fn(u32) -> u64, new_key: impl Fn(u32) -> u64) {
        let Side { weights, slots, neighbours, occurrences } = &mut self.sides[side];
        let mut first = self.positions.len();
        // The positions of pairs that are too rare go after the others, and are then dropped.
        let mut rare = first + occurrences.len();
        self.pairs.grown_for(neighbours.len());
        self.positions.grown_for(occurrences.len()).resize(rare, 0);
        for &neighbour in neighbours.iter() {
            let count = std::mem::take(&mut weights[neighbour as usize]);
            if let Some(old) = self.pairs.get_mut(&old_key(neighbour)) {
                old.count -= count;
                if old.count < self.threshold {
                    self.pairs.remove(&old_key(neighbour));
                }
            }
            let slot = &mut slots[neighbour as usize];
            if count < self.threshold {
                rare -= *slot;
                *slot = rare;
                continue;
            }
            let found = std::mem::replace(slot, first);
            self.pairs.insert(new_key(neighbour), Pair { count, first, occurrences: found as u32 });
            self.fresh.push((new_key(neighbour), count));
            first += found;
        }
        for (neighbour, position) in occurrences.drain(..) {
            self.positions[slots[neighbour as usize]] = position;
            slots[neighbour as usize] += 1;
        }
        self.positions.truncate(first);
        neighbours.drain(..).for_each(|neighbour| slots[neighbour as usize] = 0);
    }
}
