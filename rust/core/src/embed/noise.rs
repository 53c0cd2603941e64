//! The words that negatives are drawn from, in classes, so that threads can keep to rows of their own.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::alias::AliasTable;
use crate::runtime::Random;

/// In a smaller vocabulary, the classes are too uneven for threads to gain.
pub(super) const FEWEST_WORDS: usize = 1000;
pub(super) const MOST_CLASSES: usize = 8;
/// How many tasks a class may be ahead of its share.
const SLACK: f64 = 8.0;

pub(super) struct Class {
    pub words: AliasTable,
    /// Runs of `2^run_bits` words belong to the classes in turn.
    run_bits: u32,
    number: u32,
    classes: u32,
    /// Of all the noise.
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
            weights.chunks(1 << run_bits).skip(number).step_by(classes).flatten().copied().collect();
        let (words, share, tasks) =
            (AliasTable::new(&own), own.iter().sum::<f64>() / total, AtomicU64::new(0));
        Class { words, run_bits, number: number as u32, classes: classes as u32, share, tasks }
    };
    (0..classes).map(class).collect()
}

/// The class for a worker's next task: its own, unless that has had more than its share.
pub(super) fn next_for(classes: &[Class], worker: usize) -> &Class {
    let done: u64 = classes.iter().map(|class| class.tasks.load(Relaxed)).sum();
    let lead = |class: &Class| class.tasks.load(Relaxed) as f64 - class.share * done as f64;
    let mut chosen = &classes[worker % classes.len()];
    if lead(chosen) > SLACK {
        chosen = classes.iter().min_by(|a, b| lead(a).total_cmp(&lead(b))).unwrap_or(chosen);
    }
    chosen.tasks.fetch_add(1, Relaxed);
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uneven_workers_still_draw_by_the_weights() {
        let weights: Vec<f64> = (1..=50).map(|rank| 1.0 / f64::from(rank)).collect();
        let (classes, mut random, mut drawn) = (divide(&weights, 3, 2), Random::new(1), [0.0; 50]);
        for task in 0..400_000 {
            drawn[next_for(&classes, usize::from(task % 10 == 0)).draw(&mut random) as usize] += 1.0;
        }
        let total: f64 = weights.iter().sum();
        for (drawn, weight) in drawn.iter().zip(weights) {
            assert!((drawn / 400_000.0 * total / weight - 1.0).abs() < 0.1);
        }
    }
}
