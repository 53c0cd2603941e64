//! The small parts of a tokenizer.json: normalizer, pre_tokenizer, post_processor and decoder.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::tokenizer::decode::Decoder;
use crate::tokenizer::preprocess::{Behavior, Pattern, Prepend, Preprocessor, Step, Written, is_punctuation};
use crate::tokenizer::split::Split;
use crate::tokenizer::template::{Item, Template};

/// The members of a component, whose sequences keep theirs under `key`.
fn members<T: DeserializeOwned>(role: &str, key: &str, component: &Value) -> Result<Vec<T>, String> {
    if let Some(sequence) = component[key].as_array() {
        let nested = sequence.iter().map(|member| members(role, key, member));
        return nested.collect::<Result<Vec<_>, _>>().map(|nested| nested.into_iter().flatten().collect());
    }
    let member = Option::deserialize(component).map_err(|error| match error.to_string() {
        cause if cause.starts_with("unknown variant") => {
            format!("the {role} {} is not supported", component["type"])
        }
        cause => format!("the {role} {} is not supported as it is written ({cause})", component["type"]),
    })?;
    Ok(member.into_iter().collect())
}

fn yes() -> bool {
    true
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum PreTokenizer {
    ByteLevel {
        add_prefix_space: bool,
        #[serde(default = "yes")]
        use_regex: bool,
    },
    Split {
        pattern: Written,
        behavior: Behavior,
        invert: bool,
    },
    Metaspace {
        replacement: char,
        add_prefix_space: Option<bool>,
        prepend_scheme: Option<Prepend>,
        #[serde(default = "yes")]
        split: bool,
    },
    Whitespace,
    WhitespaceSplit,
    #[serde(rename = "BertPreTokenizer")]
    Bert,
    Digits {
        individual_digits: bool,
    },
    Punctuation {
        #[serde(default)]
        behavior: Behavior,
    },
    CharDelimiterSplit {
        delimiter: char,
    },
}

/// The published split that the first of these members make up.
fn known_split(members: &[PreTokenizer]) -> Option<Split> {
    if let Some(PreTokenizer::Split {
        pattern: Written::Regex(source),
        behavior: Behavior::Removed,
        invert: true,
    }) = members.first()
    {
        // A published pattern that stands alone matches all of any text, so this removes nothing.
        return Split::at_start_of(&[source]);
    }
    let sources = members.iter().map_while(|member| match member {
        PreTokenizer::Split { pattern: Written::Regex(source), behavior: Behavior::Isolated, .. } => {
            Some(&**source)
        }
        _ => None,
    });
    Split::at_start_of(&Vec::from_iter(sources.take(3)))
}

pub fn parse_preprocessor(normalizer: &Value, pre_tokenizer: &Value) -> Result<Preprocessor, String> {
    let mut preprocessor = Preprocessor {
        normalizers: members("normalizer", "normalizers", normalizer)?,
        steps: vec![],
        byte_level: false,
    };
    let mut rest = members("pre_tokenizer", "pretokenizers", pre_tokenizer)?.into_iter();
    loop {
        let known = known_split(rest.as_slice());
        let Some(member) = rest.nth(known.map_or(0, |split| split.patterns().len() - 1)) else { break };
        // What follows ByteLevel, as in Falcon, sees each byte as a character, and so may split inside one.
        if std::mem::take(&mut preprocessor.byte_level) {
            if preprocessor.steps.iter().any(|step| matches!(step, Step::ByteCharacters)) {
                return Err("several ByteLevel pre_tokenizers are not supported".into());
            }
            preprocessor.steps.push(Step::ByteCharacters);
        }
        if let Some(split) = known {
            preprocessor.steps.push(Step::Known(split));
            continue;
        }
        let by = |pattern, behavior| Step::Pattern { pattern, behavior, invert: false };
        let step = match member {
            PreTokenizer::ByteLevel { add_prefix_space, use_regex } => {
                preprocessor.byte_level = true;
                preprocessor.steps.extend(add_prefix_space.then_some(Step::PrefixSpace));
                preprocessor.steps.extend(use_regex.then_some(Step::Known(Split::Gpt2)));
                continue;
            }
            PreTokenizer::Split { pattern, behavior, invert } => {
                Step::Pattern { pattern: pattern.try_into()?, behavior, invert }
            }
            PreTokenizer::Metaspace { replacement, add_prefix_space, prepend_scheme, split } => {
                let prepend = if add_prefix_space == Some(false) {
                    Prepend::Never
                } else {
                    prepend_scheme.unwrap_or(Prepend::Always)
                };
                Step::Metaspace { replacement, prepend, split }
            }
            PreTokenizer::Whitespace => Step::Words,
            PreTokenizer::WhitespaceSplit => Step::Whitespace { bert: false },
            PreTokenizer::Bert => Step::Whitespace { bert: true },
            PreTokenizer::Digits { individual_digits: true } => {
                by(Pattern::Class(char::is_numeric), Behavior::Isolated)
            }
            PreTokenizer::Digits { individual_digits: false } => {
                by(Pattern::Class(char::is_numeric), Behavior::Contiguous)
            }
            PreTokenizer::Punctuation { behavior } => by(Pattern::Class(is_punctuation), behavior),
            PreTokenizer::CharDelimiterSplit { delimiter } => {
                by(Pattern::Literal(delimiter.into()), Behavior::Removed)
            }
        };
        preprocessor.steps.push(step);
    }
    // Each step is a level of recursion.
    if preprocessor.steps.len() > 64 {
        Err("more than 64 pre_tokenizers are not supported".into())
    } else {
        Ok(preprocessor)
    }
}

pub fn parse_decoder(decoder: &Value) -> Result<Decoder, String> {
    Decoder::new((!decoder.is_null()).then(|| members("decoder", "decoders", decoder)).transpose()?)
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum PostProcessor {
    ByteLevel {
        add_prefix_space: bool,
        trim_offsets: bool,
    },
    #[serde(rename = "BertProcessing")]
    Bert {
        cls: (String, u32),
        sep: (String, u32),
    },
    #[serde(rename = "RobertaProcessing")]
    Roberta {
        cls: (String, u32),
        sep: (String, u32),
        trim_offsets: bool,
        add_prefix_space: bool,
    },
    #[serde(rename = "TemplateProcessing")]
    Template {
        single: Vec<Piece>,
        pair: Vec<Piece>,
        special_tokens: HashMap<String, Ids>,
    },
}

#[derive(Deserialize)]
enum Piece {
    Sequence { id: String, type_id: u32 },
    SpecialToken { id: String, type_id: u32 },
}

#[derive(Deserialize)]
struct Ids {
    ids: Vec<u32>,
}

/// Also returns the first id of each token that a template names.
pub fn parse_template(
    post_processor: &Value,
    vocab_size: usize,
) -> Result<(Template, HashMap<String, u32>), String> {
    let (mut template, mut named, mut layouts) = (Template::default(), HashMap::new(), 0);
    let [first, second] = [Item::Text(0), Item::Text(1)];
    for member in members("post_processor", "processors", post_processor)? {
        layouts += usize::from(!matches!(member, PostProcessor::ByteLevel { .. }));
        match member {
            PostProcessor::ByteLevel { add_prefix_space, trim_offsets } => {
                template.trims.extend(trim_offsets.then_some(add_prefix_space))
            }
            PostProcessor::Bert { cls, sep } => {
                let (cls, sep) = (Item::Token(cls.1), Item::Token(sep.1));
                template.pair = vec![(cls, 0), (first, 0), (sep, 0), (second, 1), (sep, 1)];
                template.single = template.pair[..3].into();
            }
            PostProcessor::Roberta { cls, sep, trim_offsets, add_prefix_space } => {
                let (cls, sep) = (Item::Token(cls.1), Item::Token(sep.1));
                template.pair = [cls, first, sep, sep, second, sep].map(|item| (item, 0)).into();
                template.single = template.pair[..3].into();
                template.trims.extend(trim_offsets.then_some(add_prefix_space));
            }
            PostProcessor::Template { single, pair, special_tokens } => {
                (template.single, template.pair) =
                    (items(single, &special_tokens)?, items(pair, &special_tokens)?);
                named.extend(
                    special_tokens.into_iter().filter_map(|(name, Ids { ids })| Some((name, *ids.first()?))),
                );
            }
        }
    }
    let texts = template.single.iter().map(|&(item, _)| item).filter(|item| matches!(item, Item::Text(_)));
    if layouts > 1 || !texts.eq([first]) {
        return Err(
            "a post_processor with several templates, or without its text exactly once, is not supported"
                .into(),
        );
    }
    match template
        .single
        .iter()
        .chain(&template.pair)
        .find(|(item, _)| matches!(item, Item::Token(id) if *id as usize >= vocab_size))
    {
        Some(_) => Err("its template has an id that the vocabulary lacks".into()),
        None => Ok((template, named)),
    }
}

fn items(pieces: Vec<Piece>, special_tokens: &HashMap<String, Ids>) -> Result<Vec<(Item, u32)>, String> {
    let mut items = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Sequence { id, type_id } => items.push((Item::Text(usize::from(id == "B")), type_id)),
            Piece::SpecialToken { id, type_id } => {
                let Ids { ids } = special_tokens
                    .get(&id)
                    .ok_or_else(|| format!("its template has the undefined token {id:?}"))?;
                items.extend(ids.iter().map(|&id| (Item::Token(id), type_id)));
            }
        }
    }
    Ok(items)
}
