//! The steps that split normalized text into the pieces that a model sees.

use std::ops::Range;

use serde::Deserialize;
use unicode_categories::UnicodeCategories;

use super::{Fragment, Pattern, PieceSink};
use crate::Result;
use crate::text::slices;
use crate::tokenizer::byte_chars;
use crate::tokenizer::split::{Split, Splitter};

/// What becomes of the text that a pattern matches.
#[derive(Clone, Copy, PartialEq, Default, Deserialize)]
pub enum Behavior {
    Removed,
    #[default]
    Isolated,
    MergedWithPrevious,
    MergedWithNext,
    Contiguous,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Prepend {
    Always,
    First,
    Never,
}

pub enum Step {
    /// A published pattern, which needs no regex engine.
    Known(Split),
    /// With `invert`, what the pattern does not match counts as the match.
    Pattern {
        pattern: Pattern,
        behavior: Behavior,
        invert: bool,
    },
    /// Runs of word characters, and runs of the other characters that are not whitespace.
    Words,
    /// What stands between whitespace; for BERT, each punctuation mark apart.
    Whitespace {
        bert: bool,
    },
    PrefixSpace,
    /// Writes each byte as GPT-2's character for it.
    ByteCharacters,
    /// Writes spaces as `replacement`, and with `split` starts a piece at each.
    Metaspace {
        replacement: char,
        prepend: Prepend,
        split: bool,
    },
}

pub fn is_punctuation(character: char) -> bool {
    if character.is_ascii() { character.is_ascii_punctuation() } else { character.is_punctuation() }
}

pub fn is_word_character(character: char) -> bool {
    if character.is_ascii() {
        character.is_ascii_alphanumeric() || character == '_'
    } else {
        regex_syntax::is_word_character(character)
    }
}

/// Applies the steps in turn. `splitters` has one for each.
pub fn split(
    steps: &[Step],
    splitters: &mut [Splitter],
    fragment: &Fragment<'_>,
    sink: &mut impl PieceSink,
) -> Result<()> {
    let text = &*fragment.text;
    if text.is_empty() {
        return Ok(());
    }
    let (Some((step, steps)), Some((splitter, splitters))) =
        (steps.split_first(), splitters.split_first_mut())
    else {
        return sink.piece(fragment);
    };
    match step {
        &Step::Known(known) => {
            let mut start = 0;
            for text in slices(text, Split::is_safe_boundary) {
                let (slice, pieces) = (fragment.slice(start..start + text.len()), splitter.scan(known, text));
                start += text.len();
                match steps {
                    [] => sink.pieces(&slice, pieces)?,
                    _ => pieces
                        .spans()
                        .try_for_each(|span| split(steps, splitters, &slice.slice(span), sink))?,
                }
            }
            Ok(())
        }
        Step::Pattern { pattern, behavior, invert } => {
            by_pattern(text, pattern, *behavior, *invert, |span| {
                split(steps, splitters, &fragment.slice(span), sink)
            })
        }
        Step::Words => {
            let joins = |before, after| is_word_character(before) == is_word_character(after);
            between_whitespace(text, joins, |span| split(steps, splitters, &fragment.slice(span), sink))
        }
        &Step::Whitespace { bert } => {
            let joins = |before, after| !bert || !is_punctuation(before) && !is_punctuation(after);
            between_whitespace(text, joins, |span| split(steps, splitters, &fragment.slice(span), sink))
        }
        Step::ByteCharacters => {
            let mut written = fragment.whole();
            written.edit(|old, edit| {
                old.bytes().enumerate().for_each(|(at, byte)| edit.put(byte_chars::to_char(byte), at))
            });
            split(steps, splitters, &written, sink)
        }
        Step::PrefixSpace => {
            let mut spaced = fragment.whole();
            if !text.starts_with(' ') {
                spaced.prepend(" ");
            }
            split(steps, splitters, &spaced, sink)
        }
        &Step::Metaspace { replacement, prepend, split: splits } => {
            let mut marked = fragment.whole();
            marked.edit(|old, edit| {
                if (prepend == Prepend::Always || prepend == Prepend::First && fragment.at_start)
                    && !old.starts_with([' ', replacement])
                {
                    edit.put(replacement, 0);
                }
                let mut done = 0;
                for space in memchr::memchr_iter(b' ', old.as_bytes()) {
                    edit.keep(std::mem::replace(&mut done, space + 1)..space);
                    edit.put(replacement, space);
                }
                edit.keep(done..old.len());
            });
            let ends = marked.text.match_indices(replacement).map(|(at, _)| at).take_while(|_| splits);
            let mut start = 0;
            ends.chain([marked.text.len()]).try_for_each(|end| {
                split(steps, splitters, &marked.slice(std::mem::replace(&mut start, end)..end), sink)
            })
        }
    }
}

/// Visits the spans without whitespace, split further wherever two neighbours do not join.
fn between_whitespace(
    text: &str,
    joins: impl Fn(char, char) -> bool,
    mut visit: impl FnMut(Range<usize>) -> Result<()>,
) -> Result<()> {
    let (mut start, mut before) = (0, ' ');
    for (at, character) in text.char_indices().chain([(text.len(), ' ')]) {
        if before.is_whitespace() {
            start = at;
        } else if character.is_whitespace() || !joins(before, character) {
            visit(std::mem::replace(&mut start, at)..at)?;
        }
        before = character;
    }
    Ok(())
}

fn by_pattern(
    text: &str,
    pattern: &Pattern,
    behavior: Behavior,
    invert: bool,
    mut visit: impl FnMut(Range<usize>) -> Result<()>,
) -> Result<()> {
    // The piece that is growing starts at `start`; `previous` is whether its last span matched.
    let (mut start, mut previous) = (0, None);
    let mut add = |stretch: Range<usize>, is_match: bool| {
        let joins = match (behavior, previous.replace(is_match)) {
            (Behavior::MergedWithPrevious, Some(false)) => is_match,
            (Behavior::MergedWithNext, Some(true)) => !is_match,
            (Behavior::Contiguous, Some(previous)) => previous == is_match,
            _ => false,
        };
        if !joins {
            visit(std::mem::replace(&mut start, stretch.start)..stretch.start)?;
        }
        if behavior == Behavior::Removed && is_match {
            start = stretch.end;
        }
        Ok(())
    };
    let mut done = 0;
    pattern.each_match(text, |found| {
        if done < found.start {
            add(done..found.start, invert)?;
        }
        done = found.end;
        add(found, !invert)
    })?;
    if done < text.len() {
        add(done..text.len(), invert)?;
    }
    visit(start..text.len())
}
