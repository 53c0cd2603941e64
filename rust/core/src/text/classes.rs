//! Sorts the characters of 64 bytes at a time into classes, with a bit mask for each class.
//!
//! Every byte of a character carries its class, so shifts and ANDs over the masks find the edges of words in
//! any script.

use std::ops::RangeInclusive;

use fearless_simd::Simd;

use super::{PADDING, Padded};
use crate::simd::{AsciiSet, Bytes64};

pub const CLASSES: usize = 8;

/// The class of each code point; class 0 takes all that is not named.
#[derive(Default)]
pub struct ClassTable(Vec<u8>);

impl ClassTable {
    pub fn assign(&mut self, class: usize, code_points: RangeInclusive<u32>) {
        let (first, last) = (*code_points.start() as usize, *code_points.end() as usize);
        self.0.resize(self.0.len().max(last + 1), 0);
        self.0[first..=last].fill(class as u8);
    }

    pub fn assign_each(&mut self, class: usize, characters: impl IntoIterator<Item = char>) {
        characters.into_iter().for_each(|character| self.assign(class, character as u32..=character as u32));
    }

    #[inline(always)]
    pub fn class(&self, code_point: impl Into<u32>) -> usize {
        self.0.get(code_point.into() as usize).map_or(0, |&class| usize::from(class) % CLASSES)
    }
}

pub struct Block<S: Simd> {
    /// The position of bit 0 in the text.
    pub start: usize,
    pub bytes: Bytes64<S>,
    pub classes: [u64; CLASSES],
    /// The bytes that are not padding.
    pub text: u64,
    /// The bytes of characters other than their first.
    pub continuation: u64,
}

/// Extends marked bytes over the runs that follow them, from block to block.
#[derive(Clone, Copy, Default)]
pub struct Spread {
    last: u64,
}

impl Spread {
    /// `seeds`, and each run of `runs` that directly follows one. No byte is in both.
    #[inline(always)]
    pub fn over(&mut self, seeds: u64, runs: u64) -> u64 {
        let entries = (seeds << 1 | self.last) & runs;
        // The carry of the addition ripples through a run and clears it.
        let spread = seeds | (runs & !runs.wrapping_add(entries));
        self.last = spread >> 63;
        spread
    }

    /// The bytes that follow one of `mask`.
    #[inline(always)]
    pub fn after(&mut self, mask: u64) -> u64 {
        mask << 1 | std::mem::replace(&mut self.last, mask >> 63)
    }
}

pub struct Classifier<'a> {
    bytes: &'a [u8],
    table: &'a ClassTable,
    next_start: usize,
    /// The class of the last character of more than one byte, which may reach into the next block.
    open_class: usize,
}

impl<'a> Classifier<'a> {
    #[inline(always)]
    pub fn new(text: &'a Padded, table: &'a ClassTable) -> Self {
        Classifier { bytes: text.with_padding(), table, next_start: 0, open_class: 0 }
    }

    /// The last block has at least one byte of padding, so that every piece ends within a block.
    ///
    /// `ascii` says the same as the table, for all classes but 0.
    #[inline(always)]
    pub fn next<S: Simd>(&mut self, simd: S, ascii: &[AsciiSet; CLASSES]) -> Option<Block<S>> {
        let start = self.next_start;
        let remaining = (self.bytes.len() - PADDING).checked_sub(start)?;
        self.next_start += 64;
        let window = &self.bytes[start..start + 68];
        let bytes = Bytes64::load(simd, window);
        let text = if remaining < 64 { (1 << remaining) - 1 } else { u64::MAX };

        let mut classes = [0; CLASSES];
        for class in 1..CLASSES {
            classes[class] = bytes.within(ascii[class]) & text;
        }
        let mut continuation = 0;
        let wide = bytes.at_least(0x80);
        if wide != 0 {
            let firsts = bytes.at_least(0xC0);
            continuation = wide & !firsts;
            let wide_classes = if bytes.at_least(0xE0) == 0 {
                self.classify_wide::<true>(window, firsts, continuation)
            } else {
                self.classify_wide::<false>(window, firsts, continuation)
            };
            for class in 1..CLASSES {
                classes[class] |= wide_classes[class];
            }
        }
        classes[0] = text & !classes.iter().fold(0, |named, mask| named | mask);
        Some(Block { start, bytes, classes, text, continuation })
    }

    #[inline(always)]
    fn classify_wide<const TWO_BYTES: bool>(
        &mut self,
        window: &[u8],
        mut firsts: u64,
        continuation: u64,
    ) -> [u64; CLASSES] {
        let mut classes = [0; CLASSES];
        classes[self.open_class % CLASSES] = continuation & !continuation.wrapping_add(1);
        while firsts != 0 {
            let at = firsts.trailing_zeros() as usize;
            firsts &= firsts - 1;
            let word = u32::from_be_bytes(window[at..at + 4].try_into().expect("the slice has four bytes"));
            let length = if TWO_BYTES { 2 } else { word.leading_ones() };
            // Decodes as if there were four bytes, then drops the bits of those that there are not.
            let payload = (word & (0x7F00_0000 >> length) & 0xFF00_0000) >> 6
                | (word & 0x3F_0000) >> 4
                | (word & 0x3F00) >> 2
                | word & 0x3F;
            self.open_class = self.table.class(payload >> (6 * (4 - length)));
            classes[self.open_class] |= ((1u64 << length) - 1) << at;
        }
        classes
    }
}
