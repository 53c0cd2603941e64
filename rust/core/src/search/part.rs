//! A segment as one snapshot of an index has it: at some position, and with some of its documents deleted.

use std::ops::Range;
use std::sync::Arc;

use super::bits::BitSet;
use super::segment::Segment;

/// Up to this many deleted documents are searched for in a list, one by one.
const FEW_DELETED: usize = 8;

#[derive(Clone, Default)]
struct Deleted {
    /// In order.
    documents: Vec<u16>,
    set: BitSet,
}

#[derive(Clone)]
pub(super) struct Part {
    pub segment: Arc<Segment>,
    deleted: Arc<Deleted>,
    /// The number of words in the live documents; and of those in each field.
    pub total_length: u64,
    pub field_lengths: Vec<u64>,
    /// A document's position in the index is this plus its number.
    pub first: usize,
    /// It rises from part to part and, unlike `first`, never changes. A merge keeps that of its first part.
    pub serial: u64,
}

impl Part {
    pub fn new(segment: Segment, serial: u64) -> Part {
        let total_length = segment.lengths.iter().map(|&length| u64::from(length)).sum();
        let total_of =
            |field| (0..segment.size()).map(|at| u64::from(segment.field_lengths(at)[field])).sum();
        let field_lengths = (0..segment.field_lengths(0).len()).map(total_of).collect();
        Part {
            segment: Arc::new(segment),
            deleted: Arc::default(),
            total_length,
            field_lengths,
            first: 0,
            serial,
        }
    }

    pub fn with_serial(&self, serial: u64) -> Part {
        Part { serial, ..self.clone() }
    }

    /// `documents` are alive, and in order.
    pub fn delete(&mut self, documents: impl Iterator<Item = u16>) {
        let deleted = Arc::make_mut(&mut self.deleted);
        for document in documents {
            deleted.documents.push(document);
            deleted.set.insert(document);
            self.total_length -= u64::from(self.segment.lengths[usize::from(document)]);
            let lengths = self.field_lengths.iter_mut().zip(self.segment.field_lengths(document.into()));
            lengths.for_each(|(total, &length)| *total -= u64::from(length));
        }
        // The stable sort merges the two runs.
        deleted.documents.sort();
    }

    /// In order.
    pub fn deleted(&self) -> &[u16] {
        &self.deleted.documents
    }

    /// Of one of its documents, if that is alive.
    pub fn position(&self, document: u32) -> Option<u32> {
        (!self.is_deleted(document as usize)).then_some(self.first as u32 + document)
    }

    pub fn size(&self) -> usize {
        self.segment.size() - self.deleted().len()
    }

    pub fn all(&self) -> Range<usize> {
        0..self.segment.size()
    }

    #[inline]
    pub fn is_deleted(&self, document: usize) -> bool {
        self.deleted.set.contains(document as u16)
    }

    pub fn alive(&self, documents: Range<usize>) -> impl Iterator<Item = usize> + Clone {
        documents.filter(|&document| !self.is_deleted(document))
    }

    /// The number of live documents that have a term.
    pub fn frequency(&self, term: u32) -> usize {
        let (list, Deleted { documents, set }) = (self.segment.list(term), &*self.deleted);
        let deleted = if documents.len() <= FEW_DELETED {
            documents.iter().filter(|&&document| list.place_of(document).is_some()).count()
        } else if let Some(bitmap) = self.segment.bitmap(term) {
            bitmap.iter().zip(&set.0).map(|([bits, _], word)| (bits & word).count_ones()).sum::<u32>()
                as usize
        } else {
            list.documents.iter().filter(|&&document| set.contains(document)).count()
        };
        list.documents.len() - deleted
    }
}
