//! Joins words and punctuation as people write them.
//!
//! A model that was trained on prose has learned how. The fixed rules here are for one of tokenized text, or from
//! another tool, whose corpus showed no spacing.

use super::LanguageModel;
use crate::segmenter::AnySegmenter;
use crate::text::{Segmenter, is_unspaced};

const OPENING: &str = "([{„“‘‚«¿¡$£#";
const CLOSING: &str = ".,;:!?)]}%…”»°";

/// Chinese and Japanese, with their full-width punctuation, are written without spaces.
fn needs_no_spaces(character: char) -> bool {
    !character.is_ascii()
        && (is_unspaced(character) || matches!(character, '\u{3000}'..='\u{303F}' | '\u{FF01}'..='\u{FF65}'))
}

fn is_among(marks: &str, character: char) -> bool {
    !character.is_alphanumeric() && marks.contains(character)
}

/// The number of digits at the end of `text`.
fn last_digits(text: &str) -> usize {
    text.bytes().rev().take_while(u8::is_ascii_digit).count()
}

/// Whether `word`, with the word that comes after it, is written right against `text`.
fn is_attached(text: &str, word: &str, after: &str, in_quotes: bool) -> bool {
    let mut backwards = text.chars().rev();
    let (Some(last), Some(first)) = (backwards.next(), word.chars().next()) else { return true };
    let (before, stem) = (backwards.next().unwrap_or(' '), &text[..text.len() - last.len_utf8()]);
    let is_clitic = word == "n't" || matches!(first, '\'' | '’') && word.len() > first.len_utf8();
    if last.is_whitespace()
        || needs_no_spaces(last)
        || needs_no_spaces(first)
        || is_among(OPENING, last)
        || is_among(CLOSING, first)
        || is_clitic
    {
        return true;
    }
    match (last, word) {
        (_, "\"") => in_quotes,
        ('"', _) => in_quotes,
        // As in `dogs' bones`, or the end of a quotation.
        (_, "'" | "’") => {
            !last.is_alphanumeric() || last == 's' || !after.starts_with(char::is_alphanumeric)
        }
        ('\'', _) => before.is_whitespace(),
        // Between words it joins them; after punctuation it is a dash.
        (_, "-" | "/") => last.is_alphanumeric() && after.starts_with(char::is_alphanumeric),
        ('-' | '/' | '–', _) => !before.is_whitespace(),
        (_, "–") => last.is_ascii_digit() && after.starts_with(|next: char| next.is_ascii_digit()),
        // Within a number, which a year at the end of a clause is not.
        ('.' | ':', _) => (1..4).contains(&last_digits(stem)) && last_digits(word) == word.len(),
        (',', _) => (1..4).contains(&last_digits(stem)) && last_digits(word) == word.len() && word.len() < 4,
        _ => false,
    }
}

impl LanguageModel {
    /// Appends `words` to `text`.
    pub fn continue_text(&self, text: &mut String, words: &[&str]) {
        match (&self.spacing, &self.segmenter) {
            (Some(spacing), AnySegmenter::Analyzer(analyzer)) if analyzer.shows_spacing() => {
                let sentence = self.sentences.last(text, &**analyzer).into_owned();
                let by_rules = |text: &str, word: &str, after: &str| is_attached(text, word, after, false);
                analyzer.with_pieces(&sentence, |given| spacing.continue_text(text, given, words, by_rules));
            }
            _ => continue_by_rules(text, words),
        }
    }
}

fn continue_by_rules(text: &mut String, words: &[&str]) {
    let mut in_quotes = text.rsplit('\n').next().is_some_and(|line| line.matches('"').count() % 2 == 1);
    for (at, &word) in words.iter().enumerate() {
        let is_plain = |byte: Option<u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric());
        let is_ordinary =
            is_plain(text.bytes().next_back()) && is_plain(word.bytes().next()) && word != "n't";
        if is_ordinary || !is_attached(text, word, words.get(at + 1).unwrap_or(&""), in_quotes) {
            text.push(' ');
        }
        text.push_str(word);
        in_quotes ^= word == "\"";
    }
}
