//! Text to words.

mod accents;
mod char_ngrams;
mod compounds;
mod dictionary;
mod fold;
mod keep;
mod key;
mod normalize;
mod options;
mod rewrite;
mod scanner;
mod symbols;
mod whitespace;
mod words;

use std::borrow::Cow;
use std::ops::Range;

pub use accents::unaccented;
pub use options::Options;
use serde::{Deserialize, Serialize};

use self::compounds::{LINKS, SIGNS};
use self::keep::KeepWords;
use self::normalize::Alignment;
use self::options::Mode;
use self::rewrite::Rewriter;
use self::scanner::AnalyzerScanner;
use self::words::{SPACE, SYMBOL, UNSPACED, WORD, class};
use super::{Joiner, PhrasePass, Scanner, Segmenter, slices};
use crate::runtime::Job;
use crate::store::{Reader, Stored, Writer};
use crate::{Result, ensure};

/// Raised whenever the same options would tokenize some text differently.
const VERSION: u32 = 1;
const MAX_PHRASE_PASSES: usize = 16;

pub struct Analyzer {
    options: Options,
    keep_words: Option<KeepWords>,
    rewriter: Rewriter,
    phrases: Vec<PhrasePass>,
}

/// Whether this is a letter of a script that puts no spaces between words.
pub fn is_unspaced(character: char) -> bool {
    class(character) == UNSPACED
}

impl Analyzer {
    pub fn new(options: Options) -> Result<Analyzer> {
        ensure!(
            options.phrases.len() <= MAX_PHRASE_PASSES,
            Input,
            "an Analyzer joins phrases at most {MAX_PHRASE_PASSES} times"
        );
        let is_possible = |[shortest, longest]: [usize; 2]| 1 <= shortest && shortest <= longest;
        ensure!(options.char_ngrams.is_none_or(is_possible), Input, "n-grams have at least one character");
        let phrases = options.phrases.iter().map(|pairs| PhrasePass::new(pairs)).collect();
        let mut analyzer =
            Analyzer { rewriter: Rewriter::new(&options)?, keep_words: None, phrases, options };
        let Options { keep_words, lowercase, strip_accents, fold, .. } = &analyzer.options;
        let mut terms = Vec::new();
        for term in keep_words {
            ensure!(
                !term.is_empty() && term.trim() == term && !term.contains(['\n', '\r']),
                Input,
                "keep_words has {term:?}; a term cannot be empty, hold a line break, or start or end with a space"
            );
            let term = analyzer.options.normalizer().normalize(term);
            terms.extend((*strip_accents || *fold).then(|| accents::strip(&term).into_owned()));
            terms.push(term.into_owned());
        }
        analyzer.keep_words = (!terms.is_empty()).then(|| KeepWords::new(terms, *lowercase)).transpose()?;
        Ok(analyzer)
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// For one that strips accents only because it folds: the same, but for leaving the accents on its words.
    pub fn keeping_accents(&self) -> Option<Analyzer> {
        let Options { fold, strip_accents, char_ngrams, phrases, .. } = &self.options;
        // Phrases are listed as this Analyzer writes them.
        if !fold || *strip_accents || char_ngrams.is_some() || !phrases.is_empty() {
            return None;
        }
        let mut other = Analyzer::new(self.options.clone()).expect("these options made `self`");
        other.rewriter.strip_accents = false;
        Some(other)
    }

    pub fn has_stemmer(&self) -> bool {
        self.options.stemmer.is_some()
    }

    /// Whether it is certain that `rewrite` leaves every piece of this text as it is.
    pub fn keeps_pieces_of(&self, text: &str) -> bool {
        let Options { mode, lowercase, strip_accents, .. } = self.options;
        let keeps_spelling = match mode {
            Mode::Whitespace | Mode::AsciiWhitespace => !lowercase && !strip_accents,
            // The scanner has lower-cased ASCII already.
            Mode::Words => text.is_ascii() && !self.options.has_dotless_i() && !self.options.fold,
            Mode::Characters => false,
        };
        keeps_spelling && self.rewriter.only_respells()
    }

    /// Each word, with the characters of `text` that it comes from.
    pub fn each_word_with_span(
        &self,
        text: &str,
        job: &Job,
        visit: impl FnMut(&str, Range<usize>),
    ) -> Result<()> {
        let mut joiner = Joiner::new(&self.phrases, visit);
        self.each_unjoined_word(text, job, |word, span| joiner.push(word, span))?;
        joiner.finish();
        Ok(())
    }

    /// As `each_word_with_span`, before phrases are joined.
    fn each_unjoined_word(
        &self,
        text: &str,
        job: &Job,
        mut visit: impl FnMut(&str, Range<usize>),
    ) -> Result<()> {
        let mut scanner = AnalyzerScanner::new(self);
        let mut characters_before = 0;
        for slice in slices(text, |before, after| self.is_safe_boundary(before, after)) {
            let alignment = match scanner.find(slice) {
                Cow::Owned(normalized) => Some(Alignment::new(slice, &normalized, self.options.normalizer())),
                Cow::Borrowed(_) => None,
            };
            // A position in characters is one in bytes, less the bytes before it that continue a character.
            let continuations: Vec<u32> =
                (0..slice.len()).filter(|&at| !slice.is_char_boundary(at)).map(|at| at as u32).collect();
            let character = |at: usize| {
                characters_before + at - continuations.partition_point(|&byte| (byte as usize) < at)
            };
            for (piece, span) in scanner.words().texts().zip(scanner.words().spans()) {
                let Some(word) = self.rewriter.rewrite(piece) else { continue };
                let span = alignment.as_ref().map_or(span.clone(), |alignment| alignment.original(span));
                let span = character(span.start)..character(span.end);
                let Some(sizes) = self.options.char_ngrams else {
                    visit(&word, span);
                    continue;
                };
                let (mut padded, mut ngrams) = (String::new(), Vec::new());
                char_ngrams::append(&word, sizes, &mut padded, |ngram| ngrams.push(ngram));
                ngrams.into_iter().for_each(|ngram| visit(&padded[ngram], span.clone()));
            }
            characters_before += slice.len() - continuations.len();
            job.check()?;
        }
        Ok(())
    }
}

impl Segmenter for Analyzer {
    fn scanner(&self) -> Box<dyn Scanner + '_> {
        Box::new(AnalyzerScanner::new(self))
    }

    fn is_safe_boundary(&self, before: char, after: char) -> bool {
        // NFKC can turn other symbols into letters.
        let is_stable = after.is_ascii() || after == '。';
        match self.options.mode {
            Mode::Whitespace => after.is_whitespace(),
            Mode::AsciiWhitespace => after.is_ascii() && after.is_whitespace(),
            Mode::Characters => is_stable,
            Mode::Words => {
                is_stable
                    && matches!((class(before), class(after)), (_, SPACE) | (WORD | UNSPACED, SYMBOL))
                    && !(self.options.links_words() && (LINKS.contains(&after) || SIGNS.contains(&after)))
                    && !self.keep_words.as_ref().is_some_and(|terms| terms.may_span(before, after))
            }
        }
    }

    #[inline]
    fn rewrite<'a>(&self, piece: &'a str) -> Option<Cow<'a, str>> {
        // The scanner has rewritten the words that it made n-grams of.
        if self.options.char_ngrams.is_some() { Some(piece.into()) } else { self.rewriter.rewrite(piece) }
    }

    fn phrases(&self) -> &[PhrasePass] {
        &self.phrases
    }

    fn language(&self) -> Option<&str> {
        self.options.language.as_deref()
    }

    fn shows_spacing(&self) -> bool {
        let Options { mode, punctuation, compounds, .. } = self.options;
        mode == Mode::Words && punctuation && !compounds
    }
}

/// What rebuilds an Analyzer, for a file that is no container.
#[derive(Serialize, Deserialize)]
pub struct Description {
    version: u32,
    options: Options,
}

impl Analyzer {
    pub fn describe(&self) -> Description {
        Description { version: VERSION, options: self.options.clone() }
    }

    /// `origin` names the file in errors.
    pub fn described(Description { version, options }: Description, origin: &str) -> Result<Analyzer> {
        require_known_version(version, origin)?;
        Analyzer::new(options)
    }
}

fn require_known_version(version: u32, origin: &str) -> Result<()> {
    ensure!(
        version <= VERSION,
        Format,
        "{origin} tokenizes text with analyzer version {version}, newer than this textmill's {VERSION}; upgrade textmill"
    );
    Ok(())
}

impl Stored for Analyzer {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        writer.setting("analyzer_version", &VERSION);
        writer.setting("analyzer", &self.options);
    }

    fn read(reader: &Reader, _: &Job) -> Result<Analyzer> {
        require_known_version(reader.setting("analyzer_version")?, reader.origin())?;
        Analyzer::new(reader.setting("analyzer")?).map_err(|error| reader.damaged(error))
    }
}
