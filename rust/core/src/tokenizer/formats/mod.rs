//! Other libraries' tokenizer files. What we cannot reproduce exactly is refused by name.

mod components;
mod hugging_face;
mod sentencepiece;
mod tiktoken;

use std::collections::BTreeMap;

pub(super) use components::parse_preprocessor;
use serde::{Deserialize, Serialize};

use super::decode::Decoder;
use super::model::{MAX_VOCAB_SIZE, Model, Vocabulary};
use super::preprocess::{AddedToken, Preprocessor};
use super::template::Template;
use crate::vocab::Words;

#[derive(Serialize, Deserialize)]
#[serde(tag = "format", rename_all = "lowercase")]
pub enum Format {
    /// Hugging Face's tokenizer.json.
    Json,
    SentencePiece,
    /// A rank file has neither its pattern nor its special tokens.
    Tiktoken {
        pattern: String,
        special_tokens: BTreeMap<String, u32>,
    },
}

pub(super) struct Parts {
    pub preprocessor: Preprocessor,
    pub vocabulary: Vocabulary,
    pub model: Model,
    pub added: Vec<AddedToken>,
    pub template: Template,
    pub decoder: Decoder,
    /// A JSON object of what Python needs to know of the file.
    pub facts: serde_json::Value,
}

impl Format {
    pub(super) fn parse(&self, file: &[u8]) -> Result<Parts, String> {
        match self {
            Format::Json => hugging_face::parse(file),
            Format::SentencePiece => sentencepiece::parse(file),
            Format::Tiktoken { pattern, special_tokens } => {
                let ends = memchr::memchr_iter(b'\n', file).chain([file.len()]);
                limit_lengths(
                    ends.scan(0, |start, end| Some(&file[std::mem::replace(start, end + 1)..end])),
                )?;
                tiktoken::parse(file, pattern, special_tokens)
            }
        }
    }
}

/// The model's own tokens and the added ones, by id.
fn vocabulary<'a>(
    own: impl Iterator<Item = (&'a str, u32)> + Clone,
    added: &'a [AddedToken],
) -> Result<Vocabulary, String> {
    let all = own.clone().chain(added.iter().map(|token| (&*token.content, token.id)));
    let size = all.clone().map(|(_, id)| id as usize + 1).max().ok_or("its vocabulary is empty")?;
    if size > MAX_VOCAB_SIZE {
        return Err(format!("the id {} is past the limit of {MAX_VOCAB_SIZE} tokens", size - 1));
    }
    let (mut tokens, mut is_own) = (vec![""; size], vec![false; size]);
    for (token, id) in all {
        if ![token, ""].contains(&std::mem::replace(&mut tokens[id as usize], token)) {
            return Err(format!("two tokens have the id {id}"));
        }
    }
    own.for_each(|(token, id)| is_own[id as usize] = !token.is_empty());
    Ok(Vocabulary::new(Words::from_iter(tokens), is_own, added))
}

/// Refuses very long tokens in the formats that list no merges, as deriving those is quadratic in a token's length.
fn limit_lengths<'a>(mut tokens: impl Iterator<Item = &'a [u8]>) -> Result<(), String> {
    const MOST_BYTES: usize = 4096;
    match tokens.position(|token| token.len() > MOST_BYTES) {
        Some(number) => Err(format!("its token number {number} is past the limit of {MOST_BYTES} bytes")),
        None => Ok(()),
    }
}
