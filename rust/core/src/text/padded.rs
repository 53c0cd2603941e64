//! A text that vector loads can run past the end of.

use std::ops::Range;

use fearless_simd::dispatch;

use crate::runtime::Grow;
use crate::simd;

/// Zero bytes after a text, so that blocks and keys can be loaded at any position in it.
pub const PADDING: usize = 72;

/// A copy of a text, followed by `PADDING`.
#[derive(Default)]
pub struct Padded(pub(super) Vec<u8>);

impl Padded {
    #[inline(always)]
    pub fn set(&mut self, text: &str) {
        self.0.clear();
        self.0.grown_for(text.len() + PADDING).extend_from_slice(text.as_bytes());
        self.0.extend_from_slice(&[0; PADDING]);
    }

    pub fn make_ascii_lowercase(&mut self) {
        // Whole vectors only: running into the padding is cheaper than a scalar tail.
        let length = self.0.len() - PADDING + 63;
        let (vectors, _) = self.0[..length].as_chunks_mut::<64>();
        dispatch!(simd::level(), _ => vectors.iter_mut().for_each(|vector| vector.make_ascii_lowercase()));
    }

    /// Overwrites whole characters with spaces.
    pub fn blank(&mut self, span: Range<usize>) {
        self.0[span].fill(b' ');
    }

    #[inline(always)]
    pub fn with_padding(&self) -> &[u8] {
        &self.0
    }
}
