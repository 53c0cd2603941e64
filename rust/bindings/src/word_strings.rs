//! An Analyzer's words as Python strings. Making a string costs more than finding its word, so they are reused.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use textmill_core::text::{Analyzer, Pieces, Segmenter};
use textmill_core::vocab::{BLOCK, Key, Keys, PieceMap};

/// A text's commonest words come early, so the first this many serve most of it, and stay in a core's own cache.
const MOST_CACHED: usize = 4000;
/// After this many pieces that it lacked, the cache starts again, so that it follows a change of language or topic.
const MISSES_PER_FILLING: usize = 100 * MOST_CACHED;

/// The words of the short pieces that one Analyzer has met.
pub struct WordStrings {
    /// An index into `words`.
    by_piece: PieceMap<u32>,
    /// `None` for a piece that the Analyzer drops.
    words: Vec<Option<Py<PyString>>>,
    misses: usize,
    keys: Box<Keys>,
}

impl Default for WordStrings {
    fn default() -> Self {
        WordStrings {
            by_piece: PieceMap::with_capacity(0),
            words: Vec::new(),
            misses: 0,
            keys: Box::default(),
        }
    }
}

impl WordStrings {
    pub fn words<'py>(
        &mut self,
        py: Python<'py>,
        analyzer: &Analyzer,
        pieces: Pieces<'_>,
    ) -> PyResult<Bound<'py, PyList>> {
        if self.misses > MISSES_PER_FILLING {
            *self = WordStrings::default();
        }
        let (mut words, mut found) = (Vec::with_capacity(pieces.len()), [None; BLOCK]);
        for block in pieces.chunks(BLOCK) {
            let mut places = found.iter_mut();
            let note = |index: Option<&u32>| *places.next().expect("a block fits") = index.copied();
            self.by_piece.get_all(block, &mut self.keys, |_, _| false, note);
            for (at, index) in found[..block.len()].iter().enumerate() {
                words.extend(match *index {
                    Some(index) => self.words[index as usize].as_ref().map(|word| word.bind(py).clone()),
                    None => self.new_word(py, analyzer, block.get(at)),
                });
            }
        }
        PyList::new(py, words)
    }

    fn new_word<'py>(
        &mut self,
        py: Python<'py>,
        analyzer: &Analyzer,
        piece: &[u8],
    ) -> Option<Bound<'py, PyString>> {
        let text = str::from_utf8(piece).expect("pieces are whole characters");
        let word = analyzer.rewrite(text).map(|word| PyString::new(py, &word));
        self.misses += 1;
        if self.words.len() < MOST_CACHED
            && let key = Key::of(piece)
            && key.is_short()
        {
            self.words.push(word.clone().map(Bound::unbind));
            self.by_piece.insert(key, self.words.len() as u32 - 1, |_| false);
        }
        word
    }
}
