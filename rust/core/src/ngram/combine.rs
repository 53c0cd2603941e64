//! Adding counts up: those of two corpora, or those of words that become one.

use std::cmp::Reverse;

use super::numbers::Number;
use super::{FIRST_WORD, Level, NgramCounts, UNKNOWN_WORD};
use crate::runtime::Job;
use crate::vocab::{NO_ID, Words};
use crate::{Error, Result, ensure};

impl NgramCounts {
    /// The counts of both corpora, cut as this one was.
    pub fn merged(&self, other: &NgramCounts, job: &Job) -> Result<NgramCounts> {
        ensure!(
            self.order() == other.order(),
            Input,
            "counts of orders {} and {} cannot be merged",
            self.order(),
            other.order()
        );
        let (words, new_ids) = Words::merged(&[&self.words, &other.words]);
        combine(words, &Vec::from_iter([self, other].into_iter().zip(new_ids)), self.order(), job)
    }

    /// Up to `order`, with `<unk>` in place of all but the `most` commonest words that occur `min_count` times.
    /// `None` if that changes nothing.
    pub fn limited(
        &self,
        most: usize,
        min_count: u64,
        order: usize,
        job: &Job,
    ) -> Result<Option<NgramCounts>> {
        let count = |id: u32| self.counts[0].get((id + FIRST_WORD) as usize);
        let ordinary = || (0..self.words.len() as u32).filter(|&id| self.words.get(id) != UNKNOWN_WORD);
        let mut kept: Vec<u32> = ordinary().filter(|&id| count(id) >= min_count).collect();
        if kept.len() > most {
            kept.sort_by_key(|&id| Reverse(count(id)));
            kept.truncate(most);
            kept.sort_unstable();
        } else if kept.len() == ordinary().count() {
            return Ok(None);
        }
        ensure!(
            !kept.is_empty(),
            Input,
            "no word occurs min_count={min_count} times; lower it, or give more text"
        );
        let (words, places) = Words::merged(&[&self.words.select(&kept), &Words::from_iter([UNKNOWN_WORD])]);
        let new_ids =
            words.ids_of(&self.words, job)?.into_iter().map(|id| if id == NO_ID { places[1][0] } else { id });
        combine(words, &[(self, new_ids.collect())], order, job).map(Some)
    }
}

/// Each part comes with the new id of each of its words.
fn combine(words: Words, parts: &[(&NgramCounts, Vec<u32>)], order: usize, job: &Job) -> Result<NgramCounts> {
    job.begin("merging n-grams", Some(order as u64));
    let (mut levels, mut counts) = (Vec::<Level>::new(), Vec::new());
    // For each part, the new index of each n-gram of the level before.
    let mut moved = vec![vec![0]; parts.len()];
    for depth in 0..order {
        let mut entries: Vec<(u64, u32, u32)> = Vec::new();
        for ((part, new_ids), number) in parts.iter().zip(0..) {
            let renamed = |symbol: u32| {
                symbol.checked_sub(FIRST_WORD).map_or(symbol, |id| new_ids[id as usize] + FIRST_WORD)
            };
            let (level, parents) = (&part.levels[depth], std::mem::take(&mut moved[number as usize]));
            let ngrams = level.parents().zip(level.symbols.iter()).zip(0..);
            entries.extend(
                ngrams.map(|((parent, &symbol), at)| {
                    (Level::key(parents[parent], renamed(symbol)), number, at)
                }),
            );
            moved[number as usize] = vec![0; level.size()];
            job.check()?;
        }
        job.sort_by(&mut entries, |a, b| a.0.cmp(&b.0))?;
        let (mut keys, mut sums) = (Vec::new(), Vec::new());
        for equal in entries.chunk_by(|a, b| a.0 == b.0) {
            let sum = equal.iter().try_fold(0u64, |sum, &(_, part, at)| {
                moved[part as usize][at as usize] = keys.len() as u32;
                sum.checked_add(parts[part as usize].0.counts[depth].get(at as usize))
            });
            sums.push(sum.ok_or_else(|| Error::Input("a count would pass the limit of 2^64".into()))?);
            keys.push(equal[0].0);
            if keys.len() % (1 << 20) == 0 {
                job.check()?;
            }
        }
        levels.push(Level::of_keys(keys.into_iter(), levels.last().map_or(1, Level::size))?);
        counts.push(sums);
        job.advance(1);
    }
    // As wide as counting at once would make them, so that the saved bytes are the same.
    let positions = counts[0].iter().map(|&count| u128::from(count)).sum::<u128>()
        - u128::from(counts[0][super::START as usize]);
    let is_narrow = u32::try_from(positions + u128::from(FIRST_WORD)).is_ok();
    let pack = |sums: Vec<u64>| {
        if is_narrow { u32::pack(sums.into_iter().map(u32::of).collect()) } else { u64::pack(sums) }
    };
    Ok(NgramCounts {
        cut: parts[0].0.cut.clone(),
        words,
        levels,
        counts: counts.into_iter().map(pack).collect(),
    })
}
