//! Adding counts up: those of two corpora, or those of words that become one.

use std::cmp::Reverse;

use super::numbers::Number;
use super::{FIRST_WORD, Level, NgramCounts, Numbers, START, UNKNOWN_WORD};
use crate::runtime::{Buffer, Job, collected, split_lengths};
use crate::vocab::{NO_ID, Words, halves, pair_key};
use crate::{Error, Result, ensure};

impl NgramCounts {
    /// The counts of both corpora, with this one's segmenter.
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
        let mut kept: Vec<u32> = collected(ordinary().filter(|&id| count(id) >= min_count));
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
    let (mut levels, mut counts) = (Vec::<Level>::new(), Vec::<Numbers>::new());
    // For each part, the new index of each n-gram of the level before.
    let mut moved: Vec<Buffer<u32>> = parts.iter().map(|_| vec![0].into()).collect();
    for depth in 0..order {
        // Each n-gram's new key, and its part and its index there, packed in the same way.
        let mut entries: Buffer<[u64; 2]> =
            Buffer::zeroed(parts.iter().map(|(part, _)| part.levels[depth].size()).sum())?;
        let shares = split_lengths(&mut entries, parts.iter().map(|(part, _)| part.levels[depth].size()));
        job.map(
            parts.iter().zip(&mut moved).zip(shares).zip(0..),
            |((((part, new_ids), moved), share), number)| {
                let renamed = |symbol: u32| {
                    symbol.checked_sub(FIRST_WORD).map_or(symbol, |id| new_ids[id as usize] + FIRST_WORD)
                };
                let (level, parents) = (&part.levels[depth], &moved[..]);
                for (at, parent) in level.parents().enumerate() {
                    share[at] =
                        [pair_key(parents[parent], renamed(level.symbols[at])), pair_key(number, at as u32)];
                    job.check_at(at)?;
                }
                *moved = Buffer::zeroed(level.size())?;
                Ok(())
            },
        )?;
        job.sort_by(&mut entries, |a, b| a[0].cmp(&b[0]))?;
        let distinct =
            add_equals(&mut entries, &mut moved, |part, at| parts[part].0.counts[depth].get(at), job)?;
        let entries = &entries[..distinct];
        levels.push(Level::of_keys(
            entries.iter().map(|entry| entry[0]),
            levels.last().map_or(1, Level::size),
        )?);
        // The counts get the width that counting in one go would give them, so that the saved bytes are the same.
        let is_narrow = counts.first().map_or_else(
            || {
                let total = entries.iter().map(|entry| u128::from(entry[1])).sum::<u128>();
                u32::try_from(total - u128::from(entries[START as usize][1]) + u128::from(FIRST_WORD)).is_ok()
            },
            |unigrams| matches!(unigrams, Numbers::Narrow(_)),
        );
        let sums = entries.iter().map(|entry| entry[1]);
        counts.push(if is_narrow {
            u32::pack(Buffer::of(sums.map(u32::of))?)
        } else {
            u64::pack(Buffer::of(sums)?)
        });
        job.advance(1);
    }
    Ok(NgramCounts { segmenter: parts[0].0.segmenter.clone(), words, levels, counts })
}

/// Leaves each distinct key with its sum at the front of `entries`, and returns how many there are.
fn add_equals(
    entries: &mut [[u64; 2]],
    moved: &mut [Buffer<u32>],
    count: impl Fn(usize, usize) -> u64,
    job: &Job,
) -> Result<usize> {
    let mut distinct = 0;
    for index in 0..entries.len() {
        let [key, origin] = entries[index];
        if distinct == 0 || entries[distinct - 1][0] != key {
            entries[distinct] = [key, 0];
            distinct += 1;
        }
        let ([part, at], sum) = (halves(origin), &mut entries[distinct - 1][1]);
        moved[part][at] = distinct as u32 - 1;
        *sum = sum
            .checked_add(count(part, at))
            .ok_or_else(|| Error::Input("a count would pass the limit of 2^64".into()))?;
        job.check_at(index)?;
    }
    Ok(distinct)
}
