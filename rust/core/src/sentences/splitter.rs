//! Splits prose into sentences.
//!
//! This follows Unicode's sentence boundaries (UAX #29), with ICU's classes of characters: a sentence ends after a
//! terminator and its closing marks, unless a small letter or a comma comes next. It adds what that standard leaves to
//! each language: abbreviations, initials, numbered lists, and text that is typed without capitals. A line end is a
//! space, and a blank line ends a sentence.
//!
//! Saved models split by these rules, so a better rule must come as a new option.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::{dispatch, prelude::*, u8x32};
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, SentenceBreak};

use super::abbreviations::{Kind, Lists, has_ordinal_stops};
use crate::simd;

/// How many characters are looked at on either side of a terminator. This keeps the time linear.
const REACH: usize = 12;
/// How many characters back the `"` are counted, to tell whether one is open.
const QUOTE_REACH: usize = 64 * REACH;

#[derive(Clone, Copy)]
pub struct Splitter {
    lists: &'static Lists,
    has_ordinal_stops: bool,
}

/// A place where a sentence may end. In `He said "no." Then`, the parts are `He said "no`, `.`, `"`, a space and `Then`.
struct Candidate<'a> {
    before: &'a str,
    terminators: &'a str,
    closers: &'a str,
    space: &'a str,
    after: &'a str,
}

fn class(character: char) -> SentenceBreak {
    CodePointMapData::<SentenceBreak>::new().get(character)
}

fn is_terminator(character: char) -> bool {
    character == '…' || matches!(class(character), SentenceBreak::ATerm | SentenceBreak::STerm)
}

/// Whether a byte may start a terminator or a line end. Lead bytes up to 0xD5 (Latin, Greek, Cyrillic) and from
/// 0xE4 to 0xE9 (common Han) start none. `find_possible_end` makes the same test on 32 bytes at once.
fn may_end(byte: u8) -> bool {
    matches!(byte, b'.' | b'!' | b'?' | b'\n' | b'\r' | 0xD6..0xE4 | 0xEA..)
}

fn find_possible_end(bytes: &[u8]) -> Option<usize> {
    let (blocks, rest) = bytes.as_chunks::<32>();
    let found = dispatch!(simd::level(), simd => {
        for (number, block) in blocks.iter().enumerate() {
            let block = u8x32::load_array_ref(simd, block);
            let marks = block.simd_eq(b'.') | block.simd_eq(b'!') | block.simd_eq(b'?');
            let leads = block.simd_ge(0xD6) & block.simd_lt(0xE4) | block.simd_ge(0xEA);
            let bits = (marks | leads | block.simd_eq(b'\n') | block.simd_eq(b'\r')).to_bitmask();
            if bits != 0 {
                return Some(32 * number + bits.trailing_zeros() as usize);
            }
        }
        None
    });
    found.or_else(|| Some(bytes.len() - rest.len() + rest.iter().copied().position(may_end)?))
}

/// The start of `text` whose characters pass, and the rest.
fn take(text: &str, mut passes: impl FnMut(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|character| !passes(character)).unwrap_or(text.len()))
}

fn has_blank_line(space: &str) -> bool {
    let ends = space.bytes().filter(|&byte| byte == b'\n' || byte == b'\r').count();
    ends > 2 || ends == 2 && !space.contains("\r\n")
}

impl Splitter {
    /// `language` is an ISO 639-1 code.
    pub fn new(language: Option<&str>) -> Splitter {
        Splitter { lists: Lists::of(language), has_ordinal_stops: has_ordinal_stops(language) }
    }

    /// The sentences, without the space around them.
    pub fn spans(self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let mut rest = text;
        std::iter::from_fn(move || {
            rest = rest.trim_start();
            let (start, sentence) = (text.len() - rest.len(), rest[..self.first_end(rest)].trim_end());
            rest = &rest[sentence.len()..];
            (!sentence.is_empty()).then_some(start..start + sentence.len())
        })
    }

    /// The last line end in `text` at which a sentence ends, whatever came before the text and comes after it.
    /// A large file is split there for the threads.
    pub fn last_certain_end(self, text: &str) -> Option<usize> {
        const MOST_LINES: usize = 1000;
        let ends = || memchr::memrchr_iter(b'\n', text.as_bytes()).take(MOST_LINES);
        // From the last line back: where the second of two lines ends, where the first does, and where that starts.
        let mut line_pairs = ends().zip(ends().skip(1)).zip(ends().skip(2));
        let found = line_pairs.find(|&((end, middle), start)| {
            let (lines, first) = (&text[start..end], text[start..middle].trim_end());
            // Before a small letter or after a quotation mark, the start of the sentence would matter.
            first.ends_with(is_terminator)
                && first.chars().filter(|character| character.is_alphabetic()).nth(REACH).is_some()
                && text[middle + 1..].starts_with(|next: char| next.is_alphabetic() && !next.is_lowercase())
                && self.spans(lines).any(|span| span.end == first.len())
        });
        found.map(|((_, middle), _)| middle + 1)
    }

    /// The length of the first sentence. The text does not start with a space.
    fn first_end(self, text: &str) -> usize {
        let mut at = 0;
        while let Some(skipped) = find_possible_end(&text.as_bytes()[at..]) {
            let (before, rest) = text.split_at(at + skipped);
            let (terminators, rest) = take(rest, is_terminator);
            let (closers, rest) =
                if terminators.is_empty() { ("", rest) } else { take_closers(before, rest) };
            let (space, after) = take(rest, char::is_whitespace);
            let candidate = Candidate { before, terminators, closers, space, after };
            if has_blank_line(space) || !terminators.is_empty() && self.ends(&candidate) {
                return text.len() - rest.len();
            }
            at = (text.len() - after.len()).max(before.len() + 1);
        }
        text.len()
    }

    fn ends(self, candidate: &Candidate<'_>) -> bool {
        let &Candidate { before, terminators, closers, space, after } = candidate;
        let Some(next) = after.chars().next() else { return true };
        let is_comma_like = class(next) == SentenceBreak::SContinue && !matches!(next, '-' | '–' | '—');
        if before.is_empty() || is_comma_like || is_terminator(next) {
            return false;
        }
        // Such as `。` and `।`, which have no other use.
        let is_certain =
            terminators.contains(|mark: char| class(mark) == SentenceBreak::STerm && !mark.is_ascii());
        let is_exclamation = terminators.ends_with(['!', '?', '！', '？']);
        if space.is_empty() || is_certain {
            // A quoted exclamation is mostly followed by who said it.
            let is_quoted = is_exclamation && !closers.is_empty() && space.is_empty() && next.is_alphabetic();
            return (is_certain || is_exclamation && class(next) == SentenceBreak::OLetter) && !is_quoted;
        }

        let start = after.char_indices().take(REACH).find(|(_, character)| character.is_alphanumeric());
        let next_word = start.map_or("", |(at, _)| &after[at..]);
        let abbreviation = if terminators == "." { self.abbreviation_ending(before) } else { None };
        if next_word.starts_with(char::is_lowercase) {
            let is_typed_without_capitals =
                before.chars().take(REACH).take_while(|first| !first.is_whitespace()).all(char::is_lowercase);
            let is_plain =
                closers.is_empty() && next.is_lowercase() && (terminators == "." || is_exclamation);
            return is_typed_without_capitals && is_plain && abbreviation.is_none();
        }
        match abbreviation {
            None => true,
            Some(Kind::NeverEnds) => !closers.is_empty(),
            Some(Kind::MayEnd) => !next_word.starts_with(char::is_numeric) && next != '(',
            Some(Kind::SeldomEnds) => !closers.is_empty() || self.starts_a_sentence(next_word),
        }
    }

    /// What the last word of `before` says of a full stop after it.
    fn abbreviation_ending(self, before: &str) -> Option<Kind> {
        let is_part = |&(_, character): &(usize, char)| character.is_alphanumeric() || character == '.';
        let (start, _) = before.char_indices().rev().take(REACH).take_while(is_part).last()?;
        let (rest, word) = before.split_at(start);
        if word.len() == 1 && rest.ends_with(['\'', '’']) {
            // As in `it's`.
            return None;
        }
        if word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
            let is_list_number = rest.is_empty() && word.split('.').all(|part| part.len() <= 3);
            let is_ordinal = self.has_ordinal_stops && word.len() <= 2;
            return if is_list_number {
                Some(Kind::NeverEnds)
            } else {
                is_ordinal.then_some(Kind::SeldomEnds)
            };
        }
        self.lists.abbreviation(word).or_else(|| {
            let is_letter = |part: &str| part.strip_prefix(char::is_alphabetic) == Some("");
            let are_initials = word.split('.').all(is_letter);
            match word.chars().map(class).next() {
                Some(SentenceBreak::Upper) if are_initials && rest.is_empty() => Some(Kind::NeverEnds),
                Some(SentenceBreak::Upper) if are_initials => Some(Kind::SeldomEnds),
                Some(SentenceBreak::Lower) if are_initials => Some(Kind::MayEnd),
                _ => None,
            }
        })
    }

    fn starts_a_sentence(self, text: &str) -> bool {
        let end = text.char_indices().take(REACH).find(|(_, character)| !character.is_alphabetic());
        let (word, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
        // `A.` is another initial.
        !rest.starts_with('.') && self.lists.is_starter(word)
    }
}

/// The closing quotation marks, brackets and footnotes at the start of `text`, and the rest.
fn take_closers<'a>(before: &str, text: &'a str) -> (&'a str, &'a str) {
    let (marks, rest) = take(text, |character| class(character) == SentenceBreak::Close);
    if marks.ends_with('[') && rest.starts_with(|digit: char| digit.is_ascii_digit()) {
        // Footnotes, such as `[12][13]`, belong to the sentence before them.
        let (notes, after) = take(rest, |mark| mark.is_ascii_digit() || matches!(mark, '[' | ']'));
        if notes.ends_with(']') {
            return text.split_at(text.len() - after.len());
        }
    }
    if marks.is_empty() || rest.chars().next().is_none_or(char::is_whitespace) {
        return (marks, rest);
    }
    // Where no space follows, as in Chinese, some of the marks may open the next sentence.
    let mut is_quoting =
        before.chars().rev().take(QUOTE_REACH).filter(|&character| character == '"').count() % 2 == 1;
    let length = marks.find(|mark| match CodePointMapData::<GeneralCategory>::new().get(mark) {
        GeneralCategory::OpenPunctuation | GeneralCategory::InitialPunctuation => true,
        _ => mark == '"' && !std::mem::take(&mut is_quoting),
    });
    text.split_at(length.unwrap_or(marks.len()))
}

/// A sentence in which each line end, with the space around it, is one space; within Chinese or Japanese, nothing.
pub fn unwrapped(sentence: &str) -> Cow<'_, str> {
    if memchr::memchr2(b'\n', b'\r', sentence.as_bytes()).is_none() {
        return sentence.into();
    }
    let mut joined = String::with_capacity(sentence.len());
    for line in sentence.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()) {
        if !(joined.is_empty() || joined.ends_with(takes_no_space) && line.starts_with(takes_no_space)) {
            joined.push(' ');
        }
        joined.push_str(line);
    }
    joined.into()
}

/// Han, kana, and their punctuation.
fn takes_no_space(character: char) -> bool {
    matches!(character, '\u{3001}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{FF01}'..='\u{FF9F}' | '\u{20000}'..='\u{3FFFF}')
}
