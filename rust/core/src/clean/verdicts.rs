//! A batch on its way through `clean`, with what has been decided about each of its documents.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::duplicates::Place;
use crate::Result;
use crate::corpus::{Chunk, RecordBatch, SafeBoundary, Split};
use crate::runtime::Job;

pub(super) const DUPLICATE: &str = "duplicate";

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// Why the document is dropped, if it is.
    pub reason: Option<Cow<'static, str>>,
    /// A JSON object whose members go into the report, or nothing.
    pub evidence: String,
    /// When annotating: a JSON array of the filters' scores and verdicts.
    pub scores: String,
}

impl Verdict {
    /// `evidence` is as the field is.
    pub(super) fn drop_for(&mut self, reason: &'static str, evidence: String) {
        (self.reason, self.evidence) = (Some(reason.into()), evidence);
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
        (0..self.verdicts.len()).filter(|&document| self.verdicts[document].reason.is_none())
    }

    /// The documents that go on to the next step. Annotating drops none.
    pub fn remaining(&self, annotates: bool) -> impl Iterator<Item = usize> {
        (0..self.verdicts.len())
            .filter(move |&document| annotates || self.verdicts[document].reason.is_none())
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

    pub fn count(&self) -> usize {
        self.0.iter().map(|(_, documents)| documents.len()).sum()
    }

    /// `rows` are numbers among the texts, in order.
    pub fn take(&self, mut rows: &[usize]) -> Selection {
        let (mut taken, mut first) = (Vec::new(), 0);
        for (batch, documents) in &self.0 {
            let own;
            (own, rows) = rows.split_at(rows.partition_point(|&row| row < first + documents.len()));
            if !own.is_empty() {
                taken.push((batch.clone(), own.iter().map(|row| documents[row - first]).collect()));
            }
            first += documents.len();
        }
        Selection(taken)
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
