//! Adds merges to a BPE tokenizer.

use super::cells::NO_TOKEN;
use super::counting::count_pieces;
use super::pairs::Pairs;
use super::ranking::ByFrequency;
use super::{Learned, merge, require_text};
use crate::corpus::Source;
use crate::runtime::Job;
use crate::tokenizer::Tokenizer;
use crate::tokenizer::model::{MAX_VOCAB_SIZE, Model, Scratch};
use crate::{Error, Result, ensure};

impl Tokenizer {
    /// Goes on training from where the merges end, and returns the new tokens and merges.
    pub fn extend(&self, source: &mut dyn Source, wanted: usize, job: &Job) -> Result<Learned> {
        let Model::Bpe(model) = &self.model else {
            return Err(Error::Input(format!(
                "only a BPE tokenizer can be extended, and this one is {}",
                self.model.name()
            )));
        };
        let size = self.vocab_size();
        ensure!(
            wanted <= MAX_VOCAB_SIZE - size,
            Input,
            "new_tokens must be at most {}",
            MAX_VOCAB_SIZE - size
        );
        let pieces = count_pieces(source, &self.preprocessor, self.chunker(), &self.ordinary, job)?;
        require_text(&pieces)?;
        let mergeable: Vec<bool> = (0..size as u32)
            .map(|id| self.vocabulary.is_for_text(id) && self.fallback_byte(id).is_none())
            .collect();
        let count = pieces.words.len() as u32;
        let encoded = job.map((0..count).step_by(4096), |first| {
            let (mut scratch, mut ids, mut ends) = (Scratch::default(), Vec::new(), vec![0]);
            for piece in first..count.min(first + 4096) {
                model.encode(&self.vocabulary, pieces.words.get(piece), &mut scratch, &mut ids, job)?;
                ends.push(ids.len());
            }
            ids.iter_mut().filter(|id| !mergeable[**id as usize]).for_each(|id| *id = NO_TOKEN);
            Ok((ids, ends))
        })?;
        let words = encoded
            .iter()
            .flat_map(|(ids, ends)| ends.windows(2).map(|bounds| ids[bounds[0]..bounds[1]].iter().copied()));
        let pairs = Pairs::new(words.zip(pieces.counts.iter().copied()), size, job)?;
        let tokens = self.vocabulary.tokens.iter().map(str::to_owned).collect();
        let mut learned = merge(
            pairs,
            Box::new(ByFrequency::new(wanted)),
            tokens,
            wanted,
            &[],
            &model.options.prefix,
            job,
        )?;
        learned.tokens.drain(..size);
        Ok(learned)
    }
}
