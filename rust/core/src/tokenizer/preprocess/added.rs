//! Tokens that are found in the text before the model sees it. Special ones are found only where allowed.

use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use serde::{Deserialize, Serialize};

use super::steps::is_word_character;
use crate::Result;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct AddedToken {
    #[serde(default)]
    pub id: u32,
    pub content: String,
    #[serde(default)]
    pub special: bool,
    /// It is looked for after normalizing, not before.
    #[serde(default)]
    pub normalized: bool,
    /// It is not found inside a word.
    #[serde(default)]
    pub single_word: bool,
    /// It takes in the whitespace before it, or after it.
    #[serde(default)]
    pub lstrip: bool,
    #[serde(default)]
    pub rstrip: bool,
}

impl AddedToken {
    pub fn looks_around(&self) -> bool {
        self.single_word || self.lstrip || self.rstrip
    }
}

#[derive(Clone, Default)]
pub struct Finder {
    automaton: Option<AhoCorasick>,
    /// With `content` as it is looked for.
    pub tokens: Vec<AddedToken>,
}

impl Finder {
    pub fn new(mut tokens: Vec<AddedToken>) -> Finder {
        tokens.retain(|token| !token.content.is_empty());
        let automaton = (!tokens.is_empty()).then(|| {
            let automaton = AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(tokens.iter().map(|token| &token.content));
            automaton.expect("far below the automaton's limits")
        });
        Finder { automaton, tokens }
    }

    /// Visits each token with its id, and each span of text between tokens.
    #[inline]
    pub fn split(
        &self,
        text: &str,
        mut visit: impl FnMut(Range<usize>, Option<u32>) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        for found in self.automaton.iter().flat_map(|automaton| automaton.find_iter(text)) {
            let (token, before, after) =
                (&self.tokens[found.pattern()], &text[..found.start()], &text[found.end()..]);
            if token.single_word
                && (before.ends_with(is_word_character) || after.starts_with(is_word_character))
            {
                continue;
            }
            let start =
                if token.lstrip { before.trim_end().len().max(done).min(found.end()) } else { before.len() };
            if done < start {
                visit(done..start, None)?;
            }
            done = text.len() - if token.rstrip { after.trim_start().len() } else { after.len() };
            visit(start..done, Some(token.id))?;
        }
        if done < text.len() { visit(done..text.len(), None) } else { Ok(()) }
    }
}

/// The added tokens that one call finds.
#[derive(Clone, Default)]
pub struct Allowed {
    pub(in crate::tokenizer) raw: Finder,
    pub(in crate::tokenizer) normalized: Finder,
}

impl Allowed {
    pub(in crate::tokenizer) fn tokens(&self) -> impl Iterator<Item = &AddedToken> {
        self.raw.tokens.iter().chain(&self.normalized.tokens)
    }
}
