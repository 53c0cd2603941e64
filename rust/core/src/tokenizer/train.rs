//! Trains a byte-level BPE tokenizer on a corpus.

use super::bpe::{MAX_VOCAB_SIZE, Trainer};
use super::{Split, Tokenizer, byte_chars, formats};
use crate::corpus::Source;
use crate::runtime::Job;
use crate::vocab::{IdCorpus, Rows};
use crate::{Result, ensure};

pub struct TrainOptions {
    pub vocab_size: usize,
    pub split: Split,
    pub special_tokens: Vec<String>,
}

impl TrainOptions {
    fn check(&self) -> Result<()> {
        let specials = &self.special_tokens;
        let smallest = 256 + specials.len();
        ensure!(
            (smallest..=MAX_VOCAB_SIZE).contains(&self.vocab_size),
            Input,
            "vocab_size must be from {smallest} (the 256 bytes and the special tokens) to {MAX_VOCAB_SIZE}, not {}",
            self.vocab_size
        );
        let mut seen = foldhash::HashSet::default();
        for token in specials {
            ensure!(seen.insert(token), Input, "special_tokens has {token:?} twice");
            ensure!(
                byte_chars::to_bytes(token).is_none_or(|bytes| bytes.len() > 1),
                Input,
                "special_tokens has {token:?}, which is empty or already stands for a byte; use a longer name"
            );
        }
        Ok(())
    }
}

impl Tokenizer {
    /// Ids go to the special tokens, then the bytes, then the merges. The vocabulary is smaller than asked for
    /// if the corpus runs out of pairs.
    pub fn train(source: &mut dyn Source, options: &TrainOptions, job: &Job) -> Result<Tokenizer> {
        options.check()?;
        let pieces = IdCorpus::count(source, &options.split, Rows::Documents, job)?;
        ensure!(!pieces.already_cut, Input, "a tokenizer takes strings, not token lists");
        ensure!(
            !pieces.words.is_empty(),
            Input,
            "the corpus is empty: there is no text to train a tokenizer on"
        );

        // In the order of their characters, as Hugging Face's trainer numbers them and so breaks ties.
        let mut alphabet: Vec<u8> = (0..=255).collect();
        alphabet.sort_by_key(|&byte| byte_chars::to_char(byte));
        let mut symbol_of = [0; 256];
        alphabet.iter().zip(0..).for_each(|(&byte, symbol)| symbol_of[usize::from(byte)] = symbol);
        let mut tokens: Vec<String> = alphabet.iter().map(|&byte| byte_chars::to_char(byte).into()).collect();

        let wanted = options.vocab_size - options.special_tokens.len();
        job.begin("merging", Some((wanted - tokens.len()) as u64));
        let words = pieces.words.iter().map(|piece| piece.bytes().map(|byte| symbol_of[usize::from(byte)]));
        let mut trainer = Trainer::new(words.zip(pieces.counts.iter().copied()), tokens.len(), job)?;
        drop(pieces);

        let specials: foldhash::HashSet<_> = options.special_tokens.iter().collect();
        let mut merges = Vec::new();
        while tokens.len() < wanted
            && let Some((left, right)) = trainer.pop_best()
        {
            let token = [&tokens[left as usize][..], &tokens[right as usize]].concat();
            // Ordinary text must not reach a special token's id.
            if !specials.contains(&token) {
                trainer.merge(left, right);
                tokens.push(token);
                merges.push((left, right));
                job.advance(1);
            }
            job.check()?;
        }
        drop(trainer);
        let json = formats::hugging_face::write(options.split, &options.special_tokens, &tokens, &merges);
        Tokenizer::from_json(json, "the trained tokenizer")
    }
}
