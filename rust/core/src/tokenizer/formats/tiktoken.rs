//! tiktoken's rank files: on each line a token's bytes in base64, and its rank, which is also its id.

use std::collections::BTreeMap;

use base64::Engine;

use super::{Parts, vocabulary};
use crate::tokenizer::decode::{self, Decoder};
use crate::tokenizer::model::{Bpe, BpeOptions, Model, Unknown};
use crate::tokenizer::preprocess::{AddedToken, Behavior, Pattern, Preprocessor, Step};
use crate::tokenizer::template::Template;
use crate::tokenizer::{Split, byte_chars};
use crate::vocab::WordsBuilder;

pub fn parse(file: &[u8], pattern: &str, special_tokens: &BTreeMap<String, u32>) -> Result<Parts, String> {
    let (mut tokens, mut bytes, mut token) = (WordsBuilder::default(), Vec::new(), String::new());
    let mut entry = |line: &str| {
        let (encoded, rank) = line.trim().split_once([' ', '\t'])?;
        bytes.clear();
        // Whisper's file ends with an empty token, written as `=`.
        let encoded = if encoded == "=" { "" } else { encoded };
        base64::prelude::BASE64_STANDARD.decode_vec(encoded, &mut bytes).ok()?;
        token.clear();
        token.extend(bytes.iter().copied().map(byte_chars::to_char));
        tokens.push(&token);
        rank.trim().parse::<u32>().ok()
    };
    let (text, ..) = encoding_rs::UTF_8.decode(file);
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let broken =
        |number: u64| format!("line {number} is not a token in base64 and its rank; the file may be cut off");
    let ranks = lines
        .map(|(line, number)| entry(line).ok_or_else(|| broken(number)))
        .collect::<Result<Vec<_>, _>>()?;

    let special = |(content, &id): (&String, &u32)| AddedToken {
        id,
        content: content.clone(),
        special: true,
        ..AddedToken::default()
    };
    let added: Vec<_> = special_tokens.iter().map(special).collect();
    // An id can have two names, as in o200k_harmony. It decodes to the first.
    let mut seen = foldhash::HashSet::default();
    let named: Vec<_> = added.iter().filter(|token| seen.insert(token.id)).cloned().collect();
    let vocabulary = vocabulary(ranks.iter().zip(0..).map(|(&rank, line)| (tokens.get(line), rank)), &named)?;
    let options = BpeOptions {
        byte_level: true,
        ignore_merges: true,
        unknown: Unknown::Refused,
        ..BpeOptions::default()
    };
    let model = Model::Bpe(Bpe::new(&vocabulary, vocabulary.all_merges(|id| id), options));
    let step = match Split::at_start_of(&[pattern]) {
        Some(known) => Step::Known(known),
        None => Step::Pattern {
            pattern: Pattern::regex(pattern, false)?,
            behavior: Behavior::Removed,
            invert: true,
        },
    };
    let preprocessor = Preprocessor { normalizers: vec![], steps: vec![step], byte_level: true };
    let decoder = Decoder::new(Some(vec![decode::Step::ByteLevel {}]))?;
    Ok(Parts {
        preprocessor,
        vocabulary,
        model,
        added,
        template: Template::default(),
        decoder,
        facts: serde_json::json!({ "pattern": pattern }),
    })
}
