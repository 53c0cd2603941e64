//! A snapshot of an index: its segments in the order of their documents, and which of those are deleted.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use super::Id;
use super::derived::{Cosine, Vocabulary};
use super::directory::Directory;
use super::segment::{CAPACITY, List, Segment};
use crate::runtime::{Job, Lazy};
use crate::segmenter::AnySegmenter;
use crate::store::{Reader, Stored, Writer};
use crate::{Result, ensure};

/// With up to this many documents, each part is asked for an id. More get a `Directory`.
const FEW_DOCUMENTS: usize = 2 * CAPACITY;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Scoring {
    Bm25,
    Tfidf,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Options {
    pub(super) scoring: Scoring,
    pub(super) k1: f32,
    pub(super) b: f32,
    pub(super) store_text: bool,
}

#[derive(Clone)]
pub(super) struct Part {
    pub segment: Arc<Segment>,
    /// Deleted documents, in order. They are few, or the segment is rewritten.
    pub deleted: Vec<u16>,
    /// The number of words in the live documents.
    pub total_length: u64,
    /// A document's position in the index is this plus its number.
    pub first: usize,
    /// It rises from part to part and, unlike `first`, never changes. A merge keeps that of its first part.
    pub serial: u64,
}

impl Part {
    pub fn new(segment: Segment, serial: u64) -> Part {
        let total_length = segment.lengths.iter().map(|&length| u64::from(length)).sum();
        Part { segment: Arc::new(segment), deleted: Vec::new(), total_length, first: 0, serial }
    }

    fn position(&self, id: &str) -> Option<u32> {
        let document = self.segment.document(id).filter(|&document| !self.is_deleted(document as usize))?;
        Some(self.first as u32 + document)
    }

    pub fn size(&self) -> usize {
        self.segment.size() - self.deleted.len()
    }

    pub fn all(&self) -> Range<usize> {
        0..self.segment.size()
    }

    pub fn is_deleted(&self, document: usize) -> bool {
        self.deleted.binary_search(&(document as u16)).is_ok()
    }

    pub fn alive(&self, documents: Range<usize>) -> impl Iterator<Item = usize> {
        documents.filter(|&document| !self.is_deleted(document))
    }

    /// The number of live documents in a list.
    pub fn frequency(&self, list: List<'_>) -> usize {
        let (few, many) = if list.documents.len() < self.deleted.len() {
            (list.documents, &self.deleted[..])
        } else {
            (&self.deleted[..], list.documents)
        };
        list.documents.len() - few.iter().filter(|document| many.binary_search(document).is_ok()).count()
    }
}

pub struct Index {
    pub(super) segmenter: AnySegmenter,
    pub(super) options: Options,
    pub(super) parts: Vec<Part>,
    /// How many documents have ever been added, replacements aside. It is the next default id.
    pub(super) added: u64,
    /// Whether any document came as a token list, whose terms the analyzer has not written.
    pub(super) has_token_lists: bool,
    pub(super) documents: usize,
    pub(super) mean_length: f64,
    pub(super) vocabulary: Lazy<Vocabulary>,
    pub(super) cosine: Lazy<Vec<Cosine>>,
    pub(super) directory: Lazy<Directory>,
    /// Above that of every part so far.
    pub(super) next_serial: u64,
    /// Whether the tables that a search needs are built.
    pub(super) has_searched: AtomicBool,
}

impl Index {
    pub fn new(segmenter: AnySegmenter, options: Options) -> Index {
        Index {
            segmenter,
            options,
            parts: Vec::new(),
            added: 0,
            has_token_lists: false,
            documents: 0,
            mean_length: 0.0,
            vocabulary: Lazy::new(),
            cosine: Lazy::new(),
            directory: Lazy::new(),
            next_serial: 0,
            has_searched: AtomicBool::new(false),
        }
    }

    pub(super) fn with_parts(&self, mut parts: Vec<Part>, added: u64) -> Result<Index> {
        let mut positions = 0;
        for part in &mut parts {
            (part.first, positions) = (positions, positions + part.segment.size());
        }
        ensure!(positions < u32::MAX as usize, Input, "an index holds at most 2^32 documents");
        let documents = parts.iter().map(Part::size).sum();
        let mean_length = parts.iter().map(|part| part.total_length).sum::<u64>() as f64 / documents as f64;
        let (has_token_lists, empty) =
            (self.has_token_lists, Index::new(self.segmenter.clone(), self.options));
        let next_serial = parts.last().map_or(0, |part| part.serial + 1).max(self.next_serial);
        Ok(Index { parts, added, next_serial, has_token_lists, documents, mean_length, ..empty })
    }

    pub fn segmenter(&self) -> &AnySegmenter {
        &self.segmenter
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn documents(&self) -> usize {
        self.documents
    }

    pub fn ids(&self) -> impl Iterator<Item = Id<'_>> {
        self.parts.iter().flat_map(|part| {
            part.alive(part.all()).map(|document| Id::of(part.segment.ids.get(document as u32)))
        })
    }

    /// The position of the live document with this id, which is given as `Id::spell` writes it.
    pub fn position(&self, id: &str) -> Option<u32> {
        let hinted = match self.directory() {
            Some(directory) => {
                let serial = directory.serial_of(id)?;
                self.parts[..self.parts.partition_point(|part| part.serial <= serial)].last()
            }
            None => None,
        };
        hinted.into_iter().chain(&self.parts).find_map(|part| part.position(id))
    }

    pub(super) fn directory(&self) -> Option<&Directory> {
        let build = || {
            let ids = self.parts.iter().flat_map(|part| {
                part.alive(part.all()).map(|document| (part.segment.ids.get(document as u32), part.serial))
            });
            let mut directory = Directory::default();
            directory.add(self.documents, ids);
            directory
        };
        (self.documents > FEW_DOCUMENTS).then(|| self.directory.get(build))
    }

    /// The function from a live document's position to its place among `ids`.
    pub fn rows(&self) -> impl Fn(u32) -> usize + Sync {
        let sizes = self.parts.iter().map(Part::size);
        let first_rows: Vec<usize> =
            sizes.scan(0, |total, size| Some(std::mem::replace(total, *total + size))).collect();
        move |position| {
            let (part, document) = self.locate(position);
            first_rows[part] + usize::from(document)
                - self.parts[part].deleted.partition_point(|&deleted| deleted < document)
        }
    }

    /// The number of a position's part, and its document there.
    pub(super) fn locate(&self, position: u32) -> (usize, u16) {
        let part = self.parts.partition_point(|part| part.first <= position as usize) - 1;
        (part, (position as usize - self.parts[part].first) as u16)
    }

    pub fn id(&self, position: u32) -> Id<'_> {
        let (part, document) = self.locate(position);
        self.parts[part].segment.id(document)
    }

    pub fn text(&self, position: u32) -> Option<&str> {
        let (part, document) = self.locate(position);
        Some(self.parts[part].segment.texts.as_ref()?.get(document.into()))
    }

    /// A document's terms and their counts. There is no forward index, so this looks in each term's list.
    pub fn terms_of(&self, position: u32) -> Vec<(&str, u32)> {
        let (part, document) = self.locate(position);
        let segment = &self.parts[part].segment;
        segment
            .terms
            .iter()
            .zip(0..)
            .filter_map(|(term, id)| Some((term, segment.list(id).find(document)?)))
            .collect()
    }
}

impl Stored for Index {
    /// The index must have been compacted, since deletions are not saved.
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        assert!(self.parts.iter().all(|part| part.deleted.is_empty()), "removed documents are not saved");
        self.segmenter.write(writer);
        writer.setting("search", &(self.options, self.parts.len(), self.added));
        if self.has_token_lists {
            writer.setting("has_token_lists", &true);
        }
        self.parts.iter().enumerate().for_each(|(number, part)| part.segment.write(number, writer));
    }

    fn read(reader: &Reader, job: &Job) -> Result<Index> {
        let (options, count, added): (Options, usize, u64) = reader.setting("search")?;
        reader.require(
            options.k1 >= 0.0 && (0.0..=1.0).contains(&options.b) && added < 1 << 63,
            "possible parameters",
        )?;
        let parts = (0..count).map(|number| {
            job.check()
                .and_then(|()| Segment::read(number, options.store_text, reader))
                .map(|segment| Part::new(segment, number as u64))
        });
        let has_token_lists = reader.setting::<Option<bool>>("has_token_lists")?.unwrap_or(false);
        let empty = Index { has_token_lists, ..Index::new(AnySegmenter::read(reader, job)?, options) };
        empty.with_parts(parts.collect::<Result<_>>()?, added)
    }
}
