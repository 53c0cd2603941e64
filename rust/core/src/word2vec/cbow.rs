//! CBOW's hidden row: the mean or the sum of the neighbours, which takes an SGD step in their place.

use fearless_simd::prelude::*;

use super::kernel::Learner;
use super::weights::{LINE, Row, Shared};
use crate::simd::{Floats, prefetch_for_writing};

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([f32; LINE]);

#[derive(Default)]
pub(super) struct Hidden {
    /// The row before its step, and after.
    before: Vec<Line>,
    after: Vec<Line>,
}

impl Hidden {
    /// Makes the hidden row of these neighbours.
    ///
    /// # Safety
    /// The rows of `table` have the learner's size.
    #[inline(always)]
    pub unsafe fn gather<S: Simd, V: Floats<S>>(
        &mut self,
        learner: &Learner<S, V>,
        table: Shared<'_>,
        sides: [&[u32]; 2],
        mean: bool,
    ) -> Row {
        self.before.resize(table.size().div_ceil(LINE), Line([0.0; LINE]));
        self.after.resize(self.before.len(), Line([0.0; LINE]));
        let count = sides[0].len() + sides[1].len();
        let scale = if mean { 1.0 / count as f32 } else { 1.0 };
        self.before.fill(Line([0.0; LINE]));
        let before = self.before.as_mut_ptr().cast();
        for side in sides {
            for &id in side {
                let row = table.row(id);
                for at in 0..learner.vectors {
                    // If another core has written the row, loading it only to read would make `scatter` wait again.
                    prefetch_for_writing(row.wrapping_add(at * V::LEN));
                    // SAFETY: `at` is below `vectors`, and the hidden rows are as long as the table's.
                    unsafe {
                        learner.store(
                            before,
                            at,
                            learner.load(row, at).mul_add(scale, learner.load(before, at)),
                        )
                    };
                }
            }
        }
        self.after.copy_from_slice(&self.before);
        self.after.as_mut_ptr().cast()
    }

    /// Moves the neighbours so that their mean or sum moves as the hidden row has, as gensim does.
    ///
    /// # Safety
    /// It follows `gather`, with the same arguments.
    #[inline(always)]
    pub unsafe fn scatter<S: Simd, V: Floats<S>>(
        &mut self,
        learner: &Learner<S, V>,
        table: Shared<'_>,
        sides: [&[u32]; 2],
        mean: bool,
    ) {
        let scale = if mean { 1.0 } else { 1.0 / (sides[0].len() + sides[1].len()) as f32 };
        let (before, change) = (self.before.as_mut_ptr().cast(), self.after.as_mut_ptr().cast());
        // SAFETY: as in `gather`.
        unsafe {
            for at in 0..learner.vectors {
                learner.store(change, at, (learner.load(change, at) - learner.load(before, at)) * scale);
            }
            for side in sides {
                for &id in side {
                    let row = table.row(id);
                    for at in 0..learner.vectors {
                        learner.store(row, at, learner.load(row, at) + learner.load(change, at));
                    }
                }
            }
        }
    }
}
