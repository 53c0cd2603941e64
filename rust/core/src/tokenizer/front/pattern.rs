//! What normalizers, splitters and decoders look for.

use std::ops::Range;

use fancy_regex::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::{Error, Result};

/// As tokenizer.json writes it.
#[derive(Deserialize)]
pub enum Written {
    String(String),
    Regex(String),
}

#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub enum Pattern {
    Literal(String),
    Regex(Box<Regex>),
    /// Each character for which this holds.
    #[serde(skip)]
    Class(fn(char) -> bool),
}

impl TryFrom<Written> for Pattern {
    type Error = String;

    fn try_from(written: Written) -> Result<Pattern, String> {
        match written {
            Written::String(literal) if literal.is_empty() => Err("an empty pattern is not supported".into()),
            Written::String(literal) => Ok(Pattern::Literal(literal)),
            Written::Regex(source) => Pattern::regex(&source, true),
        }
    }
}

impl Pattern {
    /// tokenizers reads patterns with Oniguruma, and tiktoken with the engine that we use.
    pub fn regex(source: &str, as_oniguruma: bool) -> Result<Pattern, String> {
        let regex = RegexBuilder::new(source).oniguruma_mode(as_oniguruma).multi_line(as_oniguruma).build();
        regex
            .map(|regex| Pattern::Regex(regex.into()))
            .map_err(|error| format!("the pattern {source:?} is not supported ({error})"))
    }

    #[inline]
    pub fn each_match(&self, text: &str, mut visit: impl FnMut(Range<usize>) -> Result<()>) -> Result<()> {
        match self {
            Pattern::Literal(literal) => match literal.parse::<char>() {
                Ok(only) => text.match_indices(only).try_for_each(|(at, _)| visit(at..at + literal.len())),
                Err(_) => text.match_indices(literal).try_for_each(|(at, _)| visit(at..at + literal.len())),
            },
            Pattern::Class(holds) => {
                text.match_indices(holds).try_for_each(|(at, found)| visit(at..at + found.len()))
            }
            Pattern::Regex(regex) => regex.find_iter(text).try_for_each(|found| {
                let gave_up = |error| {
                    Error::Input(format!(
                        "the tokenizer's pattern gave up on a text ({error}); break up its very long runs"
                    ))
                };
                visit(found.map_err(gave_up)?.range())
            }),
        }
    }

    pub fn matches(&self, text: &str) -> Result<Vec<Range<usize>>> {
        let mut found = Vec::new();
        self.each_match(text, |range| {
            found.push(range);
            Ok(())
        })?;
        Ok(found)
    }
}
