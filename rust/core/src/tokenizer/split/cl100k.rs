//! The pattern of cl100k_base, and its variants.

use fearless_simd::Simd;

use super::classes::{
    BLANK, Cursor, Digits, LETTER, MARK, NEWLINE, NUMBER, OTHER, WHITESPACE, fold_case, mask,
};
use super::{Grammar, Guess};
use crate::text::{Block, Spread};

macro_rules! pattern {
    ($digits:literal, $final_whitespace:literal) => {
        concat!(
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}",
            $digits,
            r"| ?[^\s\p{L}\p{N}]+[\r\n]*|",
            $final_whitespace,
            r"\s*[\r\n]+|\s+(?!\S)|\s+"
        )
    };
}

pub(super) const PATTERN: &str = pattern!("{1,3}", "");
pub(super) const TIKTOKEN_PATTERN: &str = pattern!("{1,3}", r"\s+\z|");
pub(super) const DIGITS_PATTERN: &str = pattern!("", "");

#[derive(Default)]
pub(super) struct Cl100k<const DIGITS: usize, const FINAL_WHITESPACE: bool> {
    letters: Spread,
    digits: Digits,
    others: Spread,
    blanks: Spread,
    narrow_blanks: Spread,
    spaces: Spread,
    newlines: Spread,
    whole_prefixes: Spread,
    prefixes: Spread,
}

impl<const DIGITS: usize, const FINAL_WHITESPACE: bool> Grammar for Cl100k<DIGITS, FINAL_WHITESPACE> {
    const JOINS_FINAL_WHITESPACE: bool = FINAL_WHITESPACE;

    #[inline(always)]
    fn guess<S: Simd>(&mut self, block: &Block<S>) -> Guess {
        let (letter, number, other) = (mask(block, LETTER), mask(block, NUMBER), mask(block, OTHER | MARK));
        let (blank, newline, wide) = (mask(block, BLANK), mask(block, NEWLINE), block.bytes.at_least(0x80));
        let (after_other, after_blank) = (self.others.after(other), self.blanks.after(blank));

        // One blank, or one symbol that starts a piece, goes in front of a word.
        let other_starts = other & !after_other & !self.spaces.after(block.bytes.equal_to(b' '));
        let prefix = self.whole_prefixes.over(other_starts, block.continuation) | blank;
        let letter_starts = letter & !self.letters.after(letter) & !self.prefixes.after(prefix);
        let (number_starts, number_doubts) =
            if DIGITS == 1 { (number, 0) } else { self.digits.in_threes(number, wide) };
        let newline_starts = newline & !(after_other | after_blank | self.newlines.after(newline));
        let after_last_blank = (letter | number | other) & self.narrow_blanks.after(blank & !wide);
        Guess {
            starts: letter_starts
                | other_starts
                | number_starts
                | newline_starts
                | blank & !after_blank
                | after_last_blank >> 1,
            start_before: after_last_blank & 1 == 1,
            doubts: other_starts & block.bytes.equal_to(b'\'')
                | number_doubts
                | (newline | blank & wide & !block.continuation) & after_blank,
        }
    }

    fn piece_end(cursor: Cursor<'_>) -> usize {
        (cursor.contraction(fold_case))
            .or_else(|| cursor.one(OTHER | MARK | BLANK).unwrap_or(cursor).some(LETTER))
            .or_else(|| cursor.digits(DIGITS))
            .or_else(|| Some(cursor.optional_space().some(OTHER | MARK)?.any(NEWLINE)))
            .or_else(|| cursor.some(WHITESPACE).filter(|_| FINAL_WHITESPACE)?.at_end())
            .or_else(|| cursor.through_last(WHITESPACE, NEWLINE))
            .unwrap_or_else(|| cursor.whitespace())
            .at
    }
}
