//! Adding counts up: those of two corpora, or those of words that become one.

use std::cmp::Reverse;

use super::numbers::Number;
use super::{FIRST_WORD, Level, NgramCounts, Numbers, START, UNKNOWN_WORD, Union};
use crate::runtime::{Buffer, Job, collected};
use crate::text::spacing::SpacingCounts;
use crate::vocab::{NO_ID, Words};
use crate::{Result, ensure};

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
        ensure!(
            self.sentences == other.sentences,
            Input,
            "counts that differ in sentences= cannot be merged"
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
    let symbols = Vec::from_iter(
        parts
            .iter()
            .map(|(_, new_ids)| collected((0..FIRST_WORD).chain(new_ids.iter().map(|id| id + FIRST_WORD)))),
    );
    let mut union = Union::new(&symbols);
    for depth in 0..order {
        let own_levels = Vec::from_iter(parts.iter().map(|(part, _)| &part.levels[depth]));
        let (level, entries) =
            union.next_level(&own_levels, |part, at| parts[part].0.counts[depth].get(at), job)?;
        levels.push(level);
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
    let spacings = parts.iter().filter_map(|(part, _)| part.spacing.as_ref());
    let spacing = spacings.clone().next().map(|_| SpacingCounts::merged(spacings));
    let (segmenter, sentences) = (parts[0].0.segmenter.clone(), parts[0].0.sentences);
    Ok(NgramCounts { segmenter, words, levels, counts, sentences, spacing })
}
