//! How each format spells its tokens as text.

use serde::Deserialize;

use crate::Result;
use crate::tokenizer::preprocess::{Fragment, Pattern, Prepend, limit_growth, replace};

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
    pub(super) fn apply(&self, token: String, is_first: bool, is_last: bool) -> Result<String> {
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

pub(super) fn apply_all(steps: &[Step], text: String, is_first: bool, is_last: bool) -> Result<String> {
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

    /// Whether a token's bytes are the same wherever it stands.
    pub(super) fn is_context_free(&self) -> bool {
        matches!(self, Decoder::Steps { each, joined } if each.is_empty() && joined.len() <= 1)
    }

    /// Whether a text's first token reads differently from the others, and whether its last does.
    pub(super) fn sees_edges(&self) -> [bool; 2] {
        let Decoder::Steps { each, .. } = self else { return [true, false] };
        [
            each.iter()
                .any(|step| matches!(step, Step::Metaspace { .. } | Step::WordPiece { .. } | Step::Spaces)),
            each.iter().any(|step| matches!(step, Step::Suffix { .. })),
        ]
    }
}
