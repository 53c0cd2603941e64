//! How an Analyzer reads a key that a model is asked for. Unlike a text, a key must not lose characters.

use super::options::Mode;
use super::{Analyzer, accents};
use crate::runtime::Job;
use crate::text::Joiner;

impl Analyzer {
    /// Whether it is certain that the key is one word, which this Analyzer writes in no other way.
    pub fn has_one_spelling(&self, key: &str) -> bool {
        let is_plain =
            |byte: u8| byte.is_ascii_alphanumeric() && !(self.options.lowercase && byte.is_ascii_uppercase());
        self.options.mode != Mode::Characters
            && self.options.char_ngrams.is_none()
            && self.options.stemmer.is_none()
            && self.keep_words.is_none()
            && key.bytes().all(is_plain)
    }

    /// The whole key, not tokenized, in this Analyzer's case and normal form.
    pub fn respell(&self, key: &str) -> String {
        let normalized = match self.options.mode {
            Mode::Words | Mode::Characters => self.options.normalizer().normalize(key),
            Mode::Whitespace | Mode::AsciiWhitespace => key.into(),
        };
        let spelling = self.rewriter.spelling(&normalized);
        if self.options.fold && self.rewriter.strip_accents { accents::strip(&spelling) } else { spelling }
            .into_owned()
    }

    /// The key's words, if all else in it only separates them.
    pub fn words_of_key(&self, key: &str) -> Option<Vec<String>> {
        let characters: Vec<char> = key.chars().collect();
        let (mut words, mut reached, mut is_whole) = (Vec::new(), 0, true);
        let mut joiner = Joiner::new(&self.phrases, |word, _| words.push(word.to_owned()));
        self.each_unjoined_word(key, &Job::new(1), |word, span| {
            if span.start > reached {
                is_whole &= reached > 0 && only_separates(&characters[reached..span.start]);
            }
            reached = reached.max(span.end);
            joiner.push(word, span);
        })
        .ok()?;
        joiner.finish();
        (is_whole && reached == characters.len() && !words.is_empty()).then_some(words)
    }
}

/// True of the gaps in `new york` and `e-mail`, but not of those in `C++ code` and `state of art` less `of`.
fn only_separates(gap: &[char]) -> bool {
    let is_symbol = |character: &char| !character.is_whitespace() && !character.is_alphanumeric();
    gap.iter().all(|character| character.is_whitespace()) || gap.iter().all(is_symbol)
}
