//! An Analyzer's options, as they are saved.

use serde::{Deserialize, Serialize};

use super::normalize::Normalizer;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Mode {
    Words,
    Whitespace,
    AsciiWhitespace,
    Characters,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Form {
    Nfc,
    Nfkc,
}

/// What Han characters are read as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Language {
    Chinese,
    Japanese,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    pub(super) mode: Mode,
    pub(super) lowercase: bool,
    pub(super) normalize: Form,
    pub(super) strip_accents: bool,
    #[serde(default)]
    pub(super) fold: bool,
    pub(super) punctuation: bool,
    #[serde(default)]
    pub(super) fold_apostrophes: bool,
    pub(super) min_length: usize,
    /// The words themselves, so that a named list can change without changing a saved model.
    pub(super) stop_words: Vec<String>,
    pub(super) stemmer: Option<String>,
    pub(super) keep_words: Vec<String>,
    pub(super) compounds: bool,
    /// An ISO 639-1 code.
    pub(super) language: Option<String>,
    /// The least and the most characters of the n-grams that replace each word.
    #[serde(default)]
    pub(super) char_ngrams: Option<[usize; 2]>,
    /// The pairs of words that each pass joins.
    pub(super) phrases: Vec<Vec<(String, String)>>,
}

impl Options {
    /// Whether this tokenizes as KenLM does, which is what an ARPA file means unless it says otherwise.
    pub fn is_kenlms(&self) -> bool {
        self.mode == Mode::AsciiWhitespace && !self.lowercase && self.phrases.is_empty()
    }

    pub(super) fn normalizer(&self) -> Normalizer {
        match self.normalize {
            _ if self.fold => Normalizer::Folding,
            Form::Nfc => Normalizer::Nfc,
            Form::Nfkc => Normalizer::Nfkc,
        }
    }

    /// Whether hyphens and apostrophes make compounds. With `punctuation` they are tokens instead.
    pub(super) fn links_words(&self) -> bool {
        self.fold && !self.punctuation
    }

    pub(super) fn han_language(&self) -> Option<Language> {
        match self.language.as_deref()? {
            "zh" => Some(Language::Chinese),
            "ja" => Some(Language::Japanese),
            _ => None,
        }
    }

    /// Whether the lower case of `I` is `ı`, and of `İ` is `i`.
    pub(super) fn has_dotless_i(&self) -> bool {
        matches!(self.language.as_deref(), Some("tr" | "az"))
    }
}
