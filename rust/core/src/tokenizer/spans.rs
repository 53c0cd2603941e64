//! The slower ways to encode, which go through no cache: with offsets, and by sampling.

use std::ops::Range;

use super::front::{Allowed, Fragment, PieceSink, Span};
use super::model::{Emit, Model, Scratch};
use super::{Tokenizer, byte_chars};
use crate::corpus::Edges;
use crate::runtime::{Job, Random};
use crate::{Error, Result};

struct Tracking<'a> {
    tokenizer: &'a Tokenizer,
    scratch: Scratch,
    spans: Vec<(Range<usize>, u32)>,
    /// With the spaces at each end of a token, for the tokenizers that trim those from its offsets.
    tokens: Vec<(u32, Span, [u32; 2])>,
    job: &'a Job,
}

impl Emit for Vec<(Range<usize>, u32)> {
    fn token(&mut self, id: u32, span: Range<usize>) {
        self.push((span, id));
    }
}

fn spaces_at_ends(token: &str) -> [u32; 2] {
    let is_space = |character: &char| character.is_whitespace() || *character == byte_chars::to_char(b' ');
    [
        token.chars().take_while(is_space).count() as u32,
        token.chars().rev().take_while(is_space).count() as u32,
    ]
}

impl PieceSink for Tracking<'_> {
    fn piece(&mut self, piece: &Fragment<'_>) -> Result<()> {
        let Tokenizer { model, vocabulary, .. } = self.tokenizer;
        model.encode(vocabulary, &piece.text, &mut self.scratch, &mut self.spans, self.job)?;
        let token = |(span, id)| (id, piece.original(span), spaces_at_ends(vocabulary.tokens.get(id)));
        self.tokens.extend(self.spans.drain(..).map(token));
        if self.tokens.len().is_multiple_of(1024) { self.job.check() } else { Ok(()) }
    }

    fn added_token(&mut self, id: u32, text: &Fragment<'_>) -> Result<()> {
        self.tokens.push((id, text.original(0..text.text.len()), spaces_at_ends(&text.text)));
        Ok(())
    }
}

struct Sampling<F>(Vec<u32>, F);

impl<F: FnMut(&str, &mut Vec<u32>) -> Result<()>> PieceSink for Sampling<F> {
    fn piece(&mut self, piece: &Fragment<'_>) -> Result<()> {
        (self.1)(&piece.text, &mut self.0)
    }

    fn added_token(&mut self, id: u32, _: &Fragment<'_>) -> Result<()> {
        self.0.push(id);
        Ok(())
    }
}

impl Tokenizer {
    /// For each token, without the template's, the characters of `text` that it stands for.
    pub fn offsets(&self, text: &str, allowed: &Allowed, job: &Job) -> Result<Vec<Span>> {
        let mut sink =
            Tracking { tokenizer: self, scratch: Scratch::default(), spans: vec![], tokens: vec![], job };
        self.front.run(
            &Fragment::tracked(text),
            Edges::BOTH,
            allowed,
            &mut self.front.splitters(),
            &mut sink,
        )?;
        let mut characters_before = vec![0; text.len() + 1];
        text.char_indices()
            .map(|(at, _)| at)
            .chain([text.len()])
            .zip(0..)
            .for_each(|(at, index)| characters_before[at] = index);
        let offsets =
            sink.tokens.into_iter().enumerate().map(|(index, (_, (start, end), [leading, trailing]))| {
                let (mut start, mut end): Span =
                    (characters_before[start as usize], characters_before[end as usize]);
                for &keeps_prefix_space in &self.template.trims {
                    if !(keeps_prefix_space && leading == 1 && (index == 0 || start == 0)) {
                        start = (start + leading).min(end);
                    }
                    end = end.checked_sub(trailing).map_or(end, |trimmed| trimmed.max(start));
                }
                (start, end)
            });
        Ok(offsets.collect())
    }

    /// A random cut of `text`, without the template's tokens.
    pub fn sample(&self, text: &str, alpha: f64, seed: u64, job: &Job) -> Result<Vec<u32>> {
        let Model::Unigram(model) = &self.model else {
            return Err(Error::Input(format!(
                "only a unigram tokenizer can sample, and this one is {}",
                self.model.name()
            )));
        };
        let mut random = Random::new(seed);
        let mut sink = Sampling(Vec::new(), |piece: &str, out: &mut Vec<u32>| {
            model.sample(&self.vocabulary, piece, alpha, &mut random, out).and_then(|()| job.check())
        });
        self.front.run(
            &Fragment::new(text, true),
            Edges::BOTH,
            &self.ordinary,
            &mut self.front.splitters(),
            &mut sink,
        )?;
        Ok(sink.0)
    }
}
