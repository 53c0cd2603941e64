//! Joins phrases in a corpus that is already ids.

use foldhash::HashMap;

use super::{IdCorpus, NO_ID, WordsBuilder};
use crate::Result;
use crate::runtime::{Job, collected, filled, row_ranges, split_lengths};
use crate::text::PhrasePass;

const IDS_PER_TASK: usize = 1 << 16;

impl IdCorpus {
    pub(super) fn join_phrases(&mut self, pass: &PhrasePass, job: &Job) -> Result<()> {
        let id_pair = |(first, second)| self.words.id(first).zip(self.words.id(second));
        let pairs: Vec<(u32, u32)> = pass.pairs().filter_map(id_pair).collect();
        let uses = self.replace_pairs(&pairs, job)?;

        let mut counts = std::mem::take(&mut self.counts);
        for (&(first, second), &count) in pairs.iter().zip(&uses) {
            counts[first as usize] -= count;
            counts[second as usize] -= count;
        }
        counts.extend(uses);
        let phrases: Vec<String> =
            pairs.iter().map(|&(a, b)| PhrasePass::joined(self.words.get(a), self.words.get(b))).collect();
        // The text may have had `new_york` as a word too.
        self.sort_words(self.words.clone().iter().chain(phrases.iter().map(String::as_str)), &counts, job)
    }

    /// Takes a spelling and a count for each id, and renumbers the words in code point order. Equal ones become
    /// one. Those with a count of 0 vanish from the rows, and so does the id after the last.
    pub fn sort_words<'a>(
        &mut self,
        spellings: impl Iterator<Item = &'a str>,
        counts: &[u64],
        job: &Job,
    ) -> Result<()> {
        let mut sorted: Vec<(&str, usize)> = collected(spellings.zip(0..).filter(|&(_, id)| counts[id] > 0));
        // The stable sort is the one that gains from the words being in order already.
        sorted.sort();
        let (mut words, mut new_ids) = (WordsBuilder::default(), filled(NO_ID, counts.len() + 1));
        self.counts.clear();
        for equal in sorted.chunk_by(|a, b| a.0 == b.0) {
            let new_id = words.push(equal[0].0);
            equal.iter().for_each(|&(_, id)| new_ids[id] = new_id);
            self.counts.push(equal.iter().map(|&(_, id)| counts[id]).sum());
        }
        self.words = words.finish();
        self.rename_all(&new_ids, job)
    }

    /// Numbers the pairs after the words. Where one occurs, its id replaces its first word, and the id after
    /// the last pair's replaces its second. Returns how often each did.
    fn replace_pairs(&mut self, pairs: &[(u32, u32)], job: &Job) -> Result<Vec<u64>> {
        let numbers: HashMap<(u32, u32), usize> = pairs.iter().copied().zip(0..).collect();
        let words = self.words.len();
        let (mut opens, mut closes) = (vec![false; words], vec![false; words]);
        pairs
            .iter()
            .for_each(|&(first, second)| (opens[first as usize], closes[second as usize]) = (true, true));
        let (offsets, ranges) = (&self.offsets, row_ranges(&self.offsets, IDS_PER_TASK));
        let parts =
            split_lengths(&mut self.ids, ranges.iter().map(|rows| offsets[rows.end] - offsets[rows.start]));
        let init = || vec![0; pairs.len()];
        let tallies = job.for_each(ranges.into_iter().zip(parts), init, |uses, (rows, ids)| {
            for row in split_lengths(ids, rows.map(|row| offsets[row + 1] - offsets[row])) {
                let mut at = 1;
                while at < row.len() {
                    let pair = (row[at - 1], row[at]);
                    if opens[pair.0 as usize] & closes[pair.1 as usize]
                        && let Some(&number) = numbers.get(&pair)
                    {
                        (row[at - 1], row[at]) = ((words + number) as u32, (words + pairs.len()) as u32);
                        uses[number] += 1;
                        at += 1;
                    }
                    at += 1;
                }
            }
            Ok(())
        })?;
        Ok((0..pairs.len()).map(|number| tallies.iter().map(|uses| uses[number]).sum()).collect())
    }
}
