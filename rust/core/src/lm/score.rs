//! Scores texts.

use super::LanguageModel;
use super::sweep::Sweep;
use crate::Result;
use crate::corpus::{self, Batches, Document, RecordBatch, Source, lines};
use crate::ngram::{END, FIRST_WORD, START};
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

/// Sentences laid end to end.
#[derive(Default)]
struct Stream {
    symbols: Vec<u32>,
    /// How many of the symbols before each are its context.
    reaches: Vec<u8>,
    sweep: Sweep,
}

impl LanguageModel {
    /// A line is a sentence; a document with none is one empty sentence.
    fn push_document(
        &self,
        reader: &mut WordReader<'_>,
        document: Document<'_>,
        markers: Markers,
        stream: &mut Stream,
        job: &Job,
    ) -> Result<()> {
        let mut push_sentence = |sentence| {
            let first = stream.symbols.len();
            stream.symbols.extend(markers.start.then_some(START));
            let mut symbol = |word: &str| match sentence {
                Document::Text(_) => self.words.id(word).map_or(self.unknown, |id| id + FIRST_WORD),
                Document::Tokens(..) => self.symbol(word).unwrap_or(self.unknown),
            };
            reader.read(sentence, job, &mut stream.symbols, &mut symbol)?;
            stream.symbols.extend(markers.end.then_some(END));
            stream
                .reaches
                .extend((0..stream.symbols.len() - first).map(|before| before.min(self.order() - 1) as u8));
            Ok(())
        };
        match document {
            Document::Text(text) if lines(text).next().is_some() => {
                lines(text).map(Document::Text).try_for_each(push_sentence)
            }
            Document::Text(_) => push_sentence(Document::Text("")),
            tokens => push_sentence(tokens),
        }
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
            job.check()?;
        }
        Ok(())
    }

    /// For each word and sentence end: its log10 probability, its n-gram's length, and whether it is unknown.
    pub fn word_scores(
        &self,
        source: &mut dyn Source,
        markers: Markers,
        job: &Job,
    ) -> Result<Vec<(f32, usize, bool)>> {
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
            stream.symbols.clear();
            stream.reaches.clear();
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
                let more = [score.into(), 1.0, f64::from(symbol != END), f64::from(symbol == self.unknown)];
                totals[document]
                    .iter_mut()
                    .zip(more)
                    .for_each(|(total, more): (&mut f64, f64)| *total += more);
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
            self.segmenter.as_dyn().each_word(line, job, &mut |word| {
                symbols.push(self.words.id(word).map_or(self.unknown, |id| id + FIRST_WORD))
            })?;
        }
        Ok(symbols)
    }
}
