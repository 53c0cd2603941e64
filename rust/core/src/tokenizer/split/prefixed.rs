//! What the patterns of cl100k and o200k share: a word takes one character in front, and digits come in groups.

use fearless_simd::Simd;

use super::Guess;
use super::classes::{BLANK, Digits, NEWLINE, NUMBER, mask};
use crate::text::{Block, Spread};

#[derive(Default)]
pub(super) struct Prefixed {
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

/// The masks that each pattern needs for its own rules.
pub(super) struct Found {
    pub other_starts: u64,
    pub after_letter: u64,
    pub after_newline: u64,
}

impl Prefixed {
    /// The patterns differ in whether a mark is a `letter` or an `other`.
    #[inline(always)]
    pub fn guess<S: Simd>(
        &mut self,
        block: &Block<S>,
        letter: u64,
        other: u64,
        digits: usize,
    ) -> (Guess, Found) {
        let (number, blank, newline) = (mask(block, NUMBER), mask(block, BLANK), mask(block, NEWLINE));
        let (after_letter, after_other) = (self.letters.after(letter), self.others.after(other));
        let (after_blank, after_newline) = (self.blanks.after(blank), self.newlines.after(newline));
        let wide = block.bytes.at_least(0x80);

        // One blank, or one symbol that starts a piece, goes in front of a word.
        let other_starts = other & !after_other & !self.spaces.after(block.bytes.equal_to(b' '));
        let prefix = self.whole_prefixes.over(other_starts, block.continuation) | blank;
        let letter_starts = letter & !after_letter & !self.prefixes.after(prefix);
        let (number_starts, number_doubts) =
            if digits == 1 { (number, 0) } else { self.digits.in_threes(number, wide) };
        let newline_starts = newline & !(after_other | after_blank | after_newline);
        let after_last_blank = (letter | number | other) & self.narrow_blanks.after(blank & !wide);
        let guess = Guess {
            starts: letter_starts
                | other_starts
                | number_starts
                | newline_starts
                | blank & !after_blank
                | after_last_blank >> 1,
            start_before: after_last_blank & 1 == 1,
            doubts: number_doubts | (newline | blank & wide & !block.continuation) & after_blank,
        };
        (guess, Found { other_starts, after_letter, after_newline })
    }
}
