//! An Analyzer's options, as they are saved.

use serde::{Deserialize, Serialize};

use super::normalize::{NFC, NFKC, Normalizer};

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
    /// The pairs of words that each pass joins.
    pub(super) phrases: Vec<Vec<(String, String)>>,
}

impl Options {
    /// Whether this tokenizes as KenLM does, which is what an ARPA file means unless it says otherwise.
    pub fn is_kenlms(&self) -> bool {
        self.mode == Mode::AsciiWhitespace && !self.lowercase && self.phrases.is_empty()
    }

    pub(super) fn normalizer(&self) -> &'static Normalizer {
        if self.normalize == Form::Nfkc { &NFKC } else { &NFC }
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
