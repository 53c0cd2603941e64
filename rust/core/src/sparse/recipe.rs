//! How a vectorizer makes terms of a text, and the words that it starts from.

use std::borrow::Cow;

use foldhash::HashSet;
use memchr::memmem;
use serde::Deserialize;

use super::python_text::{Accents, PythonText};
use crate::runtime::Job;
use crate::segmenter::AnySegmenter;
use crate::text::{PhrasePass, PieceBuffer, Pieces, Scanner, Segmenter};
use crate::{Result, ensure};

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
}

pub struct Recipe {
    pub(super) options: Options,
    /// Without one, words are the matches of scikit-learn's pattern.
    segmenter: Option<AnySegmenter>,
    stop_words: HashSet<String>,
    python: PythonText,
}

impl Recipe {
    pub fn new(mut options: Options, segmenter: Option<AnySegmenter>) -> Result<Recipe> {
        ensure!(
            (1..=options.longest).contains(&options.shortest) && options.longest <= 32,
            Input,
            "ngram_range is out of range"
        );
        let stop_words = std::mem::take(&mut options.stop_words).into_iter().collect();
        Ok(Recipe { python: PythonText::new(options.unicode_version), options, segmenter, stop_words })
    }

    pub(super) fn prepare<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.python.prepare(text, self.options.lowercase, self.options.strip_accents)
    }

    /// Whether lower-casing can wait until each distinct word is known.
    fn lowers_words(&self) -> bool {
        self.segmenter.is_none() && self.options.lowercase && self.options.strip_accents.is_none()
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
    /// `İ` becomes a letter and a mark, which ends the word; `Σ` looks past the word's ends.
    awkward: [memmem::Finder<'static>; 2],
}

impl Scanner for PatternScanner<'_> {
    fn scan(&mut self, text: &str, _: &Job) -> Result<Pieces<'_>> {
        let is_awkward =
            || !text.is_ascii() && self.awkward.iter().any(|finder| finder.find(text.as_bytes()).is_some());
        if self.recipe.lowers_words() && !is_awkward() {
            self.out.text.set(text);
            self.out.text.make_ascii_lowercase();
        } else {
            self.out.text.set(&self.recipe.prepare(text));
        }
        self.recipe.python.find_words(&mut self.out);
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
            None => Box::new(PatternScanner {
                recipe: self,
                out: PieceBuffer::default(),
                awkward: ["İ", "Σ"].map(memmem::Finder::new),
            }),
        }
    }

    fn is_safe_boundary(&self, before: char, after: char) -> bool {
        match &self.segmenter {
            Some(segmenter) if !self.options.lowercase && self.options.strip_accents.is_none() => {
                segmenter.as_dyn().is_safe_boundary(before, after)
            }
            segmenter => {
                (after.is_ascii_whitespace() || after == ',')
                    && segmenter
                        .as_ref()
                        .is_none_or(|segmenter| segmenter.as_dyn().is_safe_boundary(before, after))
            }
        }
    }

    fn rewrite<'a>(&self, piece: &'a str) -> Option<Cow<'a, str>> {
        let word = match &self.segmenter {
            Some(segmenter) => segmenter.as_dyn().rewrite(piece)?,
            None => piece.chars().nth(1).map(|_| self.python.prepare(piece, self.lowers_words(), None))?,
        };
        (self.stop_words.is_empty() || !self.stop_words.contains(&*word)).then_some(word)
    }

    fn phrases(&self) -> &[PhrasePass] {
        self.segmenter.as_ref().map_or(&[], |segmenter| segmenter.as_dyn().phrases())
    }
}
