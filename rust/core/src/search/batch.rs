//! New documents, inverted into segments before they join an index.

use std::ops::Range;

use super::Index;
use super::segment::{CAPACITY, Postings, Segment};
use crate::Result;
use crate::corpus::{Document, RecordBatch, Source, Split};
use crate::runtime::{Job, collected, zeroed};
use crate::sparse::Bags;
use crate::vocab::{IdCorpus, Rows, Words, WordsBuilder};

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
    pub fn prepare(&self, source: &mut dyn Source, job: &Job) -> Result<Additions> {
        let mut keeping = Keeping { source, texts: Vec::new() };
        let source = if self.options.store_text { &mut keeping } else { &mut *keeping.source };
        let Bags { corpus, frequencies, .. } =
            Bags::new(IdCorpus::read(source, self.segmenter.as_dyn(), Rows::Documents, job)?, job)?;
        let rows = corpus.rows as usize;
        let segments: Vec<_> =
            (0..rows).step_by(CAPACITY).map(|first| first..rows.min(first + CAPACITY)).collect();
        let term_ranges = term_ranges(&frequencies, segments.len(), job);
        job.begin("indexing", Some((segments.len() * term_ranges.len()) as u64));
        let tasks = segments
            .iter()
            .flat_map(|rows| term_ranges.iter().map(move |terms| (rows.clone(), terms.clone())));
        let mut slices = job.map(tasks, |(rows, terms)| invert(&corpus, rows, terms, job))?.into_iter();

        let mut texts = keeping.texts.into_iter();
        let tasks = segments
            .into_iter()
            .map(|rows| (rows, Vec::from_iter(slices.by_ref().take(term_ranges.len())), texts.next()));
        let segments = job.map(tasks, |(rows, slices, texts)| {
            let (terms, postings): (Vec<_>, Vec<_>) = slices.into_iter().unzip();
            let mut words = WordsBuilder::default();
            terms.iter().for_each(|terms| words.append(terms));
            let lengths = corpus.rows_in(rows).map(|row| row.len() as u32).collect();
            Ok(Postings::joined(postings).finish(
                words.finish(),
                lengths,
                Words::from_iter([""; 0]),
                texts.map(WordsBuilder::finish),
            ))
        })?;
        Ok(Additions { segments, are_token_lists: corpus.is_tokenized })
    }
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

/// The postings of a range of terms in a range of rows, and those terms that occur. Each row of `corpus` is sorted.
fn invert(
    corpus: &IdCorpus,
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
    let mut postings = Postings::new(present.iter().map(|&term| places[term] as u32));
    let mut words = WordsBuilder::default();
    for (&term, &start) in present.iter().zip(&postings.starts) {
        places[term] = start;
        words.push(corpus.words.get(terms.start + term as u32));
    }
    for (document, row) in rows.iter().enumerate() {
        for run in row.chunk_by(u32::eq) {
            let place = &mut places[(run[0] - terms.start) as usize];
            postings.set(*place as usize, document as u16, run.len() as u32);
            *place += 1;
        }
        if document % 256 == 255 {
            job.check()?;
        }
    }
    job.advance(1);
    Ok((words, postings))
}
