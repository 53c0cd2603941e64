//! Corpora made of other corpora.

use super::{IdCorpus, Words};
use crate::Result;
use crate::runtime::{Buffer, Job, collected, copied, zeroed};

const WORDS_PER_TASK: usize = 1 << 14;

impl IdCorpus {
    /// Gives all these one vocabulary, in code point order.
    pub fn share_words(corpora: &mut [IdCorpus], job: &Job) -> Result<()> {
        let (words, _) = Words::merged(&Vec::from_iter(corpora.iter().map(|corpus| &corpus.words)));
        corpora.iter_mut().try_for_each(|corpus| corpus.adopt(&words, job))
    }

    /// Each row has that row of all the `corpora` in turn. They share their words, and have equally many rows.
    pub fn side_by_side(corpora: &[&IdCorpus], job: &Job) -> Result<IdCorpus> {
        let first = corpora[0];
        let mut ids = Buffer::zeroed(corpora.iter().map(|corpus| corpus.ids.len()).sum())?;
        let (mut offsets, mut counts) = (Buffer::zeroed(first.offsets.len())?, zeroed(first.words.len()));
        let (all_ids, mut end) = (&mut ids[..], 0);
        for (row, offset) in offsets[1..].iter_mut().enumerate() {
            for own in corpora.iter().map(|corpus| corpus.row(row)) {
                all_ids[end..end + own.len()].copy_from_slice(own);
                end += own.len();
            }
            *offset = end;
            job.check_at(row)?;
        }
        for corpus in corpora {
            counts.iter_mut().zip(&corpus.counts).for_each(|(total, count): (&mut u64, _)| *total += count);
        }
        let is_tokenized = corpora.iter().any(|corpus| corpus.is_tokenized);
        Ok(IdCorpus {
            words: first.words.clone(),
            counts,
            rows: first.rows,
            is_tokenized,
            ids,
            offsets,
            spacing: None,
        })
    }

    /// A copy with each word as `spell` writes it, and without those for which it has no spelling.
    pub fn respelled(&self, spell: impl Fn(&str) -> Option<String> + Sync, job: &Job) -> Result<IdCorpus> {
        let tasks = (0..self.words.len()).step_by(WORDS_PER_TASK);
        let spellings = job.map(tasks, |first| {
            let ids = first..self.words.len().min(first + WORDS_PER_TASK);
            Ok(Vec::from_iter(ids.map(|id| spell(self.words.get(id as u32)))))
        })?;
        let spellings = || spellings.iter().flatten();
        let counts =
            collected(spellings().zip(&self.counts).map(|(word, &count)| word.as_ref().map_or(0, |_| count)));
        let mut copy = IdCorpus {
            rows: self.rows,
            ids: copied(&self.ids).into(),
            offsets: copied(&self.offsets).into(),
            ..IdCorpus::counted(self.words.clone(), Vec::new())
        };
        copy.sort_words(spellings().map(|word| word.as_deref().unwrap_or("")), &counts, job)?;
        Ok(copy)
    }
}
