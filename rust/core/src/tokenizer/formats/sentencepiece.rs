//! SentencePiece's .model files, which are protocol buffers.

use aho_corasick::{AhoCorasick, MatchKind, StartKind};
use base64::Engine;
use prost::Message;
use prost::bytes::Bytes;
use serde_json::json;

use super::Parts;
use crate::tokenizer::decode::Decoder;
use crate::tokenizer::model::{
    Bpe, BpeOptions, MAX_VOCAB_SIZE, Model, Unigram, UnigramOptions, Unknown, Vocabulary,
};
use crate::tokenizer::preprocess::{AddedToken, Charsmap, Normalizer, Preprocessor, SentencePieceNormalizer};
use crate::tokenizer::template::Template;
use crate::vocab::Words;

// Only the fields that encoding and decoding depend on.

#[derive(Message)]
struct File {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<Piece>,
    #[prost(message, optional, tag = "2")]
    trainer: Option<Trainer>,
    #[prost(message, optional, tag = "3")]
    normalizer: Option<Rules>,
    #[prost(message, optional, tag = "5")]
    denormalizer: Option<Rules>,
}

#[derive(Message)]
struct Piece {
    /// A view of the file, which spares each piece an allocation.
    #[prost(bytes = "bytes", tag = "1")]
    text: Bytes,
    #[prost(float, tag = "2")]
    score: f32,
    #[prost(int32, optional, tag = "3", default = "1")]
    kind: Option<i32>,
}

const NORMAL: i32 = 1;
const UNKNOWN: i32 = 2;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;
const UNUSED: i32 = 5;

#[derive(Message)]
struct Trainer {
    #[prost(int32, optional, tag = "3", default = "1")]
    model_type: Option<i32>,
    #[prost(bool, tag = "24")]
    treat_whitespace_as_suffix: bool,
    #[prost(bool, tag = "35")]
    byte_fallback: bool,
    #[prost(string, optional, tag = "44", default = " ⁇ ")]
    unk_surface: Option<String>,
    #[prost(string, optional, tag = "46", default = "<s>")]
    bos_piece: Option<String>,
    #[prost(string, optional, tag = "47", default = "</s>")]
    eos_piece: Option<String>,
    #[prost(string, optional, tag = "48", default = "<pad>")]
    pad_piece: Option<String>,
}

const UNIGRAM: i32 = 1;
const BPE: i32 = 2;

#[derive(Message)]
struct Rules {
    #[prost(bytes = "vec", tag = "2")]
    charsmap: Vec<u8>,
    #[prost(bool, optional, tag = "3", default = "true")]
    add_dummy_prefix: Option<bool>,
    #[prost(bool, optional, tag = "4", default = "true")]
    remove_extra_whitespaces: Option<bool>,
    #[prost(bool, optional, tag = "5", default = "true")]
    escape_whitespaces: Option<bool>,
}

pub fn parse(bytes: &[u8]) -> Result<Parts, String> {
    let malformed = "not a SentencePiece model, or one that is cut off or damaged";
    let file =
        File::decode(Bytes::copy_from_slice(bytes)).map_err(|error| format!("{malformed} ({error})"))?;
    // The settings come last, so a file that is cut off between two pieces has none.
    let (Some(trainer), Some(rules), pieces) = (&file.trainer, &file.normalizer, &file.pieces) else {
        return Err(malformed.into());
    };
    let is_bpe = trainer.model_type() == BPE;
    for (is_used, name) in [
        (!is_bpe && trainer.model_type() != UNIGRAM, "a word or char model"),
        (trainer.treat_whitespace_as_suffix, "treat_whitespace_as_suffix"),
        (!rules.escape_whitespaces(), "escape_whitespaces=false"),
        (file.denormalizer.as_ref().is_some_and(|rules| !rules.charsmap.is_empty()), "a denormalizer"),
        (is_bpe && pieces.iter().any(|piece| piece.kind() == UNUSED), "BPE with unused pieces"),
    ] {
        if is_used {
            return Err(format!("{name} is not supported"));
        }
    }
    super::limit_lengths(pieces.iter().map(|piece| &*piece.text))?;
    if pieces.len() > MAX_VOCAB_SIZE {
        return Err(format!("it has more than the limit of {MAX_VOCAB_SIZE} tokens"));
    }
    let tokens = Words::from_utf8(pieces.iter().map(|piece| &*piece.text))
        .ok_or_else(|| format!("{malformed} (a piece is not UTF-8)"))?;
    let of_kind = |kind: i32| pieces.iter().zip(0u32..).filter(move |(piece, _)| piece.kind() == kind);
    let (_, unknown) = of_kind(UNKNOWN).next().ok_or("it has no unknown piece")?;
    let added_token = |(piece, id): (&Piece, u32)| {
        let special = piece.kind() != USER_DEFINED;
        AddedToken {
            id,
            content: tokens.get(id).into(),
            special,
            normalized: !special,
            ..AddedToken::default()
        }
    };
    // Unigram gives the user's own symbols a high score instead.
    let added: Vec<_> = of_kind(UNKNOWN)
        .chain(of_kind(CONTROL))
        .chain(of_kind(USER_DEFINED).filter(|_| is_bpe))
        .map(added_token)
        .collect();
    let is_faulty =
        |&(token, id): &(&str, u32)| token.is_empty() || tokens.has_repeats() && tokens.id(token) != Some(id);
    if let Some((token, _)) = tokens.iter().zip(0..).find(is_faulty) {
        return Err(format!("the piece {token:?} is empty or is there twice"));
    }
    let for_text = pieces
        .iter()
        .map(|piece| piece.kind() == NORMAL || piece.kind() == USER_DEFINED && !is_bpe)
        .collect();
    let vocabulary = Vocabulary::new(tokens.clone(), for_text, &added);
    let model = if is_bpe {
        bpe(pieces, &vocabulary, unknown, trainer)
    } else {
        unigram(pieces, &vocabulary, unknown, trainer)
    };

    let symbols: Vec<&str> = of_kind(USER_DEFINED).map(|(_, id)| tokens.get(id)).collect();
    let finder = || {
        AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .start_kind(StartKind::Anchored)
            .build(&symbols)
    };
    let (add_dummy_prefix, squeeze) = (rules.add_dummy_prefix(), rules.remove_extra_whitespaces());
    let normalizer = SentencePieceNormalizer {
        charsmap: Charsmap::parse(&rules.charsmap)?,
        protected: (!symbols.is_empty()).then(finder).transpose().map_err(|error| error.to_string())?,
        add_dummy_prefix,
        remove_extra_whitespaces: squeeze,
    };
    let control = |text: &str| of_kind(CONTROL).find(|(piece, _)| piece.text == text).map(|(_, id)| id);
    let facts = json!({
        "named": { "bos_token": control(trainer.bos_piece()), "eos_token": control(trainer.eos_piece()), "pad_token": control(trainer.pad_piece()) },
        "charsmap": base64::prelude::BASE64_STANDARD.encode(&rules.charsmap),
        "add_dummy_prefix": add_dummy_prefix,
        "remove_extra_whitespaces": squeeze,
        "byte_fallback": trainer.byte_fallback,
    });
    let silent = of_kind(CONTROL).map(|(_, id)| id).collect();
    let decoder = Decoder::SentencePiece {
        unknown: (unknown, trainer.unk_surface().into()),
        silent,
        strip_space: add_dummy_prefix || squeeze,
        squeeze,
    };
    let preprocessor = Preprocessor {
        normalizers: vec![Normalizer::SentencePiece(normalizer)],
        steps: vec![],
        byte_level: false,
    };
    Ok(Parts { preprocessor, vocabulary, model, added, template: Template::default(), decoder, facts })
}

/// A pair merges by the score of the token that it makes.
fn bpe(pieces: &[Piece], vocabulary: &Vocabulary, unknown: u32, trainer: &Trainer) -> Model {
    let mut by_score: Vec<(f32, usize)> = pieces.iter().map(|piece| piece.score).zip(0..).collect();
    by_score.sort_by(|a, b| b.0.total_cmp(&a.0));
    // A token's rank is the number of those with a higher score.
    let (mut ranks, mut higher) = (vec![0; pieces.len()], 0);
    for equal in by_score.chunk_by(|a, b| a.0 == b.0) {
        equal.iter().for_each(|&(_, id)| ranks[id] = higher);
        higher += equal.len() as u32;
    }
    let rank = |id: u32| ranks[id as usize];
    let options = BpeOptions {
        unknown: Unknown::Token(unknown),
        fuse_unknown: true,
        byte_fallback: trainer.byte_fallback,
        ..BpeOptions::default()
    };
    Model::Bpe(Bpe::new(vocabulary, vocabulary.all_merges(rank), options))
}

fn unigram(pieces: &[Piece], vocabulary: &Vocabulary, unknown: u32, trainer: &Trainer) -> Model {
    let normal = || pieces.iter().filter(|piece| piece.kind() == NORMAL).map(|piece| piece.score);
    let score = |piece: &Piece| match piece.kind() {
        USER_DEFINED => f64::from((0.1 * (piece.text.len() as f64 - 1.0)) as f32),
        _ => piece.score.into(),
    };
    let options = UnigramOptions {
        scores: pieces.iter().map(score).collect(),
        lowest_score: normal().fold(f32::MAX, f32::min).into(),
        unknown: Some(unknown),
        byte_fallback: trainer.byte_fallback,
        as_sentencepiece: true,
    };
    Model::Unigram(Unigram::new(vocabulary, options))
}
