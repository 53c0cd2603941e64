//! The pattern of o200k_base, which keeps marks with their letters and splits words as in `camelCase`.

use fearless_simd::Simd;

use super::classes::{
    BLANK, CASELESS, Cursor, LETTER, LOWER, MARK, NEWLINE, OTHER, UPPER, WHITESPACE, fold_case, mask,
};
use super::prefixed::Prefixed;
use super::{Grammar, Guess};
use crate::text::{Block, Spread};

macro_rules! pattern {
    ($contraction:literal, $digits:literal) => {
        concat!(
            r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+",
            $contraction,
            r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*",
            $contraction,
            r"|\p{N}",
            $digits,
            r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
        )
    };
}

pub(super) const PATTERN: &str = pattern!("(?i:'s|'t|'re|'ve|'m|'ll|'d)?", "{1,3}");
pub(super) const TEKKEN_PATTERN: &str = pattern!("", "");

#[derive(Default)]
pub(super) struct O200k<const DIGITS: usize, const CONTRACTIONS: bool> {
    prefixed: Prefixed,
    lowers: Spread,
    caseless: Spread,
}

impl<const DIGITS: usize, const CONTRACTIONS: bool> Grammar for O200k<DIGITS, CONTRACTIONS> {
    #[inline(always)]
    fn guess<S: Simd>(&mut self, block: &Block<S>) -> Guess {
        let (mut guess, found) =
            self.prefixed.guess(block, mask(block, LETTER | MARK), mask(block, OTHER), DIGITS);
        let upper = mask(block, UPPER);
        guess.starts |= upper & self.lowers.after(mask(block, LOWER));
        guess.doubts |= upper & self.caseless.after(mask(block, CASELESS | MARK))
            | mask(block, MARK) & !found.after_letter
            | block.bytes.equal_to(b'/') & found.after_newline;
        if CONTRACTIONS {
            guess.doubts |= block.bytes.equal_to(b'\'') & found.after_letter;
        }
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
            .map(|end| end.contraction(fold_case).filter(|_| CONTRACTIONS).unwrap_or(end));
        let symbols = || {
            Some(cursor.optional_space().some(OTHER | MARK)?.all_if(|next| matches!(next, '\r' | '\n' | '/')))
        };
        let through_newline = || cursor.through_last(WHITESPACE, NEWLINE);
        word.or_else(|| cursor.digits(DIGITS))
            .or_else(symbols)
            .or_else(through_newline)
            .unwrap_or_else(|| cursor.whitespace())
            .at
    }
}
