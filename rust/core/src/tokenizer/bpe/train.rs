//! Learns merges. Each pair knows where it occurs, so a merge touches only its own occurrences.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::merges::pair_key;
use crate::runtime::Job;
use crate::simd::prefetch;
use crate::{Result, ensure};

/// Between two words, and inside a token.
const NO_TOKEN: u32 = u32::MAX;
const PREFETCH_AHEAD: usize = 12;

/// One first symbol of one distinct word. A token's id stands in its first cell and in its last, so both of
/// its neighbours are one step away.
#[derive(Clone, Copy)]
struct Cell {
    token: u32,
    /// Where the word's count is in `Trainer::weights`.
    weight: u32,
}

struct Pair {
    count: u64,
    /// The stretch of `Trainer::positions` where it has occurred, in rising order. Some have since merged.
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

pub struct Trainer {
    cells: Vec<Cell>,
    weights: Vec<u64>,
    /// In cells, for each token.
    lengths: Vec<u32>,
    pairs: HashMap<u64, Pair>,
    positions: Vec<u32>,
    /// Counts only fall, so an entry is corrected when it comes to the top. Ties go to the smaller ids.
    queue: BinaryHeap<(u64, Reverse<u64>)>,
    sides: [Side; 2],
}

impl Trainer {
    /// `words` are distinct, each with its count, and made of symbols below `alphabet_size`.
    pub fn new<W: Iterator<Item = u32>>(
        words: impl Iterator<Item = (W, u64)>,
        alphabet_size: usize,
        job: &Job,
    ) -> Result<Trainer> {
        let gap = Cell { token: NO_TOKEN, weight: 0 };
        let (mut cells, mut weights, mut weight_places) = (vec![gap], Vec::new(), HashMap::default());
        for (index, (symbols, count)) in words.enumerate() {
            let weight = *weight_places.entry(count).or_insert_with(|| {
                weights.push(count);
                weights.len() as u32 - 1
            });
            cells.extend(symbols.map(|token| Cell { token, weight }));
            cells.push(gap);
            ensure!(
                cells.len() < u32::MAX as usize,
                Input,
                "the corpus's distinct pieces exceed the limit of 4 GiB; train on a sample"
            );
            if index % 4096 == 0 {
                job.check()?;
            }
        }
        let lengths = vec![1; alphabet_size];
        let (pairs, positions, queue, sides) = Default::default();
        let mut trainer = Trainer { cells, weights, lengths, pairs, positions, queue, sides };
        trainer.index_first_pairs(alphabet_size, job)?;
        Ok(trainer)
    }

    /// A counting sort of all positions by their pair.
    fn index_first_pairs(&mut self, alphabet_size: usize, job: &Job) -> Result<()> {
        let cells = &self.cells;
        let each_pair = |visit: &mut dyn FnMut(usize, usize)| {
            for (at, two) in cells.windows(2).enumerate() {
                if two[0].token != NO_TOKEN && two[1].token != NO_TOKEN {
                    visit(two[0].token as usize * alphabet_size + two[1].token as usize, at);
                }
                if at % (1 << 20) == 0 {
                    job.check()?;
                }
            }
            Ok(())
        };
        let (mut slots, mut counts) = (vec![0; alphabet_size.pow(2)], vec![0; alphabet_size.pow(2)]);
        each_pair(&mut |pair, at| {
            slots[pair] += 1;
            counts[pair] += self.weights[cells[at].weight as usize];
        })?;
        let mut first = 0;
        for (pair, slot) in slots.iter_mut().enumerate().filter(|(_, slot)| **slot > 0) {
            let key = pair_key((pair / alphabet_size) as u32, (pair % alphabet_size) as u32);
            self.pairs.insert(key, Pair { count: counts[pair], first, occurrences: *slot as u32 });
            self.queue.push((counts[pair], Reverse(key)));
            first += std::mem::replace(slot, first);
        }
        self.positions = vec![0; first];
        each_pair(&mut |pair, at| {
            self.positions[slots[pair]] = at as u32;
            slots[pair] += 1;
        })
    }

    /// Takes the most frequent pair out of the running. The caller merges it, or passes it over.
    pub fn pop_best(&mut self) -> Option<(u32, u32)> {
        loop {
            let (queued_count, Reverse(key)) = self.queue.pop()?;
            match self.pairs.get(&key) {
                Some(pair) if pair.count == queued_count => return Some(((key >> 32) as u32, key as u32)),
                Some(pair) => self.queue.push((pair.count, Reverse(key))),
                None => {}
            }
        }
    }

    /// Joins the pair wherever it occurs, into a token with the next id.
    pub fn merge(&mut self, left: u32, right: u32) {
        let new = self.lengths.len() as u32;
        self.lengths.push(self.lengths[left as usize] + self.lengths[right as usize]);
        for side in &mut self.sides {
            side.weights.resize(self.lengths.len(), 0);
            side.slots.resize(self.lengths.len(), 0);
        }
        self.replace(left, right, new);
        // In `abab`, the first merge makes the pair (new, a) and the second ends it. So the right goes first.
        self.settle(1, |after| pair_key(right, after), |after| pair_key(new, after));
        self.settle(0, |before| pair_key(before, left), |before| pair_key(before, new));
    }

    fn replace(&mut self, left: u32, right: u32, new: u32) {
        let Some(pair) = self.pairs.remove(&pair_key(left, right)) else { return };
        let positions = &self.positions[pair.first..][..pair.occurrences as usize];
        let (cells, lengths) = (&mut self.cells[..], &self.lengths[..]);
        let [before_side, after_side] = &mut self.sides;
        let (left_length, new_length) = (lengths[left as usize] as usize, lengths[new as usize] as usize);
        for (index, at) in positions.iter().map(|&at| at as usize).enumerate() {
            if let Some(&ahead) = positions.get(index + PREFETCH_AHEAD) {
                prefetch(cells.as_ptr().wrapping_add(ahead as usize));
            }
            if cells[at].token != left || cells[at + left_length].token != right {
                continue;
            }
            cells[at + left_length].token = NO_TOKEN;
            cells[at].token = new;
            cells[at + new_length - 1].token = new;
            let weight = self.weights[cells[at].weight as usize];
            let (before, after) = (cells[at - 1].token, cells[at + new_length].token);
            if before != NO_TOKEN {
                before_side.add(before, at - lengths[before as usize] as usize, weight);
            }
            if after != NO_TOKEN {
                after_side.add(after, at, weight);
            }
        }
    }

    /// Moves each neighbour's weight from the pair that it was in to the pair that it is in now.
    fn settle(&mut self, side: usize, old_key: impl Fn(u32) -> u64, new_key: impl Fn(u32) -> u64) {
        let Side { weights, slots, neighbours, occurrences } = &mut self.sides[side];
        let mut first = self.positions.len();
        for &neighbour in neighbours.iter() {
            let count = std::mem::take(&mut weights[neighbour as usize]);
            if let std::collections::hash_map::Entry::Occupied(mut old) = self.pairs.entry(old_key(neighbour))
            {
                old.get_mut().count -= count;
                if old.get().count == 0 {
                    old.remove();
                }
            }
            let found = std::mem::replace(&mut slots[neighbour as usize], first);
            self.pairs.insert(new_key(neighbour), Pair { count, first, occurrences: found as u32 });
            self.queue.push((count, Reverse(new_key(neighbour))));
            first += found;
        }
        self.positions.resize(first, 0);
        for (neighbour, position) in occurrences.drain(..) {
            self.positions[slots[neighbour as usize]] = position;
            slots[neighbour as usize] += 1;
        }
        neighbours.drain(..).for_each(|neighbour| slots[neighbour as usize] = 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_that_occurs_more_than_2_to_the_32_times_merges_first() {
        let words = [(vec![0, 1], 1000), (vec![2, 3], 1 << 31), (vec![2, 3, 1], (1 << 31) + 5)];
        let words = words.into_iter().map(|(symbols, count)| (symbols.into_iter(), count));
        assert_eq!(Trainer::new(words, 4, &Job::new(1)).unwrap().pop_best(), Some((2, 3)));
    }
}
