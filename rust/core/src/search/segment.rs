//! An inverted index of up to 65,536 documents. It keeps counts and lengths, never finished scores.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::Id;
use crate::Result;
use crate::runtime::{Grow, Lazy, zeroed};
use crate::store::{Array, Reader, Writer};
use crate::vocab::Words;

/// A document's number fits in 16 bits, and a score for each fits in the second-level cache.
pub(super) const CAPACITY: usize = 1 << 16;
/// In `counts`, this says to look in `large_counts`.
pub(super) const LARGE: u8 = u8::MAX;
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
    counts: Array<u8>,
    /// Pairs of a posting and its count, in order.
    large_counts: Array<u64>,
    /// For each document, its number of words, its id, and perhaps its text.
    pub lengths: Array<u32>,
    pub ids: Words,
    pub texts: Option<Words>,
    /// The first id, if the ids are numbers that count up from it. Found when first needed.
    pub first_number: Arc<Lazy<Option<i128>>>,
    /// For each common term, its list as bits. Built when first needed.
    bitmaps: Arc<Lazy<HashMap<u32, Lazy<Vec<Bits>>>>>,
    /// The terms from token lists that the analyzer would write differently, by how it would. Built when first needed.
    pub variants: Arc<Lazy<HashMap<String, Vec<u32>>>>,
}

/// A segment's postings, while they are filled in.
pub(super) struct Postings {
    pub starts: Vec<u64>,
    documents: Vec<u16>,
    counts: Vec<u8>,
    large_counts: Vec<[u64; 2]>,
}

impl Postings {
    /// With room for as many postings for each term as `sizes` says.
    pub fn new(sizes: impl Iterator<Item = u32>) -> Postings {
        let mut starts = vec![0];
        for size in sizes {
            let end = starts[starts.len() - 1] + u64::from(size);
            starts.grown_for(1).push(end);
        }
        let total = starts[starts.len() - 1] as usize;
        Postings { starts, documents: zeroed(total), counts: zeroed(total), large_counts: Vec::new() }
    }

    #[inline(always)]
    pub fn set(&mut self, at: usize, document: u16, count: u32) {
        (self.documents[at], self.counts[at]) = (document, count.min(LARGE.into()) as u8);
        if count >= LARGE.into() {
            self.large_counts.push([at as u64, count.into()]);
        }
    }

    /// The postings of consecutive ranges of terms, as one. There is at least one part.
    pub fn joined(parts: Vec<Postings>) -> Postings {
        let mut parts = parts.into_iter();
        let mut all = parts.next().expect("callers give at least one part");
        let more = parts.as_slice().iter().map(|part| part.documents.len()).sum();
        all.documents.grown_for(more);
        all.counts.grown_for(more);
        for part in parts {
            let base = all.documents.len() as u64;
            all.starts.grown_for(part.starts.len()).extend(part.starts[1..].iter().map(|start| base + start));
            all.documents.extend(part.documents);
            all.counts.extend(part.counts);
            all.large_counts.extend(part.large_counts.into_iter().map(|[at, count]| [base + at, count]));
        }
        all
    }

    pub fn finish(mut self, terms: Words, lengths: Vec<u32>, ids: Words, texts: Option<Words>) -> Segment {
        self.large_counts.sort_unstable();
        Segment {
            starts: self.starts.into(),
            documents: self.documents.into(),
            counts: self.counts.into(),
            large_counts: self.large_counts.into_flattened().into(),
            lengths: lengths.into(),
            first_number: Arc::default(),
            bitmaps: Arc::default(),
            variants: Arc::default(),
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
    pub counts: &'a [u8],
    first: usize,
    large_counts: &'a [u64],
}

impl List<'_> {
    #[inline(always)]
    pub fn count(&self, at: usize) -> u32 {
        if self.counts[at] == LARGE {
            large_count(self.large_counts, self.first + at)
        } else {
            self.counts[at].into()
        }
    }

    /// Each document with its count.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(u16, u32)) {
        self.documents.iter().enumerate().for_each(|(at, &document)| visit(document, self.count(at)));
    }

    #[inline(always)]
    pub fn find(&self, document: u16) -> Option<u32> {
        self.documents.binary_search(&document).ok().map(|at| self.count(at))
    }
}

#[cold]
fn large_count(pairs: &[u64], posting: usize) -> u32 {
    let (pairs, _) = pairs.as_chunks::<2>();
    pairs
        .binary_search_by_key(&(posting as u64), |pair| pair[0])
        .map_or(LARGE.into(), |at| pairs[at][1] as u32)
}

impl Segment {
    pub fn with_ids(&self, ids: Words) -> Segment {
        Segment { ids, first_number: Arc::default(), ..self.clone() }
    }

    /// Most indexes number their documents in order. An id and its document then follow from each other.
    fn first_number(&self) -> Option<i128> {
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
        // `i07` and `i+7` are read as 7 too, but are not how it is spelled.
        let is_plain = !matches!(id.as_bytes(), [_, b'+', ..] | [_, b'0', _, ..] | [_, b'-', b'0', ..]);
        (is_plain && (document as usize) < self.size()).then_some(document)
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
            counts: &self.counts[postings],
            large_counts: &self.large_counts,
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

    pub fn write<'a>(&'a self, number: usize, writer: &mut Writer<'a>) {
        let name = |part: &str| format!("{number}.{part}");
        self.terms.write_as(&name("terms"), writer);
        self.ids.write_as(&name("ids"), writer);
        self.texts.iter().for_each(|texts| texts.write_as(&name("texts"), writer));
        writer.array(&name("starts"), &self.starts);
        writer.array(&name("documents"), &self.documents);
        writer.array(&name("counts"), &self.counts);
        writer.array(&name("large_counts"), &self.large_counts);
        writer.array(&name("lengths"), &self.lengths);
    }

    pub fn read(number: usize, has_texts: bool, reader: &Reader) -> Result<Segment> {
        let name = |part: &str| format!("{number}.{part}");
        let segment = Segment {
            terms: Words::read_as(&name("terms"), reader)?,
            ids: Words::read_as(&name("ids"), reader)?,
            texts: has_texts.then(|| Words::read_as(&name("texts"), reader)).transpose()?,
            starts: reader.array(&name("starts"))?,
            documents: reader.array(&name("documents"))?,
            counts: reader.array(&name("counts"))?,
            large_counts: reader.array(&name("large_counts"))?,
            lengths: reader.array(&name("lengths"))?,
            first_number: Arc::default(),
            bitmaps: Arc::default(),
            variants: Arc::default(),
        };
        let Segment { terms, starts, documents, counts, ids, texts, .. } = &segment;
        let rises = |term: u32| {
            let documents = segment.list(term).documents;
            documents.iter().zip(documents.iter().skip(1)).fold(true, |rises, (a, b)| rises & (a < b))
                && documents.last().is_some_and(|&last| usize::from(last) < segment.size())
        };
        let is_sound = (1..=CAPACITY).contains(&segment.size())
            && [Some(ids), texts.as_ref()].into_iter().flatten().all(|words| words.len() == segment.size())
            && ids.iter().all(|id| Id::parse(id).is_some())
            && starts.len() == terms.len() + 1
            && starts.is_sorted()
            && [documents.len(), counts.len()] == [starts[terms.len()] as usize; 2]
            && terms.iter().is_sorted_by(|a, b| a < b)
            && (0..terms.len() as u32).all(rises);
        reader.require(is_sound, "consistent postings").map(|()| segment)
    }
}
