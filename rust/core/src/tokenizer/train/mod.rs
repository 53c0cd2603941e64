//! Learns vocabularies. Python writes them into a tokenizer.json.

mod cells;
mod counting;
mod extend;
mod lattice;
mod pairs;
mod ranking;
mod unigram;

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde_json::Value;

use self::cells::NO_TOKEN;
use self::counting::count_pieces;
use self::pairs::Pairs;
use self::ranking::{ByFrequency, ByLikelihood, Ranking};
use super::byte_chars;
use super::chunks::Chunker;
use super::formats::parse_preprocessor;
use super::model::MAX_VOCAB_SIZE;
use super::preprocess::{Allowed, Preprocessor};
use crate::corpus::Source;
use crate::runtime::Job;
use crate::vocab::{IdCorpus, halves};
use crate::{Error, Result, ensure};

/// Marks the WordPiece tokens that continue a word.
const CONTINUING: &str = "##";

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Bpe,
    WordPiece,
    Unigram,
}

#[derive(Deserialize)]
pub struct Options {
    model: Kind,
    /// The size includes the reserved tokens.
    vocab_size: usize,
    /// Special and byte tokens, which text must not be able to spell.
    reserved: Vec<String>,
    /// As in a tokenizer.json.
    normalizer: Value,
    pre_tokenizer: Value,
    by_likelihood: bool,
    /// The share of the text whose characters get tokens.
    character_coverage: f64,
    /// Characters that get tokens however rare they are.
    required: String,
}

#[derive(Default)]
pub struct Learned {
    /// Fewer than asked for if the corpus has no more.
    pub tokens: Vec<String>,
    pub merges: Vec<(String, String)>,
    /// Unigram's log-probabilities.
    pub scores: Vec<f64>,
}

/// Training has two steps, so that the first can run on many machines.
pub struct Trainer {
    options: Options,
    preprocessor: Preprocessor,
    chunker: Chunker,
}

impl Options {
    /// How many tokens are left to learn.
    fn room(&self, alphabet: usize, what: &str) -> Result<usize> {
        let (smallest, size) = (alphabet + self.reserved.len(), self.vocab_size);
        ensure!(
            (smallest..=MAX_VOCAB_SIZE).contains(&size),
            Input,
            "vocab_size must be from {smallest} to {MAX_VOCAB_SIZE}, not {size}, to hold the special tokens and {what}"
        );
        Ok(size - smallest)
    }
}

impl Trainer {
    pub fn new(options: Options) -> Result<Trainer> {
        let preprocessor =
            parse_preprocessor(&options.normalizer, &options.pre_tokenizer).map_err(Error::Input)?;
        let (alphabet, what) =
            if preprocessor.byte_level { (256, "the 256 bytes") } else { (1, "a character") };
        options.room(alphabet, what)?;
        Ok(Trainer { chunker: Chunker::new(&preprocessor, || false), options, preprocessor })
    }

    pub fn is_safe_boundary(&self, before: char, after: char) -> bool {
        self.chunker.is_safe_boundary_with(&self.preprocessor, &Allowed::default(), before, after)
    }

    pub fn count(&self, source: &mut dyn Source, job: &Job) -> Result<IdCorpus> {
        count_pieces(source, &self.preprocessor, &self.chunker, &Allowed::default(), job)
    }

    pub fn learn(&self, pieces: IdCorpus, job: &Job) -> Result<Learned> {
        learn(pieces, &self.preprocessor, &self.options, job)
    }
}

fn require_text(pieces: &IdCorpus) -> Result<()> {
    ensure!(!pieces.words.is_empty(), Input, "the corpus is empty: there is no text to train a tokenizer on");
    Ok(())
}

fn learn(pieces: IdCorpus, preprocessor: &Preprocessor, options: &Options, job: &Job) -> Result<Learned> {
    require_text(&pieces)?;
    // In code point order, as Hugging Face's trainer numbers them and so breaks ties.
    let mut alphabet = if preprocessor.byte_level {
        (0..=255).map(byte_chars::to_char).collect()
    } else {
        covered(&pieces, options.character_coverage)
    };
    alphabet.extend(options.required.chars());
    alphabet.sort_unstable();
    alphabet.dedup();
    let mut tokens: Vec<String> = alphabet.iter().map(char::to_string).collect();
    let first_symbols: HashMap<char, u32> = alphabet.iter().copied().zip(0..).collect();
    let mut later_symbols = first_symbols.clone();
    if options.model == Kind::WordPiece {
        let later: HashSet<char> = pieces.words.iter().flat_map(|piece| piece.chars().skip(1)).collect();
        later_symbols = alphabet
            .iter()
            .filter(|character| later.contains(character))
            .copied()
            .zip(tokens.len() as u32..)
            .collect();
        tokens.extend(
            alphabet
                .iter()
                .filter(|character| later.contains(character))
                .map(|character| format!("{CONTINUING}{character}")),
        );
    }
    if let Some(token) =
        options.reserved.iter().find(|token| token.chars().count() <= 3 && tokens.contains(token))
    {
        return Err(Error::Input(format!(
            "the special token {token:?} already stands for a byte or a character; use a longer name"
        )));
    }
    let wanted = options
        .room(tokens.len(), "the corpus's characters (character_coverage= can leave out rare ones)")?;
    if options.model == Kind::Unigram {
        return unigram::train(&pieces, &alphabet, wanted, &options.reserved, job);
    }

    let counts = pieces.counts.iter().copied();
    let pairs = if preprocessor.byte_level {
        let symbols: [u32; 256] = std::array::from_fn(|byte| first_symbols[&byte_chars::to_char(byte as u8)]);
        Pairs::new(
            pieces.words.iter().map(|piece| piece.bytes().map(|byte| symbols[usize::from(byte)])).zip(counts),
            tokens.len(),
            job,
        )?
    } else {
        let symbol = |(at, character)| {
            *if at == 0 { &first_symbols } else { &later_symbols }.get(&character).unwrap_or(&NO_TOKEN)
        };
        Pairs::new(
            pieces.words.iter().map(|piece| piece.char_indices().map(symbol)).zip(counts),
            tokens.len(),
            job,
        )?
    };
    drop(pieces);
    let ranking: Box<dyn Ranking> = if options.by_likelihood {
        Box::new(ByLikelihood::new(&pairs))
    } else {
        Box::new(ByFrequency::new(wanted))
    };
    merge(
        pairs,
        ranking,
        tokens,
        wanted,
        &options.reserved,
        if options.model == Kind::WordPiece { CONTINUING } else { "" },
        job,
    )
}

/// The most frequent characters that make up this share of the text.
fn covered(pieces: &IdCorpus, coverage: f64) -> Vec<char> {
    let mut counts: HashMap<char, u64> = HashMap::default();
    for (piece, count) in pieces.words.iter().zip(&pieces.counts) {
        piece.chars().for_each(|character| *counts.entry(character).or_default() += count);
    }
    let mut may_lose = (counts.values().sum::<u64>() as f64 * (1.0 - coverage)) as u64;
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|&(character, count)| (count, Reverse(character)));
    let lost = counts
        .into_iter()
        .skip_while(|&(_, count)| may_lose.checked_sub(count).inspect(|&rest| may_lose = rest).is_some());
    lost.map(|(character, _)| character).collect()
}

/// Adds up to `wanted` tokens. A pair that spells a token that there already is, or a reserved one, is passed over.
fn merge(
    mut pairs: Pairs,
    mut ranking: Box<dyn Ranking>,
    tokens: Vec<String>,
    wanted: usize,
    reserved: &[String],
    prefix: &str,
    job: &Job,
) -> Result<Learned> {
    job.begin("merging", Some(wanted as u64));
    let mut taken: HashSet<String> = tokens.iter().chain(reserved).cloned().collect();
    let mut learned = Learned { tokens, ..Learned::default() };
    while learned.merges.len() < wanted
        && let Some(key) = ranking.pop_best(&mut pairs, job)?
    {
        let [left, right] = halves(key);
        let merge = (learned.tokens[left].clone(), learned.tokens[right].clone());
        let token = [&merge.0, merge.1.strip_prefix(prefix).unwrap_or(&merge.1)].concat();
        if taken.insert(token.clone()) {
            let count = pairs.merge(left as u32, right as u32);
            ranking.merged(key, count, &mut pairs);
            learned.tokens.push(token);
            learned.merges.push(merge);
            job.advance(1);
        }
        job.check()?;
    }
    Ok(learned)
}
