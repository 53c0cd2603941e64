//! Text on its way through normalizing and splitting, which can remember where each byte came from.

use std::borrow::Cow;
use std::ops::Range;

/// Bytes of the original text.
pub type Span = (u32, u32);

pub struct Fragment<'a> {
    pub text: Cow<'a, str>,
    /// For each byte, its original character; only kept when offsets are wanted.
    spans: Option<Cow<'a, [Span]>>,
    /// Whether it begins with the first character of the whole text.
    pub at_start: bool,
}

impl<'a> Fragment<'a> {
    #[inline]
    pub fn new(text: &'a str, at_start: bool) -> Self {
        Fragment { text: text.into(), spans: None, at_start }
    }

    /// From now on it remembers where each byte came from.
    pub fn tracked(self) -> Self {
        let mut spans: Vec<Span> = (0..self.text.len() as u32).map(|at| (at, at + 1)).collect();
        if !self.text.is_ascii() {
            for (at, character) in self.text.char_indices().filter(|(_, character)| !character.is_ascii()) {
                let end = at + character.len_utf8();
                spans[at..end].fill((at as u32, end as u32));
            }
        }
        Fragment { spans: Some(spans.into()), ..self }
    }

    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Fragment<'_> {
        let at_start = self.at_start && range.start == 0;
        Fragment {
            spans: self.spans.as_ref().map(|spans| spans[range.clone()].into()),
            ..Fragment::new(&self.text[range], at_start)
        }
    }

    #[inline]
    pub fn whole(&self) -> Fragment<'_> {
        self.slice(0..self.text.len())
    }

    /// Where these bytes came from, if that is being kept.
    #[inline]
    pub fn original(&self, range: Range<usize>) -> Span {
        let spans = self.spans.as_deref().unwrap_or(&[]);
        let span = |at: usize| spans.get(at).or(spans.last()).copied().unwrap_or_default();
        (span(range.start).0, span(range.end.saturating_sub(1)).1)
    }

    /// Replaces the text by what `write` makes of it.
    pub fn edit(&mut self, write: impl FnOnce(&str, &mut Edit<'_>)) {
        let text = String::with_capacity(self.text.len() + 8);
        let spans = Vec::with_capacity(if self.spans.is_some() { text.capacity() } else { 0 });
        let mut edit = Edit { old: self, text, spans, at_start: self.at_start };
        write(&self.text, &mut edit);
        let Edit { text, spans, at_start, .. } = edit;
        *self = Fragment { text: text.into(), spans: self.spans.is_some().then_some(spans.into()), at_start };
    }

    /// Replaces each character by those that `map` gives, if `changes` holds for any.
    #[inline]
    pub fn map<I: IntoIterator<Item = char>>(
        &mut self,
        changes: impl Fn(char) -> bool,
        map: impl Fn(char) -> I,
    ) {
        if self.text.contains(changes) {
            self.edit(|old, edit| {
                old.char_indices()
                    .for_each(|(at, old)| map(old).into_iter().for_each(|new| edit.put(new, at)))
            });
        }
    }

    pub fn remove(&mut self, unwanted: impl Fn(char) -> bool) {
        self.map(&unwanted, |character| (!unwanted(character)).then_some(character));
    }

    /// The prefix counts as part of the first character. An empty text stays empty.
    pub fn prepend(&mut self, prefix: &str) {
        if !self.text.is_empty() {
            self.edit(|old, edit| {
                prefix.chars().for_each(|character| edit.put(character, 0));
                edit.keep(0..old.len());
            });
        }
    }
}

pub struct Edit<'a> {
    old: &'a Fragment<'a>,
    text: String,
    spans: Vec<Span>,
    at_start: bool,
}

impl Edit<'_> {
    #[inline]
    pub fn keep(&mut self, range: Range<usize>) {
        self.at_start &= !self.text.is_empty() || range.start == 0;
        self.text.push_str(&self.old.text[range.clone()]);
        if let Some(spans) = &self.old.spans {
            self.spans.extend_from_slice(&spans[range]);
        }
    }

    /// Adds a character that stands for the old text's byte at `source`.
    #[inline]
    pub fn put(&mut self, character: char, source: usize) {
        self.at_start &= !self.text.is_empty() || source == 0;
        self.text.push(character);
        if let Some(spans) = &self.old.spans {
            self.spans.resize(self.text.len(), spans.get(source).copied().unwrap_or_default());
        }
    }

    /// Adds characters in tokenizers' notation, from which its offsets follow. With a change of 1, a character is
    /// inserted; with `-n`, it takes the place of the next old one, and `n` more of those are dropped.
    pub fn put_changes(&mut self, changes: impl IntoIterator<Item = (char, isize)>) {
        let mut old = self.old.text.char_indices().map(|(at, _)| at);
        let mut last = 0;
        for (character, change) in changes {
            if change <= 0 {
                last = old.next().unwrap_or(last);
            }
            self.put(character, last);
            last = old.by_ref().take(change.min(0).unsigned_abs()).last().unwrap_or(last);
        }
    }

    pub fn written(&self) -> &str {
        &self.text
    }

    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.spans.truncate(length);
    }
}
