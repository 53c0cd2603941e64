//! The pattern of o200k_base, which keeps marks with their letters and splits words as in `camelCase`.

use fearless_simd::Simd;

use super::classes::{
    BLANK, CASELESS, Cursor, LETTER, LOWER, MARK, NEWLINE, OTHER, UPPER, WHITESPACE, fold_case, mask,
};
use super::prefixed::Prefixed;
use super::{Grammar, Guess};
use crate::text::{Block, Spread};

pub(super) const PATTERN: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);

#[derive(Default)]
pub(super) struct O200k {
    prefixed: Prefixed,
    lowers: Spread,
    caseless: Spread,
}

impl Grammar for O200k {
    #[inline(always)]
    fn guess<S: Simd>(&mut self, block: &Block<S>) -> Guess {
        let (mut guess, found) =
            self.prefixed.guess(block, mask(block, LETTER | MARK), mask(block, OTHER), 3);
        let upper = mask(block, UPPER);
        guess.starts |= upper & self.lowers.after(mask(block, LOWER));
        guess.doubts |= upper & self.caseless.after(mask(block, CASELESS | MARK))
            | mask(block, MARK) & !found.after_letter
            | block.bytes.equal_to(b'\'') & found.after_letter
            | block.bytes.equal_to(b'/') & found.after_newline;
        guess
    }

    fn piece_end(cursor: Cursor<'_>) -> usize {
        const NOT_LOWER: u8 = UPPER | CASELESS | MARK;
        const NOT_UPPER: u8 = LOWER | CASELESS | MARK;
        let word_starts = || cursor.one(OTHER | MARK | BLANK).into_iter().chain([cursor]);

        let word = word_starts()
            .find_map(|start| {
                start.any(NOT_LOWER).some(NOT_UPPER).or_else(|| start.through_last(NOT_LOWER, NOT_UPPER))
            })
            .or_else(|| word_starts().find_map(|start| start.some(NOT_LOWER)))
            .map(|end| end.contraction(fold_case).unwrap_or(end));
        let symbols = || {
            Some(cursor.optional_space().some(OTHER | MARK)?.all_if(|next| matches!(next, '\r' | '\n' | '/')))
        };
        let through_newline = || cursor.through_last(WHITESPACE, NEWLINE);
        word.or_else(|| cursor.digits(3))
            .or_else(symbols)
            .or_else(through_newline)
            .unwrap_or_else(|| cursor.whitespace())
            .at
    }
}
