//! The trait through which every model tokenizes text.

use std::borrow::Cow;
use std::ops::Range;

use super::{Joiner, PhrasePass, Pieces};
use crate::Result;
use crate::runtime::Job;

/// Tokenizing has two steps. A `Scanner` finds the pieces, as fast as it can. `rewrite` turns a piece into the word
/// that is counted; as it runs once for each distinct piece, it can afford full Unicode rules.
pub trait Segmenter: Sync {
    /// A scanner for one thread, with its own scratch space.
    fn scanner(&self) -> Box<dyn Scanner + '_>;

    /// Whether text may be split between these characters without changing how either side is tokenized.
    fn is_safe_boundary(&self, before: char, after: char) -> bool;

    /// `None` drops the piece.
    fn rewrite<'a>(&self, piece: &'a str) -> Option<Cow<'a, str>> {
        Some(Cow::Borrowed(piece))
    }

    /// The passes that join words into phrases, after rewriting.
    fn phrases(&self) -> &[PhrasePass] {
        &[]
    }

    /// The ISO 639-1 code, if one was given.
    fn language(&self) -> Option<&str> {
        None
    }

    /// Whether the pieces are all the words and symbols, each once, so that only spaces lie between them.
    fn shows_spacing(&self) -> bool {
        false
    }

    /// Visits the words of one text, after scanning, rewriting and joining phrases.
    fn each_word(&self, text: &str, job: &Job, visit: &mut dyn FnMut(&str)) -> Result<()> {
        let mut scanner = self.scanner();
        let mut joiner = Joiner::new(self.phrases(), |word, _| visit(word));
        for slice in slices(text, |before, after| self.is_safe_boundary(before, after)) {
            let words = scanner.scan(slice, job)?.texts().filter_map(|piece| self.rewrite(piece));
            words.for_each(|word| joiner.push(&word, 0..0));
            job.check()?;
        }
        joiner.finish();
        Ok(())
    }

    /// For a text that came already tokenized, only the phrases are joined.
    fn each_token(&self, text: &str, spans: &[Range<usize>], visit: &mut dyn FnMut(&str)) {
        let mut joiner = Joiner::new(self.phrases(), |word, _| visit(word));
        spans.iter().for_each(|span| joiner.push(&text[span.clone()], 0..0));
        joiner.finish();
    }
}

pub trait Scanner: Send {
    fn scan(&mut self, text: &str, job: &Job) -> Result<Pieces<'_>>;
}

/// Splits a long text into slices that can be tokenized one by one, each within the first-level cache.
pub fn slices(mut text: &str, is_safe_boundary: impl Fn(char, char) -> bool) -> impl Iterator<Item = &str> {
    const SLICE_BYTES: usize = 8 << 10;
    std::iter::from_fn(move || {
        let mut end = text.len();
        if end > SLICE_BYTES {
            let from = (SLICE_BYTES..).find(|&at| text.is_char_boundary(at)).expect("the end is a boundary");
            let mut pairs = text[from..].chars().zip(text[from..].char_indices().skip(1));
            end = pairs
                .find(|&(before, (_, after))| is_safe_boundary(before, after))
                .map_or(end, |(_, (at, _))| from + at);
        }
        let slice;
        (slice, text) = text.split_at(end);
        (!slice.is_empty()).then_some(slice)
    })
}
