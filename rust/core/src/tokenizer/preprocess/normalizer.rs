//! A tokenizer's normalizers, each as Hugging Face's tokenizers defines it.

use base64::Engine;
use icu_normalizer::{
    ComposingNormalizerBorrowed as Composing, DecomposingNormalizerBorrowed as Decomposing,
};
use serde::{Deserialize, Deserializer};
use unicode_categories::UnicodeCategories;
use unicode_normalization_alignments::UnicodeNormalization;
use unicode_normalization_alignments::char::is_combining_mark;

use super::charsmap::{Charsmap, SentencePieceNormalizer};
use super::{Fragment, METASPACE, Pattern};
use crate::Result;
use crate::corpus::Edges;

#[derive(Deserialize)]
#[serde(tag = "type")]
pub enum Normalizer {
    #[serde(rename = "NFC")]
    Nfc,
    #[serde(rename = "NFD")]
    Nfd,
    #[serde(rename = "NFKC")]
    Nfkc,
    #[serde(rename = "NFKD")]
    Nfkd,
    Lowercase,
    StripAccents,
    Nmt,
    #[serde(rename = "BertNormalizer")]
    Bert {
        clean_text: bool,
        handle_chinese_chars: bool,
        strip_accents: Option<bool>,
        lowercase: bool,
    },
    Strip {
        strip_left: bool,
        strip_right: bool,
    },
    Prepend {
        prepend: String,
    },
    Replace {
        pattern: Pattern,
        content: String,
    },
    Precompiled {
        #[serde(deserialize_with = "charsmap_in_base64")]
        precompiled_charsmap: Charsmap,
    },
    #[serde(skip)]
    SentencePiece(SentencePieceNormalizer),
}

fn charsmap_in_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Charsmap, D::Error> {
    let bytes = base64::prelude::BASE64_STANDARD.decode(String::deserialize(deserializer)?);
    bytes
        .map_err(|error| error.to_string())
        .and_then(|bytes| Charsmap::parse(&bytes))
        .map_err(serde::de::Error::custom)
}

/// What BERT takes for Chinese characters.
pub const BERT_HAN: [(u32, u32); 7] = [
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x2A6DF),
    (0x2A700, 0x2B81F),
    (0x2B920, 0x2CEAF),
    (0x2F800, 0x2FA1F),
];

fn is_bert_han(character: char) -> bool {
    character >= '\u{3400}'
        && BERT_HAN.iter().any(|&(first, last)| (first..=last).contains(&character.into()))
}

fn is_bert_noise(character: char) -> bool {
    match character {
        '\t' | '\n' | '\r' | ' '..='~' => false,
        _ => character == char::REPLACEMENT_CHARACTER || character.is_other(),
    }
}

impl Normalizer {
    /// `edges` says whether the fragment's ends are the text's own, for the normalizers that act on those.
    pub fn apply(&self, fragment: &mut Fragment<'_>, edges: Edges) -> Result<()> {
        let text = &*fragment.text;
        match self {
            // ICU is the quicker to see that there is nothing to do.
            Normalizer::Nfc
            | Normalizer::Nfd
            | Normalizer::Nfkc
            | Normalizer::Nfkd
            | Normalizer::StripAccents
                if text.is_ascii() => {}
            Normalizer::Nfc if Composing::new_nfc().is_normalized(text) => {}
            Normalizer::Nfkc if Composing::new_nfkc().is_normalized(text) => {}
            Normalizer::Nfd if Decomposing::new_nfd().is_normalized(text) => {}
            Normalizer::Nfc => fragment.edit(|old, edit| edit.put_changes(old.nfc())),
            Normalizer::Nfd => fragment.edit(|old, edit| edit.put_changes(old.nfd())),
            Normalizer::Nfkc => fragment.edit(|old, edit| edit.put_changes(old.nfkc())),
            Normalizer::Nfkd => fragment.edit(|old, edit| edit.put_changes(old.nfkd())),
            Normalizer::Lowercase => fragment
                .map(|character| !character.is_ascii() || character.is_ascii_uppercase(), char::to_lowercase),
            Normalizer::StripAccents => fragment.remove(is_combining_mark),
            Normalizer::Nmt => {
                fragment.remove(
                    |character| matches!(character as u32, 1..=8 | 0x0B | 0x0E..=0x1F | 0x7F | 0x8F | 0x9F),
                );
                to_spaces(fragment, |character| {
                    matches!(
                        character as u32,
                        9 | 0x0A | 0x0C | 0x0D | 0x1680 | 0x200B
                            ..=0x200F | 0x2028 | 0x2029 | 0x2581 | 0xFEFF | 0xFFFD
                    )
                });
            }
            &Normalizer::Bert { clean_text, handle_chinese_chars, strip_accents, lowercase } => {
                if clean_text {
                    fragment.remove(is_bert_noise);
                    to_spaces(fragment, |character| character != ' ' && character.is_whitespace());
                }
                if handle_chinese_chars {
                    let spaced = |han| {
                        [' ', han, ' ']
                            .into_iter()
                            .skip(usize::from(!is_bert_han(han)))
                            .take(if is_bert_han(han) { 3 } else { 1 })
                    };
                    fragment.map(is_bert_han, spaced);
                }
                if strip_accents.unwrap_or(lowercase) {
                    Normalizer::Nfd.apply(fragment, edges)?;
                    fragment.remove(|character| !character.is_ascii() && character.is_mark_nonspacing());
                }
                if lowercase {
                    Normalizer::Lowercase.apply(fragment, edges)?;
                }
            }
            &Normalizer::Strip { strip_left, strip_right } => {
                let end = if strip_right && edges.end { text.trim_end().len() } else { text.len() };
                let start = if strip_left && edges.start { end - text[..end].trim_start().len() } else { 0 };
                if end - start < text.len() {
                    fragment.edit(|_, edit| edit.keep(start..end));
                }
            }
            Normalizer::Prepend { prepend } if edges.start => fragment.prepend(prepend),
            Normalizer::Prepend { .. } => {}
            Normalizer::Replace { pattern, content } => replace(fragment, pattern, content)?,
            Normalizer::Precompiled { precompiled_charsmap } => {
                precompiled_charsmap.apply_to_graphemes(fragment)
            }
            Normalizer::SentencePiece(normalizer) => normalizer.apply(fragment, edges),
        }
        Ok(())
    }

    /// Whether it treats the two sides of a space that follows a letter independently, and keeps that space or
    /// turns it into `▁`.
    pub fn is_local(&self) -> bool {
        let is_space = |text: &str| text == " " || text.parse() == Ok(METASPACE);
        let is_solid = |text: &str| {
            !text.is_empty() && !text.contains(|part: char| part.is_whitespace() || part == METASPACE)
        };
        match self {
            Normalizer::Replace { pattern: Pattern::Literal(old), content } => {
                old == " " && is_space(content) || is_solid(old) && is_solid(content)
            }
            Normalizer::Replace { pattern: Pattern::Regex(regex), content } => {
                [" {2,}", " +", r"\s+"].contains(&regex.as_str()) && is_space(content)
            }
            _ => self.charsmap().is_none_or(|charsmap| charsmap.leaves_ascii),
        }
    }

    pub fn writes_metaspace(&self) -> bool {
        matches!(self, Normalizer::SentencePiece(_))
            || matches!(self, Normalizer::Replace { content, .. } if content.contains(METASPACE))
    }

    /// Whether it acts on the ends of a text.
    pub fn needs_edges(&self) -> bool {
        matches!(self, Normalizer::Strip { .. } | Normalizer::Prepend { .. } | Normalizer::SentencePiece(_))
    }

    pub fn charsmap(&self) -> Option<&Charsmap> {
        match self {
            Normalizer::Precompiled { precompiled_charsmap } => Some(precompiled_charsmap),
            Normalizer::SentencePiece(normalizer) => Some(&normalizer.charsmap),
            _ => None,
        }
    }
}

fn to_spaces(fragment: &mut Fragment<'_>, is_space: impl Fn(char) -> bool) {
    fragment.map(&is_space, |character| [if is_space(character) { ' ' } else { character }]);
}

/// Steps that each double a text would soon fill any memory. NFKD, the worst honest one, grows it elevenfold.
pub fn limit_growth(original: usize, length: usize) -> Result<()> {
    crate::ensure!(
        length / 64 <= original + 64,
        Format,
        "the tokenizer's rules make a text over 64 times as long"
    );
    Ok(())
}

pub fn apply_all<'a>(
    normalizers: impl IntoIterator<Item = &'a Normalizer>,
    text: &mut Fragment<'_>,
    edges: Edges,
) -> Result<()> {
    let original = text.text.len();
    normalizers.into_iter().try_for_each(|normalizer| {
        normalizer.apply(text, edges).and_then(|()| limit_growth(original, text.text.len()))
    })
}

/// A replacement stands for the last character that it replaces.
pub fn replace(fragment: &mut Fragment<'_>, pattern: &Pattern, content: &str) -> Result<()> {
    let matches = pattern.matches(&fragment.text)?;
    limit_growth(fragment.text.len(), matches.len().saturating_mul(content.len()))?;
    if !matches.is_empty() && !fragment.text.is_empty() {
        fragment.edit(|old, edit| {
            let mut done = 0;
            for found in matches {
                edit.keep(done..found.start);
                content.chars().for_each(|character| edit.put(character, found.end.saturating_sub(1)));
                done = found.end;
            }
            edit.keep(done..old.len());
        });
    }
    Ok(())
}
