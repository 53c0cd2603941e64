//! GPT-2's pattern.

use fearless_simd::Simd;

use super::classes::{Cursor, LETTER, MARK, NUMBER, OTHER, WHITESPACE, mask};
use super::{Grammar, Guess};
use crate::text::{Block, Spread};

pub(super) const PATTERN: &str =
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";

#[derive(Default)]
pub(super) struct Gpt2 {
    letters: Spread,
    numbers: Spread,
    others: Spread,
    whitespace: Spread,
    spaces: Spread,
    narrow_whitespace: Spread,
}

impl Grammar for Gpt2 {
    #[inline(always)]
    fn guess<S: Simd>(&mut self, block: &Block<S>) -> Guess {
        let (letter, number) = (mask(block, LETTER), mask(block, NUMBER));
        let (other, whitespace) = (mask(block, OTHER | MARK), mask(block, WHITESPACE));
        let wide = block.bytes.at_least(0x80);

        let new_run = letter & !self.letters.after(letter)
            | number & !self.numbers.after(number)
            | other & !self.others.after(other);
        let word_starts = new_run & !self.spaces.after(block.bytes.equal_to(b' '));
        let after_whitespace = self.whitespace.after(whitespace);
        // The last whitespace before something else is a piece, or the start of one.
        let after_last = new_run & self.narrow_whitespace.after(whitespace & !wide);
        Guess {
            starts: word_starts | whitespace & !after_whitespace | after_last >> 1,
            start_before: after_last & 1 == 1,
            doubts: word_starts & block.bytes.equal_to(b'\'')
                | whitespace & wide & after_whitespace & !block.continuation,
        }
    }

    fn piece_end(cursor: Cursor<'_>) -> usize {
        let run =
            || [LETTER, NUMBER, OTHER | MARK].into_iter().find_map(|set| cursor.optional_space().some(set));
        cursor.contraction(|letter| letter).or_else(run).unwrap_or_else(|| cursor.whitespace()).at
    }
}
