//! Ids to text.

use serde::Deserialize;

use super::preprocess::{Fragment, METASPACE, Pattern, Prepend, limit_growth, replace};
use super::{Tokenizer, byte_chars};
use crate::runtime::{Grow, Job, with_capacity};
use crate::{Error, Result};

/// One of tokenizer.json's decoders.
#[derive(Deserialize)]
#[serde(tag = "type")]
pub enum Step {
    Replace {
        pattern: Pattern,
        content: String,
    },
    Strip {
        content: char,
        start: usize,
        stop: usize,
    },
    Metaspace {
        replacement: char,
        add_prefix_space: Option<bool>,
        prepend_scheme: Option<Prepend>,
    },
    WordPiece {
        prefix: String,
        cleanup: bool,
    },
    #[serde(rename = "BPEDecoder")]
    Suffix {
        suffix: String,
    },
    /// Runs of `<0xNN>` become the characters that they spell.
    ByteFallback,
    /// These two join all tokens, so later steps see one text.
    ByteLevel {},
    Fuse,
    #[serde(skip)]
    Spaces,
}

/// WordPiece's cleanup, in order.
const CLEANUPS: [(&str, &str); 11] = [
    (" .", "."),
    (" ?", "?"),
    (" !", "!"),
    (" ,", ","),
    (" ' ", "'"),
    (" n't", "n't"),
    (" 'm", "'m"),
    (" do not", " don't"),
    (" 's", "'s"),
    (" 've", "'ve"),
    (" 're", "'re"),
];

impl Step {
    fn apply(&self, token: String, is_first: bool, is_last: bool) -> Result<String> {
        Ok(match self {
            Step::Replace { pattern, content } => {
                let mut fragment = Fragment::new(&token, false);
                replace(&mut fragment, pattern, content)?;
                fragment.text.into_owned()
            }
            Step::Strip { content, start, stop } => {
                let token = (0..*start.min(&token.len()))
                    .fold(&*token, |token, _| token.strip_prefix(*content).unwrap_or(token));
                (0..*stop.min(&token.len()))
                    .fold(token, |token, _| token.strip_suffix(*content).unwrap_or(token))
                    .into()
            }
            Step::Metaspace { replacement, add_prefix_space, prepend_scheme } => {
                let was_prepended =
                    *add_prefix_space != Some(false) && *prepend_scheme != Some(Prepend::Never);
                token.replace(*replacement, if is_first && was_prepended { "" } else { " " })
            }
            Step::WordPiece { prefix, cleanup } => {
                let token = if is_first {
                    token
                } else {
                    token.strip_prefix(prefix).map_or_else(|| format!(" {token}"), str::to_owned)
                };
                CLEANUPS.iter().filter(|_| *cleanup).fold(token, |token, (old, new)| {
                    if token.contains(old) { token.replace(old, new) } else { token }
                })
            }
            Step::Suffix { suffix } => token.replace(suffix, if is_last { "" } else { " " }),
            Step::Spaces if !is_first => format!(" {token}"),
            Step::Spaces | Step::ByteFallback | Step::ByteLevel {} | Step::Fuse => token,
        })
    }
}

fn apply_all(steps: &[Step], text: String, is_first: bool, is_last: bool) -> Result<String> {
    let original = text.len();
    steps.iter().try_fold(text, |text, step| {
        step.apply(text, is_first, is_last).and_then(|text| limit_growth(original, text.len()).map(|()| text))
    })
}

pub enum Decoder {
    /// The steps for each token, then those for the joined text, which start with the step that joins.
    Steps { each: Vec<Step>, joined: Vec<Step> },
    /// `silent` are the control tokens. The first space is dropped, or with `squeeze` every leading one.
    SentencePiece { unknown: (u32, String), silent: Vec<u32>, strip_space: bool, squeeze: bool },
}

impl Decoder {
    /// Without a decoder, tokenizers puts spaces between the tokens.
    pub fn new(steps: Option<Vec<Step>>) -> Result<Decoder, String> {
        let mut each = steps.unwrap_or_else(|| vec![Step::Spaces]);
        let joined = each.split_off(
            each.iter()
                .position(|step| matches!(step, Step::ByteLevel {} | Step::Fuse))
                .unwrap_or(each.len()),
        );
        if joined.iter().skip(1).any(|step| matches!(step, Step::ByteLevel {} | Step::ByteFallback)) {
            return Err(
                "a ByteLevel or ByteFallback decoder after the tokens are joined is not supported".into()
            );
        }
        Ok(Decoder::Steps { each, joined })
    }
}

/// A token as it reads in the middle of a text.
pub(super) enum Decoded {
    Bytes(Box<[u8]>),
    /// Part of a run that is decoded together.
    Fallback(u8),
}

fn fallback_byte(token: &str) -> Option<u8> {
    u8::from_str_radix(token.strip_prefix("<0x")?.strip_suffix('>').filter(|digits| digits.len() == 2)?, 16)
        .ok()
}

impl Tokenizer {
    fn decode_token(&self, id: u32, is_first: bool, is_last: bool) -> Result<Decoded> {
        let token = self.vocabulary.tokens.get(id);
        let text = match &self.decoder {
            Decoder::SentencePiece { unknown, .. } if id == unknown.0 => unknown.1.clone(),
            Decoder::SentencePiece { silent, .. } if silent.contains(&id) => String::new(),
            Decoder::SentencePiece { strip_space, .. } => {
                match fallback_byte(token).filter(|_| !self.vocabulary.is_for_text(id)) {
                    Some(byte) => return Ok(Decoded::Fallback(byte)),
                    None => token
                        .strip_prefix(METASPACE)
                        .filter(|_| is_first && *strip_space)
                        .unwrap_or(token)
                        .replace(METASPACE, " "),
                }
            }
            Decoder::Steps { each, joined } => {
                let mut text = token.to_owned();
                for step in each {
                    if let (Step::ByteFallback, Some(byte)) = (step, fallback_byte(&text)) {
                        return Ok(Decoded::Fallback(byte));
                    }
                    text = step.apply(text, is_first, is_last)?;
                    limit_growth(token.len(), text.len())?;
                }
                // A special token is its own text, even where that could be read as bytes.
                let bytes = byte_chars::to_bytes(&text).filter(|_| !self.is_special(id));
                if let (Some(Step::ByteLevel {}), Some(bytes)) = (joined.first(), bytes) {
                    return Ok(Decoded::Bytes(bytes.into()));
                }
                text
            }
        };
        Ok(Decoded::Bytes(text.into_bytes().into()))
    }

    /// Whether this token's text can still change with the tokens after it.
    pub fn is_fallback_byte(&self, id: u32) -> bool {
        self.token(id).is_some() && matches!(self.decode_token(id, false, false), Ok(Decoded::Fallback(_)))
    }

    /// With `as_text`, byte tokens that spell no character become U+FFFD as the tokenizer's own library has it.
    pub fn decode(&self, ids: &[i64], skip_special: bool, as_text: bool, job: &Job) -> Result<Vec<u8>> {
        let table = self.decoded.get(|| {
            (0..self.vocab_size() as u32).map(|id| self.decode_token(id, false, false).ok()).collect()
        });
        let mut kept = with_capacity(ids.len());
        for (index, &id) in ids.iter().enumerate() {
            job.check_at(index)?;
            let known = u32::try_from(id).ok().filter(|&id| self.token(id).is_some());
            let id = known.ok_or_else(|| {
                Error::Input(format!(
                    "the vocabulary has no id {id}; its highest is {}",
                    self.vocab_size() - 1
                ))
            })?;
            kept.extend((!(skip_special && self.is_special(id))).then_some(id));
        }
        let (mut text, mut run, mut is_first) = (Vec::new(), Vec::new(), true);
        for (index, &id) in kept.iter().enumerate() {
            job.check_at(index)?;
            let is_last = index + 1 == kept.len();
            let at_edge;
            let decoded = match &table[id as usize] {
                Some(decoded) if !is_first && !is_last => decoded,
                _ => {
                    at_edge = self.decode_token(id, is_first, is_last)?;
                    &at_edge
                }
            };
            match decoded {
                Decoded::Fallback(byte) => run.push(*byte),
                Decoded::Bytes(bytes) => {
                    self.end_run(&mut run, false, as_text, &mut text)?;
                    text.grown_for(bytes.len()).extend_from_slice(bytes);
                }
            }
            is_first &= match &self.decoder {
                Decoder::SentencePiece { silent, squeeze, .. } => {
                    text.is_empty() && run.is_empty() && (*squeeze || silent.contains(&id))
                }
                Decoder::Steps { .. } => false,
            };
        }
        self.end_run(&mut run, true, as_text, &mut text)?;
        match &self.decoder {
            Decoder::Steps { joined, .. } if joined.len() > 1 => self.apply_joined(joined, text, as_text),
            _ => Ok(text),
        }
    }

    fn apply_joined(&self, steps: &[Step], bytes: Vec<u8>, as_text: bool) -> Result<Vec<u8>> {
        if as_text {
            return apply_all(steps, String::from_utf8_lossy(&bytes).into_owned(), true, true)
                .map(String::into_bytes);
        }
        // Bytes that form no character must survive, so the steps see the text up to the first of them.
        let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        Ok([apply_all(steps, valid.into(), true, true)?.as_bytes(), &bytes[valid.len()..]].concat())
    }

    #[inline]
    fn end_run(&self, run: &mut Vec<u8>, is_last: bool, as_text: bool, text: &mut Vec<u8>) -> Result<()> {
        if run.is_empty() {
            return Ok(());
        }
        let replacements = |count: usize| "\u{FFFD}".repeat(count);
        match (&self.decoder, str::from_utf8(run)) {
            (Decoder::Steps { each, .. }, Ok(valid)) => {
                let later = each.rsplit(|step| matches!(step, Step::ByteFallback)).next().unwrap_or(&[]);
                text.extend(apply_all(later, valid.into(), text.is_empty(), is_last)?.bytes());
            }
            (Decoder::Steps { .. }, Err(_)) if as_text => text.extend(replacements(run.len()).bytes()),
            _ if as_text => run.utf8_chunks().for_each(|part| {
                text.extend(part.valid().bytes().chain(replacements(part.invalid().len()).bytes()))
            }),
            _ => text.extend_from_slice(run),
        }
        run.clear();
        Ok(())
    }
}
