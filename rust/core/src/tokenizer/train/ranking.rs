//! Which pair merges next. Ties go to the smaller left id, then the smaller right id.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::pairs::Pairs;
use crate::Result;
use crate::runtime::{Grow, Job};
use crate::vocab::halves;

pub trait Ranking {
    /// Takes the best pair out of the running. The caller merges it, or passes it over.
    fn pop_best(&mut self, pairs: &mut Pairs, job: &Job) -> Result<Option<u64>>;

    /// The pair has become the next token, `count` times.
    fn merged(&mut self, key: u64, count: u64, pairs: &mut Pairs);
}

/// Counts only fall, so an entry is corrected when it comes to the top.
///
/// The best count falls a little faster than one over the number of merges. So a bound that falls with its square
/// is nearly sure to stay below the last merge's count, and rarer pairs are forgotten. If it proves too high, all
/// pairs are found again, so the merges never depend on it.
pub struct ByFrequency {
    /// Only the pairs at `level` or above are kept in order. The others wait by their level.
    queue: BinaryHeap<(u64, Reverse<u64>)>,
    level: usize,
    waiting: Vec<Vec<u64>>,
    done: usize,
    /// The number of merges that are wanted; `None` once the bound has failed.
    goal: Option<usize>,
}

/// Keeps the bound below the last counts, which fall in whole steps.
const MARGIN: f64 = 0.7;

/// Rises with the count, by four for each doubling.
fn level(count: u64) -> usize {
    ((count as f32).to_bits() >> 21) as usize
}

impl ByFrequency {
    pub fn new(wanted: usize) -> ByFrequency {
        let level = level(u64::MAX) + 1;
        ByFrequency {
            queue: BinaryHeap::new(),
            level,
            waiting: vec![Vec::new(); level],
            done: 0,
            goal: Some(wanted),
        }
    }

    #[inline]
    fn push(&mut self, key: u64, count: u64) {
        if level(count) >= self.level {
            self.queue.grown_for(1).push((count, Reverse(key)));
        } else {
            self.waiting[level(count)].grown_for(1).push(key);
        }
    }

    /// The most frequent of the pairs that are known, and its count.
    fn pop(&mut self, pairs: &mut Pairs) -> Option<(u64, u64)> {
        pairs.fresh.drain(..).for_each(|(key, count)| self.push(key, count));
        loop {
            let Some((queued, Reverse(key))) = self.queue.pop() else {
                self.level = self.level.checked_sub(1)?;
                for key in std::mem::take(&mut self.waiting[self.level]) {
                    pairs.count(key).inspect(|&count| self.push(key, count));
                }
                continue;
            };
            match pairs.count(key) {
                Some(count) if count == queued => return Some((key, count)),
                Some(count) => self.push(key, count),
                None => {}
            }
        }
    }
}

impl Ranking for ByFrequency {
    fn pop_best(&mut self, pairs: &mut Pairs, job: &Job) -> Result<Option<u64>> {
        match self.pop(pairs) {
            Some((key, count)) if count >= pairs.threshold() => Ok(Some(key)),
            _ if pairs.threshold() == 1 => Ok(None),
            _ => {
                *self = ByFrequency { goal: None, ..ByFrequency::new(0) };
                pairs.index_all(job)?;
                self.pop_best(pairs, job)
            }
        }
    }

    fn merged(&mut self, _: u64, count: u64, pairs: &mut Pairs) {
        self.done += 1;
        if let Some(goal) = self.goal {
            let progress = self.done as f64 / goal as f64;
            pairs.raise_threshold((count as f64 * progress * progress * MARGIN) as u64);
        }
    }
}

/// WordPiece's textbook score, `count(ab) / (count(a) count(b))`.
///
/// It rises whenever `a` or `b` gets rarer, which would mean ranking all their pairs again after every merge. So pairs
/// are queued by an upper bound on it. That uses `floors`, a lower bound a little below each token's count, and holds
/// until the count falls below it.
pub struct ByLikelihood {
    counts: Vec<u64>,
    floors: Vec<u64>,
    pairs_of: Vec<Vec<u64>>,
    queue: BinaryHeap<(u64, Reverse<u64>)>,
}

fn floor(count: u64) -> u64 {
    (count - count / 64).max(1)
}

/// The bits of a positive float compare as the float does.
fn score(key: u64, count: u64, token_counts: &[u64]) -> (u64, Reverse<u64>) {
    let [left, right] = halves(key).map(|token| token_counts[token] as f64);
    ((count as f64 / (left * right)).to_bits(), Reverse(key))
}

impl ByLikelihood {
    pub fn new(pairs: &Pairs) -> ByLikelihood {
        let counts = pairs.symbol_counts();
        let floors = counts.iter().copied().map(floor).collect();
        ByLikelihood { floors, pairs_of: vec![Vec::new(); counts.len()], counts, queue: BinaryHeap::new() }
    }
}

impl Ranking for ByLikelihood {
    fn pop_best(&mut self, pairs: &mut Pairs, _: &Job) -> Result<Option<u64>> {
        for (key, count) in pairs.fresh.drain(..) {
            halves(key).into_iter().for_each(|token| self.pairs_of[token].push(key));
            self.queue.grown_for(1).push(score(key, count, &self.floors));
        }
        let (mut best, mut examined) = (None, Vec::new());
        while let Some(&entry) = self.queue.peek().filter(|&&entry| Some(entry) > best) {
            self.queue.pop();
            let (_, Reverse(key)) = entry;
            let Some(count) = pairs.count(key) else { continue };
            let bound = score(key, count, &self.floors);
            // An entry below its bound has been replaced by a newer one.
            if entry > bound {
                self.queue.push(bound);
            } else if entry == bound && examined.last() != Some(&entry) {
                best = best.max(Some(score(key, count, &self.counts)));
                examined.push(entry);
            }
        }
        let Some((_, best)) = best else { return Ok(None) };
        self.queue.extend(examined.into_iter().filter(|&(_, key)| key != best));
        Ok(Some(best.0))
    }

    fn merged(&mut self, key: u64, count: u64, pairs: &mut Pairs) {
        self.counts.push(count);
        self.floors.push(floor(count));
        self.pairs_of.push(Vec::new());
        for token in halves(key) {
            self.counts[token] -= count;
            if self.counts[token] < self.floors[token] {
                self.floors[token] = floor(self.counts[token]);
                self.pairs_of[token].retain(|&key| {
                    pairs
                        .count(key)
                        .inspect(|&count| self.queue.grown_for(1).push(score(key, count, &self.floors)))
                        .is_some()
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_that_occurs_more_than_2_to_the_32_times_merges_first() {
        let words = [(vec![0, 1], 1000), (vec![2, 3], 1 << 31), (vec![2, 3, 1], (1 << 31) + 5)];
        let words = words.into_iter().map(|(symbols, count)| (symbols.into_iter(), count));
        let job = &Job::new(1);
        let best = ByFrequency::new(1).pop_best(&mut Pairs::new(words, 4, job).unwrap(), job).unwrap();
        assert_eq!(best.map(halves), Some([2, 3]));
    }
}
