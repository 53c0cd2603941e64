//! A user's `token_pattern`, as `textmill.vectorizers.patterns` has translated it.
//!
//! Python's own `re` has said which characters each of the pattern's classes holds, so no Unicode table of ours has
//! a say. Most patterns match whole runs of one class. Bit masks find those runs, and the automaton then checks each
//! distinct one once. For any other pattern the automaton reads the whole text.

use fearless_simd::dispatch;
use serde::Deserialize;

use super::automaton::{Automaton, CONTINUATION, OUTSIDE};
use crate::runtime::{Grow, Job};
use crate::simd::{self, AsciiSet};
use crate::text::{CLASSES, ClassTable, PADDING, PieceBuffer};
use crate::{Error, Result, ensure};

const IN_RUN: usize = 1;

#[derive(Deserialize)]
pub(super) struct Translation {
    /// A regular expression over the symbols.
    expression: String,
    /// Ranges of code points that have one symbol: where each starts, in rising order from 0, and that symbol.
    starts: Vec<u32>,
    symbols: Vec<u8>,
    /// If every match is a whole run of some symbols, those.
    run_symbols: Option<Vec<u8>>,
}

pub(super) struct Pattern {
    automaton: Automaton,
    /// By code point. The last entry holds for all the later ones too.
    symbols: Vec<u8>,
    runs: Option<(ClassTable, [AsciiSet; CLASSES])>,
}

impl Pattern {
    pub fn new(Translation { expression, starts, symbols, run_symbols }: Translation) -> Result<Pattern> {
        let is_sound = starts.len() == symbols.len()
            && starts.first() == Some(&0)
            && starts.is_sorted_by(|a, b| a < b)
            && starts.iter().all(|&start| start <= char::MAX.into())
            && symbols.iter().all(|&symbol| symbol < CONTINUATION);
        ensure!(is_sound, Input, "the token pattern's character classes are malformed");
        let automaton = Automaton::new(&expression)
            .ok_or_else(|| Error::Input("the token pattern is too complex".into()))?;
        let ends = starts[1..].iter().copied().chain([u32::from(char::MAX) + 1]);
        let ranges = || starts.iter().copied().zip(ends.clone()).zip(symbols.iter().copied());

        let (mut by_code_point, size) = (Vec::new(), starts[starts.len() - 1].max(0x80) + 1);
        ranges().for_each(|((_, end), symbol)| by_code_point.resize(end.min(size) as usize, symbol));
        let runs = run_symbols.map(|run_symbols| {
            let (mut table, mut ascii_ranges) = (ClassTable::default(), Vec::new());
            for ((start, end), _) in ranges().filter(|(_, symbol)| run_symbols.contains(symbol)) {
                table.assign(IN_RUN, start..=end - 1);
                ascii_ranges.extend((start < 0x80).then(|| (start as u8, (end.min(0x80) - 1) as u8)));
            }
            let mut ascii = [AsciiSet::EMPTY; CLASSES];
            ascii[IN_RUN] = AsciiSet::of(&ascii_ranges);
            (table, ascii)
        });
        Ok(Pattern { automaton, symbols: by_code_point, runs })
    }

    #[inline(always)]
    fn symbol(&self, character: char) -> u8 {
        self.symbols[(character as usize).min(self.symbols.len() - 1)]
    }

    /// Whether putting one character in the other's place leaves the pieces where they are.
    pub fn scans_alike(&self, one: char, other: char) -> bool {
        match &self.runs {
            Some((table, _)) => table.class(one) == table.class(other),
            None => self.symbol(one) == self.symbol(other),
        }
    }

    /// Whether the character is in no match, and looks to `\b` as a text's end does.
    pub fn is_outside(&self, character: char) -> bool {
        self.symbol(character) == OUTSIDE
    }

    /// Finds the pieces of the buffer's text. `symbols` is scratch space.
    pub fn find(&self, out: &mut PieceBuffer, symbols: &mut Vec<u8>, job: &Job) -> Result<()> {
        if let Some((table, ascii)) = &self.runs {
            dispatch!(simd::level(), simd => out.find_runs(simd, IN_RUN, table, ascii));
            return Ok(());
        }
        let padded = out.text.with_padding();
        let text =
            simdutf8::basic::from_utf8(&padded[..padded.len() - PADDING]).expect("it was set from a str");
        symbols.clear();
        symbols.grown_for(text.len() + 1);
        if text.is_ascii() {
            let of_ascii = &self.symbols[..0x80];
            symbols.extend(text.bytes().map(|byte| of_ascii[usize::from(byte & 0x7F)]));
        } else {
            symbols.resize(text.len(), CONTINUATION);
            text.char_indices().for_each(|(at, character)| symbols[at] = self.symbol(character));
        }
        symbols.push(OUTSIDE);
        out.clear_bounds();
        self.automaton.find_all(symbols, job, |start, end| out.push_bounds(start, end))
    }

    /// Whether a piece is a match. A run may be too short, or hold a character that does not belong.
    pub fn accepts(&self, piece: &str) -> bool {
        self.runs.is_none() || self.automaton.matches(piece.chars().map(|character| self.symbol(character)))
    }
}
