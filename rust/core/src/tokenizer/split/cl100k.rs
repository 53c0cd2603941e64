//! The pattern of cl100k_base, and its variants.

use fearless_simd::Simd;

use super::classes::{BLANK, Cursor, LETTER, MARK, NEWLINE, OTHER, Set, WHITESPACE, fold_case, mask};
use super::prefixed::Prefixed;
use super::{Grammar, Guess};
use crate::text::Block;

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
pub(super) const MARKS_PATTERN: &str = concat!(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}",
    r"| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);

/// `WORD` has the classes that words are made of: letters, and in one variant marks too.
#[derive(Default)]
pub(super) struct Cl100k<const DIGITS: usize, const FINAL_WHITESPACE: bool, const WORD: Set = LETTER>(
    Prefixed,
);

impl<const DIGITS: usize, const FINAL_WHITESPACE: bool, const WORD: Set> Grammar
    for Cl100k<DIGITS, FINAL_WHITESPACE, WORD>
{
    const JOINS_FINAL_WHITESPACE: bool = FINAL_WHITESPACE;

    #[inline(always)]
    fn guess<S: Simd>(&mut self, block: &Block<S>) -> Guess {
        let (mut guess, found) =
            self.0.guess(block, mask(block, WORD), mask(block, OTHER | MARK & !WORD), DIGITS);
        guess.doubts |= found.other_starts & block.bytes.equal_to(b'\'');
        guess
    }

    fn piece_end(cursor: Cursor<'_>) -> usize {
        let symbol = OTHER | MARK & !WORD;
        (cursor.contraction(fold_case))
            .or_else(|| cursor.one(symbol | BLANK).unwrap_or(cursor).some(WORD))
            .or_else(|| cursor.digits(DIGITS))
            .or_else(|| Some(cursor.optional_space().some(symbol)?.any(NEWLINE)))
            .or_else(|| cursor.some(WHITESPACE).filter(|_| FINAL_WHITESPACE)?.at_end())
            .or_else(|| cursor.through_last(WHITESPACE, NEWLINE))
            .unwrap_or_else(|| cursor.whitespace())
            .at
    }
}
