//! How a vectorizer makes terms of a text, and the words that it starts from.

use std::borrow::Cow;

use foldhash::HashSet;
use memchr::memmem;
use serde::Deserialize;

use super::pattern::{Pattern, Translation};
use super::python_text::{Accents, PythonText};
use crate::runtime::Job;
use crate::segmenter::AnySegmenter;
use crate::text::{PhrasePass, PieceBuffer, Pieces, Scanner, Segmenter};
use crate::{Result, ensure};

/// A text with one of these is lower-cased before it is scanned. `İ` becomes a letter and a mark, which ends the
/// word; `Σ` looks past the word's ends; and the Kelvin sign becomes ASCII's `k`.
const AWKWARD: [&str; 3] = ["İ", "Σ", "\u{212A}"];

/// What n-grams are made of, by scikit-learn's names.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Unit {
    Word,
    Char,
    /// Characters within a word that has a space at each end.
    CharWb,
}

#[derive(Deserialize)]
pub struct Options {
    pub(super) unit: Unit,
    pub(super) shortest: usize,
    pub(super) longest: usize,
    /// These two apply to the text before it is tokenized.
    lowercase: bool,
    strip_accents: Option<Accents>,
    stop_words: Vec<String>,
    unicode_version: [u8; 2],
    #[serde(default)]
    pattern: Option<Translation>,
}

pub struct Recipe {
    pub(super) options: Options,
    /// Without one, words are the matches of `pattern`, or else of scikit-learn's.
    segmenter: Option<AnySegmenter>,
    pattern: Option<Pattern>,
    /// Whether lower-casing can wait until each distinct word is known.
    lowers_words: bool,
    stop_words: HashSet<String>,
    python: PythonText,
    /// Boxed, since a finder needs a stricter alignment than the Python object that holds a recipe has.
    awkward: Box<[memmem::Finder<'static>; 3]>,
}

impl Recipe {
    pub fn new(mut options: Options, segmenter: Option<AnySegmenter>) -> Result<Recipe> {
        ensure!(
            (1..=options.longest).contains(&options.shortest) && options.longest <= 32,
            Input,
            "ngram_range is out of range"
        );
        let stop_words = std::mem::take(&mut options.stop_words).into_iter().collect();
        let python = PythonText::new(options.unicode_version);
        let pattern = options.pattern.take().map(Pattern::new).transpose()?;
        let ignores_case = |pattern: &Pattern| {
            let mut pairs =
                python.case_pairs().filter(|(upper, _)| !AWKWARD.iter().any(|one| one.starts_with(*upper)));
            pairs.all(|(upper, lower)| pattern.scans_alike(upper, lower))
        };
        let lowers_words = segmenter.is_none()
            && options.lowercase
            && options.strip_accents.is_none()
            && pattern.as_ref().is_none_or(ignores_case);
        let awkward = Box::new(AWKWARD.map(memmem::Finder::new));
        Ok(Recipe { options, segmenter, pattern, lowers_words, stop_words, python, awkward })
    }

    pub(super) fn prepare<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.python.prepare(text, self.options.lowercase, self.options.strip_accents)
    }
}

struct PreparingScanner<'a>(&'a Recipe, Box<dyn Scanner + 'a>);

impl Scanner for PreparingScanner<'_> {
    fn scan(&mut self, text: &str, job: &Job) -> Result<Pieces<'_>> {
        self.1.scan(&self.0.prepare(text), job)
    }
}

struct PatternScanner<'a> {
    recipe: &'a Recipe,
    out: PieceBuffer,
    symbols: Vec<u8>,
}

impl Scanner for PatternScanner<'_> {
    fn scan(&mut self, text: &str, job: &Job) -> Result<Pieces<'_>> {
        let is_awkward = || {
            !text.is_ascii()
                && self.recipe.awkward.iter().any(|finder| finder.find(text.as_bytes()).is_some())
        };
        if self.recipe.lowers_words && !is_awkward() {
            self.out.text.set(text);
            self.out.text.make_ascii_lowercase();
        } else {
            self.out.text.set(&self.recipe.prepare(text));
        }
        match &self.recipe.pattern {
            Some(pattern) => pattern.find(&mut self.out, &mut self.symbols, job)?,
            None => self.recipe.python.find_words(&mut self.out),
        }
        Ok(self.out.pieces())
    }
}

impl Segmenter for Recipe {
    fn scanner(&self) -> Box<dyn Scanner + '_> {
        match &self.segmenter {
            Some(segmenter) if !self.options.lowercase && self.options.strip_accents.is_none() => {
                segmenter.as_dyn().scanner()
            }
            Some(segmenter) => Box::new(PreparingScanner(self, segmenter.as_dyn().scanner())),
            None => {
                Box::new(PatternScanner { recipe: self, out: PieceBuffer::default(), symbols: Vec::new() })
            }
        }
    }

    fn is_safe_boundary(&self, before: char, after: char) -> bool {
        match &self.segmenter {
            Some(segmenter) if !self.options.lowercase && self.options.strip_accents.is_none() => {
                segmenter.as_dyn().is_safe_boundary(before, after)
            }
            segmenter => {
                (after.is_ascii_whitespace() || after == ',')
                    && self.pattern.as_ref().is_none_or(|pattern| pattern.is_outside(after))
                    && segmenter
                        .as_ref()
                        .is_none_or(|segmenter| segmenter.as_dyn().is_safe_boundary(before, after))
            }
        }
    }

    fn rewrite<'a>(&self, piece: &'a str) -> Option<Cow<'a, str>> {
        let lowered = || self.python.prepare(piece, self.lowers_words, None);
        let word = match (&self.segmenter, &self.pattern) {
            (Some(segmenter), _) => segmenter.as_dyn().rewrite(piece)?,
            (None, Some(pattern)) => Some(lowered()).filter(|word| pattern.accepts(word))?,
            (None, None) => piece.chars().nth(1).map(|_| lowered())?,
        };
        (self.stop_words.is_empty() || !self.stop_words.contains(&*word)).then_some(word)
    }

    fn phrases(&self) -> &[PhrasePass] {
        self.segmenter.as_ref().map_or(&[], |segmenter| segmenter.as_dyn().phrases())
    }
}
