//! Scores texts.

use std::cell::Cell;

use super::LanguageModel;
use super::sweep::Sweep;
use crate::Result;
use crate::corpus::{self, Batches, Document, RecordBatch, Source, lines};
use crate::ngram::{END, FIRST_WORD, START};
use crate::runtime::{Grow, Job};
use crate::vocab::{NO_ID, WordReader};

/// Positions that are scored together.
const WINDOW: usize = 1 << 17;

/// Whether each sentence is taken to start with `<s>`, and to end with `</s>`.
#[derive(Clone, Copy)]
pub struct Markers {
    pub start: bool,
    pub end: bool,
}

/// For a document: its log10 probability, and its numbers of predictions, words and unknown words.
pub type Totals = [f64; 4];

/// For a word or a sentence's end: its log10 probability, its n-gram's length, and whether it is unknown.
pub type WordScore = (f32, usize, bool);

/// A line is a sentence; a text with none is one empty sentence.
fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut lines = lines(text);
    std::iter::once(lines.next().unwrap_or("")).chain(lines)
}

/// Sentences laid end to end.
#[derive(Default)]
struct Stream {
    symbols: Vec<u32>,
    /// How many of the symbols before each are its context.
    reaches: Vec<u8>,
    sweep: Sweep,
}

impl Stream {
    fn clear(&mut self) {
        self.symbols.clear();
        self.reaches.clear();
    }
}

impl LanguageModel {
    /// Appends a sentence's symbols, through a reader that caches them for the sentences to come.
    fn read_cached(
        &self,
        reader: &mut WordReader<'_>,
        sentence: Document<'_>,
        job: &Job,
        symbols: &mut Vec<u32>,
    ) -> Result<()> {
        let mut symbol = |word: &str| match sentence {
            Document::Text(_) => self.words.id(word).map_or(self.unknown, |id| id + FIRST_WORD),
            Document::Tokens(..) => self.symbol(word).unwrap_or(self.unknown),
        };
        reader.read(sentence, job, symbols, &mut symbol)
    }

    /// Appends the symbols of a sentence that comes alone.
    fn read_once(&self, sentence: &str, job: &Job, symbols: &mut Vec<u32>) -> Result<()> {
        let first = symbols.len();
        self.segmenter.push_ids(&self.words, sentence, job, symbols)?;
        for id in &mut symbols[first..] {
            *id = if *id == NO_ID { self.unknown } else { *id + FIRST_WORD };
        }
        Ok(())
    }

    fn push_sentence(
        &self,
        markers: Markers,
        stream: &mut Stream,
        read: impl FnOnce(&mut Vec<u32>) -> Result<()>,
    ) -> Result<()> {
        let first = stream.symbols.len();
        stream.symbols.extend(markers.start.then_some(START));
        read(&mut stream.symbols)?;
        stream.symbols.extend(markers.end.then_some(END));
        stream
            .reaches
            .extend((0..stream.symbols.len() - first).map(|before| before.min(self.order() - 1) as u8));
        Ok(())
    }

    fn push_document(
        &self,
        reader: &mut WordReader<'_>,
        document: Document<'_>,
        markers: Markers,
        stream: &mut Stream,
        job: &Job,
    ) -> Result<()> {
        let mut push = |sentence| {
            self.push_sentence(markers, stream, |symbols| self.read_cached(reader, sentence, job, symbols))
        };
        match document {
            Document::Text(text) => sentences(text).map(Document::Text).try_for_each(push),
            tokens => push(tokens),
        }
    }

    /// As `score_stream`, for one short text. The buffers stay with the thread, so this seldom allocates.
    fn score_short_text(
        &self,
        text: &str,
        markers: Markers,
        job: &Job,
        visit: impl FnMut(usize, u32, f32, usize),
    ) -> Result<()> {
        thread_local! {
            static SPARE: Cell<Option<Box<Stream>>> = const { Cell::new(None) };
        }
        let mut stream = SPARE.take().unwrap_or_default();
        stream.clear();
        for sentence in sentences(text) {
            self.push_sentence(markers, &mut stream, |symbols| self.read_once(sentence, job, symbols))?;
        }
        self.score_stream(&mut stream, job, visit)?;
        SPARE.set(Some(stream));
        Ok(())
    }

    #[inline]
    fn add_to(&self, totals: &mut Totals, symbol: u32, score: f32) {
        let more = [score.into(), 1.0, f64::from(symbol != END), f64::from(symbol == self.unknown)];
        totals.iter_mut().zip(more).for_each(|(total, more): (&mut f64, f64)| *total += more);
    }

    /// `document_scores` for one short text.
    pub fn text_totals(&self, text: &str, markers: Markers, job: &Job) -> Result<Totals> {
        let mut totals = [0.0; 4];
        self.score_short_text(text, markers, job, |_, symbol, score, _| {
            self.add_to(&mut totals, symbol, score)
        })?;
        Ok(totals)
    }

    /// `word_scores` for one short text.
    pub fn text_word_scores(&self, text: &str, markers: Markers, job: &Job) -> Result<Vec<WordScore>> {
        let mut scores = Vec::with_capacity(text.len() / 4 + 1);
        self.score_short_text(text, markers, job, |_, symbol, score, length| {
            scores.push((score, length, symbol == self.unknown))
        })?;
        Ok(scores)
    }

    /// Shows `visit` each position but the starts, with its log10 probability and its n-gram's length.
    fn score_stream(
        &self,
        Stream { symbols, reaches, sweep }: &mut Stream,
        job: &Job,
        mut visit: impl FnMut(usize, u32, f32, usize),
    ) -> Result<()> {
        for first in (0..symbols.len()).step_by(WINDOW) {
            let window = first - usize::from(reaches[first])..symbols.len().min(first + WINDOW);
            sweep.run(self, &symbols[window.clone()], &reaches[window.clone()]);
            for at in (first..window.end).filter(|&at| symbols[at] != START) {
                visit(
                    at,
                    symbols[at],
                    sweep.scores[at - window.start],
                    usize::from(sweep.depths[at - window.start]) + 1,
                );
            }
            if window.end < symbols.len() {
                job.check()?;
            }
        }
        Ok(())
    }

    pub fn word_scores(
        &self,
        source: &mut dyn Source,
        markers: Markers,
        job: &Job,
    ) -> Result<Vec<WordScore>> {
        let (mut reader, mut stream, mut scores) =
            (WordReader::new(self.segmenter.as_dyn()), Stream::default(), Vec::new());
        let mut batches = Batches::default();
        while let Some(batch) = batches.next(source, job)? {
            batch.whole_documents().try_for_each(|document| {
                self.push_document(&mut reader, document, markers, &mut stream, job)
            })?;
        }
        self.score_stream(&mut stream, job, |_, symbol, score, length| {
            scores.push((score, length, symbol == self.unknown))
        })?;
        Ok(scores)
    }

    pub fn document_scores(
        &self,
        source: &mut dyn Source,
        markers: Markers,
        job: &Job,
    ) -> Result<Vec<Totals>> {
        job.begin("scoring", source.size());
        let score = |(reader, stream): &mut (WordReader<'_>, Stream), batch: &mut RecordBatch| {
            stream.clear();
            let mut ends = Vec::new();
            for document in batch.whole_documents() {
                self.push_document(reader, document, markers, stream, job)?;
                ends.push(stream.symbols.len());
            }
            let (mut totals, mut document) = (vec![[0.0; 4]; ends.len()], 0);
            self.score_stream(stream, job, |at, symbol, score, _| {
                while ends[document] <= at {
                    document += 1;
                }
                self.add_to(&mut totals[document], symbol, score);
            })?;
            Ok(totals)
        };
        let (init, mut all) = (|_| (WordReader::new(self.segmenter.as_dyn()), Stream::default()), Vec::new());
        corpus::stream(source, None, job, init, score, |totals| {
            all.grown_for(totals.len()).extend(totals);
            Ok(())
        })?;
        Ok(all)
    }

    /// The symbols of a text's last line, after `<s>`.
    pub fn opening(&self, text: &str, job: &Job) -> Result<Vec<u32>> {
        let (mut symbols, line) = (vec![START], text.rsplit(['\n', '\r']).next().unwrap_or(text));
        if !line.is_empty() {
            self.read_once(line, job, &mut symbols)?;
        }
        Ok(symbols)
    }
}
