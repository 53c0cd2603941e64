//! Removes the rare n-grams from a model whose weights were estimated with their removal in mind.

use super::LanguageModel;
use super::evidence::Evidence;
use super::model::unknown_symbol;
use crate::Result;
use crate::ngram::{FIRST_WORD, Level};
use crate::runtime::{Buffer, Job, collected};
use crate::vocab::{NO_ID, pair_key};

impl LanguageModel {
    pub(super) fn pruned(mut self, evidence: &Evidence<'_>, job: &Job) -> Result<LanguageModel> {
        // The new index of each n-gram of the level before, and of each unigram.
        let (mut moved, mut symbols) = (Buffer::from(vec![0]), Vec::new());
        for depth in 0..self.order() {
            let level = &self.levels[depth];
            let parents = std::mem::replace(&mut moved, Buffer::zeroed(level.size())?);
            moved.fill(NO_ID);
            let (mut keys, mut kept) = (Buffer::default(), Buffer::<u32>::default());
            for (at, parent) in level.parents().enumerate().filter(|&(at, _)| evidence.is_kept(depth, at)) {
                job.check_at(kept.len())?;
                let symbol = if depth == 0 { kept.len() as u32 } else { symbols[level.symbols[at] as usize] };
                // No part of an n-gram is rarer than it is, unless the counts are damaged.
                if parents[parent] != NO_ID && symbol != NO_ID {
                    moved[at] = kept.len() as u32;
                    keys.push(pair_key(parents[parent], symbol))?;
                    kept.push(at as u32)?;
                }
            }
            let parent_count = if depth == 0 { 1 } else { self.levels[depth - 1].size() };
            self.levels[depth] = Level::of_keys(keys.iter().copied(), parent_count)?;
            for weights in
                [self.probabilities.get_mut(depth), self.backoffs.get_mut(depth)].into_iter().flatten()
            {
                *weights = Buffer::of(kept.iter().map(|&at| weights[at as usize]))?.into();
            }
            if depth == 0 {
                self.words = self
                    .words
                    .select(&collected(kept.iter().filter_map(|symbol| symbol.checked_sub(FIRST_WORD))));
                (self.unknown, symbols) = (unknown_symbol(&self.words), moved.to_vec());
            }
            job.check()?;
        }
        Ok(self)
    }
}
