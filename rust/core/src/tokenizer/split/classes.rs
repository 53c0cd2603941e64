//! The character classes of the split patterns, and a cursor for reading them one character at a time.

use regex_syntax::hir::{Class, HirKind};

use crate::runtime::Lazy;
use crate::simd::AsciiSet;
use crate::text::{Block, CLASSES, ClassTable, Spread};

/// A set of classes, a bit for each.
pub(super) type Set = u8;

pub(super) const OTHER: Set = 1;
pub(super) const UPPER: Set = 1 << 1;
pub(super) const LOWER: Set = 1 << 2;
pub(super) const CASELESS: Set = 1 << 3;
pub(super) const MARK: Set = 1 << 4;
pub(super) const NUMBER: Set = 1 << 5;
/// Whitespace other than CR and LF.
pub(super) const BLANK: Set = 1 << 6;
pub(super) const NEWLINE: Set = 1 << 7;
pub(super) const LETTER: Set = UPPER | LOWER | CASELESS;
pub(super) const WHITESPACE: Set = BLANK | NEWLINE;

pub(super) const fn index(class: Set) -> usize {
    class.trailing_zeros() as usize
}

/// Numbers and whitespace, on which all patterns agree.
pub(super) const SHARED_ASCII: [AsciiSet; CLASSES] = {
    let mut sets = [AsciiSet::EMPTY; CLASSES];
    sets[index(NUMBER)] = AsciiSet::of(&[(b'0', b'9')]);
    sets[index(BLANK)] = AsciiSet::of(&[(b'\t', b'\t'), (0x0B, 0x0C), (b' ', b' ')]);
    sets[index(NEWLINE)] = AsciiSet::of(&[(b'\n', b'\n'), (b'\r', b'\r')]);
    sets
};

pub(super) const ASCII: [AsciiSet; CLASSES] = {
    let mut sets = SHARED_ASCII;
    sets[index(UPPER)] = AsciiSet::of(&[(b'A', b'Z')]);
    sets[index(LOWER)] = AsciiSet::of(&[(b'a', b'z')]);
    sets
};

pub(super) fn table() -> &'static ClassTable {
    static TABLE: Lazy<ClassTable> = Lazy::new();
    TABLE.get(|| {
        table_of(&[
            (UPPER, r"[\p{Lu}\p{Lt}]"),
            (LOWER, r"\p{Ll}"),
            (CASELESS, r"[\p{Lm}\p{Lo}]"),
            (MARK, r"\p{M}"),
        ])
    })
}

/// These classes, numbers and whitespace, by the regex crate's Unicode data, which is what tiktoken splits by.
/// Where classes overlap, the later one holds.
pub(super) fn table_of(classes: &[(Set, &str)]) -> ClassTable {
    let mut table = ClassTable::default();
    for &(class, pattern) in classes.iter().chain(&[(NUMBER, r"\p{N}"), (BLANK, r"\s"), (NEWLINE, r"[\r\n]")])
    {
        let parsed = regex_syntax::parse(pattern).expect("the pattern is valid").into_kind();
        let HirKind::Class(Class::Unicode(members)) = parsed else {
            unreachable!("{pattern} always parses as a Unicode class")
        };
        members.iter().for_each(|run| table.assign(index(class), run.start().into()..=run.end().into()));
    }
    table
}

#[inline]
pub(super) fn is_in(character: char, set: Set) -> bool {
    set >> table().class(character) & 1 == 1
}

/// The bytes of a block whose class is in `set`.
#[inline(always)]
pub(super) fn mask<S: fearless_simd::Simd>(block: &Block<S>, set: Set) -> u64 {
    (0..CLASSES).filter(|class| set >> class & 1 == 1).fold(0, |mask, class| mask | block.classes[class])
}

/// Case-insensitive matching also folds the long s.
pub(super) fn fold_case(letter: char) -> char {
    if letter == 'ſ' { 's' } else { letter.to_ascii_lowercase() }
}

#[derive(Default)]
pub(super) struct Digits([Spread; 5]);

impl Digits {
    /// The starts and the doubts of `\p{N}{1,3}`. Runs of up to four, such as years, are common enough to settle here.
    #[inline(always)]
    pub fn in_threes(&mut self, number: u64, wide: u64) -> (u64, u64) {
        let [any, second, third, fourth, fifth] = &mut self.0;
        let firsts = number & !any.after(number);
        let fourths = number & fourth.after(number & third.after(number & second.after(firsts)));
        (firsts | fourths, number & (fifth.after(fourths) | wide))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    rest: &'a str,
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, at: usize) -> Self {
        Cursor { rest: &text[at..], at }
    }

    fn forward(self, bytes: usize) -> Self {
        Cursor { rest: &self.rest[bytes..], at: self.at + bytes }
    }

    pub fn one_if(self, accept: impl Fn(char) -> bool) -> Option<Self> {
        self.rest.chars().next().filter(|&next| accept(next)).map(|next| self.forward(next.len_utf8()))
    }

    pub fn all_if(self, accept: impl Fn(char) -> bool) -> Self {
        self.forward(self.rest.len() - self.rest.trim_start_matches(accept).len())
    }

    pub fn some_if(self, accept: impl Fn(char) -> bool + Copy) -> Option<Self> {
        Some(self.one_if(accept)?.all_if(accept))
    }

    /// The place of the last character between here and `end`.
    pub fn before_last(self, end: Self) -> Self {
        self.forward(self.rest[..end.at - self.at].char_indices().next_back().map_or(0, |(last, _)| last))
    }

    /// `[set]`
    pub fn one(self, set: Set) -> Option<Self> {
        self.one_if(|next| is_in(next, set))
    }

    /// `[set]*`
    pub fn any(self, set: Set) -> Self {
        self.all_if(|next| is_in(next, set))
    }

    /// `[set]+`
    pub fn some(self, set: Set) -> Option<Self> {
        self.some_if(|next| is_in(next, set))
    }

    /// `\p{N}{1,most}`
    pub fn digits(self, most: usize) -> Option<Self> {
        Some((1..most).fold(self.one(NUMBER)?, |end, _| end.one(NUMBER).unwrap_or(end)))
    }

    /// `\z`
    pub fn at_end(self) -> Option<Self> {
        self.rest.is_empty().then_some(self)
    }

    /// ` ?`
    pub fn optional_space(self) -> Self {
        self.one_if(|next| next == ' ').unwrap_or(self)
    }

    /// `[run]*[last]`, where `last` is part of `run`: up to the run's last character that is in `last`.
    pub fn through_last(self, run: Set, last: Set) -> Option<Self> {
        let kept =
            self.rest[..self.any(run).at - self.at].trim_end_matches(|character| !is_in(character, last));
        (!kept.is_empty()).then(|| self.forward(kept.len()))
    }

    /// `'s|'t|'re|'ve|'m|'ll|'d`, each letter being compared after `fold`.
    pub fn contraction(self, fold: impl Fn(char) -> char) -> Option<Self> {
        let after_apostrophe = self.one_if(|next| next == '\'')?;
        ["s", "t", "re", "ve", "m", "ll", "d"].into_iter().find_map(|ending| {
            ending
                .chars()
                .try_fold(after_apostrophe, |cursor, letter| cursor.one_if(|next| fold(next) == letter))
        })
    }

    /// `\s+(?!\S)|\s+`: a run of whitespace, less its last character if that can go with what follows.
    pub fn whitespace(self) -> Self {
        let end = self.any(WHITESPACE);
        let last = self.before_last(end);
        if last.at > self.at && !end.rest.is_empty() { last } else { end }
    }
}
