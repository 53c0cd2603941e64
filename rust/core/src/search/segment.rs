//! An inverted index of up to 65,536 documents. It keeps counts and lengths, never finished scores.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::Id;
use super::counts::{Counts, CountsBuilder, LARGE};
use super::metadata::Column;
use super::spellings::Spellings;
use crate::Result;
use crate::runtime::{Grow, Lazy, zeroed};
use crate::store::{Array, Reader, Writer};
use crate::text::unaccented;
use crate::vocab::Words;

/// A document's number fits in 16 bits, and a score for each fits in the second-level cache.
pub(super) const CAPACITY: usize = 1 << 16;
/// A term is common if one document in this many has it, and its list is not short.
const COMMON: usize = 64;
const SHORT: usize = 32;

/// For 32 documents: a bit for each that is in a list, and how many of the list come before them.
pub(super) type Bits = [u32; 2];

#[derive(Clone)]
pub(super) struct Segment {
    /// In code point order.
    pub terms: Words,
    /// Where each term's postings start, and then their total.
    starts: Array<u64>,
    /// For each posting: its document, rising within a term, and the term's count there.
    pub documents: Array<u16>,
    counts: Counts,
    /// For each document, its number of words and its id.
    pub lengths: Array<u32>,
    pub ids: Words,
    /// For each document its text, or those of its fields.
    pub texts: Option<Words>,
    pub fields: Option<Fields>,
    /// By key. A key for which no document has a value is left out.
    pub metadata: BTreeMap<String, Column>,
    /// The first id, if the ids are numbers that count up from it. Found when first needed.
    pub first_number: Arc<Lazy<Option<i128>>>,
    /// For each common term, its list as bits. Built when first needed.
    bitmaps: Arc<Lazy<HashMap<u32, Lazy<Vec<Bits>>>>>,
    /// The terms by how the analyzer would write them, which for token lists may differ. Built when first needed.
    pub as_tokens: Arc<Lazy<Spellings>>,
    without_accents: Arc<Lazy<Spellings>>,
}

/// How a segment's counts and lengths divide among the fields, whose numbers stand side by side.
#[derive(Clone)]
pub(super) struct Fields {
    /// For each posting.
    pub counts: Counts,
    /// For each document.
    pub lengths: Array<u32>,
}

/// What a new segment has for each document.
pub(super) struct Documents {
    pub lengths: Vec<u32>,
    pub field_lengths: Vec<u32>,
    pub ids: Words,
    pub texts: Option<Words>,
}

/// A segment's postings, while they are filled in.
pub(super) struct Postings {
    pub starts: Vec<u64>,
    documents: Vec<u16>,
    counts: CountsBuilder,
    field_counts: CountsBuilder,
    fields: usize,
}

impl Postings {
    /// With room for as many postings for each term as `sizes` says. `fields` is 0 for an index that has none.
    pub fn new(sizes: impl Iterator<Item = u32>, fields: usize) -> Postings {
        let mut starts = vec![0];
        for size in sizes {
            let end = starts[starts.len() - 1] + u64::from(size);
            starts.grown_for(1).push(end);
        }
        let total = starts[starts.len() - 1] as usize;
        let (counts, field_counts) = (CountsBuilder::new(total), CountsBuilder::new(total * fields));
        Postings { starts, documents: zeroed(total), counts, field_counts, fields }
    }

    /// `count_in` gives the count in a field.
    #[inline(always)]
    pub fn set(&mut self, at: usize, document: u16, count: u32, mut count_in: impl FnMut(usize) -> u32) {
        self.documents[at] = document;
        self.counts.set(at, count);
        (0..self.fields).for_each(|field| self.field_counts.set(at * self.fields + field, count_in(field)));
    }

    /// The postings of consecutive ranges of terms, as one. There is at least one part.
    pub fn joined(parts: Vec<Postings>) -> Postings {
        let mut parts = parts.into_iter();
        let mut all = parts.next().expect("callers give at least one part");
        all.documents.grown_for(parts.as_slice().iter().map(|part| part.documents.len()).sum());
        for part in parts {
            let base = all.documents.len() as u64;
            all.starts.grown_for(part.starts.len()).extend(part.starts[1..].iter().map(|start| base + start));
            all.documents.extend(part.documents);
            all.counts.append(part.counts);
            all.field_counts.append(part.field_counts);
        }
        all
    }

    pub fn finish(
        self,
        terms: Words,
        Documents { lengths, field_lengths, ids, texts }: Documents,
    ) -> Segment {
        let fields = Fields { counts: self.field_counts.finish(), lengths: field_lengths.into() };
        Segment {
            starts: self.starts.into(),
            documents: self.documents.into(),
            counts: self.counts.finish(),
            lengths: lengths.into(),
            fields: (self.fields > 0).then_some(fields),
            metadata: BTreeMap::new(),
            first_number: Arc::default(),
            bitmaps: Arc::default(),
            as_tokens: Arc::default(),
            without_accents: Arc::default(),
            terms,
            ids,
            texts,
        }
    }
}

/// One term's postings.
#[derive(Clone, Copy)]
pub(super) struct List<'a> {
    pub documents: &'a [u16],
    /// Up to `LARGE`.
    pub counts: &'a [u8],
    /// The number of its first posting in the segment.
    pub first: usize,
    all_counts: &'a Counts,
}

impl List<'_> {
    #[inline(always)]
    pub fn count(&self, at: usize) -> u32 {
        if self.counts[at] == LARGE { self.all_counts.get(self.first + at) } else { self.counts[at].into() }
    }

    /// Each document with its count.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(u16, u32)) {
        self.documents.iter().enumerate().for_each(|(at, &document)| visit(document, self.count(at)));
    }

    #[inline(always)]
    pub fn place_of(&self, document: u16) -> Option<usize> {
        self.documents.binary_search(&document).ok()
    }

    #[inline(always)]
    pub fn find(&self, document: u16) -> Option<u32> {
        self.place_of(document).map(|at| self.count(at))
    }
}

impl Segment {
    pub fn with_ids(&self, ids: Words, metadata: BTreeMap<String, Column>) -> Segment {
        Segment { ids, metadata, first_number: Arc::default(), ..self.clone() }
    }

    /// The terms by their spelling without accents.
    #[inline]
    pub fn without_accents(&self) -> &Spellings {
        self.without_accents.get(|| Spellings::new(&self.terms, unaccented))
    }

    /// The document's length in each field, if there are fields.
    #[inline(always)]
    pub fn field_lengths(&self, document: usize) -> &[u32] {
        let Some(Fields { lengths, .. }) = &self.fields else { return &[] };
        let width = lengths.len() / self.size();
        &lengths[document * width..][..width]
    }

    /// The document's text, or those of its fields; if texts are kept.
    pub fn texts_of(&self, document: usize) -> Option<impl Iterator<Item = &str>> {
        let texts = self.texts.as_ref()?;
        let width = texts.len() / self.size();
        Some((document * width..(document + 1) * width).map(|at| texts.get(at as u32)))
    }

    /// Most indexes number their documents in order. An id and its document then follow from each other.
    pub fn first_number(&self) -> Option<i128> {
        *self.first_number.get(|| {
            let Id::Number(first) = Id::of(self.ids.get(0)) else { return None };
            let is_in_turn = |(id, step)| matches!(Id::of(id), Id::Number(number) if first.checked_add(step) == Some(number));
            self.ids.iter().zip(0..).all(is_in_turn).then_some(first)
        })
    }

    pub fn id(&self, document: u16) -> Id<'_> {
        match self.first_number() {
            Some(first) => Id::Number(first + i128::from(document)),
            None => Id::of(self.ids.get(document.into())),
        }
    }

    /// The document with this id, which is given as `Id::spell` writes it.
    pub fn document(&self, id: &str) -> Option<u32> {
        let Some(first) = self.first_number() else { return self.ids.id(id) };
        let Id::Number(number) = Id::parse(id)? else { return None };
        let document = u32::try_from(number.checked_sub(first)?).ok()?;
        ((document as usize) < self.size()).then_some(document)
    }

    pub fn size(&self) -> usize {
        self.lengths.len()
    }

    #[inline]
    pub fn list(&self, term: u32) -> List<'_> {
        let postings: Range<usize> =
            self.starts[term as usize] as usize..self.starts[term as usize + 1] as usize;
        List {
            first: postings.start,
            documents: &self.documents[postings.clone()],
            counts: &self.counts.small[postings],
            all_counts: &self.counts,
        }
    }

    pub fn bitmap(&self, term: u32) -> Option<&[Bits]> {
        let is_common = |&term: &u32| self.list(term).documents.len() > SHORT.max(self.size() / COMMON);
        let term = Some(term).filter(is_common)?;
        let common = self
            .bitmaps
            .get(|| (0..self.terms.len() as u32).filter(is_common).map(|term| (term, Lazy::new())).collect());
        Some(common[&term].get(|| {
            let mut bitmap = vec![[0; 2]; self.size().div_ceil(32)];
            self.list(term)
                .documents
                .iter()
                .for_each(|&document| bitmap[usize::from(document) / 32][0] |= 1u32 << (document % 32));
            bitmap.iter_mut().fold(0, |total, [bits, before]| {
                *before = total;
                total + bits.count_ones()
            });
            bitmap
        }))
    }

    /// `keys` are all that the index's metadata has.
    pub fn write<'a>(&'a self, number: usize, keys: &[String], writer: &mut Writer<'a>) {
        let name = |part: &str| format!("{number}.{part}");
        self.terms.write_as(&name("terms"), writer);
        self.ids.write_as(&name("ids"), writer);
        self.texts.iter().for_each(|texts| texts.write_as(&name("texts"), writer));
        writer.array(&name("starts"), &self.starts);
        writer.array(&name("documents"), &self.documents);
        self.counts.write(&name(""), writer);
        writer.array(&name("lengths"), &self.lengths);
        if let Some(Fields { counts, lengths }) = &self.fields {
            counts.write(&name("fields."), writer);
            writer.array(&name("fields.lengths"), lengths);
        }
        for (key_number, key) in keys.iter().enumerate() {
            if let Some(column) = self.metadata.get(key) {
                column.write(&name(&format!("metadata.{key_number}")), writer);
            }
        }
    }

    /// `width` is the number of fields.
    pub fn read(
        number: usize,
        has_texts: bool,
        width: usize,
        keys: &[String],
        reader: &Reader,
    ) -> Result<Segment> {
        let name = |part: &str| format!("{number}.{part}");
        let read_fields = || -> Result<Fields> {
            let counts = Counts::read(&name("fields."), reader)?;
            Ok(Fields { counts, lengths: reader.array(&name("fields.lengths"))? })
        };
        let mut metadata = BTreeMap::new();
        for (key_number, key) in keys.iter().enumerate() {
            let column = Column::read(&name(&format!("metadata.{key_number}")), reader)?;
            metadata.extend(column.map(|column| (key.clone(), column)));
        }
        let segment = Segment {
            terms: Words::read_as(&name("terms"), reader)?,
            ids: Words::read_as(&name("ids"), reader)?,
            texts: has_texts.then(|| Words::read_as(&name("texts"), reader)).transpose()?,
            starts: reader.array(&name("starts"))?,
            documents: reader.array(&name("documents"))?,
            counts: Counts::read(&name(""), reader)?,
            fields: (width > 0).then(read_fields).transpose()?,
            metadata,
            lengths: reader.array(&name("lengths"))?,
            first_number: Arc::default(),
            bitmaps: Arc::default(),
            as_tokens: Arc::default(),
            without_accents: Arc::default(),
        };
        let Segment { terms, starts, documents, counts, ids, texts, fields, metadata, .. } = &segment;
        let rises = |term: u32| {
            let documents = segment.list(term).documents;
            documents.iter().zip(documents.iter().skip(1)).fold(true, |rises, (a, b)| rises & (a < b))
                && documents.last().is_some_and(|&last| usize::from(last) < segment.size())
        };
        let is_sound = (1..=CAPACITY).contains(&segment.size())
            && ids.len() == segment.size()
            && texts.iter().all(|texts| texts.len() == segment.size() * width.max(1))
            && fields.iter().all(|fields| fields.lengths.len() == segment.size() * width)
            && fields.iter().all(|fields| fields.counts.small.len() == documents.len() * width)
            && metadata.values().all(|column| column.codes.len() == segment.size())
            && ids.iter().all(|id| Id::parse(id).is_some())
            && starts.len() == terms.len() + 1
            && starts.is_sorted()
            && [documents.len(), counts.small.len()] == [starts[terms.len()] as usize; 2]
            && terms.iter().is_sorted_by(|a, b| a < b)
            && (0..terms.len() as u32).all(rises);
        reader.require(is_sound, "consistent postings").map(|()| segment)
    }
}
