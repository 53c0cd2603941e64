//! The words that negatives are drawn from, in classes, so that threads can keep to rows of their own.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::alias::AliasTable;
use crate::runtime::{Random, collected};

/// In a smaller vocabulary, the classes are too uneven for threads to gain.
pub(super) const FEWEST_WORDS: usize = 1000;
pub(super) const MOST_CLASSES: usize = 8;
/// For each of a class's workers, how many tasks the class may be ahead.
const SLACK: f64 = 2.0;

pub(super) struct Class {
    pub words: AliasTable,
    /// Runs of `2^run_bits` words belong to the classes in turn.
    run_bits: u32,
    number: u32,
    classes: u32,
    /// The class's share of the whole noise distribution.
    pub share: f64,
    tasks: AtomicU64,
}

impl Class {
    #[inline(always)]
    pub fn draw(&self, random: &mut Random) -> u32 {
        let place = self.words.draw(random);
        ((place >> self.run_bits) * self.classes + self.number) << self.run_bits
            | place & ((1 << self.run_bits) - 1)
    }
}

pub(super) fn divide(weights: &[f64], classes: usize, run_bits: u32) -> Vec<Class> {
    let total: f64 = weights.iter().sum();
    let class = |number: usize| {
        let own: Vec<f64> =
            collected(weights.chunks(1 << run_bits).skip(number).step_by(classes).flatten().copied());
        let (words, share, tasks) =
            (AliasTable::new(&own), own.iter().sum::<f64>() / total, AtomicU64::new(0));
        Class { words, run_bits, number: number as u32, classes: classes as u32, share, tasks }
    };
    (0..classes).map(class).collect()
}

/// Deals the classes out to workers, each of which keeps to its own.
///
/// That is sound only while all classes are trained at once. Otherwise the model learns to tell the class that
/// is busy from the others, and not the words' meanings. So a worker that is ahead, as happens when threads
/// take turns on a core, draws from the whole vocabulary.
pub(super) struct Noise {
    whole: Class,
    /// Empty for one thread, or for a small vocabulary.
    classes: Vec<Class>,
    /// How many tasks a class may be ahead of the one that is furthest behind.
    slack: f64,
}

impl Noise {
    pub fn new(weights: &[f64], threads: usize) -> Noise {
        let count = if weights.len() < FEWEST_WORDS { 1 } else { threads.min(MOST_CLASSES) };
        // Four rows together, since neighbours may share a cache line.
        let classes = if count > 1 { divide(weights, count, 2) } else { Vec::new() };
        let whole = divide(weights, 1, 2).remove(0);
        Noise { whole, classes, slack: SLACK * threads.div_ceil(count) as f64 }
    }

    /// What a worker's next task draws from.
    pub fn next_for(&self, worker: usize) -> &Class {
        let Some(own) = self.classes.get(worker % self.classes.len().max(1)) else { return &self.whole };
        let progress = |class: &Class| class.tasks.load(Relaxed) as f64 / class.share;
        let slowest = self.classes.iter().map(progress).fold(f64::INFINITY, f64::min);
        if (progress(own) - slowest) * own.share >= self.slack {
            return &self.whole;
        }
        own.tasks.fetch_add(1, Relaxed);
        own
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uneven_workers_still_draw_by_the_weights() {
        let weights: Vec<f64> = (1..=1000).map(|rank| 1.0 / f64::from(rank)).collect();
        let (noise, mut random, mut drawn) = (Noise::new(&weights, 3), Random::new(1), [0.0; 1000]);
        for task in 0..400_000 {
            drawn[noise.next_for([0, 1, 0, 2, 0][task % 5]).draw(&mut random) as usize] += 1.0;
        }
        let total: f64 = weights.iter().sum();
        for (drawn, weight) in drawn.iter().zip(weights).take(50) {
            assert!((drawn / 400_000.0 * total / weight - 1.0).abs() < 0.1);
        }
    }
}
