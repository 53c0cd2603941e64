//! The segmenter that a model carries, so that text is tokenized the same way in training and in use.

use std::sync::Arc;

use crate::Result;
use crate::runtime::Job;
use crate::store::{Reader, Stored, Writer};
use crate::text::{Analyzer, Segmenter};
use crate::tokenizer::Tokenizer;
use crate::vocab::{Keys, NO_ID, Words};

/// A text of up to this many bytes is scanned in one go.
const SHORT_TEXT: usize = 8 << 10;

#[derive(Clone)]
pub enum AnySegmenter {
    Analyzer(Arc<Analyzer>),
    Tokenizer(Arc<Tokenizer>),
}

impl AnySegmenter {
    pub fn as_dyn(&self) -> &dyn Segmenter {
        match self {
            AnySegmenter::Analyzer(analyzer) => &**analyzer,
            AnySegmenter::Tokenizer(tokenizer) => &**tokenizer,
        }
    }

    /// Appends the id of each word of one text, or `NO_ID`. For many texts, a `WordReader` is faster.
    pub fn push_ids(&self, words: &Words, text: &str, job: &Job, ids: &mut Vec<u32>) -> Result<()> {
        let id_of = |word: &str| words.id(word).unwrap_or(NO_ID);
        match self {
            AnySegmenter::Analyzer(analyzer) if text.len() <= SHORT_TEXT && analyzer.phrases().is_empty() => {
                analyzer.with_pieces(text, |pieces| {
                    if analyzer.keeps_pieces_of(text) {
                        words.find_all(pieces, &mut Keys::default(), ids);
                    } else {
                        ids.extend(
                            pieces
                                .texts()
                                .filter_map(|piece| analyzer.rewrite(piece))
                                .map(|word| id_of(&word)),
                        );
                    }
                });
                Ok(())
            }
            _ => self.as_dyn().each_word(text, job, &mut |word| ids.push(id_of(word))),
        }
    }

    /// Looks `word` up as given, and then in each of its other spellings.
    #[inline]
    pub fn look_up(&self, words: &Words, word: &str) -> Option<u32> {
        self.find(word, |spelling| words.id(spelling))
    }

    /// As `look_up`, in any table of words.
    #[inline]
    pub fn find(&self, word: &str, id_of: impl Fn(&str) -> Option<u32>) -> Option<u32> {
        match id_of(word) {
            None if !self.has_one_spelling(word) => {
                self.other_spellings(word).find_map(|spelling| id_of(&spelling))
            }
            found => found,
        }
    }

    /// Whether it is certain that `key` is one word with no other spelling. This is much quicker than finding those.
    pub fn has_one_spelling(&self, key: &str) -> bool {
        matches!(self, AnySegmenter::Analyzer(analyzer) if analyzer.has_one_spelling(key))
    }

    /// `word` in this segmenter's case and normal form; then as the one word that it is tokenized to, such as a stem.
    pub fn other_spellings(&self, word: &str) -> impl Iterator<Item = String> {
        let respelled = match self {
            AnySegmenter::Analyzer(analyzer) => Some(analyzer.respell(word)),
            AnySegmenter::Tokenizer(_) => None,
        };
        let only_word = move || self.words_of_key(word).filter(|words| words.len() == 1)?.pop();
        respelled.into_iter().chain(std::iter::once_with(only_word).flatten())
    }

    /// The ids of the n-gram that a key stands for, with `None` for each unknown word. There is at least one.
    pub fn look_up_ngram(&self, words: &Words, key: &str) -> Vec<Option<u32>> {
        self.find_ngram(key, |word| words.id(word))
    }

    /// As `look_up_ngram`, in any table of words.
    pub fn find_ngram(&self, key: &str, id_of: impl Fn(&str) -> Option<u32>) -> Vec<Option<u32>> {
        if let Some(id) = self.find(key, &id_of) {
            return vec![Some(id)];
        }
        let ids = |parts: Vec<String>| parts.iter().map(|part| id_of(part)).collect();
        self.words_of_key(key).map_or(vec![None], ids)
    }

    /// `None` if the words would not spell the key, as `c` does not spell `C++`.
    fn words_of_key(&self, key: &str) -> Option<Vec<String>> {
        match self {
            AnySegmenter::Analyzer(analyzer) => analyzer.words_of_key(key),
            AnySegmenter::Tokenizer(tokenizer) => tokenizer.tokens_of_key(key),
        }
    }
}

impl Stored for AnySegmenter {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        match self {
            AnySegmenter::Analyzer(analyzer) => analyzer.write(writer),
            AnySegmenter::Tokenizer(tokenizer) => tokenizer.write(writer),
        }
    }

    fn read(reader: &Reader, job: &Job) -> Result<AnySegmenter> {
        Ok(match Tokenizer::is_in(reader) {
            true => AnySegmenter::Tokenizer(Arc::new(Tokenizer::read(reader, job)?)),
            false => AnySegmenter::Analyzer(Arc::new(Analyzer::read(reader, job)?)),
        })
    }
}
