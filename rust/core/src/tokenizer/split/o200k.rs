//! The pattern of o200k_base, which keeps marks with their letters and parts words where the case rises.

use fearless_simd::Simd;

use super::classes::{
    BLANK, CASELESS, Cursor, Digits, LETTER, LOWER, MARK, NEWLINE, NUMBER, OTHER, UPPER, WHITESPACE,
    fold_case, mask,
};
use super::{Grammar, Guess};
use crate::text::{Block, Spread};

pub(super) const PATTERN: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);

#[derive(Default)]
pub(super) struct O200k {
    letters: Spread,
    lowers: Spread,
    caseless: Spread,
    digits: Digits,
    others: Spread,
    blanks: Spread,
    narrow_blanks: Spread,
    spaces: Spread,
    newlines: Spread,
    whole_prefixes: Spread,
    prefixes: Spread,
}

impl Grammar for O200k {
    #[inline(always)]
    fn guess<S: Simd>(&mut self, block: &Block<S>) -> Guess {
        let (letter, upper, number) = (mask(block, LETTER | MARK), mask(block, UPPER), mask(block, NUMBER));
        let (other, blank, newline) = (mask(block, OTHER), mask(block, BLANK), mask(block, NEWLINE));
        let wide = block.bytes.at_least(0x80);
        let after_letter = self.letters.after(letter);
        let after_other = self.others.after(other);
        let after_blank = self.blanks.after(blank);
        let after_newline = self.newlines.after(newline);

        // One blank, or one symbol that starts a piece, goes in front of a word.
        let other_starts = other & !after_other & !self.spaces.after(block.bytes.equal_to(b' '));
        let prefix = self.whole_prefixes.over(other_starts, block.continuation) | blank;
        let letter_starts = letter & !after_letter & !self.prefixes.after(prefix)
            | upper & self.lowers.after(mask(block, LOWER));

        let (number_starts, number_doubts) = self.digits.in_threes(number, wide);
        let newline_starts = newline & !(after_other | after_newline | after_blank);
        let after_last_blank = (letter | number | other) & self.narrow_blanks.after(blank & !wide);
        Guess {
            starts: letter_starts
                | other_starts
                | number_starts
                | newline_starts
                | blank & !after_blank
                | after_last_blank >> 1,
            start_before: after_last_blank & 1 == 1,
            doubts: upper & self.caseless.after(mask(block, CASELESS | MARK))
                | mask(block, MARK) & !after_letter
                | block.bytes.equal_to(b'\'') & after_letter
                | number_doubts
                | block.bytes.equal_to(b'/') & after_newline
                | (newline | blank & wide & !block.continuation) & after_blank,
        }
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
