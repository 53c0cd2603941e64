//! Encodes what the cache lacks, by the exact pipeline.

use std::ops::Range;

use super::Tokenizer;
use super::chunks::as_cached;
use super::model::{Rows, Scratch};
use super::preprocess::{Allowed, Fragment, PieceSink};
use super::split::Splitter;
use crate::Result;
use crate::corpus::Edges;
use crate::runtime::{Grow, Job};

/// Scratch space for the steps that a cache spares.
#[derive(Default)]
pub(super) struct Exact {
    pub splitters: Vec<Splitter>,
    pub scratch: Scratch,
    collected: Collected,
    encoded: Rows,
}

impl Exact {
    pub fn new(tokenizer: &Tokenizer) -> Exact {
        Exact { splitters: tokenizer.preprocessor.splitters(), ..Exact::default() }
    }
}

pub(super) struct Uncached<'a> {
    pub tokenizer: &'a Tokenizer,
    pub allowed: &'a Allowed,
    pub exact: &'a mut Exact,
    /// Whether raw chunks are cached, and not the model's pieces.
    pub by_chunks: bool,
    pub job: &'a Job,
}

impl Uncached<'_> {
    /// Adds a row for each of the cache's misses.
    pub fn encode<'a>(&mut self, misses: impl Iterator<Item = &'a str>, out: &mut Rows) -> Result<()> {
        if self.by_chunks {
            return self.encode_chunks(misses.map(as_cached), out);
        }
        let Tokenizer { model, vocabulary, .. } = self.tokenizer;
        model.encode_all(vocabulary, misses, &mut self.exact.scratch, out, self.job)
    }

    /// Adds a row for each chunk, by the whole pipeline. The model gets all their pieces at once.
    pub fn encode_chunks<'a>(
        &mut self,
        chunks: impl Iterator<Item = (Fragment<'a>, Edges)>,
        out: &mut Rows,
    ) -> Result<()> {
        let Uncached { tokenizer, allowed, job, .. } = *self;
        let Exact { splitters, scratch, collected, encoded } = self.exact;
        collected.text.clear();
        collected.parts.clear();
        for (chunk, edges) in chunks {
            tokenizer.preprocessor.run_section(chunk, edges, &allowed.normalized, splitters, collected)?;
            collected.parts.push(Part::End);
        }
        let pieces = collected.parts.iter().filter_map(|part| match part {
            Part::Piece(span) => Some(&collected.text[span.clone()]),
            _ => None,
        });
        encoded.clear();
        tokenizer.model.encode_all(&tokenizer.vocabulary, pieces, scratch, encoded, job)?;
        out.ids.grown_for(encoded.ids.len() + collected.parts.len());
        let mut row = 0;
        for part in &collected.parts {
            match *part {
                Part::Piece(_) => {
                    out.ids.extend_from_slice(&encoded.ids[encoded.span(row)]);
                    row += 1;
                }
                Part::AddedToken(id) => out.ids.push(id),
                Part::End => out.end_row(),
            }
        }
        Ok(())
    }
}

/// What the preprocessor has made of some chunks.
#[derive(Default)]
struct Collected {
    text: String,
    parts: Vec<Part>,
}

enum Part {
    Piece(Range<usize>),
    AddedToken(u32),
    /// The end of a chunk.
    End,
}

impl PieceSink for Collected {
    #[inline]
    fn piece(&mut self, piece: &Fragment<'_>) -> Result<()> {
        let start = self.text.len();
        self.text.grown_for(piece.text.len()).push_str(&piece.text);
        self.parts.grown_for(1).push(Part::Piece(start..self.text.len()));
        Ok(())
    }

    fn added_token(&mut self, id: u32, _: &Fragment<'_>) -> Result<()> {
        self.parts.grown_for(1).push(Part::AddedToken(id));
        Ok(())
    }
}
