//! Lines end at LF, CRLF or a lone CR, as in Python's text files.

use std::ops::Range;

use memchr::{memchr_iter, memchr2_iter};

/// The lines that are not blank, without their ends.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    line_spans(text).map(|span| &text[span])
}

/// The same with their numbers, for a text whose lines all end at LF.
pub fn numbered_lines(text: &str, first: u64) -> impl Iterator<Item = (u64, &str)> {
    let mut start = 0;
    let ends = memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    (first..)
        .zip(ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end]))
        .filter(|(_, line)| !is_blank(line))
}

pub(super) fn line_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    memchr2_iter(b'\n', b'\r', text.as_bytes())
        .chain([text.len()])
        .map(move |end| std::mem::replace(&mut start, end + 1)..end)
        .filter(|span| !is_blank(&text[span.clone()]))
}

#[inline]
pub(super) fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

pub(super) fn count_line_ends(text: &str) -> u64 {
    memchr_iter(b'\n', text.as_bytes()).count() as u64
}

/// The line numbers of rising positions in a text, counted only when asked for.
pub(super) struct LineFinder<'a> {
    text: &'a str,
    at: usize,
    line: u64,
}

impl<'a> LineFinder<'a> {
    pub fn new(text: &'a str, first_line: u64) -> Self {
        LineFinder { text, at: 0, line: first_line }
    }

    pub fn line_of(&mut self, at: usize) -> u64 {
        self.line += count_line_ends(&self.text[std::mem::replace(&mut self.at, at)..at]);
        self.line
    }
}
