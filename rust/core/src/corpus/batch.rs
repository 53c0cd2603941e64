//! A record batch: the unit of work of the stream.

use std::any::Any;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::runtime::{Grow, Job};
use crate::{Result, ensure};

/// Small enough to stay in a core's cache from reading to counting, large enough to hide the handing over.
pub const BATCH_BYTES: usize = 256 << 10;
/// Keeps every position within a document in 32 bits.
pub const MAX_DOCUMENT_BYTES: usize = 1 << 30;

/// Some documents in one buffer.
#[derive(Default)]
pub struct RecordBatch {
    pub text: String,
    /// The documents, or with `list_ends` their tokens.
    pub spans: Vec<Range<usize>>,
    /// For documents that came as token lists: where each one ends in `spans`.
    pub list_ends: Option<Vec<usize>>,
    /// The first document began in the batch before.
    pub resumed: bool,
    /// The last document goes on in the next batch.
    pub unfinished: bool,
    pub records: Records,
    pub raw: RawRecords,
}

/// What a file says of a batch's documents besides their texts. Each field is filled only if it was asked for.
#[derive(Default)]
pub struct Records {
    pub path: Option<Arc<Path>>,
    /// Where each document starts.
    pub lines: Vec<u64>,
    /// A line of JSON for each document.
    pub labels: String,
    pub ids: String,
    /// For each document, a line of JSON for each of the other fields.
    pub others: String,
    /// Whether the values come from a table, where all are strings.
    pub are_cells: bool,
    /// A message for each bad record that was passed over.
    pub skipped: Vec<String>,
    /// For a byte range of a file that starts at a record: where it starts.
    pub start: Option<u64>,
    /// The records as the caller's own reader of this format holds them.
    pub foreign: Option<Arc<dyn Any + Send + Sync>>,
}

/// Whole records, to be written out again.
#[derive(Default)]
pub struct RawRecords {
    /// A table's header. Without one, each record is one value: a JSON object, or a line of fastText's.
    pub columns: Option<Arc<[String]>>,
    pub is_json: bool,
    text: String,
    /// `None` for a cell that a short row lacks.
    values: Vec<Option<Range<usize>>>,
}

impl RawRecords {
    pub fn push(&mut self, value: Option<&str>) {
        let start = self.text.len();
        self.values.push(value.map(|value| start..start + value.len()));
        self.text.grown_for(value.map_or(0, str::len)).push_str(value.unwrap_or(""));
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.values[..])
    }

    /// `column` is 0 where there are no columns.
    pub fn get(&self, record: usize, column: usize) -> Option<&str> {
        let width = self.columns.as_ref().map_or(1, |columns| columns.len());
        self.values[record * width + column].clone().map(|span| &self.text[span])
    }
}

impl RecordBatch {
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

    pub fn text_of(&self, document: usize) -> &str {
        &self.text[self.spans[document].clone()]
    }

    pub fn is_full(&self) -> bool {
        let lists = self.list_ends.as_ref().map_or(0, Vec::len);
        self.text.len() + self.spans.len() + lists >= BATCH_BYTES
    }

    /// The documents of a batch whose source was not allowed to split any across batches.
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
    /// Already tokenized: the spans of a text that are its tokens.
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

    /// The edges of a span of the text that is encoded on its own, as between two added tokens.
    pub fn of(self, span: Range<usize>, length: usize) -> Edges {
        Edges { start: self.start || span.start > 0, end: self.end || span.end < length }
    }
}

/// A batch, or the work of parsing one. Parsing is put off until the split is free for the next thread to read.
pub enum Chunk {
    Ready(Box<RecordBatch>),
    Unparsed { bytes: usize, parse: Parse },
}

type Parse = Box<dyn FnOnce(&Job) -> Result<RecordBatch> + Send>;

impl Chunk {
    pub fn new(bytes: usize, parse: impl FnOnce(&Job) -> Result<RecordBatch> + Send + 'static) -> Chunk {
        Chunk::Unparsed { bytes, parse: Box::new(parse) }
    }

    pub(super) fn bytes(&self) -> usize {
        match self {
            Chunk::Ready(batch) => batch.text.len(),
            Chunk::Unparsed { bytes, .. } => *bytes,
        }
    }

    pub fn parse(self, job: &Job) -> Result<RecordBatch> {
        match self {
            Chunk::Ready(batch) => Ok(*batch),
            Chunk::Unparsed { parse, .. } => parse(job),
        }
    }
}

impl From<RecordBatch> for Chunk {
    fn from(batch: RecordBatch) -> Chunk {
        Chunk::Ready(Box::new(batch))
    }
}
