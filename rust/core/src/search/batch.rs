//! New documents, inverted into segments before they join an index.

use std::ops::Range;

use fearless_simd::dispatch;

use super::Index;
use super::segment::{CAPACITY, Postings, Segment};
use crate::Result;
use crate::corpus::{CanPart, Chunk, Document, Source};
use crate::runtime::{Job, zeroed};
use crate::simd::{self, sort_ids};
use crate::sparse::Bags;
use crate::vocab::{IdCorpus, Rows, Words, WordsBuilder};

/// Their ids are still to be given.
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
    /// For each segment.
    texts: Vec<WordsBuilder>,
}

impl Source for Keeping<'_> {
    fn next(&mut self, job: &Job, _: Option<CanPart<'_>>) -> Result<Option<Chunk>> {
        let Some(batch) = self.source.next(job, None)?.map(Chunk::parse).transpose()? else {
            return Ok(None);
        };
        for document in batch.whole_documents() {
            if self.texts.last().is_none_or(|texts| texts.len() == CAPACITY) {
                self.texts.push(WordsBuilder::default());
            }
            let texts = self.texts.last_mut().expect("pushed just now");
            match document {
                Document::Text(text) => texts.push(text),
                Document::Tokens(text, spans) => {
                    texts.push(&Vec::from_iter(spans.iter().map(|span| &text[span.clone()])).join(" "))
                }
            };
        }
        Ok(Some(Chunk::Ready(batch)))
    }

    fn size(&self) -> Option<u64> {
        self.source.size()
    }
}

impl Index {
    pub fn prepare(&self, source: &mut dyn Source, job: &Job) -> Result<Additions> {
        let mut keeping = Keeping { source, texts: Vec::new() };
        let source = if self.options.store_text { &mut keeping } else { &mut *keeping.source };
        let corpus = Bags::new(IdCorpus::read(source, self.cut.cutter(), Rows::Documents, job)?, job)?.corpus;
        job.begin("indexing", Some(corpus.rows));
        let (rows, mut texts, mut segments) = (corpus.rows as usize, keeping.texts.into_iter(), Vec::new());
        let mut tasks =
            (0..rows).step_by(CAPACITY).map(|first| (first..rows.min(first + CAPACITY), texts.next()));
        let invert = |places: &mut Vec<u64>, (rows, texts): (Range<usize>, Option<WordsBuilder>)| {
            job.advance(rows.len() as u64);
            invert(&corpus, rows, texts.map(WordsBuilder::finish), places, job)
        };
        job.pipeline(
            || Ok(tasks.next()),
            |_| zeroed(corpus.words.len()),
            invert,
            |segment| {
                segments.push(segment);
                Ok(())
            },
        )?;
        Ok(Additions { segments, are_token_lists: corpus.already_cut })
    }
}

/// Each row of `corpus` is sorted. `places` has a zero for each of its words, before and after.
fn invert(
    corpus: &IdCorpus,
    rows: Range<usize>,
    texts: Option<Words>,
    places: &mut [u64],
    job: &Job,
) -> Result<Segment> {
    let mut terms = Vec::new();
    for row in corpus.rows_in(rows.clone()) {
        let mut previous = u32::MAX;
        for &id in row {
            if places[id as usize] == 0 {
                terms.push(id);
            }
            places[id as usize] += u64::from(std::mem::replace(&mut previous, id) != id);
        }
    }
    dispatch!(simd::level(), simd => sort_ids(simd, &mut terms, &mut Vec::new(), job))?;
    let mut postings = Postings::new(terms.iter().map(|&id| places[id as usize] as u32));
    terms.iter().zip(&postings.starts).for_each(|(&id, &start)| places[id as usize] = start);
    for (document, row) in corpus.rows_in(rows.clone()).enumerate() {
        for run in row.chunk_by(u32::eq) {
            let place = &mut places[run[0] as usize];
            postings.set(*place as usize, document as u16, run.len() as u32);
            *place += 1;
        }
        if document % 256 == 255 {
            job.check()?;
        }
    }
    terms.iter().for_each(|&id| places[id as usize] = 0);
    let lengths = corpus.rows_in(rows).map(|row| row.len() as u32).collect();
    Ok(postings.finish(corpus.words.select(&terms), lengths, Words::from_iter([""; 0]), texts))
}
