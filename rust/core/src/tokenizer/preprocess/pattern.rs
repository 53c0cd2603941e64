//! What normalizers, splitters and decoders look for.

use std::fmt::Display;
use std::ops::Range;
use std::time::{Duration, Instant};

use fancy_regex::{Regex, RegexBuilder};
use serde::Deserialize;

use super::{accents, oniguruma};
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
    /// The regex `accents::ACCENTS`.
    Accents,
}

impl TryFrom<Written> for Pattern {
    type Error = String;

    fn try_from(written: Written) -> Result<Pattern, String> {
        match written {
            Written::String(literal) if literal.is_empty() => Err("an empty pattern is not supported".into()),
            Written::String(literal) => Ok(Pattern::Literal(literal)),
            Written::Regex(source) if source == accents::ACCENTS => Ok(Pattern::Accents),
            Written::Regex(source) => Pattern::regex(&source, true),
        }
    }
}

/// The engine limits the backtracking for one match, but not a pattern that rereads the text for every match.
#[derive(Default)]
struct Pace {
    last: Option<(Instant, usize)>,
    behind: Duration,
}

impl Pace {
    fn keeps_up(&mut self, position: usize) -> bool {
        const PER_BYTE: Duration = Duration::from_micros(50);
        // One interval counts for at most this, so that a process that was paused is not taken for a slow pattern.
        const MOST_AT_ONCE: Duration = Duration::from_millis(100);
        let now = Instant::now();
        if let Some((then, start)) = self.last.replace((now, position)) {
            let allowed = PER_BYTE.saturating_mul((position - start) as u32);
            self.behind = (self.behind + (now - then).min(allowed + MOST_AT_ONCE)).saturating_sub(allowed);
        }
        self.behind < 20 * MOST_AT_ONCE
    }
}

impl Pattern {
    /// tokenizers reads patterns with Oniguruma, and tiktoken with the engine that we use.
    pub fn regex(source: &str, as_oniguruma: bool) -> Result<Pattern, String> {
        let refusal = |cause: &dyn Display| format!("the pattern {source:?} is not supported ({cause})");
        let ours = if as_oniguruma { oniguruma::translate(source) } else { Ok(source.to_owned()) };
        let ours = ours.map_err(|cause| refusal(&cause))?;
        let regex = RegexBuilder::new(&ours).oniguruma_mode(as_oniguruma).multi_line(as_oniguruma).build();
        regex.map(|regex| Pattern::Regex(regex.into())).map_err(|error| refusal(&error))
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
            Pattern::Accents => accents::find(text).try_for_each(visit),
            Pattern::Regex(regex) => {
                let gave_up = |cause: &dyn Display| {
                    Error::Input(format!(
                        "the tokenizer's pattern gave up on a text ({cause}); break up its very long runs"
                    ))
                };
                let mut pace = Pace::default();
                regex.find_iter(text).enumerate().try_for_each(|(number, found)| {
                    let found = found.map_err(|error| gave_up(&error))?.range();
                    if number % 16 == 15 && !pace.keeps_up(found.end) {
                        return Err(gave_up(&"it is hundreds of times as slow as patterns are"));
                    }
                    visit(found)
                })
            }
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
