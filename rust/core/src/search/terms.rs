//! From texts to the terms that are indexed and searched for.
//!
//! An Analyzer that folds would strip accents. An index keeps them instead, and a query finds all the `spellings` of
//! its words, so that the one that was typed can count for most.

use std::borrow::Cow;

use super::{Index, Query};
use crate::Result;
use crate::corpus::{Document, Source};
use crate::runtime::Job;
use crate::segmenter::AnySegmenter;
use crate::sparse::word_ngrams;
use crate::text::{Analyzer, Scanner, Segmenter, unaccented};
use crate::vocab::{IdCorpus, Rows};

/// How much a query's `second_stem` counts. It is there for the few documents that were typed without accents.
const SECOND_STEM_WEIGHT: f64 = 0.3;

/// The stem that a piece would have if it were typed without accents, where that is another one. Stemmers know
/// endings by their accents: `telefonów` gives `telefon`, but `telefonow` stays whole.
fn second_stem(analyzer: &Analyzer, piece: &str) -> Option<String> {
    let plain = unaccented(&analyzer.respell(piece))?;
    let (first, second) = (analyzer.rewrite(piece)?, analyzer.rewrite(&plain)?);
    (unaccented(&first).map_or(first, Cow::Owned) != second).then(|| second.into_owned())
}

/// Gives an Analyzer's pieces as they are.
struct Unrewritten<'a>(&'a Analyzer);

impl Segmenter for Unrewritten<'_> {
    fn scanner(&self) -> Box<dyn Scanner + '_> {
        self.0.scanner()
    }

    fn is_safe_boundary(&self, before: char, after: char) -> bool {
        self.0.is_safe_boundary(before, after)
    }
}

impl Index {
    pub(super) fn word_segmenter(&self) -> &AnySegmenter {
        self.keeping_accents.as_ref().unwrap_or(&self.segmenter)
    }

    /// The Analyzer, if words may have a `second_stem`.
    fn stemming_with_accents(&self) -> Option<&Analyzer> {
        match &self.keeping_accents {
            Some(AnySegmenter::Analyzer(analyzer)) if analyzer.has_stemmer() => Some(analyzer),
            _ => None,
        }
    }

    pub(super) fn read_terms(&self, source: &mut dyn Source, job: &Job) -> Result<IdCorpus> {
        let with_ngrams = |words| match self.options.ngram_range {
            [1, 1] => Ok(words),
            [shortest, longest] => word_ngrams(words, shortest..=longest, job),
        };
        let Some(analyzer) = self.stemming_with_accents() else {
            return with_ngrams(IdCorpus::read(
                source,
                self.word_segmenter().as_dyn(),
                Rows::Documents,
                job,
            )?);
        };
        let pieces = IdCorpus::read(source, &Unrewritten(analyzer), Rows::Documents, job)?;
        if pieces.is_tokenized {
            return with_ngrams(pieces);
        }
        let mut both = [
            with_ngrams(pieces.respelled(|piece| analyzer.rewrite(piece).map(Cow::into_owned), job)?)?,
            pieces.respelled(|piece| second_stem(analyzer, piece), job)?,
        ];
        IdCorpus::share_words(&mut both, job)?;
        IdCorpus::side_by_side(&both.each_ref(), job)
    }

    pub fn query(&self, document: Document<'_>, job: &Job) -> Result<Query> {
        let (mut query, segmenter) = (Query::default(), self.word_segmenter());
        match document {
            Document::Text(text) => {
                segmenter.as_dyn().each_word(text, job, &mut |word| query.push(word, 1.0))?
            }
            Document::Tokens(text, spans) => segmenter.as_dyn().each_token(text, spans, &mut |word| {
                if self.has_term(word) {
                    return query.push(word, 1.0);
                }
                let known = segmenter.other_spellings(word).find(|spelling| self.has_term(spelling));
                query.push(known.as_deref().unwrap_or(word), 1.0);
            }),
        }
        if self.options.ngram_range != [1, 1] {
            query = query.ngrams(self.options.ngram_range);
        }
        let Document::Text(text) = document else { return Ok(query) };
        if let (true, AnySegmenter::Analyzer(analyzer)) = (self.has_token_lists, segmenter) {
            self.add_tokens(text, analyzer, &mut query);
        }
        if let Some(analyzer) = self.stemming_with_accents().filter(|_| !text.is_ascii()) {
            Unrewritten(analyzer).each_word(text, job, &mut |piece| {
                second_stem(analyzer, piece).inspect(|stem| query.push(stem, SECOND_STEM_WEIGHT));
            })?;
        }
        Ok(query)
    }
}
