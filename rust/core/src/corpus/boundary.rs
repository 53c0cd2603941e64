//! Where a file may be split without changing what is read. Threads and a cluster's workers both go by this.

use super::BATCH_BYTES;
use super::formats::{Dialect, last_json_element_end};
use super::lines::is_blank;
use crate::sentences::Splitter;

/// Whether text may be split between two characters without changing how either side is tokenized.
pub type SafeBoundary<'a> = &'a (dyn Fn(char, char) -> bool + Sync);

/// Stands for each byte that is not UTF-8, in a text that is only searched for a boundary.
pub(super) const UNKNOWN_BYTE: char = '\x1A';

#[derive(Clone, Copy)]
pub(super) enum Boundary<'a> {
    Line,
    Paragraph,
    /// A line end that also ends a sentence.
    Sentence,
    /// Within a document, where its tokens stay the same.
    Token(SafeBoundary<'a>),
    /// A line end that seems to end a row of CSV. Only the rows before it can prove that.
    Row(Dialect),
    /// The end of a value in a JSON array. The text must start between two of those.
    JsonElement,
    Nowhere,
}

impl Boundary<'_> {
    /// The last place of this kind in `text`.
    pub fn last_in(self, text: &str) -> Option<usize> {
        match self {
            Boundary::Line => text.rfind('\n').map(|at| at + 1),
            Boundary::Paragraph => last_blank_line(text),
            Boundary::Sentence => {
                last_blank_line(text).or_else(|| Splitter::new(None).last_certain_end(text))
            }
            Boundary::Token(is_safe_boundary) => last_token_boundary(text, is_safe_boundary),
            Boundary::Row(dialect) => dialect.last_likely_row_end(text),
            Boundary::JsonElement => last_json_element_end(text),
            Boundary::Nowhere => None,
        }
    }
}

fn last_blank_line(text: &str) -> Option<usize> {
    let ends = || memchr::memrchr_iter(b'\n', text.as_bytes());
    ends().zip(ends().skip(1)).find(|&(end, before)| is_blank(&text[before..end])).map(|(end, _)| end + 1)
}

fn last_token_boundary(text: &str, is_safe_boundary: SafeBoundary<'_>) -> Option<usize> {
    // A CR may be half of a CRLF, and is rewritten when line ends are unified.
    let is_certain = |character| character != '\r' && character != UNKNOWN_BYTE;
    // Search near the end only, or an endless word would be read through again each time that the text doubles.
    let mut pairs = text.char_indices().rev().zip(text.chars().rev().skip(1)).take(4 * BATCH_BYTES);
    let found = pairs.find(|&((_, after), before)| {
        is_certain(before) && is_certain(after) && is_safe_boundary(before, after)
    });
    found.map(|((at, _), _)| at)
}
