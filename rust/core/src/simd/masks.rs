//! Filtering by bit masks, 64 items at a time. It is quicker than writing every item and advancing past those kept.

use std::ops::Range;

pub fn blocks(length: usize) -> impl Iterator<Item = Range<usize>> {
    (0..length).step_by(64).map(move |first| first..length.min(first + 64))
}

/// The indices in `block` at which `holds` is true. It is called for all of them before the first is yielded.
#[inline(always)]
pub fn matching(block: Range<usize>, mut holds: impl FnMut(usize) -> bool) -> SetBits {
    let mut mask = 0;
    for at in block.clone().rev() {
        mask = mask << 1 | u64::from(holds(at));
    }
    set_bits(mask, block.start)
}

#[inline(always)]
pub fn set_bits(mask: u64, first: usize) -> SetBits {
    SetBits { mask, first }
}

pub struct SetBits {
    mask: u64,
    first: usize,
}

impl Iterator for SetBits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let bit = std::num::NonZero::new(self.mask)?.trailing_zeros();
        self.mask &= self.mask - 1;
        Some(self.first + bit as usize)
    }
}
