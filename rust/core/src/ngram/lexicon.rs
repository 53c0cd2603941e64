//! From the keys that a user asks about to a model's symbols.

use super::{END, FIRST_WORD, START, UNKNOWN_WORD};
use crate::segmenter::AnySegmenter;
use crate::vocab::Words;

#[derive(Clone, Copy)]
pub struct Lexicon<'a> {
    pub segmenter: &'a AnySegmenter,
    pub words: &'a Words,
    /// The symbol for a word that the model does not have.
    pub unknown: u32,
}

/// The sentence boundary that is spelled so.
#[inline]
pub fn boundary(key: &str) -> Option<u32> {
    match key {
        "<s>" => Some(START),
        "</s>" => Some(END),
        _ => None,
    }
}

impl Lexicon<'_> {
    /// Visits one symbol for a word, and several for a key that the segmenter splits, such as `don't`.
    ///
    /// `<s>` and `</s>` mean the boundaries, unless the model has them as words.
    #[inline]
    pub fn each_symbol(&self, key: &str, mut visit: impl FnMut(u32)) {
        match self.words.id(key) {
            Some(id) => visit(id + FIRST_WORD),
            None if self.segmenter.has_one_spelling(key) && boundary(key).is_none() => visit(self.unknown),
            None => self.respelled(key).into_iter().for_each(visit),
        }
    }

    #[cold]
    fn respelled(&self, key: &str) -> Vec<u32> {
        let ids = self.segmenter.look_up_ngram(self.words, key);
        let symbols = Vec::from_iter(ids.into_iter().map(|id| id.map_or(self.unknown, |id| id + FIRST_WORD)));
        match boundary(key) {
            Some(symbol) if symbols.len() > 1 || symbols == [self.unknown] => vec![symbol],
            // `<unk>` names the unknown word, even if the segmenter would split it.
            _ if key == UNKNOWN_WORD && symbols.len() > 1 => vec![self.unknown],
            _ => symbols,
        }
    }
}
