//! Encoding with offsets, which goes through no cache.

use std::ops::Range;

use super::model::{Emit, Scratch};
use super::preprocess::{Allowed, Fragment, PieceSink, Span};
use super::{Tokenizer, byte_chars};
use crate::Result;
use crate::corpus::Edges;
use crate::runtime::Job;

struct Tracking<'a> {
    tokenizer: &'a Tokenizer,
    scratch: Scratch,
    spans: Vec<(Range<usize>, u32)>,
    /// With the spaces at each end of a token, for the tokenizers that trim those from its offsets.
    tokens: Vec<(Span, [u32; 2])>,
    pieces: usize,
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
        let token = |(span, id)| (piece.original(span), spaces_at_ends(vocabulary.tokens.get(id)));
        self.tokens.extend(self.spans.drain(..).map(token));
        self.pieces += 1;
        self.job.check_at(self.pieces)
    }

    fn added_token(&mut self, _: u32, text: &Fragment<'_>) -> Result<()> {
        self.tokens.push((text.original(0..text.text.len()), spaces_at_ends(&text.text)));
        Ok(())
    }
}

impl Tokenizer {
    /// For each token, without the template's, the characters of `text` that it stands for.
    pub fn offsets(&self, text: &str, allowed: &Allowed, job: &Job) -> Result<Vec<Span>> {
        let mut sink = Tracking {
            tokenizer: self,
            scratch: Scratch::default(),
            spans: vec![],
            tokens: vec![],
            pieces: 0,
            job,
        };
        self.preprocessor.run(
            &Fragment::tracked(text),
            Edges::BOTH,
            allowed,
            &mut self.preprocessor.splitters(),
            &mut sink,
        )?;
        let mut characters_before = vec![0; text.len() + 1];
        text.char_indices()
            .map(|(at, _)| at)
            .chain([text.len()])
            .zip(0..)
            .for_each(|(at, index)| characters_before[at] = index);
        let offsets =
            sink.tokens.into_iter().enumerate().map(|(index, ((start, end), [leading, trailing]))| {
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

    /// The tokens of a key that a model is asked for; `None` if they leave some of it out, or unknown.
    pub fn tokens_of_key(&self, key: &str) -> Option<Vec<String>> {
        let job = &Job::new(1);
        let mut left_out: Vec<bool> = key.chars().map(|character| !character.is_whitespace()).collect();
        for (start, end) in self.offsets(key, &self.ordinary, job).ok()? {
            left_out.get_mut(start as usize..end as usize)?.fill(false);
        }
        let ids = self.encode(key, false, job).ok()?;
        let is_lossy = left_out.contains(&true) || ids.iter().any(|&id| Some(id) == self.model.unknown());
        let tokens = ids.iter().map(|&id| self.vocabulary.tokens.get(id).to_owned());
        (!is_lossy && !ids.is_empty()).then(|| tokens.collect())
    }
}
