//! The n-grams of several tries as one trie, a level at a time.

use super::Level;
use crate::runtime::{Buffer, Job, split_lengths};
use crate::vocab::{halves, pair_key};
use crate::{Error, Result};

pub struct Union<'a> {
    /// For each trie, what each of its symbols is in the union. Several may become one.
    symbols: &'a [Vec<u32>],
    /// For each trie, the new index of each n-gram of the level before.
    moved: Vec<Buffer<u32>>,
    parents: usize,
}

impl<'a> Union<'a> {
    pub fn new(symbols: &'a [Vec<u32>]) -> Self {
        Union { symbols, moved: symbols.iter().map(|_| vec![0].into()).collect(), parents: 1 }
    }

    /// From the next level of each trie; the last tries may have ended. Also returns each n-gram's key, and the sum of
    /// what `count` gives for its trie and index wherever it comes from.
    pub fn next_level(
        &mut self,
        levels: &[&Level],
        count: impl Fn(usize, usize) -> u64,
        job: &Job,
    ) -> Result<(Level, Buffer<[u64; 2]>)> {
        // Each n-gram's new key, and its trie and its index there, packed in the same way.
        let mut entries: Buffer<[u64; 2]> = Buffer::zeroed(levels.iter().map(|level| level.size()).sum())?;
        let shares = split_lengths(&mut entries, levels.iter().map(|level| level.size()));
        let tries = levels.iter().zip(self.symbols).zip(&mut self.moved);
        job.map(tries.zip(shares).zip(0..), |((((level, symbols), moved), share), number)| {
            let parents = &moved[..];
            for (at, parent) in level.parents().enumerate() {
                share[at] = [
                    pair_key(parents[parent], symbols[level.symbols[at] as usize]),
                    pair_key(number, at as u32),
                ];
                job.check_at(at)?;
            }
            *moved = Buffer::zeroed(level.size())?;
            Ok(())
        })?;
        job.sort_by(&mut entries, |a, b| a[0].cmp(&b[0]))?;
        let distinct = add_equals(&mut entries, &mut self.moved, count, job)?;
        entries.truncate(distinct);
        let parents = std::mem::replace(&mut self.parents, distinct);
        Ok((Level::of_keys(entries.iter().map(|entry| entry[0]), parents)?, entries))
    }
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
