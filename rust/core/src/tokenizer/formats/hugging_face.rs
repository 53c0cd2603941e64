//! Hugging Face's tokenizer.json. What we cannot reproduce exactly is refused by name.

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::tokenizer::bpe::{MAX_VOCAB_SIZE, Merge, Merges};
use crate::tokenizer::special::SpecialTokens;
use crate::tokenizer::{Split, byte_chars};
use crate::vocab::Words;

pub struct Parsed {
    pub split: Split,
    pub tokens: Words,
    pub merges: Merges,
    pub specials: SpecialTokens,
}

#[derive(Deserialize)]
struct File<'a> {
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    #[serde(default)]
    normalizer: Value,
    #[serde(default)]
    pre_tokenizer: Value,
    #[serde(default)]
    post_processor: Value,
    #[serde(default)]
    decoder: Value,
    #[serde(borrow)]
    model: Model<'a>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct AddedToken {
    content: String,
    special: bool,
    single_word: bool,
    lstrip: bool,
    rstrip: bool,
}

#[derive(Deserialize)]
struct Model<'a> {
    r#type: Option<String>,
    dropout: Option<f64>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    ignore_merges: Option<bool>,
    #[serde(borrow)]
    vocab: &'a RawValue,
    #[serde(borrow)]
    merges: Option<&'a RawValue>,
}

fn unsupported<T>(what: impl std::fmt::Display) -> Result<T, String> {
    Err(format!("{what} is not supported; textmill reads byte-level BPE with the gpt2 or o200k split"))
}

fn malformed(error: serde_json::Error) -> String {
    format!("not a tokenizer.json, or one that is cut off or damaged ({error})")
}

pub fn parse(json: &str) -> Result<Parsed, String> {
    let file: File = serde_json::from_str(json).map_err(malformed)?;
    let merges = check_model(&file.model)?;
    for (role, component, allowed) in [
        ("normalizer", &file.normalizer, None),
        ("post_processor", &file.post_processor, Some("ByteLevel")),
        ("decoder", &file.decoder, Some("ByteLevel")),
    ] {
        if !component.is_null() && (allowed.is_none() || component["type"].as_str() != allowed) {
            return unsupported(format!("the {role} {}", component["type"]));
        }
    }
    let split = parse_split(&file.pre_tokenizer)?;

    let mut vocab: HashMap<String, u32> = serde_json::from_str(file.model.vocab.get()).map_err(malformed)?;
    let merges = parse_merges(merges, &vocab)?;
    let mut byte_ids = [0; 256];
    for byte in 0..=255 {
        match vocab.get(&byte_chars::to_char(byte).to_string()) {
            Some(&id) => byte_ids[usize::from(byte)] = id,
            None => return unsupported(format!("a vocabulary without the byte {byte:#04x}")),
        }
    }
    let specials = add_tokens(file.added_tokens, &mut vocab)?;
    if byte_ids.iter().any(|&id| specials.has(id)) {
        return unsupported("a special token that also stands for a byte");
    }
    let tokens = list_tokens(&vocab)?;
    // Ordinary text must not reach a special token's id.
    let merges = Merges::new(merges, byte_ids, |merge| !specials.has(merge.result));
    Ok(Parsed { split, tokens, merges, specials })
}

/// Returns the merges.
fn check_model<'a>(model: &Model<'a>) -> Result<&'a RawValue, String> {
    let is_set = |affix: &Option<String>| affix.as_ref().is_some_and(|affix| !affix.is_empty());
    match (model.r#type.as_deref(), model.merges) {
        (Some(other), _) if other != "BPE" => unsupported(format!("the model {other:?}")),
        (_, None) => unsupported("a model without merges (WordPiece or Unigram)"),
        _ if model.dropout.is_some_and(|dropout| dropout > 0.0) => unsupported("dropout"),
        _ if is_set(&model.continuing_subword_prefix) => unsupported("continuing_subword_prefix"),
        _ if is_set(&model.end_of_word_suffix) => unsupported("end_of_word_suffix"),
        _ if model.ignore_merges == Some(true) => unsupported("ignore_merges"),
        (_, Some(merges)) => Ok(merges),
    }
}

fn parse_split(pre_tokenizer: &Value) -> Result<Split, String> {
    let steps =
        pre_tokenizer["pretokenizers"].as_array().map_or(std::slice::from_ref(pre_tokenizer), |steps| steps);
    let is_bytes = |step: &Value, splits: bool| {
        step["type"] == "ByteLevel"
            && step["add_prefix_space"] == false
            && (step["use_regex"] != false) == splits
    };
    let known = match steps {
        [bytes] if is_bytes(bytes, true) => Some(Split::Gpt2),
        [split, bytes]
            if is_bytes(bytes, false) && split["behavior"] == "Isolated" && split["invert"] == false =>
        {
            split["pattern"]["Regex"].as_str().and_then(Split::with_pattern)
        }
        _ => None,
    };
    known.map_or_else(|| unsupported(format!("the pre_tokenizer {pre_tokenizer}")), Ok)
}

fn parse_merges(merges: &RawValue, vocab: &HashMap<String, u32>) -> Result<Vec<Merge>, String> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Entry {
        Joined(String),
        Pair(String, String),
    }
    let entries: Vec<Entry> = serde_json::from_str(merges.get()).map_err(malformed)?;
    if entries.len() > MAX_VOCAB_SIZE {
        return Err(format!("it has more than {MAX_VOCAB_SIZE} merges"));
    }
    let id = |token: &str| {
        vocab
            .get(token)
            .copied()
            .ok_or_else(|| format!("a merge needs {token:?}, which the vocabulary lacks"))
    };
    let merge = |entry: &Entry| {
        let (left, right) = match entry {
            Entry::Joined(both) => {
                both.split_once(' ').ok_or_else(|| format!("the merge {both:?} is not a pair"))?
            }
            Entry::Pair(left, right) => (&left[..], &right[..]),
        };
        Ok(Merge { left: id(left)?, right: id(right)?, result: id(&[left, right].concat())? })
    };
    entries.iter().map(merge).collect()
}

/// As in tokenizers, an added token takes the id that the vocabulary has for it, or else the next one.
fn add_tokens(added: Vec<AddedToken>, vocab: &mut HashMap<String, u32>) -> Result<SpecialTokens, String> {
    let mut specials = Vec::new();
    for token in added.into_iter().filter(|token| !token.content.is_empty()) {
        if !token.special || token.single_word || token.lstrip || token.rstrip {
            return unsupported(format!(
                "the added token {:?}, being ordinary or having flags,",
                token.content
            ));
        }
        let next_id = vocab.len() as u32;
        let id = *vocab.entry(token.content.clone()).or_insert(next_id);
        specials.push((token.content, id));
    }
    Ok(SpecialTokens::new(specials))
}

fn list_tokens(vocab: &HashMap<String, u32>) -> Result<Words, String> {
    let highest = vocab.values().copied().max().unwrap_or(0) as usize;
    if highest >= MAX_VOCAB_SIZE {
        return Err(format!("the id {highest} is past the limit of {MAX_VOCAB_SIZE} tokens"));
    }
    let mut tokens = vec![""; highest + 1];
    for (token, &id) in vocab {
        if !std::mem::replace(&mut tokens[id as usize], token).is_empty() {
            return Err(format!("two tokens have the id {id}"));
        }
    }
    Ok(tokens.into_iter().collect())
}

/// `merges` are pairs of indices into `tokens`, whose ids follow those of `specials`.
pub fn write(split: Split, specials: &[String], tokens: &[String], merges: &[(u32, u32)]) -> String {
    let bytes = |use_regex: bool| json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": use_regex });
    let pre_tokenizer = match split {
        Split::Gpt2 => bytes(true),
        Split::O200k => json!({ "type": "Sequence", "pretokenizers": [
            { "type": "Split", "pattern": { "Regex": split.pattern() }, "behavior": "Isolated", "invert": false },
            bytes(false),
        ] }),
    };
    let added = |(content, id): (&String, u32)| json!({ "id": id, "content": content, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false, "special": true });
    let vocab: serde_json::Map<_, _> =
        specials.iter().chain(tokens).cloned().zip((0u32..).map(Value::from)).collect();
    let merges: Vec<_> =
        merges.iter().map(|&(left, right)| [&tokens[left as usize], &tokens[right as usize]]).collect();
    let file = json!({
        "version": "1.0",
        "truncation": null,
        "padding": null,
        "added_tokens": specials.iter().zip(0..).map(added).collect::<Vec<_>>(),
        "normalizer": null,
        "pre_tokenizer": pre_tokenizer,
        "post_processor": null,
        "decoder": bytes(true),
        "model": {
            "type": "BPE",
            "dropout": null,
            "unk_token": null,
            "continuing_subword_prefix": null,
            "end_of_word_suffix": null,
            "fuse_unk": false,
            "byte_fallback": false,
            "ignore_merges": false,
            "vocab": vocab,
            "merges": merges,
        },
    });
    file.to_string()
}
