//! One thread's way from a text to its pieces. Plain text needs only the first, vectorized step.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use super::compounds::{Linker, add_parts};
use super::dictionary::Dictionary;
use super::normalize::NFC;
use super::options::{Form, Mode};
use super::words::{self, Seen, UNSPACED, first_class};
use super::{Analyzer, char_ngrams, symbols, whitespace};
use crate::Result;
use crate::runtime::Job;
use crate::text::{PieceBuffer, Pieces, Scanner};

type Spans = Vec<Range<usize>>;

pub(super) struct AnalyzerScanner<'a> {
    analyzer: &'a Analyzer,
    out: PieceBuffer,
    dictionary: Dictionary,
    spans: Spans,
    kept: Spans,
    folded: String,
    linker: Linker,
    /// Only with `char_ngrams`, when they are the pieces.
    ngrams: PieceBuffer,
}

impl Scanner for AnalyzerScanner<'_> {
    fn scan(&mut self, text: &str, _: &Job) -> Result<Pieces<'_>> {
        self.find(text);
        Ok(self.pieces())
    }
}

impl Analyzer {
    /// Shows `visit` the pieces of a short text. The buffer stays with the thread, so this seldom allocates.
    pub fn with_pieces<T>(&self, text: &str, visit: impl FnOnce(Pieces<'_>) -> T) -> T {
        thread_local! {
            static SPARE: Cell<PieceBuffer> = Cell::default();
        }
        SPARE.with(|spare| {
            let mut scanner = AnalyzerScanner { out: spare.take(), ..AnalyzerScanner::new(self) };
            scanner.find(text);
            let result = visit(scanner.pieces());
            spare.set(scanner.out);
            result
        })
    }
}

impl<'a> AnalyzerScanner<'a> {
    pub fn new(analyzer: &'a Analyzer) -> Self {
        let (out, dictionary, spans, kept, folded, linker, ngrams) = Default::default();
        AnalyzerScanner { analyzer, out, dictionary, spans, kept, folded, linker, ngrams }
    }

    /// The pieces of the text that `find` was last given, before any is split into n-grams.
    pub fn words(&self) -> Pieces<'_> {
        self.out.pieces()
    }

    fn pieces(&mut self) -> Pieces<'_> {
        let Some(sizes) = self.analyzer.options.char_ngrams else { return self.words() };
        let padded = &mut self.folded;
        padded.clear();
        self.ngrams.clear_bounds();
        for word in self.out.pieces().texts().filter_map(|piece| self.analyzer.rewriter.rewrite(piece)) {
            char_ngrams::append(&word, sizes, padded, |span| self.ngrams.push_bounds(span.start, span.end));
        }
        self.ngrams.text.set(padded);
        self.ngrams.pieces()
    }

    /// Returns the text that the pieces' positions are in: `text`, or its normalized form.
    pub fn find<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        let Analyzer { options, keep_words, .. } = self.analyzer;
        let normalize_first =
            options.normalize == Form::Nfkc || keep_words.is_some() || options.mode == Mode::Characters;
        let mut text = if normalize_first && !text.is_ascii() {
            options.normalizer().normalize(text)
        } else {
            text.into()
        };
        match options.mode {
            Mode::Whitespace => whitespace::scan(&text, &mut self.out),
            Mode::AsciiWhitespace => whitespace::cut_at_ascii(&text, &mut self.out),
            Mode::Characters => {
                self.out.text.set(&text);
                self.out.set_bounds(text.char_indices().map(|(at, character)| at..at + character.len_utf8()));
            }
            Mode::Words => {
                let mut seen = self.find_edges(&text);
                // Dictionaries are in NFC.
                if seen.unspaced && !normalize_first && !NFC.is_normalized(&text) {
                    text = NFC.normalize(&text).into_owned().into();
                    seen = self.find_edges(&text);
                }
                self.refine(&text, seen);
            }
        }
        text
    }

    fn set_text(&mut self, text: &str) {
        let options = &self.analyzer.options;
        self.out.text.set(text);
        // Only a shortcut: it halves the distinct pieces, and rewriting would do it anyway.
        if options.lowercase && !options.has_dotless_i() {
            self.out.text.make_ascii_lowercase();
        }
    }

    fn find_edges(&mut self, text: &str) -> Seen {
        self.set_text(text);
        self.kept.clear();
        if let Some(keep_words) = &self.analyzer.keep_words {
            keep_words.find(text, &mut self.folded, &mut self.kept);
            self.kept.iter().for_each(|term| self.out.text.blank(term.clone()));
        }
        let seen = words::find_edges(self.analyzer.options.punctuation, &mut self.out);
        if !self.kept.is_empty() {
            self.set_text(text);
        }
        seen
    }

    fn refine(&mut self, text: &str, seen: Seen) {
        let options = &self.analyzer.options;
        let joins = options.punctuation && seen.joining;
        let has_hangul = options.fold && self.linker.look_through(&self.out.text);
        let has_parts =
            options.compounds && (seen.unspaced || has_hangul || !self.kept.is_empty() || text.contains('_'));
        if options.links_words() {
            // Where the loop below finds parts, it finds these too.
            self.linker.link(text, options.compounds && !has_parts, &mut self.out);
        }
        // A misspelling would move a dictionary's breaks, so n-grams are of the whole run.
        let has_runs = seen.unspaced && options.char_ngrams.is_none();
        if !(has_runs || joins || has_parts) && self.kept.is_empty() {
            return;
        }
        self.spans.clear();
        for span in self.out.pieces().spans() {
            if has_runs && first_class(&text[span.start..]) == UNSPACED {
                self.dictionary.split(text, span, options.han_language(), &mut self.spans);
            } else {
                self.spans.push(span);
            }
        }
        if joins {
            symbols::join(text, &mut self.spans);
        }
        if !self.kept.is_empty() {
            self.spans.extend_from_slice(&self.kept);
            self.spans.sort_by_key(|span| span.start);
        }
        if has_parts {
            self.kept.clear();
            for span in self.spans.drain(..) {
                self.kept.push(span.clone());
                add_parts(text, span, options.fold, &mut self.dictionary, &mut self.kept);
            }
            std::mem::swap(&mut self.spans, &mut self.kept);
        }
        self.out.set_bounds(self.spans.drain(..));
    }
}
