//! A snapshot of an index: its segments in the order of their documents, and which of those are deleted.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use super::derived::{Cosine, Vocabulary};
use super::directory::Directory;
use super::part::Part;
use super::segment::Segment;
use super::{Id, Value};
use crate::runtime::{Job, Lazy};
use crate::segmenter::AnySegmenter;
use crate::store::{Reader, Stored, Writer};
use crate::{Result, ensure};

const LONGEST_NGRAM: usize = 8;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Scoring {
    Bm25,
    Tfidf,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Options {
    pub(super) scoring: Scoring,
    pub(super) k1: f32,
    pub(super) b: f32,
    pub(super) store_text: bool,
    /// Each one's name and weight.
    #[serde(default)]
    pub(super) fields: Vec<(String, f32)>,
    #[serde(default = "single_words")]
    pub(super) ngram_range: [usize; 2],
}

fn single_words() -> [usize; 2] {
    [1, 1]
}

impl Options {
    fn are_possible(&self) -> bool {
        let [shortest, longest] = self.ngram_range;
        self.k1 >= 0.0
            && (0.0..=1.0).contains(&self.b)
            && (1..=longest).contains(&shortest)
            && longest <= LONGEST_NGRAM
            && self.fields.iter().all(|&(_, weight)| weight.is_normal() && weight > 0.0)
            && (self.fields.is_empty() || self.scoring == Scoring::Bm25)
    }
}

pub struct Index {
    pub(super) segmenter: AnySegmenter,
    /// What gives the words instead, if `segmenter` folds them.
    pub(super) keeping_accents: Option<AnySegmenter>,
    pub(super) options: Options,
    pub(super) parts: Vec<Part>,
    /// All that metadata has ever been given under, in order.
    pub(super) keys: Vec<String>,
    /// How many documents have ever been added, replacements aside. It is the next default id.
    pub(super) added: u64,
    /// Whether any document came as a token list, whose terms the analyzer has not written.
    pub(super) has_token_lists: bool,
    pub(super) documents: usize,
    pub(super) mean_length: f64,
    /// For each field: a count in it is divided by the first plus the second times the field's length.
    pub(super) field_norms: Vec<[f32; 2]>,
    pub(super) vocabulary: Lazy<Vocabulary>,
    pub(super) cosine: Lazy<Vec<Cosine>>,
    pub(super) directory: Lazy<Directory>,
    /// Each part's first id, if the ids are numbers that count up within each part and rise from part to part.
    pub(super) first_numbers: Lazy<Option<Vec<i128>>>,
    /// Above that of every part so far.
    pub(super) next_serial: u64,
    /// Whether the tables that a search needs are built.
    pub(super) has_searched: AtomicBool,
}

/// The segmenter that gives an index's words, if that is not `segmenter` itself.
fn keeping_accents(segmenter: &AnySegmenter) -> Option<AnySegmenter> {
    let AnySegmenter::Analyzer(analyzer) = segmenter else { return None };
    analyzer.keeping_accents().map(|other| AnySegmenter::Analyzer(Arc::new(other)))
}

impl Index {
    pub fn new(segmenter: AnySegmenter, options: Options) -> Index {
        Index::empty(keeping_accents(&segmenter), segmenter, options)
    }

    fn empty(keeping_accents: Option<AnySegmenter>, segmenter: AnySegmenter, options: Options) -> Index {
        Index {
            segmenter,
            keeping_accents,
            options,
            parts: Vec::new(),
            keys: Vec::new(),
            added: 0,
            has_token_lists: false,
            documents: 0,
            mean_length: 0.0,
            field_norms: Vec::new(),
            vocabulary: Lazy::new(),
            cosine: Lazy::new(),
            directory: Lazy::new(),
            first_numbers: Lazy::new(),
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
        let norms_of = |(field, &(_, weight)): (usize, &(String, f32))| {
            let total: u64 = parts.iter().map(|part| part.field_lengths[field]).sum();
            let per_word = f64::from(self.options.b) * documents as f64 / total.max(1) as f64;
            [(1.0 - self.options.b) / weight, per_word as f32 / weight]
        };
        Ok(Index {
            mean_length: parts.iter().map(|part| part.total_length).sum::<u64>() as f64 / documents as f64,
            field_norms: self.options.fields.iter().enumerate().map(norms_of).collect(),
            next_serial: parts.last().map_or(0, |part| part.serial + 1).max(self.next_serial),
            has_token_lists: self.has_token_lists,
            keys: self.keys.clone(),
            parts,
            added,
            documents,
            ..Index::empty(self.keeping_accents.clone(), self.segmenter.clone(), self.options.clone())
        })
    }

    pub fn segmenter(&self) -> &AnySegmenter {
        &self.segmenter
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    pub fn documents(&self) -> usize {
        self.documents
    }

    pub fn ids(&self) -> impl Iterator<Item = Id<'_>> {
        self.parts.iter().flat_map(|part| {
            part.alive(part.all()).map(|document| Id::of(part.segment.ids.get(document as u32)))
        })
    }

    /// The function from a live document's position to its place among `ids`.
    pub fn rows(&self) -> impl Fn(u32) -> usize + Sync {
        let sizes = self.parts.iter().map(Part::size);
        let first_rows: Vec<usize> =
            sizes.scan(0, |total, size| Some(std::mem::replace(total, *total + size))).collect();
        move |position| {
            let (part, document) = self.locate(position);
            first_rows[part] + usize::from(document)
                - self.parts[part].deleted().partition_point(|&deleted| deleted < document)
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

    /// The document's text, or those of its fields; if texts are kept.
    pub fn texts(&self, position: u32) -> Option<Vec<&str>> {
        let (part, document) = self.locate(position);
        self.parts[part].segment.texts_of(document.into()).map(Vec::from_iter)
    }

    /// The document's value for each of the index's keys.
    pub fn metadata(&self, position: u32) -> impl Iterator<Item = (&str, Value<'_>)> {
        let (part, document) = self.locate(position);
        self.keys.iter().map(move |key| {
            let column = self.parts[part].segment.metadata.get(key);
            let value = Value::parse(column.map_or("", |column| column.spelling(document.into())));
            (key.as_str(), value.expect("a column's values are checked when it is read"))
        })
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
        assert!(self.parts.iter().all(|part| part.deleted().is_empty()), "removed documents are not saved");
        self.segmenter.write(writer);
        writer.setting("search", &(&self.options, self.parts.len(), self.added));
        if self.has_token_lists {
            writer.setting("has_token_lists", &true);
        }
        writer.setting("metadata_keys", &self.keys);
        self.parts
            .iter()
            .enumerate()
            .for_each(|(number, part)| part.segment.write(number, &self.keys, writer));
    }

    fn read(reader: &Reader, job: &Job) -> Result<Index> {
        let (options, count, added): (Options, usize, u64) = reader.setting("search")?;
        reader.require(options.are_possible() && added < 1 << 63, "possible parameters")?;
        let keys = reader.setting::<Option<Vec<String>>>("metadata_keys")?.unwrap_or_default();
        let parts = (0..count).map(|number| {
            job.check()
                .and_then(|()| Segment::read(number, options.store_text, options.fields.len(), &keys, reader))
                .map(|segment| Part::new(segment, number as u64))
        });
        let parts = parts.collect::<Result<_>>()?;
        let has_token_lists = reader.setting::<Option<bool>>("has_token_lists")?.unwrap_or(false);
        let empty = Index { has_token_lists, keys, ..Index::new(AnySegmenter::read(reader, job)?, options) };
        empty.with_parts(parts, added)
    }
}
