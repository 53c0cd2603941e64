//! The comments above `\data\` in which our ARPA files say how their text is read and written. KenLM passes over them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::segmenter::AnySegmenter;
use crate::text::spacing::Spacing;
use crate::text::{Analyzer, Description, Sentences};
use crate::{Error, Result};

const PREFIX: &str = "# textmill: ";
const PROSE_PREFIX: &str = "# textmill prose: ";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Note {
    Analyzer(Box<Description>),
    /// A tokenizer is too large for a comment, so the reader must be given it.
    Tokenizer {
        vocab_size: usize,
    },
}

/// How the model in an ARPA file is to tokenize text.
pub enum SegmenterChoice {
    Given(AnySegmenter),
    /// The segmenter that the file's note describes, or this one if the file has no note.
    OwnOr(AnySegmenter),
}

impl Note {
    /// `None` for KenLM's split at ASCII whitespace, which is what ARPA means without a note.
    pub fn of(segmenter: &AnySegmenter) -> Option<Note> {
        match segmenter {
            AnySegmenter::Analyzer(analyzer) if analyzer.options().is_kenlms() => None,
            AnySegmenter::Analyzer(analyzer) => Some(Note::Analyzer(analyzer.describe().into())),
            AnySegmenter::Tokenizer(tokenizer) => {
                Some(Note::Tokenizer { vocab_size: tokenizer.vocab_size() })
            }
        }
    }

    pub fn line(&self) -> String {
        format!("{PREFIX}{}\n", serde_json::to_string(self).expect("a note is plain data"))
    }

    /// The JSON of a line that is a note.
    pub fn json_in(line: &str) -> Option<&str> {
        line.strip_prefix(PREFIX)
    }
}

impl SegmenterChoice {
    /// `note` is the JSON of the file's note, and `origin` names the file in errors.
    pub(super) fn settle(self, note: Option<&str>, origin: &str) -> Result<AnySegmenter> {
        let (usual, note) = match (self, note) {
            (SegmenterChoice::Given(segmenter), _) | (SegmenterChoice::OwnOr(segmenter), None) => {
                return Ok(segmenter);
            }
            (SegmenterChoice::OwnOr(usual), Some(note)) => (usual, note),
        };
        match serde_json::from_str(note) {
            Ok(Note::Analyzer(description)) => {
                Ok(AnySegmenter::Analyzer(Arc::new(Analyzer::described(*description, origin)?)))
            }
            Ok(Note::Tokenizer { .. }) if matches!(usual, AnySegmenter::Tokenizer(_)) => Ok(usual),
            Ok(Note::Tokenizer { vocab_size }) => Err(Error::Input(format!(
                "{origin} is a model of the tokens of a Tokenizer with {vocab_size} tokens, which ARPA cannot hold; \
                 give that Tokenizer as analyzer, or on the command line as --tokenizer"
            ))),
            Err(error) => Err(Error::Format(format!(
                "{origin}: the comment that says how its text is tokenized is damaged, or from a newer textmill ({error})"
            ))),
        }
    }
}

/// What a model knows of sentences and of spacing.
#[derive(Serialize, Deserialize)]
pub(super) struct Prose {
    sentences: Sentences,
    spacing: Option<Vec<[u64; 2]>>,
}

impl Prose {
    /// Empty for a sentence a line and no spacing, which is what ARPA means without it.
    pub fn line(sentences: Sentences, spacing: Option<&Spacing>) -> String {
        if sentences == Sentences::Lines && spacing.is_none() {
            return String::new();
        }
        let prose = Prose { sentences, spacing: spacing.map(|spacing| spacing.pairs().to_vec()) };
        format!("{PROSE_PREFIX}{}\n", serde_json::to_string(&prose).expect("a note is plain data"))
    }

    pub fn json_in(line: &str) -> Option<&str> {
        line.strip_prefix(PROSE_PREFIX)
    }

    /// `origin` names the file in errors.
    pub fn parse(json: Option<&str>, origin: &str) -> Result<(Sentences, Option<Spacing>)> {
        match json.map(serde_json::from_str) {
            None => Ok((Sentences::Lines, None)),
            Some(Ok(Prose { sentences, spacing })) => Ok((sentences, spacing.map(Spacing::of_pairs))),
            Some(Err(error)) => Err(Error::Format(format!(
                "{origin}: the comment on its sentences and spacing is damaged, or from a newer textmill ({error})"
            ))),
        }
    }
}
