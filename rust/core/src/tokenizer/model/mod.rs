//! The three ways to turn one piece into tokens.

mod bpe;
mod characters;
mod implied;
mod lockstep;
mod merges;
mod ranks;
mod trie;
mod unigram;
mod wordpiece;

use std::ops::Range;

pub use bpe::{Bpe, BpeOptions, Unknown};
pub use merges::Merge;
pub use unigram::{Unigram, UnigramOptions};
pub use wordpiece::WordPiece;

use super::preprocess::AddedToken;
use crate::runtime::{Grow, Job};
use crate::vocab::{NO_ID, Words};
use crate::{Error, Result};

/// Ids and ranks leave a byte free in 32 bits, which the cache and the merge loop use.
pub const MAX_VOCAB_SIZE: usize = (1 << 24) - 1;

#[allow(
    clippy::large_enum_variant,
    reason = "a tokenizer has one, and boxing would add a hop to every piece"
)]
pub enum Model {
    Bpe(Bpe),
    WordPiece(WordPiece),
    Unigram(Unigram),
}

/// Takes tokens, each with the bytes of the piece that it stands for.
pub trait Emit {
    fn token(&mut self, id: u32, span: Range<usize>);
}

impl Emit for Vec<u32> {
    #[inline(always)]
    fn token(&mut self, id: u32, _: Range<usize>) {
        self.grown_for(1).push(id);
    }
}

/// Lists of ids, back to back.
#[derive(Default)]
pub struct Rows {
    pub ids: Vec<u32>,
    pub ends: Vec<usize>,
}

impl Rows {
    #[inline]
    pub fn end_row(&mut self) {
        self.ends.grown_for(1).push(self.ids.len());
    }

    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]
    }

    pub fn clear(&mut self) {
        self.ids.clear();
        self.ends.clear();
    }
}

#[derive(Default)]
pub struct Scratch {
    group: lockstep::Group,
    paths: Vec<unigram::Path>,
    ids: Vec<u32>,
    ends: Vec<usize>,
    text: String,
}

impl Model {
    #[inline]
    pub fn encode(
        &self,
        vocabulary: &Vocabulary,
        piece: &str,
        scratch: &mut Scratch,
        out: &mut impl Emit,
        job: &Job,
    ) -> Result<()> {
        match self {
            Model::Bpe(model) => model.encode(vocabulary, piece, scratch, out, job),
            Model::WordPiece(model) => model.encode(piece, scratch, out),
            Model::Unigram(model) => model.encode(vocabulary, piece, scratch, out, job),
        }
    }

    /// Adds a row for each piece.
    pub fn encode_all<'a>(
        &self,
        vocabulary: &Vocabulary,
        mut pieces: impl Iterator<Item = &'a str>,
        scratch: &mut Scratch,
        out: &mut Rows,
        job: &Job,
    ) -> Result<()> {
        match self {
            Model::Bpe(model) => model.encode_all(vocabulary, pieces, scratch, out, job),
            _ => pieces.try_for_each(|piece| {
                self.encode(vocabulary, piece, scratch, &mut out.ids, job).map(|()| out.end_row())
            }),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Model::Bpe(_) => "bpe",
            Model::WordPiece(_) => "wordpiece",
            Model::Unigram(_) => "unigram",
        }
    }

    pub fn unknown(&self) -> Option<u32> {
        match self {
            Model::Bpe(Bpe { options: BpeOptions { unknown: Unknown::Token(id), .. }, .. }) => Some(*id),
            Model::Bpe(_) => None,
            Model::WordPiece(model) => model.unknown,
            Model::Unigram(model) => model.options.unknown,
        }
    }
}

fn no_token_for(character: char) -> Error {
    Error::Input(format!(
        "the tokenizer has no token for {character:?} and no unknown token; train it with unk_token= or byte_fallback=True"
    ))
}

pub struct Vocabulary {
    /// By id, as the file spells them; empty where an id is unused.
    pub tokens: Words,
    /// Whether the model may give each id for ordinary text. It never may for a special token.
    for_text: Vec<bool>,
    /// The ids of `<0x00>` to `<0xFF>`.
    byte_ids: [u32; 256],
}

impl Vocabulary {
    pub fn new(tokens: Words, mut for_text: Vec<bool>, added: &[AddedToken]) -> Vocabulary {
        for_text.resize(tokens.len(), false);
        added.iter().filter(|token| token.special).for_each(|token| for_text[token.id as usize] = false);
        let byte_ids = std::array::from_fn(|byte| tokens.id(&format!("<0x{byte:02X}>")).unwrap_or(NO_ID));
        Vocabulary { tokens, for_text, byte_ids }
    }

    pub fn is_for_text(&self, id: u32) -> bool {
        self.for_text[id as usize]
    }

    #[inline]
    pub fn text_id(&self, token: &str) -> Option<u32> {
        self.tokens.id(token).filter(|&id| self.is_for_text(id))
    }

    pub fn for_text(&self) -> impl Iterator<Item = (&str, u32)> {
        self.tokens.iter().zip(0..).filter(|&(_, id)| self.is_for_text(id))
    }

    fn byte_ids<'a>(&'a self, text: &'a str) -> Option<impl Iterator<Item = u32>> {
        let ids = text.bytes().map(|byte| self.byte_ids[usize::from(byte)]);
        ids.clone().all(|id| id != NO_ID).then_some(ids)
    }
}
