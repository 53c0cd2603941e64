//! A segmenter's words as Python strings. Making a string costs more than finding its word, so they are reused.

use std::sync::{Mutex, MutexGuard};

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use textmill_core::simd::prefetch;
use textmill_core::text::{Pieces, Segmenter};
use textmill_core::vocab::{Key, Seeds};

use crate::lists::try_list_of;
use crate::strings::string_of;

/// Up to this many bytes, a text's words are found with the GIL held, which making their strings needs anyway.
const LONGEST_PAGE: usize = 16 << 10;
/// A text's commonest words come early, so this many slots serve most of it, and stay in a core's own cache.
const MOST_SLOTS: usize = 1 << 13;
const FEWEST_SLOTS: usize = 1 << 7;
/// After this many misses a slot, a small cache starts again with more slots.
const MISSES_BEFORE_GROWING: usize = 2;
/// After this many misses a slot, the largest starts again, so that it follows a change of language or topic.
const MISSES_BEFORE_FORGETTING: usize = 50;

/// Its lock is only ever tried, since a forked child could inherit it held and wait for ever.
#[derive(Default)]
pub struct SharedWordStrings(Mutex<WordStrings>);

impl SharedWordStrings {
    /// `None` if they are in use, or do not suit this segmenter or text.
    #[inline]
    pub fn for_text(&self, segmenter: &impl Segmenter, text: &str) -> Option<MutexGuard<'_, WordStrings>> {
        (text.len() < LONGEST_PAGE && segmenter.phrases().is_empty()).then(|| self.0.try_lock().ok())?
    }
}

/// A piece, and its word; `None` if the segmenter drops it.
type Slot = (Key, Option<Py<PyString>>);

/// The words of short pieces that one segmenter has met. A piece has one slot, which the first to come keeps, so a
/// lookup takes a single branch.
#[derive(Default)]
pub struct WordStrings {
    slots: Vec<Slot>,
    misses: usize,
    /// Scratch space: each piece's key and slot.
    places: Vec<(Key, usize)>,
}

impl WordStrings {
    /// With `are_words`, the segmenter is sure to leave the pieces as they are.
    pub fn words<'py>(
        &mut self,
        py: Python<'py>,
        segmenter: &impl Segmenter,
        pieces: Pieces<'_>,
        are_words: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        self.renew_if_due();
        let WordStrings { slots, misses, places } = self;
        let (seeds, shift) = (Seeds::of_process(), 64 - slots.len().ilog2());
        places.clear();
        places.extend(pieces.spans().map(|span| {
            let key = Key::if_short(pieces.bytes, span.start, span.len());
            let slot = (key.hash(seeds) >> shift) as usize;
            prefetch(&slots[slot]);
            (key, slot)
        }));
        let words = places.iter().enumerate().map(|(index, &(key, slot))| {
            let (owner, cached) = &mut slots[slot];
            if *owner == key {
                return Ok(cached.as_ref().map(|word| word.bind(py).clone()));
            }
            let piece = pieces.get(index);
            let word = if are_words {
                Some(string_of(py, piece)?)
            } else {
                let piece = str::from_utf8(piece).expect("pieces are whole characters");
                segmenter.rewrite(piece).map(|word| PyString::new(py, &word))
            };
            *misses += 1;
            if *owner == Key::default() && key.is_short() {
                (*owner, *cached) = (key, word.clone().map(Bound::unbind));
            }
            Ok(word)
        });
        if are_words {
            return try_list_of(py, words.map(|word| word.map(|word| word.expect("no piece is dropped"))));
        }
        let mut kept = Vec::with_capacity(pieces.len());
        for word in words {
            kept.extend(word?);
        }
        PyList::new(py, kept)
    }

    #[inline]
    fn renew_if_due(&mut self) {
        let count = self.slots.len();
        let per_slot = if count < MOST_SLOTS { MISSES_BEFORE_GROWING } else { MISSES_BEFORE_FORGETTING };
        if self.misses >= per_slot * count {
            self.slots.clear();
            self.slots.resize_with((8 * count).clamp(FEWEST_SLOTS, MOST_SLOTS), Slot::default);
            self.misses = 0;
        }
    }
}
