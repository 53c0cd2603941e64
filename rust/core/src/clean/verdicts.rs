//! A batch on its way through `clean`, with what has been decided about each of its documents.

use std::sync::Arc;

use super::duplicates::{Original, Place};
use crate::Result;
use crate::corpus::{Chunk, RecordBatch, SafeBoundary, Split};
use crate::runtime::Job;

/// Why one of the caller's filters drops a document.
pub struct Rejection {
    pub reason: String,
    /// A JSON object, whose members go into the report.
    pub evidence: String,
}

pub(super) enum Verdict {
    Kept,
    /// With the length in characters.
    TooShort(usize),
    TooLong(usize),
    Rejected(Box<Rejection>),
    Duplicate(Original),
}

impl Verdict {
    pub fn reason(&self) -> Option<&str> {
        match self {
            Verdict::Kept => None,
            Verdict::TooShort(_) => Some("too short"),
            Verdict::TooLong(_) => Some("too long"),
            Verdict::Rejected(rejection) => Some(&rejection.reason),
            Verdict::Duplicate(_) => Some("duplicate"),
        }
    }
}

pub(super) struct FilteredBatch {
    pub batch: Arc<RecordBatch>,
    pub verdicts: Vec<Verdict>,
    /// The place of the batch's first document. For a file, only the file's number is used: lines come from `batch`.
    pub first: Place,
}

impl FilteredBatch {
    pub fn kept(&self) -> impl Iterator<Item = usize> {
        (0..self.verdicts.len()).filter(|&document| matches!(self.verdicts[document], Verdict::Kept))
    }

    pub fn place(&self, document: usize) -> Place {
        let line = self.batch.records.lines.get(document).copied();
        [self.first[0], line.unwrap_or(self.first[1] + document as u64)]
    }

    /// Roughly how much memory the batch takes.
    pub fn bytes(&self) -> usize {
        self.batch.text.len() + self.batch.raw.bytes() + 100 * self.verdicts.len()
    }
}

/// Some documents of some batches, which can be read as texts any number of times.
#[derive(Clone)]
pub struct Selection(pub(super) Vec<(Arc<RecordBatch>, Vec<usize>)>);

impl Selection {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|(batch, documents)| documents.iter().map(|&document| batch.text_of(document)))
    }

    pub fn into_split(self) -> Box<dyn Split> {
        Box::new(SelectionSplit(self.0.into_iter()))
    }
}

struct SelectionSplit(std::vec::IntoIter<(Arc<RecordBatch>, Vec<usize>)>);

impl Split for SelectionSplit {
    fn next(&mut self, _: &Job, _: Option<SafeBoundary<'_>>) -> Result<Option<Chunk>> {
        Ok(self.0.next().map(|(whole, documents)| {
            Chunk::new(whole.text.len(), move |_| {
                let mut batch = RecordBatch::default();
                documents.into_iter().for_each(|document| batch.push(whole.text_of(document)));
                Ok(batch)
            })
        }))
    }

    fn has_ended(&self) -> bool {
        self.0.len() == 0
    }
}
