//! Scores texts.

use std::cell::Cell;

use super::Scorer;
use super::sweep::Sweep;
use crate::Result;
use crate::corpus::{self, Batches, Document, RecordBatch, Source};
use crate::ngram::{END, START};
use crate::runtime::{Grow, Job};
use crate::vocab::WordReader;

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

impl dyn Scorer + '_ {
    /// Appends a sentence's symbols, through a reader that caches them for the sentences to come.
    fn read_cached(
        &self,
        reader: &mut WordReader<'_>,
        sentence: Document<'_>,
        job: &Job,
        symbols: &mut Vec<u32>,
    ) -> Result<()> {
        let mut symbol = |word: &str| {
            let found = match sentence {
                Document::Text(_) => self.exact_symbol(word),
                Document::Tokens(..) => self.segmenter().find(word, |spelling| self.exact_symbol(spelling)),
            };
            found.unwrap_or(self.unknown())
        };
        reader.read(sentence, job, symbols, &mut symbol)
    }

    /// A text with no sentence is one empty sentence.
    #[inline]
    fn each_sentence(&self, text: &str, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
        if text.trim_start().is_empty() {
            return visit("");
        }
        self.sentences().each(text, self.segmenter().as_dyn(), visit)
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
        let longest = self.order() - 1;
        stream.reaches.extend((0..stream.symbols.len() - first).map(|before| before.min(longest) as u8));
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
        let mut push = |sentence: Document<'_>| {
            self.push_sentence(markers, stream, |symbols| self.read_cached(reader, sentence, job, symbols))
        };
        match document {
            Document::Text(text) => self.each_sentence(text, |sentence| push(Document::Text(sentence))),
            tokens => push(tokens),
        }
    }

    /// As `score_stream`, for one short text. The buffers stay with the thread, so this seldom allocates.
    fn score_short_text(
        &self,
        text: &str,
        markers: Markers,
        job: &Job,
        visit: impl FnMut(usize, u32, WordScore),
    ) -> Result<()> {
        thread_local! {
            static SPARE: Cell<Option<Box<Stream>>> = const { Cell::new(None) };
        }
        let mut stream = SPARE.take().unwrap_or_default();
        stream.clear();
        self.each_sentence(text, |sentence| {
            self.push_sentence(markers, &mut stream, |symbols| self.read_once(sentence, job, symbols))
        })?;
        self.score_stream(&mut stream, job, visit)?;
        SPARE.set(Some(stream));
        Ok(())
    }

    /// `document_scores` for one short text.
    pub fn text_totals(&self, text: &str, markers: Markers, job: &Job) -> Result<Totals> {
        let mut totals = [0.0; 4];
        self.score_short_text(text, markers, job, |_, symbol, score| add_to(&mut totals, symbol, score))?;
        Ok(totals)
    }

    /// `word_scores` for one short text.
    pub fn text_word_scores(&self, text: &str, markers: Markers, job: &Job) -> Result<Vec<WordScore>> {
        let mut scores = Vec::with_capacity(text.len() / 4 + 1);
        self.score_short_text(text, markers, job, |_, _, score| scores.push(score))?;
        Ok(scores)
    }

    /// Shows `visit` each position but the starts, with its symbol and its score.
    fn score_stream(
        &self,
        Stream { symbols, reaches, sweep }: &mut Stream,
        job: &Job,
        mut visit: impl FnMut(usize, u32, WordScore),
    ) -> Result<()> {
        let unknown = self.unknown();
        for first in (0..symbols.len()).step_by(WINDOW) {
            let window = first - usize::from(reaches[first])..symbols.len().min(first + WINDOW);
            self.sweep(&symbols[window.clone()], &reaches[window.clone()], sweep);
            for at in (first..window.end).filter(|&at| symbols[at] != START) {
                let (score, depth) = (sweep.scores[at - window.start], sweep.depths[at - window.start]);
                visit(at, symbols[at], (score, usize::from(depth) + 1, symbols[at] == unknown));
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
            (WordReader::new(self.segmenter().as_dyn()), Stream::default(), Vec::new());
        let mut batches = Batches::default();
        while let Some(batch) = batches.next(source, job)? {
            batch.whole_documents().try_for_each(|document| {
                self.push_document(&mut reader, document, markers, &mut stream, job)
            })?;
        }
        self.score_stream(&mut stream, job, |_, _, score| scores.push(score))?;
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
            self.score_stream(stream, job, |at, symbol, score| {
                while ends[document] <= at {
                    document += 1;
                }
                add_to(&mut totals[document], symbol, score);
            })?;
            Ok(totals)
        };
        let (init, mut all) =
            (|_| (WordReader::new(self.segmenter().as_dyn()), Stream::default()), Vec::new());
        corpus::stream(source, None, job, init, score, |totals| {
            all.grown_for(totals.len()).extend(totals);
            Ok(())
        })?;
        Ok(all)
    }

    /// The symbols of a text's last sentence, after `<s>`.
    pub fn opening(&self, text: &str, job: &Job) -> Result<Vec<u32>> {
        let (mut symbols, sentence) = (vec![START], self.sentences().last(text, self.segmenter().as_dyn()));
        if !sentence.is_empty() {
            self.read_once(&sentence, job, &mut symbols)?;
        }
        Ok(symbols)
    }
}

#[inline]
fn add_to(totals: &mut Totals, symbol: u32, (score, _, is_unknown): WordScore) {
    let more = [score.into(), 1.0, f64::from(symbol != END), f64::from(is_unknown)];
    totals.iter_mut().zip(more).for_each(|(total, more): (&mut f64, f64)| *total += more);
}
