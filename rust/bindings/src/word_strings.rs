//! An Analyzer's words as Python strings. Making a string costs more than finding its word, so they are reused.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use textmill_core::text::{Analyzer, Pieces, Segmenter};
use textmill_core::vocab::{BLOCK, Key, Keys, PieceMap, Visitor};

/// At this size the cache starts again. It then takes about 4 MB.
const MOST_CACHED: usize = 40_000;

#[derive(Clone, Copy, Default)]
enum Cached {
    /// The Analyzer drops the piece.
    #[default]
    Dropped,
    /// The piece is too long to be its own key, and is rewritten each time.
    Long,
    /// An index into `strings`.
    Word(u32),
}

/// The words of the pieces that one Analyzer has met.
pub struct WordStrings {
    by_piece: PieceMap<Cached>,
    strings: Vec<Py<PyString>>,
    keys: Box<Keys>,
}

impl Default for WordStrings {
    fn default() -> Self {
        WordStrings { by_piece: PieceMap::with_capacity(0), strings: Vec::new(), keys: Box::default() }
    }
}

impl WordStrings {
    pub fn words<'py>(
        &mut self,
        py: Python<'py>,
        analyzer: &Analyzer,
        pieces: Pieces<'_>,
    ) -> PyResult<Bound<'py, PyList>> {
        if self.by_piece.len() > MOST_CACHED {
            self.by_piece.clear();
            self.strings.drain(..).for_each(|string| string.drop_ref(py));
        }
        let words = Vec::with_capacity(pieces.len());
        let mut collector = Collector { py, analyzer, block: pieces, strings: &mut self.strings, words };
        for block in pieces.chunks(BLOCK) {
            collector.block = block;
            self.by_piece.visit_all(block, &mut self.keys, &mut collector);
        }
        PyList::new(py, collector.words)
    }
}

struct Collector<'a, 'py> {
    py: Python<'py>,
    analyzer: &'a Analyzer,
    block: Pieces<'a>,
    strings: &'a mut Vec<Py<PyString>>,
    words: Vec<Bound<'py, PyString>>,
}

impl<'py> Collector<'_, 'py> {
    #[inline(never)]
    fn word_of(&self, piece: &[u8]) -> Option<Bound<'py, PyString>> {
        let piece = str::from_utf8(piece).expect("pieces are whole characters");
        self.analyzer.rewrite(piece).map(|word| PyString::new(self.py, &word))
    }
}

impl Visitor<Cached> for Collector<'_, '_> {
    fn make(&mut self, key: Key, piece: &[u8]) -> Cached {
        if !key.is_short() {
            return Cached::Long;
        }
        let Some(word) = self.word_of(piece) else { return Cached::Dropped };
        self.strings.push(word.unbind());
        Cached::Word(self.strings.len() as u32 - 1)
    }

    fn made_for(&self, _: &Cached, _: &[u8]) -> bool {
        true
    }

    #[inline(always)]
    fn visit(&mut self, index: usize, cached: &mut Cached) {
        match *cached {
            Cached::Dropped => {}
            Cached::Long => self.words.extend(self.word_of(self.block.get(index))),
            Cached::Word(at) => self.words.push(self.strings[at as usize].bind(self.py).clone()),
        }
    }
}
