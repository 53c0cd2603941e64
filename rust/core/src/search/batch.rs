//! New documents, inverted into segments before they join an index.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Index;
use super::metadata::Column;
use super::segment::{CAPACITY, Documents, Postings, Segment};
use crate::corpus::{Document, RecordBatch, Source, Split};
use crate::runtime::{Job, collected, zeroed};
use crate::sparse::Bags;
use crate::vocab::{IdCorpus, Words, WordsBuilder};
use crate::{Result, ensure};

const FEWEST_POSTINGS_PER_TASK: u64 = 1 << 17;

/// Indexed documents that have no ids yet.
pub struct Additions {
    pub(super) segments: Vec<Segment>,
    pub(super) are_token_lists: bool,
}

impl Additions {
    pub fn documents(&self) -> usize {
        self.segments.iter().map(Segment::size).sum()
    }

    /// Divides each key's spelled values among the segments.
    pub(super) fn columns(
        &self,
        metadata: &[(String, Words)],
        job: &Job,
    ) -> Result<Vec<BTreeMap<String, Column>>> {
        let count = self.documents();
        for (key, values) in metadata {
            ensure!(values.len() == count, Input, "got {count} texts but {} values of {key:?}", values.len());
        }
        job.map((0..count).step_by(CAPACITY), |first| {
            let rows = first as u32..count.min(first + CAPACITY) as u32;
            let column = |(key, values): &(String, Words)| {
                Some((key.clone(), Column::of(rows.clone().map(|row| values.get(row)))?))
            };
            Ok(metadata.iter().filter_map(column).collect())
        })
    }
}

/// Copies the texts that pass through it.
struct Keeping<'a> {
    source: &'a mut dyn Source,
    /// The texts of each segment.
    texts: Vec<WordsBuilder>,
}

impl Source for Keeping<'_> {
    fn next_split(&mut self) -> Result<Option<Box<dyn Split>>> {
        self.source.next_split()
    }

    fn size(&self) -> Option<u64> {
        self.source.size()
    }

    fn keeps_texts(&self) -> bool {
        true
    }

    fn receive(&mut self, batch: RecordBatch) -> Result<()> {
        for document in batch.whole_documents() {
            if self.texts.last().is_none_or(|texts| texts.len() == CAPACITY) {
                self.texts.push(WordsBuilder::default());
            }
            let texts = self.texts.last_mut().expect("the first document starts a segment");
            match document {
                Document::Text(text) => texts.push(text),
                Document::Tokens(text, spans) => {
                    texts.push(&Vec::from_iter(spans.iter().map(|span| &text[span.clone()])).join(" "))
                }
            };
        }
        self.source.receive(batch)
    }

    fn finish(&mut self) -> Result<()> {
        self.source.finish()
    }
}

impl Index {
    /// Takes a source for each field, or one if the index has no fields.
    pub fn prepare(&self, sources: &mut [impl Source], job: &Job) -> Result<Additions> {
        let (mut fields, mut texts) = (Vec::new(), Vec::new());
        for source in sources {
            let mut keeping = Keeping { source, texts: Vec::new() };
            let source = if self.options.store_text { &mut keeping } else { &mut *keeping.source };
            fields.push(self.read_terms(source, job)?);
            texts.push(keeping.texts.into_iter());
        }
        let whole = match self.options.fields.is_empty() {
            true => fields.pop().expect("there is one source"),
            false => self.join_fields(&mut fields, job)?,
        };
        let sort_rows = |field| Ok(Bags::new(field, job)?.corpus);
        let fields = fields.into_iter().map(sort_rows).collect::<Result<Vec<_>>>()?;
        let Bags { corpus, frequencies, .. } = Bags::new(whole, job)?;
        let rows = corpus.rows as usize;
        let segments: Vec<_> =
            (0..rows).step_by(CAPACITY).map(|first| first..rows.min(first + CAPACITY)).collect();
        let term_ranges = term_ranges(&frequencies, segments.len(), job);
        job.begin("indexing", Some((segments.len() * term_ranges.len()) as u64));
        let tasks = segments
            .iter()
            .flat_map(|rows| term_ranges.iter().map(move |terms| (rows.clone(), terms.clone())));
        let mut slices =
            job.map(tasks, |(rows, terms)| invert(&corpus, &fields, rows, terms, job))?.into_iter();

        let tasks = segments.into_iter().map(|rows| {
            let own_texts: Vec<_> = texts.iter_mut().filter_map(Iterator::next).collect();
            (rows, Vec::from_iter(slices.by_ref().take(term_ranges.len())), own_texts)
        });
        let segments = job.map(tasks, |(rows, slices, texts)| {
            let (terms, postings): (Vec<_>, Vec<_>) = slices.into_iter().unzip();
            let mut words = WordsBuilder::default();
            terms.iter().for_each(|terms| words.append(terms));
            let lengths_of = |row| fields.iter().map(move |field| field.row(row).len() as u32);
            let documents = Documents {
                field_lengths: rows.clone().flat_map(lengths_of).collect(),
                lengths: corpus.rows_in(rows).map(|row| row.len() as u32).collect(),
                ids: Words::from_iter([""; 0]),
                texts: interleaved(texts),
            };
            Ok(Postings::joined(postings).finish(words.finish(), documents))
        })?;
        Ok(Additions { segments, are_token_lists: corpus.is_tokenized })
    }

    /// The whole documents. The fields take on their vocabulary.
    fn join_fields(&self, fields: &mut [IdCorpus], job: &Job) -> Result<IdCorpus> {
        let (first, rows) = (&self.options.fields[0].0, fields[0].rows);
        for ((name, _), field) in self.options.fields.iter().zip(&*fields) {
            ensure!(field.rows == rows, Input, "{first:?} has {rows} texts, but {name:?} has {}", field.rows);
        }
        IdCorpus::share_words(fields, job)?;
        IdCorpus::side_by_side(&Vec::from_iter(&*fields), job)
    }
}

/// Each document's texts side by side, from each field's.
fn interleaved(mut fields: Vec<WordsBuilder>) -> Option<Words> {
    if fields.len() < 2 {
        return fields.pop().map(WordsBuilder::finish);
    }
    let documents = 0..fields[0].len() as u32;
    Some(documents.flat_map(|document| fields.iter().map(move |texts| texts.get(document))).collect())
}

/// Divides the terms into ranges with about as many postings each. There are enough to give every thread some
/// tasks, however few the segments are, and to keep a task's table of terms small.
fn term_ranges(frequencies: &[u64], segments: usize, job: &Job) -> Vec<Range<u32>> {
    let total: u64 = frequencies.iter().sum();
    let wanted =
        if job.threads() > 2 || segments < 2 { (2 * job.threads()).div_ceil(segments.max(1)) } else { 1 };
    let most_postings = total.div_ceil(wanted as u64).max(FEWEST_POSTINGS_PER_TASK);
    let most_terms = job.cache_bytes() / size_of::<u64>();
    let (mut ranges, mut start, mut postings) = (Vec::new(), 0, 0);
    for (term, frequency) in (0..).zip(frequencies) {
        if postings >= most_postings || (term - start) as usize >= most_terms {
            ranges.push(start..term);
            (start, postings) = (term, 0);
        }
        postings += frequency;
    }
    ranges.push(start..frequencies.len() as u32);
    ranges
}

/// The postings of a range of terms in a range of rows, and those terms that occur. Every row is sorted.
fn invert(
    corpus: &IdCorpus,
    fields: &[IdCorpus],
    rows: Range<usize>,
    terms: Range<u32>,
    job: &Job,
) -> Result<(WordsBuilder, Postings)> {
    let own_part = |row| -> &[u32] {
        let row = corpus.row(row);
        let start = if terms.start == 0 { 0 } else { row.partition_point(|&id| id < terms.start) };
        let is_last = terms.end as usize == corpus.words.len();
        let end = if is_last { row.len() } else { row.partition_point(|&id| id < terms.end) };
        &row[start..end]
    };
    let first_row = rows.start;
    let rows: Vec<&[u32]> = rows.map(own_part).collect();
    // First each term's number of postings, and then where its next one goes.
    let mut places: Vec<u64> = zeroed(terms.len());
    for row in &rows {
        let mut previous = u32::MAX;
        for &id in *row {
            places[(id - terms.start) as usize] += u64::from(std::mem::replace(&mut previous, id) != id);
        }
    }
    let present = collected((0..places.len()).filter(|&term| places[term] > 0));
    let mut postings = Postings::new(present.iter().map(|&term| places[term] as u32), fields.len());
    let mut words = WordsBuilder::default();
    for (&term, &start) in present.iter().zip(&postings.starts) {
        places[term] = start;
        words.push(corpus.words.get(terms.start + term as u32));
    }
    // For each field, what is left of the document's row in it.
    let mut rests: Vec<&[u32]> = Vec::new();
    for (document, row) in rows.iter().enumerate() {
        rests.clear();
        rests.extend(fields.iter().map(|field| field.row(first_row + document)));
        for run in row.chunk_by(u32::eq) {
            let place = &mut places[(run[0] - terms.start) as usize];
            let count_in = |field: usize| take_run(&mut rests[field], run[0]);
            postings.set(*place as usize, document as u16, run.len() as u32, count_in);
            *place += 1;
        }
        if document % 256 == 255 {
            job.check()?;
        }
    }
    job.advance(1);
    Ok((words, postings))
}

/// Moves a sorted row past `id`, and says how often it had that.
#[inline]
fn take_run(row: &mut &[u32], id: u32) -> u32 {
    let before = row.iter().take_while(|&&other| other < id).count();
    let count = row[before..].iter().take_while(|&&other| other == id).count();
    *row = &row[before + count..];
    count as u32
}
