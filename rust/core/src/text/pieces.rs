//! Text that has been split, without an object for each piece.

use std::ops::Range;

use fearless_simd::Simd;

use super::{CLASSES, ClassTable, Classifier, PADDING, Padded, Spread};
use crate::simd::{AsciiSet, Positions};

/// Piece `i` is `bytes[starts[i]..ends[i]]`, and is whole characters. `bytes` ends with `PADDING`.
///
/// Anyone can fill these fields, so no `unsafe` code may rely on that: a piece becomes a `str` only through a check.
#[derive(Clone, Copy)]
pub struct Pieces<'a> {
    pub bytes: &'a [u8],
    pub starts: &'a [u32],
    pub ends: &'a [u32],
}

impl<'a> Pieces<'a> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &'a [u8] {
        &self.bytes[self.starts[index] as usize..self.ends[index] as usize]
    }

    pub fn spans(self) -> impl Iterator<Item = Range<usize>> {
        self.starts.iter().zip(self.ends).map(|(&start, &end)| start as usize..end as usize)
    }

    pub fn texts(self) -> impl Iterator<Item = &'a str> {
        (0..self.len())
            .map(move |index| str::from_utf8(self.get(index)).expect("pieces are whole characters"))
    }

    pub fn part(self, range: Range<usize>) -> Pieces<'a> {
        Pieces { bytes: self.bytes, starts: &self.starts[range.clone()], ends: &self.ends[range] }
    }

    #[inline(always)]
    pub fn chunks(self, size: usize) -> impl Iterator<Item = Pieces<'a>> {
        let bounds = self.starts.chunks(size).zip(self.ends.chunks(size));
        bounds.map(move |(starts, ends)| Pieces { bytes: self.bytes, starts, ends })
    }
}

/// Owns what `Pieces` shows.
#[derive(Default)]
pub struct PieceBuffer {
    pub text: Padded,
    pub starts: Positions,
    pub ends: Positions,
}

impl PieceBuffer {
    pub fn clear_bounds(&mut self) {
        self.starts.clear();
        self.ends.clear();
    }

    pub fn set_bounds(&mut self, spans: impl IntoIterator<Item = Range<usize>>) {
        self.clear_bounds();
        spans.into_iter().for_each(|span| self.push_bounds(span.start, span.end));
    }

    /// The pieces are the text's runs of one class of characters.
    #[inline(always)]
    pub fn find_runs<S: Simd>(
        &mut self,
        simd: S,
        class: usize,
        table: &ClassTable,
        ascii: &[AsciiSet; CLASSES],
    ) {
        self.clear_bounds();
        let (mut classifier, mut runs) = (Classifier::new(&self.text, table), Spread::default());
        while let Some(block) = classifier.next(simd, ascii) {
            let (run, after_run) = (block.classes[class], runs.after(block.classes[class]));
            self.starts.push_bits(simd, block.start, run & !after_run);
            self.ends.push_bits(simd, block.start, !run & after_run);
        }
    }

    #[inline]
    pub fn push_bounds(&mut self, start: usize, end: usize) {
        self.starts.push(start);
        self.ends.push(end);
    }

    pub fn clear(&mut self) {
        self.clear_bounds();
        self.text.set("");
    }

    /// Adds a word, and a space after it. The text must have its padding, which a new buffer gets from `clear`.
    #[inline]
    pub fn push_word(&mut self, word: &str) {
        let start = self.text.0.len() - PADDING;
        self.push_bounds(start, start + word.len());
        self.text.0.truncate(start);
        self.text.0.extend_from_slice(word.as_bytes());
        self.text.0.push(b' ');
        self.text.0.extend_from_slice(&[0; PADDING]);
    }

    /// Holds these words from now on.
    pub fn set_words<'a>(&mut self, words: impl IntoIterator<Item = &'a str>) -> Pieces<'_> {
        self.clear();
        words.into_iter().for_each(|word| self.push_word(word));
        self.pieces()
    }

    #[inline(always)]
    pub fn pieces(&self) -> Pieces<'_> {
        Pieces { bytes: &self.text.0, starts: &self.starts, ends: &self.ends }
    }
}
