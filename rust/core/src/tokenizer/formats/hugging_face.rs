//! Hugging Face's tokenizer.json.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::components::{parse_decoder, parse_preprocessor, parse_template};
use super::{Parts, vocabulary};
use crate::tokenizer::model::{
    Bpe, BpeOptions, MAX_VOCAB_SIZE, Merge, Model, Unigram, UnigramOptions, Unknown, Vocabulary, WordPiece,
};
use crate::tokenizer::preprocess::AddedToken;

#[derive(Deserialize)]
struct File<'a> {
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    #[serde(default)]
    truncation: Value,
    #[serde(default)]
    padding: Value,
    #[serde(default)]
    normalizer: Value,
    #[serde(default)]
    pre_tokenizer: Value,
    #[serde(default)]
    post_processor: Value,
    #[serde(default)]
    decoder: Value,
    #[serde(borrow)]
    model: WrittenModel<'a>,
}

#[derive(Deserialize)]
struct WrittenModel<'a> {
    /// Older files have none.
    r#type: Option<String>,
    #[serde(borrow)]
    vocab: Vocab<'a>,
    #[serde(borrow)]
    merges: Option<Vec<Pair<'a>>>,
    dropout: Option<f64>,
    unk_token: Option<String>,
    unk_id: Option<u32>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    max_input_chars_per_word: Option<usize>,
    fuse_unk: Option<bool>,
    byte_fallback: Option<bool>,
    ignore_merges: Option<bool>,
}

#[derive(Deserialize)]
struct Token<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object of ids, or Unigram's list of scores.
#[derive(Default)]
struct Vocab<'a> {
    ids: Vec<(Token<'a>, u32)>,
    scores: Vec<f64>,
}

impl<'de: 'a, 'a> Deserialize<'de> for Vocab<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Vocab::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Vocab<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a vocabulary")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(entry) = entries.next_entry()? {
            self.ids.push(entry);
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((token, score)) = entries.next_element()? {
            self.ids.push((token, self.scores.len() as u32));
            self.scores.push(score);
        }
        Ok(self)
    }
}

/// `"a b"` or `["a", "b"]`.
#[derive(Default)]
struct Pair<'a>(Cow<'a, str>, Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Pair<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Pair::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Pair<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a merge")
    }

    fn visit_borrowed_str<E: serde::de::Error>(self, both: &'de str) -> Result<Self, E> {
        let (left, right) =
            both.split_once(' ').ok_or_else(|| E::custom(format!("the merge {both:?} is not a pair")))?;
        Ok(Pair(left.into(), right.into()))
    }

    fn visit_str<E: serde::de::Error>(self, both: &str) -> Result<Self, E> {
        Pair::default()
            .visit_borrowed_str(both)
            .map(|Pair(left, right)| Pair(left.into_owned().into(), right.into_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Self, A::Error> {
        let mut next =
            || parts.next_element::<Token<'a>>()?.ok_or_else(|| A::Error::custom("a merge is not a pair"));
        Ok(Pair(next()?.0, next()?.0))
    }
}

pub fn parse(bytes: &[u8]) -> Result<Parts, String> {
    let malformed = |cause: &dyn fmt::Display| {
        format!("not a tokenizer.json, or one that is cut off or damaged ({cause})")
    };
    let (text, _, is_invalid) = encoding_rs::UTF_8.decode(bytes);
    if is_invalid {
        return Err(malformed(&"it is not valid text"));
    }
    let file: File = serde_json::from_str(&text).map_err(|error| malformed(&error))?;
    let preprocessor = parse_preprocessor(&file.normalizer, &file.pre_tokenizer)?;
    let own = file.model.vocab.ids.iter().map(|(token, id)| (&*token.0, *id));
    let added = number_added_tokens(file.added_tokens, own.clone());
    let vocabulary = vocabulary(own, &added)?;
    let (template, named) = parse_template(&file.post_processor, vocabulary.tokens.len())?;
    let components = json!({
        "normalizer": file.normalizer,
        "pre_tokenizer": file.pre_tokenizer,
        "post_processor": file.post_processor,
        "decoder": file.decoder,
    });
    let facts = json!({
        "truncation": file.truncation,
        "padding": file.padding,
        "named": named,
        "components": components,
    });
    let model = build_model(file.model, &vocabulary, preprocessor.byte_level)?;
    Ok(Parts {
        preprocessor,
        vocabulary,
        model,
        added,
        template,
        decoder: parse_decoder(&file.decoder)?,
        facts,
    })
}

/// As in tokenizers, an added token takes the model's id for it, or else the next, whatever the file says.
fn number_added_tokens<'a>(
    written: Vec<AddedToken>,
    own: impl ExactSizeIterator<Item = (&'a str, u32)>,
) -> Vec<AddedToken> {
    let mut next_id = own.len() as u32;
    let mut ids: foldhash::HashMap<&str, Option<u32>> =
        written.iter().map(|token| (&*token.content, None)).collect();
    for (token, id) in own {
        ids.get_mut(token).into_iter().for_each(|known| *known = Some(id));
    }
    let mut added = std::collections::BTreeMap::new();
    for token in written.iter().filter(|token| !token.content.is_empty()) {
        let id = *ids.get_mut(&*token.content).expect("`ids` lists every token").get_or_insert_with(|| {
            next_id += 1;
            next_id - 1
        });
        added.insert(id, AddedToken { id, ..token.clone() });
    }
    added.into_values().collect()
}

fn build_model(
    written: WrittenModel<'_>,
    vocabulary: &Vocabulary,
    byte_level: bool,
) -> Result<Model, String> {
    let implied = match (&written.merges, written.vocab.scores.is_empty(), written.max_input_chars_per_word) {
        (Some(_), ..) => "BPE",
        (_, false, _) => "Unigram",
        (.., Some(_)) => "WordPiece",
        _ => "WordLevel",
    };
    let unknown = written.unk_token.as_ref().map(|token| vocabulary.tokens.id(token));
    let (prefix, byte_fallback) =
        (written.continuing_subword_prefix.unwrap_or_default(), written.byte_fallback == Some(true));
    match written.r#type.as_deref().unwrap_or(implied) {
        "BPE" if written.dropout.is_some_and(|dropout| dropout > 0.0) => {
            Err("BPE with dropout is not supported".into())
        }
        "BPE" if implied == "BPE" => {
            let merges = number_merges(&written.merges.unwrap_or_default(), vocabulary, &prefix)?;
            let options = BpeOptions {
                byte_level,
                prefix,
                suffix: written.end_of_word_suffix.unwrap_or_default(),
                unknown: unknown.map_or(Unknown::Dropped, |id| id.map_or(Unknown::Refused, Unknown::Token)),
                fuse_unknown: written.fuse_unk == Some(true),
                byte_fallback,
                ignore_merges: written.ignore_merges == Some(true),
            };
            Ok(Model::Bpe(Bpe::new(vocabulary, merges, options)))
        }
        name if byte_level => Err(format!("the model {name:?} over bytes is not supported")),
        "WordPiece" if implied == "WordPiece" => Ok(Model::WordPiece(WordPiece::new(
            vocabulary,
            &prefix,
            unknown.flatten(),
            written.max_input_chars_per_word.unwrap_or(0),
        ))),
        "Unigram" if implied == "Unigram" => {
            let scores = written.vocab.scores;
            if written.unk_id.is_some_and(|id| id as usize >= scores.len()) {
                return Err("its unk_id is not in the vocabulary".into());
            }
            let lowest_score = scores.iter().copied().fold(f64::INFINITY, f64::min);
            let options = UnigramOptions {
                scores,
                lowest_score,
                unknown: written.unk_id,
                byte_fallback,
                as_sentencepiece: false,
            };
            Ok(Model::Unigram(Unigram::new(vocabulary, options)))
        }
        name => Err(format!(
            "the model {name:?} is not supported, or lacks its settings; textmill reads BPE, WordPiece and Unigram"
        )),
    }
}

fn number_merges(pairs: &[Pair<'_>], vocabulary: &Vocabulary, prefix: &str) -> Result<Vec<Merge>, String> {
    if pairs.len() >= MAX_VOCAB_SIZE {
        return Err(format!("it has {MAX_VOCAB_SIZE} merges or more"));
    }
    let id = |token: &str| {
        vocabulary
            .tokens
            .id(token)
            .ok_or_else(|| format!("a merge needs {token:?}, which the vocabulary lacks"))
    };
    let mut joined = String::new();
    let merge = |(Pair(left, right), rank): (&Pair<'_>, u32)| {
        joined.clear();
        joined.extend([left, right.get(prefix.len()..).unwrap_or("")]);
        Ok(Merge { left: id(left)?, right: id(right)?, result: id(&joined)?, rank })
    };
    pairs.iter().zip(0..).map(merge).collect()
}
