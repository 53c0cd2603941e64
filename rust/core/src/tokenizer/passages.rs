//! A long text in passages that each fit a number of tokens: Python's `Tokenizer.chunks`.
//!
//! The whole text's tokens say how far a passage can reach. A passage can have more tokens on its own, as when its
//! first word has lost the space before it, so each is encoded again, and shortened until it fits.

use std::ops::Range;

use super::Tokenizer;
use super::spans::Located;
use crate::runtime::{Grow, Job};
use crate::sentences::Splitter;
use crate::{Error, Result, ensure};

pub struct PassageLimits {
    pub max_tokens: usize,
    /// How many tokens at most a passage repeats of the one before.
    pub overlap: usize,
    pub add_special_tokens: bool,
}

/// The places where a passage may end, as ascending bytes.
struct Cuts<'a> {
    text: &'a str,
    /// Each sentence's start and end.
    sentences: Vec<usize>,
    /// Each token's start.
    tokens: Vec<usize>,
}

impl Cuts<'_> {
    /// The best place to end that is past `after` and at most `most`: at a sentence, else at a space, else anywhere.
    fn best(&self, after: usize, most: usize) -> Option<usize> {
        if most <= after {
            return None;
        }
        let sentence = self.sentences[..self.sentences.partition_point(|&bound| bound <= most)].last();
        let at_space = || {
            let space =
                self.text[after..most].char_indices().rfind(|(_, character)| character.is_whitespace());
            space.map(|(at, space)| after + at + space.len_utf8()).filter(|&end| !self.is_blank(after..end))
        };
        let is_clean = most == self.text.len() || self.text[most..].starts_with(char::is_whitespace);
        let sentence = sentence.copied().filter(|&end| end > after && !self.is_blank(after..end));
        Some(match sentence {
            Some(end) if most < self.text.len() => end,
            _ if is_clean => most,
            _ => at_space().unwrap_or(most),
        })
    }

    fn is_blank(&self, span: Range<usize>) -> bool {
        self.text[span].trim_start().is_empty()
    }

    /// How many tokens start before this byte.
    fn tokens_before(&self, at: usize) -> usize {
        self.tokens.partition_point(|&start| start < at)
    }

    fn token_start(&self, token: usize) -> usize {
        self.tokens.get(token).copied().unwrap_or(self.text.len())
    }

    /// Where to start so as to repeat at most `overlap` tokens of `previous`: at a word, if one is among them.
    fn overlapping_start(&self, previous: &Range<usize>, overlap: usize) -> usize {
        let end = self.tokens_before(previous.end);
        let starts = self.tokens[end.saturating_sub(overlap)..end].iter().copied();
        let mut starts = starts.filter(|&start| start > previous.start).peekable();
        let earliest = starts.peek().copied();
        let is_word = |&at: &usize| {
            self.text[..at].ends_with(char::is_whitespace) || self.text[at..].starts_with(char::is_whitespace)
        };
        starts.find(is_word).or(earliest).unwrap_or(previous.end)
    }
}

impl Tokenizer {
    /// The bytes of each passage. Without overlap they join to the text.
    pub fn passages(
        &self,
        text: &str,
        PassageLimits { max_tokens, overlap, add_special_tokens }: PassageLimits,
        splitter: Splitter,
        job: &Job,
    ) -> Result<Vec<Range<usize>>> {
        let added: usize =
            if add_special_tokens { self.template.around().iter().map(Vec::len).sum() } else { 0 };
        let room = max_tokens.saturating_sub(added);
        ensure!(
            room > 0,
            Input,
            "max_tokens={max_tokens} leaves no room beside the template's {added} tokens"
        );
        ensure!(
            overlap < room,
            Input,
            "overlap={overlap} must be less than the {room} tokens of text in a chunk"
        );
        let cuts = self.cuts(text, splitter, job)?;
        let (mut passages, mut done, mut start) = (Vec::new(), 0, 0);
        while done < text.len() {
            match self.longest_passage(&cuts, start, done, room, job)? {
                Some(end) => {
                    passages.grown_for(1).push(start..end);
                    (start, done) = (cuts.overlapping_start(&(start..end), overlap), end);
                }
                // The overlap has left no room for anything new.
                None if start < done => start = done,
                None => {
                    let character = text[done..].chars().next().unwrap_or_default();
                    return Err(Error::Input(format!(
                        "{character:?} alone has more than max_tokens={max_tokens} tokens"
                    )));
                }
            }
            job.check()?;
        }
        Ok(passages)
    }

    fn cuts<'a>(&self, text: &'a str, splitter: Splitter, job: &Job) -> Result<Cuts<'a>> {
        let mut found = Located::default();
        self.encoder()
            .with_locator(text, |locator| locator.locate(self, text, &self.ordinary, &mut found, job))?;
        // A normalizer that reorders marks can make a token start before the one that it follows.
        let mut latest = 0;
        let tokens = found.places.iter().map(|place| {
            latest = latest.max(place.span.0 as usize);
            latest
        });
        let sentences = splitter.spans(text).flat_map(|span| [span.start, span.end]).collect();
        Ok(Cuts { text, sentences, tokens: tokens.collect() })
    }

    /// The end, past `done`, of a passage from `start` with at most `room` tokens. The passages so far reach to
    /// `done`, so only with overlap is `start` before it. Each try ends at or before `most`.
    fn longest_passage(
        &self,
        cuts: &Cuts<'_>,
        start: usize,
        done: usize,
        room: usize,
        job: &Job,
    ) -> Result<Option<usize>> {
        let Cuts { text, .. } = *cuts;
        let one_character = done + text[done..].chars().next().map_or(0, char::len_utf8);
        let mut most = cuts.token_start(cuts.tokens_before(start).saturating_add(room)).max(one_character);
        while let Some(end) = cuts.best(done, most) {
            let excess = self.encode(&text[start..end], false, job)?.len().saturating_sub(room);
            if excess == 0 {
                return Ok(Some(end));
            }
            // The next try drops the space at the end, or else the tokens that are too many, or else half.
            let without_space = start + text[start..end].trim_end().len();
            let fewer_tokens = cuts.token_start(cuts.tokens_before(end).saturating_sub(excess));
            most = match (without_space, fewer_tokens) {
                (shorter, _) if excess == 1 && done < shorter && shorter < end => shorter,
                (_, shorter) if done < shorter && shorter < end => shorter,
                // Halving ends at one character, and then at none.
                _ => (done..=(done + end) / 2)
                    .rfind(|&at| text.is_char_boundary(at) && at >= one_character)
                    .unwrap_or(if end > one_character { one_character } else { done }),
            };
        }
        Ok(None)
    }
}
