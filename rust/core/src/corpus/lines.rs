//! Lines end at LF, CRLF or a lone CR, as in Python's text files.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2_iter};

/// The lines that are not blank, without their ends.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    line_spans(text).map(|span| &text[span])
}

pub(super) fn line_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    memchr2_iter(b'\n', b'\r', text.as_bytes())
        .chain([text.len()])
        .map(move |end| std::mem::replace(&mut start, end + 1)..end)
        .filter(|span| !text[span.clone()].trim_start().is_empty())
}

/// Counts the line ends of a text that arrives in parts.
#[derive(Clone, Copy, Default)]
pub(super) struct LineCounter {
    ends: u64,
    after_cr: bool,
}

impl LineCounter {
    pub fn pass(&mut self, text: &str) {
        let bytes = text.as_bytes();
        let Some(&last) = bytes.last() else { return };
        self.ends += memchr_iter(b'\n', bytes).count() as u64;
        self.ends -= u64::from(self.after_cr && bytes[0] == b'\n');
        if memchr(b'\r', bytes).is_some() {
            self.ends +=
                memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n')).count() as u64;
        }
        self.after_cr = last == b'\r';
    }

    /// The number of the line that the next character is on, from 1.
    pub fn line(&self) -> u64 {
        self.ends + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_does_not_depend_on_where_the_text_is_parted() {
        let text = "a\r\nb\rc\n\r\n\rd";
        for at in 0..=text.len() {
            let mut counter = LineCounter::default();
            counter.pass(&text[..at]);
            counter.pass(&text[at..]);
            assert_eq!(counter.line(), 6);
        }
    }
}
