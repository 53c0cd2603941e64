//! The pairs of neighbouring tokens in a set of words. Each knows where it occurs, so that a merge touches only
//! its own occurrences.

use foldhash::HashMap;

use crate::runtime::{Grow, Job, copied, zeroed};
use crate::simd::prefetch;
use crate::vocab::pair_key;
use crate::{Result, ensure};

/// Fills the cells between two words, and inside a token. Given as a symbol, it splits a word: no pair spans it.
pub const NO_TOKEN: u32 = u32::MAX;
const PREFETCH_AHEAD: usize = 12;
/// Up to this size of alphabet, the first pairs are indexed without hashing.
const DENSE_ALPHABET: usize = 512;

/// One first symbol of one distinct word. A token's id stands in its first cell and in its last, so both of
/// its neighbours are one step away.
#[derive(Clone, Copy)]
struct Cell {
    token: u32,
    /// Where the word's count is in `Pairs::weights`.
    weight: u32,
}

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
    weights: Vec<u64>,
    /// Each token's length in cells.
    lengths: Vec<u32>,
    pairs: HashMap<u64, Pair>,
    positions: Vec<u32>,
    /// The pairs that have come into being and are not yet ranked, with their counts.
    pub fresh: Vec<(u64, u64)>,
    sides: [Side; 2],
}

impl Pairs {
    /// `words` are distinct, each with its count, and made of symbols below `alphabet_size`.
    pub fn new<W: Iterator<Item = u32>>(
        words: impl Iterator<Item = (W, u64)>,
        alphabet_size: usize,
        job: &Job,
    ) -> Result<Pairs> {
        let gap = Cell { token: NO_TOKEN, weight: 0 };
        let (mut cells, mut weights, mut weight_places) = (vec![gap], Vec::new(), HashMap::default());
        for (index, (symbols, count)) in words.enumerate() {
            let weight = *weight_places.entry(count).or_insert_with(|| {
                weights.push(count);
                weights.len() as u32 - 1
            });
            // A word has no more symbols than bytes.
            cells.grown_for(symbols.size_hint().1.unwrap_or(0) + 1);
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
        let (pairs, positions, fresh, sides) = Default::default();
        let mut trainer = Pairs { cells, weights, lengths, pairs, positions, fresh, sides };
        trainer.index_first_pairs(alphabet_size, job)?;
        Ok(trainer)
    }

    /// A counting sort of all positions by their pair.
    fn index_first_pairs(&mut self, alphabet_size: usize, job: &Job) -> Result<()> {
        let mut keys = Vec::new();
        let mut numbers: HashMap<u64, u32> = HashMap::default();
        let mut dense = vec![NO_TOKEN; alphabet_size.min(DENSE_ALPHABET).pow(2)];
        let mut number = |left: u32, right: u32| {
            let number = match alphabet_size {
                ..=DENSE_ALPHABET => &mut dense[left as usize * alphabet_size + right as usize],
                _ => numbers.grown_for(1).entry(pair_key(left, right)).or_insert(NO_TOKEN),
            };
            if *number == NO_TOKEN {
                *number = keys.len() as u32;
                keys.grown_for(1).push(pair_key(left, right));
            }
            *number as usize
        };
        let (mut slots, mut counts) = (Vec::new(), Vec::new());
        each_pair(&self.cells, job, |left, right, at| {
            let pair = number(left, right);
            if pair == slots.len() {
                slots.grown_for(1).push(0);
                counts.grown_for(1).push(0);
            }
            slots[pair] += 1;
            counts[pair] += self.weights[self.cells[at].weight as usize];
        })?;
        let (sizes, mut total) = (copied(&slots), 0);
        slots.iter_mut().for_each(|slot| total += std::mem::replace(slot, total));
        self.positions = zeroed(total);
        each_pair(&self.cells, job, |left, right, at| {
            let slot = &mut slots[number(left, right)];
            self.positions[*slot] = at as u32;
            *slot += 1;
        })?;
        self.pairs.grown_for(keys.len());
        self.fresh.grown_for(keys.len());
        for (((key, count), end), size) in keys.into_iter().zip(counts).zip(slots).zip(sizes) {
            self.pairs.insert(key, Pair { count, first: end - size, occurrences: size as u32 });
            self.fresh.push((key, count));
        }
        Ok(())
    }

    /// `None` once a pair no longer occurs. Until then its count only falls.
    #[inline]
    pub fn count(&self, key: u64) -> Option<u64> {
        self.pairs.get(&key).map(|pair| pair.count)
    }

    /// How often each token occurs, before any merge.
    pub fn symbol_counts(&self) -> Vec<u64> {
        let mut counts = vec![0; self.lengths.len()];
        let symbols = self.cells.iter().filter(|cell| cell.token != NO_TOKEN);
        symbols.for_each(|cell| counts[cell.token as usize] += self.weights[cell.weight as usize]);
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
            merged += weight;
        }
        merged
    }

    /// Moves each neighbour's weight from the pair that it was in to the pair that it is in now.
    fn settle(&mut self, side: usize, old_key: impl Fn(u32) -> u64, new_key: impl Fn(u32) -> u64) {
        let Side { weights, slots, neighbours, occurrences } = &mut self.sides[side];
        let mut first = self.positions.len();
        self.pairs.grown_for(neighbours.len());
        self.positions.grown_for(occurrences.len());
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
            self.fresh.push((new_key(neighbour), count));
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

#[inline]
fn each_pair(cells: &[Cell], job: &Job, mut visit: impl FnMut(u32, u32, usize)) -> Result<()> {
    for (at, two) in cells.windows(2).enumerate() {
        if two[0].token != NO_TOKEN && two[1].token != NO_TOKEN {
            visit(two[0].token, two[1].token, at);
        }
        job.check_at(at)?;
    }
    Ok(())
}
