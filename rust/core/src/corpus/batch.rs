//! The unit of work that a source hands to a thread.

use std::ops::Range;

use super::Record;
use crate::runtime::Grow;
use crate::{Result, ensure};

/// Small enough to stay in a core's cache from reading to counting, large enough to hide the handing over.
pub const BATCH_BYTES: usize = 256 << 10;
/// Keeps every position within a document in 32 bits.
pub const MAX_DOCUMENT_BYTES: usize = 1 << 30;

/// Some documents in one buffer.
#[derive(Default)]
pub struct Batch {
    pub text: String,
    /// The documents, or with `list_ends` their tokens.
    pub spans: Vec<Range<usize>>,
    /// For documents that came already cut: where each one ends in `spans`.
    pub list_ends: Option<Vec<usize>>,
    /// The first document began in the batch before.
    pub resumed: bool,
    /// The last document goes on in the next batch.
    pub unfinished: bool,
    /// For each document of a file, if they were asked for.
    pub records: Vec<Record>,
}

impl Batch {
    #[inline]
    pub fn push(&mut self, text: &str) {
        self.spans.push(self.text.len()..self.text.len() + text.len());
        self.text.grown_for(text.len()).push_str(text);
    }

    /// Makes one document of the tokens pushed since the last.
    pub fn end_list(&mut self) -> Result<()> {
        ensure!(
            self.text.len() <= MAX_DOCUMENT_BYTES,
            Input,
            "a token list is longer than the limit of 1 GiB; break it into parts"
        );
        self.list_ends.get_or_insert_default().push(self.spans.len());
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        let lists = self.list_ends.as_ref().map_or(0, Vec::len);
        self.text.len() + self.spans.len() + lists >= BATCH_BYTES
    }

    /// For a batch from a source that was not allowed to part documents.
    pub fn whole_documents(&self) -> impl Iterator<Item = Document<'_>> {
        let mut start = 0;
        (0..self.list_ends.as_ref().map_or(self.spans.len(), Vec::len)).map(move |at| match &self.list_ends {
            Some(ends) => {
                Document::Tokens(&self.text, &self.spans[std::mem::replace(&mut start, ends[at])..ends[at]])
            }
            None => Document::Text(&self.text[self.spans[at].clone()]),
        })
    }

    pub fn documents(&self) -> impl Iterator<Item = (&str, Edges)> {
        self.spans.iter().enumerate().map(|(index, span)| {
            let edges = Edges {
                start: index > 0 || !self.resumed,
                end: index + 1 < self.spans.len() || !self.unfinished,
            };
            (&self.text[span.clone()], edges)
        })
    }
}

#[derive(Clone, Copy)]
pub enum Document<'a> {
    Text(&'a str),
    /// Already cut: the spans of a text that are its tokens.
    Tokens(&'a str, &'a [Range<usize>]),
}

/// Whether a text has the start, and the end, of the whole that it is part of.
#[derive(Clone, Copy, PartialEq)]
pub struct Edges {
    pub start: bool,
    pub end: bool,
}

impl Edges {
    pub const BOTH: Edges = Edges { start: true, end: true };

    /// Of a span of the text that counts as a whole of its own, as between two added tokens.
    pub fn of(self, span: Range<usize>, length: usize) -> Edges {
        Edges { start: self.start || span.start > 0, end: self.end || span.end < length }
    }
}

/// A batch, or the making of one, which is left to a worker since reading happens on one thread.
pub enum Chunk {
    Ready(Batch),
    Unparsed(Box<dyn FnOnce() -> Result<Batch> + Send>),
}

impl Chunk {
    pub fn parse(self) -> Result<Batch> {
        match self {
            Chunk::Ready(batch) => Ok(batch),
            Chunk::Unparsed(parse) => parse(),
        }
    }
}
