//! The surroundings of a gap between two tokens, as one number.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::text::is_unspaced;

/// A class of words, or else the code point of a symbol.
pub(super) type Shape = u32;

const EDGE: Shape = 0;
const LOWER: Shape = 1;
const UPPER: Shape = 3;
/// A word of one letter has the shape after that of its case.
const ONE_LETTER: Shape = 1;
/// Numbers of one, two, three and more digits have this shape and the next three.
const NUMBER: Shape = 5;
/// An apostrophe and a word, as in `'s`.
pub(super) const CLITIC: Shape = 9;
const UNSPACED: Shape = 10;
pub(super) const APOSTROPHE: Shape = '\'' as Shape;

#[inline(always)]
pub(super) fn shape(token: &[u8]) -> Shape {
    let letters = |case: Shape, length: usize| case + ONE_LETTER * Shape::from(token.len() == length);
    match token {
        [b'a'..=b'z' | b'_', ..] => letters(LOWER, 1),
        [b'A'..=b'Z', ..] => letters(UPPER, 1),
        [b'0'..=b'9', ..] => NUMBER + token.len().min(4) as Shape - 1,
        // These three bytes are the curly apostrophe.
        [b'\'', _, ..] | [0xE2, 0x80, 0x99, _, ..] => CLITIC,
        [0xE2, 0x80, 0x99] => APOSTROPHE,
        &[symbol @ ..0x80, ..] => symbol.into(),
        _ => match token[..token.len().min(4)]
            .utf8_chunks()
            .next()
            .and_then(|start| start.valid().chars().next())
        {
            Some(first) if is_unspaced(first) => UNSPACED,
            Some(first) if first.is_uppercase() => letters(UPPER, first.len_utf8()),
            Some(first) if first.is_alphabetic() => letters(LOWER, first.len_utf8()),
            Some(first) if first.is_numeric() => NUMBER,
            first => first.map_or(EDGE, Shape::from),
        },
    }
}

fn is_symbol(shape: Shape) -> bool {
    shape > UNSPACED
}

/// Any code point fits in this many bits.
const SHAPE_BITS: u32 = 21;
const RIGHT_MASK: u64 = (1 << SHAPE_BITS) - 1;
const LEFT_MASK: u64 = RIGHT_MASK << SHAPE_BITS;
const FLAGS_SHIFT: u32 = 2 * SHAPE_BITS;
const FLAGS_MASK: u64 = 0b111 << FLAGS_SHIFT;
const OUTER_SHIFT: u32 = FLAGS_SHIFT + FLAGS_MASK.count_ones();
/// An outer token has fewer bits, so all symbols past ASCII are alike there.
const OUTER_BITS: u32 = 7;
const LAST_OUTER_SHAPE: Shape = (1 << OUTER_BITS) - 1;

// All rules share one table, so a key's top three bits say its kind: `0LL` for a context at level `LL`, `100` for an
// apostrophe, and `11x` for tokens. Saved models hold these keys.
const LEVEL_SHIFT: u32 = 61;
const APOSTROPHE_TAG: u64 = 0b10 << 62;
const TOKENS_TAG: u64 = 0b11 << 62;

/// The gap between `left` and `right`, in the tokens `before left right after`.
///
/// | bits | hold |
/// |---|---|
/// | 0..21, 21..42 | the shapes of `right` and of `left` |
/// | 42, 43 | whether the symbol `left`, and the symbol `right`, has come an odd number of times before the gap |
/// | 44 | whether `left` is attached to `before` |
/// | 45..52, 52..59 | the shapes of `after` and of `before` |
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Context(pub u64);

impl Context {
    pub const LEVELS: usize = 4;

    fn sides(self) -> [Shape; 2] {
        [self.0 >> SHAPE_BITS, self.0].map(|bits| (bits & RIGHT_MASK) as Shape)
    }

    /// Two words of a script with spaces would be one word without a gap, so there is nothing to learn.
    #[inline(always)]
    pub fn is_between_words(self) -> bool {
        self.sides().iter().all(|&side| side < CLITIC)
    }

    /// The key of a rule that looks at more with each level: a symbol, both sides, the flags too, and everything.
    pub fn key(self, level: usize) -> u64 {
        let [_, right] = self.sides();
        let one_side = if is_symbol(right) { RIGHT_MASK } else { LEFT_MASK };
        let both_sides = LEFT_MASK | RIGHT_MASK;
        let masks = [one_side, both_sides, both_sides | FLAGS_MASK, u64::MAX];
        self.0 & masks[level] | (level as u64) << LEVEL_SHIFT
    }
}

/// The key of a rule for these very tokens: two on each side of a gap, or empty ones past the sentence's ends.
pub(super) fn key_of_tokens(tokens: [&[u8]; 4]) -> u64 {
    tokens.iter().fold(0, |hash, token| xxh3_64_with_seed(token, hash)) | TOKENS_TAG
}

pub(super) fn is_key_of_tokens(key: u64) -> bool {
    key & TOKENS_TAG == TOKENS_TAG
}

/// The key of the rule for how an apostrophe is written, alone or in a clitic.
pub(super) fn key_of_apostrophe(shape: Shape) -> u64 {
    APOSTROPHE_TAG | u64::from(shape)
}

/// The way through a sentence so far.
#[derive(Default)]
pub(super) struct Walk {
    before: Shape,
    left: Shape,
    is_left_attached: bool,
    /// A bit for each symbol that has come an odd number of times. Some share a bit.
    odd_symbols: u64,
}

#[inline(always)]
fn bit_of(shape: Shape) -> u64 {
    u64::from(is_symbol(shape)) << (shape % 64)
}

impl Walk {
    /// Of the gap before the token `right`.
    #[inline(always)]
    pub fn context(&self, right: Shape, after: Shape) -> Context {
        let is_odd = |shape| u64::from(self.odd_symbols & bit_of(shape) != 0);
        let flags = is_odd(self.left) | is_odd(right) << 1 | u64::from(self.is_left_attached) << 2;
        let outer = u64::from(self.before.min(LAST_OUTER_SHAPE) << OUTER_BITS | after.min(LAST_OUTER_SHAPE));
        Context(
            outer << OUTER_SHIFT
                | flags << FLAGS_SHIFT
                | u64::from(self.left) << SHAPE_BITS
                | u64::from(right),
        )
    }

    #[inline(always)]
    pub fn pass(&mut self, token: Shape, is_attached: bool) {
        (self.before, self.left, self.is_left_attached) = (self.left, token, is_attached);
        self.odd_symbols ^= bit_of(token);
    }
}

/// Up to four bytes of white space as a number, whose lowest byte is the first. Anything else is one space.
#[inline(always)]
pub(super) fn packed(gap: &[u8]) -> u32 {
    let is_space = |text: &str| text.chars().all(|space| space.is_whitespace() && !space.is_control());
    match gap {
        [] => 0,
        [_, _, ..] if gap.len() <= 4 && str::from_utf8(gap).is_ok_and(is_space) => {
            gap.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte))
        }
        _ => b' '.into(),
    }
}
