//! All that comes before the model: added tokens, normalizers and splitting.

mod accents;
mod added;
mod charsmap;
mod fragment;
mod normalizer;
mod oniguruma;
mod pattern;
mod steps;

pub use accents::ACCENTS;
pub use added::{AddedToken, Allowed, Finder};
pub use charsmap::{Charsmap, SentencePieceNormalizer};
pub use fragment::{Fragment, Span};
pub use normalizer::{BERT_HAN, Normalizer, apply_all, limit_growth, replace};
pub use pattern::{Pattern, Written};
pub use steps::{Behavior, Prepend, Step, is_punctuation};

use super::split::Splitter;
use crate::Result;
use crate::corpus::Edges;
use crate::text::Pieces;

/// SentencePiece's sign for a space.
pub const METASPACE: char = '▁';

/// Takes the pieces and added tokens that a `Preprocessor` makes of a text, in order.
pub trait PieceSink {
    fn piece(&mut self, piece: &Fragment<'_>) -> Result<()>;

    fn added_token(&mut self, id: u32, text: &Fragment<'_>) -> Result<()>;

    /// Many pieces of `text` at once.
    fn pieces(&mut self, text: &Fragment<'_>, pieces: Pieces<'_>) -> Result<()> {
        pieces.spans().try_for_each(|span| self.piece(&text.slice(span)))
    }
}

pub struct Preprocessor {
    pub normalizers: Vec<Normalizer>,
    pub steps: Vec<Step>,
    /// The model reads each piece's bytes, not its characters.
    pub byte_level: bool,
}

impl Preprocessor {
    /// One thread's scratch space for `run`.
    pub fn splitters(&self) -> Vec<Splitter> {
        self.steps.iter().map(|_| Splitter::default()).collect()
    }

    /// Of the added tokens, the ordinary ones and the special ones that `allows` picks.
    pub fn allow(&self, added: &[AddedToken], allows: impl Fn(&AddedToken) -> bool) -> Result<Allowed> {
        let tokens = added.iter().filter(|token| !token.special || allows(token)).cloned();
        let (mut normalized, raw): (Vec<_>, Vec<_>) = tokens.partition(|token| token.normalized);
        // SentencePiece's own symbols are written as they stand in normalized text.
        for token in &mut normalized {
            let normalizers =
                self.normalizers.iter().filter(|each| !matches!(each, Normalizer::SentencePiece(_)));
            let mut content = Fragment::new(&token.content, true);
            apply_all(normalizers, &mut content, Edges::BOTH)?;
            token.content = content.text.into_owned();
        }
        Ok(Allowed { raw: Finder::new(raw), normalized: Finder::new(normalized) })
    }

    pub fn run(
        &self,
        text: &Fragment<'_>,
        edges: Edges,
        allowed: &Allowed,
        splitters: &mut [Splitter],
        sink: &mut impl PieceSink,
    ) -> Result<()> {
        allowed.raw.split(&text.text, |span, id| match id {
            Some(id) => sink.added_token(id, &text.slice(span)),
            None => self.run_section(
                text.slice(span.clone()),
                edges.of(span, text.text.len()),
                &allowed.normalized,
                splitters,
                sink,
            ),
        })
    }

    /// For text between the added tokens that are found before normalizing.
    pub fn run_section(
        &self,
        mut text: Fragment<'_>,
        edges: Edges,
        added: &Finder,
        splitters: &mut [Splitter],
        sink: &mut impl PieceSink,
    ) -> Result<()> {
        apply_all(&self.normalizers, &mut text, edges)?;
        added.split(&text.text, |span, id| match id {
            Some(id) => sink.added_token(id, &text.slice(span)),
            None => steps::split(&self.steps, splitters, &text.slice(span), sink),
        })
    }
}
