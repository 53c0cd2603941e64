//! DeepSeek V3's three patterns. The first sets digits apart and the second Han and kana; the third then sees each
//! of those, and each span between them, as a whole text.
//! Control characters, which no pattern matches, are pieces too.

use fearless_simd::Simd;

use super::classes::{
    BLANK, Cursor, Digits, NEWLINE, NUMBER, SHARED_ASCII, Set, WHITESPACE, index, mask, table_of,
};
use super::{Grammar, Guess};
use crate::runtime::Lazy;
use crate::simd::AsciiSet;
use crate::text::{Block, CLASSES, ClassTable, Spread};

pub(super) const PATTERNS: [&str; 3] = [
    r"\p{N}{1,3}",
    "[一-龥\u{3040}-ゟ゠-ヿ]+",
    concat!(
        r##"[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"##,
        r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    ),
];

// These take the places of the other patterns' letters and marks.
const CONTROL: Set = 1;
const SYMBOL: Set = 1 << 1;
const ASCII_LETTER: Set = 1 << 2;
const WIDE_LETTER: Set = 1 << 3;
/// The letters and marks in the second pattern. Its few other characters count as controls, which raise a doubt.
const CJK: Set = 1 << 4;
const LETTER: Set = ASCII_LETTER | WIDE_LETTER;

fn is_in(character: char, set: Set) -> bool {
    set >> DeepSeek::table().class(character) & 1 == 1
}

/// Whether the second pattern matches the character.
fn is_cjk(character: char) -> bool {
    matches!(character, '一'..='龥' | '\u{3040}'..='ヿ')
}

/// A piece of a span of Han and kana, which also has a few symbols, and code points that are not assigned.
fn within_cjk(cursor: Cursor<'_>) -> Option<Cursor<'_>> {
    let is_letter = |next| is_in(next, CJK);
    let is_symbol = |next| matches!(next, '゛' | '゜' | '゠' | '・');
    let is_unassigned = |next| is_cjk(next) && !is_letter(next) && !is_symbol(next);
    (cursor.one_if(is_unassigned).unwrap_or(cursor).some_if(is_letter))
        .or_else(|| cursor.some_if(is_symbol))
        .or_else(|| unmatched(cursor, is_unassigned, is_letter))
}

/// A run of characters that no pattern matches, less its last if that goes with a word that follows.
fn unmatched(
    cursor: Cursor<'_>,
    is_unmatched: impl Fn(char) -> bool + Copy,
    is_letter: impl Fn(char) -> bool,
) -> Option<Cursor<'_>> {
    let end = cursor.some_if(is_unmatched)?;
    Some(if end.one_if(is_letter).is_some() { cursor.before_last(end) } else { end })
}

#[derive(Default)]
pub(super) struct DeepSeek {
    letters: Spread,
    symbols: Spread,
    cjk: Spread,
    digits: Digits,
    blanks: Spread,
    narrow_blanks: Spread,
    spaces: Spread,
    newlines: Spread,
    within_suffixes: Spread,
    suffixes: Spread,
}

impl Grammar for DeepSeek {
    const ASCII: [AsciiSet; CLASSES] = {
        let mut sets = SHARED_ASCII;
        sets[index(SYMBOL)] = AsciiSet::of(&[(b'!', b'/'), (b':', b'@'), (b'[', b'`'), (b'{', b'~')]);
        sets[index(ASCII_LETTER)] = AsciiSet::of(&[(b'A', b'Z'), (b'a', b'z')]);
        sets
    };

    fn table() -> &'static ClassTable {
        static TABLE: Lazy<ClassTable> = Lazy::new();
        TABLE.get(|| {
            table_of(&[
                (SYMBOL, r"[\p{P}\p{S}]"),
                (WIDE_LETTER, r"[\p{L}\p{M}]"),
                (ASCII_LETTER, "[A-Za-z]"),
                (CONTROL, PATTERNS[1].trim_end_matches('+')),
                (CJK, r"[[一-龥\u{3040}-ヿ]&&[\p{L}\p{M}]]"),
            ])
        })
    }

    #[inline(always)]
    fn guess<S: Simd>(&mut self, block: &Block<S>) -> Guess {
        let (letter, ascii_letter) = (mask(block, LETTER), mask(block, ASCII_LETTER));
        let (symbol, cjk, control) = (mask(block, SYMBOL), mask(block, CJK), mask(block, CONTROL));
        let (blank, newline) = (mask(block, BLANK), mask(block, NEWLINE));
        let (after_symbol, after_blank) = (self.symbols.after(symbol), self.blanks.after(blank));
        let wide = block.bytes.at_least(0x80);

        let symbol_starts = symbol & !after_symbol & !self.spaces.after(block.bytes.equal_to(b' '));
        // An ASCII symbol that starts a piece takes the ASCII letters after it, as in `'s` or `.com`.
        let suffix = self.within_suffixes.over(symbol_starts & !wide, ascii_letter);
        let letter_starts = letter & !suffix & !after_blank & !self.letters.after(letter)
            | letter & wide & self.suffixes.after(suffix);
        let (number_starts, number_doubts) = self.digits.in_threes(mask(block, NUMBER), wide);
        let newline_starts = newline & !(after_symbol | after_blank | self.newlines.after(newline));
        // Before digits, Han and kana, whitespace is at the end of its span and stays whole.
        let after_last_blank = (letter | symbol) & self.narrow_blanks.after(blank & !wide);
        Guess {
            starts: letter_starts
                | symbol_starts
                | number_starts
                | control
                | cjk & !self.cjk.after(cjk)
                | newline_starts
                | blank & !after_blank
                | after_last_blank >> 1,
            start_before: after_last_blank & 1 == 1,
            doubts: number_doubts | control | (newline | blank & wide) & after_blank,
        }
    }

    fn piece_end(cursor: Cursor<'_>) -> usize {
        let of = |set| move |next| is_in(next, set) && !is_cjk(next);
        let suffix = || cursor.one_if(|next| next.is_ascii_punctuation())?.some_if(of(ASCII_LETTER));
        let word = || cursor.one_if(of(CONTROL | BLANK)).unwrap_or(cursor).some_if(of(LETTER));
        let symbols = || Some(cursor.optional_space().some_if(of(SYMBOL))?.any(NEWLINE));
        let ends_span = |end: &Cursor<'_>| end.one_if(|next| is_in(next, NUMBER) || is_cjk(next)).is_some();
        (cursor.digits(3))
            .or_else(|| within_cjk(cursor))
            .or_else(suffix)
            .or_else(word)
            .or_else(symbols)
            .or_else(|| unmatched(cursor, of(CONTROL), of(LETTER)))
            .or_else(|| cursor.through_last(WHITESPACE, NEWLINE))
            .or_else(|| cursor.some(WHITESPACE).filter(ends_span))
            .unwrap_or_else(|| cursor.whitespace())
            .at
    }
}
