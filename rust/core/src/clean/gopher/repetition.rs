//! How much of a text is repeated n-grams of tokens.
//!
//! An n-gram can repeat only where the shorter one that it starts with does. So each length looks at fewer places.

use std::cmp::Reverse;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::runtime::{Grow, Job};

pub(super) const LONGEST_TOP: usize = 4;
pub(super) const LONGEST: usize = 10;
/// Clearing a table takes time in proportion to its room, so one that a long text has grown is not kept.
const MOST_SPARE_ROOM: usize = 8;

/// One thread's scratch space.
#[derive(Default)]
pub(super) struct Repetition {
    hashes: Vec<u64>,
    /// For each token, the characters of those before it; and then of all.
    characters: Vec<usize>,
    /// The places where an n-gram may repeat, each with a number for that n-gram.
    places: Vec<(u32, u32)>,
    numbers: HashMap<u64, u32>,
    counts: Vec<u32>,
}

impl Repetition {
    /// In characters, for each n from 2 on. Up to `LONGEST_TOP`: all the occurrences of the commonest n-gram, with
    /// spaces, if any repeats. From there: the n-grams that repeat an earlier one and do not overlap, without spaces.
    pub fn of(&mut self, tokens: &[&str], job: &Job) -> Result<[usize; LONGEST - 1]> {
        self.hashes.clear();
        self.characters.clear();
        self.characters.grown_for(tokens.len() + 1).push(0);
        self.hashes.grown_for(tokens.len());
        for (at, token) in tokens.iter().enumerate() {
            self.hashes.push(xxh3_64(token.as_bytes()));
            self.characters.push(self.characters[at] + token.chars().count());
            job.check_at(at)?;
        }
        self.places.clear();
        self.places.grown_for(tokens.len()).extend((0..tokens.len() as u32).map(|place| (place, 0)));
        let mut found = [0; LONGEST - 1];
        for (n, characters) in (2..).zip(&mut found) {
            self.keep_repeated(n, job)?;
            if self.places.is_empty() {
                break;
            }
            *characters = if n <= LONGEST_TOP { self.in_commonest(n) } else { self.in_repeats(n) };
        }
        Ok(found)
    }

    /// Numbers the n-grams in the order of their first places, and keeps the places of those that repeat.
    fn keep_repeated(&mut self, n: usize, job: &Job) -> Result<()> {
        let Repetition { hashes, places, numbers, counts, .. } = self;
        places.truncate(places.partition_point(|&(place, _)| place as usize + n <= hashes.len()));
        numbers.clear();
        numbers.shrink_to(MOST_SPARE_ROOM * hashes.len());
        numbers.grown_for(places.len());
        counts.clear();
        for (step, (place, number)) in places.iter_mut().enumerate() {
            let start = if n == 2 { hashes[*place as usize] } else { u64::from(*number) };
            let key = start.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ hashes[*place as usize + n - 1];
            *number = *numbers.entry(key).or_insert(counts.len() as u32);
            match counts.get_mut(*number as usize) {
                Some(count) => *count += 1,
                None => counts.push(1),
            }
            job.check_at(step)?;
        }
        places.retain(|&(_, number)| counts[number as usize] > 1);
        Ok(())
    }

    fn length_at(&self, place: u32, n: usize) -> usize {
        self.characters[place as usize + n] - self.characters[place as usize]
    }

    fn in_commonest(&self, n: usize) -> usize {
        let count = |number: u32| self.counts[number as usize] as usize;
        let commonest = self.places.iter().min_by_key(|&&(_, number)| Reverse(count(number)));
        commonest.map_or(0, |&(place, number)| count(number) * (self.length_at(place, n) + n - 1))
    }

    fn in_repeats(&self, n: usize) -> usize {
        let (mut is_seen, mut total, mut free) = (vec![false; self.counts.len()], 0, 0);
        for &(place, number) in &self.places {
            if place >= free && std::mem::replace(&mut is_seen[number as usize], true) {
                total += self.length_at(place, n);
                free = place + n as u32;
            }
        }
        total
    }
}
