//! The pattern of cl100k_base, and its variants.

use fearless_simd::Simd;

use super::classes::{BLANK, Cursor, LETTER, MARK, NEWLINE, OTHER, WHITESPACE, fold_case, mask};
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

#[derive(Default)]
pub(super) struct Cl100k<const DIGITS: usize, const FINAL_WHITESPACE: bool>(Prefixed);

impl<const DIGITS: usize, const FINAL_WHITESPACE: bool> Grammar for Cl100k<DIGITS, FINAL_WHITESPACE> {
    const JOINS_FINAL_WHITESPACE: bool = FINAL_WHITESPACE;

    #[inline(always)]
    fn guess<S: Simd>(&mut self, block: &Block<S>) -> Guess {
        let (mut guess, found) = self.0.guess(block, mask(block, LETTER), mask(block, OTHER | MARK), DIGITS);
        guess.doubts |= found.other_starts & block.bytes.equal_to(b'\'');
        guess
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
