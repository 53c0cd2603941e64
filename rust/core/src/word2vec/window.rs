//! The vectors of the words in the window, in a model with character n-grams.
//!
//! fastText adds up a word's n-grams, and updates them all, for each pair of words. Here a word's vector is made once,
//! as the word enters the window. There the usual kernel trains it as an ordinary row. As the word leaves, its change
//! is added to each of its rows.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::composition::Composition;
use super::kernel::Learner;
use super::weights::{LINE, Shared, Weights};
use crate::runtime::out_of_memory;
use crate::simd::{Floats, prefetch, prefetch_for_writing};

/// This many vectors of a row are held in registers while a word's parts are visited.
const GROUP: usize = 7;

/// The places of a group in a row of `vectors`. Past the row's end the last is repeated, which spares the loops a branch.
#[inline(always)]
fn group_from(first: usize, vectors: usize) -> [usize; GROUP] {
    std::array::from_fn(|k| (first + k).min(vectors - 1))
}

/// Which positions of a plan's words are in the window.
#[derive(Default)]
pub(super) struct Span(Range<usize>);

impl Span {
    /// Moves to the words within `reach` of `centre`, among `length`. Returns those that leave, and those that enter.
    #[inline(always)]
    pub fn move_to(&mut self, centre: usize, reach: usize, length: usize) -> [Range<usize>; 2] {
        let new = centre.saturating_sub(reach)..length.min(centre + reach + 1);
        let old = std::mem::replace(&mut self.0, new.clone());
        [old.start..old.end.min(new.start), old.end.max(new.start)..new.end]
    }

    pub fn leave_all(&mut self) -> Range<usize> {
        std::mem::take(&mut self.0)
    }
}

/// Sets `slots` to each position's row in the window's table, which the positions take in turn.
pub(super) fn assign_slots(positions: usize, reach: usize, slots: &mut Vec<u32>) {
    slots.clear();
    slots.extend((0..=2 * reach as u32).cycle().take(positions));
}

/// Scratch space: for each slot, the vector as it is, and the vector as it entered.
#[derive(Default)]
pub(super) struct Rows([Weights; 2]);

pub(super) struct Window<'a> {
    composition: &'a Composition,
    inputs: Shared<'a>,
    pub current: Shared<'a>,
    entered: Shared<'a>,
    words: &'a [u32],
    slots: &'a [u32],
    span: Span,
}

impl<'a> Window<'a> {
    pub fn new(
        composition: &'a Composition,
        inputs: Shared<'a>,
        words: &'a [u32],
        slots: &'a [u32],
        Rows(rows): &'a mut Rows,
    ) -> Self {
        let count = slots.iter().max().map_or(0, |&last| last as usize + 1);
        let [current, entered] = rows.each_mut().map(|table| {
            if table.rows() < count {
                *table = Weights::zeros(count, inputs.size()).unwrap_or_else(|| out_of_memory());
            }
            table.share()
        });
        Window { composition, inputs, current, entered, words, slots, span: Span::default() }
    }

    /// # Safety
    /// The input table's rows have the learner's size.
    #[inline(always)]
    pub unsafe fn move_to<S: Simd, V: Floats<S>>(
        &mut self,
        learner: &Learner<S, V>,
        centre: usize,
        reach: usize,
    ) {
        let [leaving, entering] = self.span.move_to(centre, reach, self.words.len());
        // SAFETY: the caller's promise.
        unsafe {
            for position in leaving {
                self.leave(learner, position);
            }
            for position in entering {
                self.enter(learner, position);
            }
        }
    }

    /// # Safety
    /// As for `move_to`.
    #[inline(always)]
    pub unsafe fn leave_all<S: Simd, V: Floats<S>>(&mut self, learner: &Learner<S, V>) {
        for position in self.span.leave_all() {
            // SAFETY: the caller's promise.
            unsafe { self.leave(learner, position) };
        }
    }

    /// # Safety
    /// As for `move_to`.
    #[inline(always)]
    unsafe fn enter<S: Simd, V: Floats<S>>(&self, learner: &Learner<S, V>, position: usize) {
        let parts = self.composition.of(self.words[position]);
        let [current, entered] = [self.current, self.entered].map(|table| table.row(self.slots[position]));
        for first in (0..learner.vectors).step_by(GROUP) {
            let places = group_from(first, learner.vectors);
            let mut sums = [V::splat(learner.simd, 0.0); GROUP];
            // SAFETY: the window's rows are as long as the input table's, and the places are below `vectors`.
            unsafe {
                for &(id, weight) in parts {
                    let row = self.inputs.row(id);
                    for k in 0..GROUP {
                        sums[k] = learner.load(row, places[k]).mul_add(weight, sums[k]);
                    }
                }
                for k in 0..GROUP {
                    learner.store(current, places[k], sums[k]);
                    learner.store(entered, places[k], sums[k]);
                }
            }
        }
        // The next word's rows load while the kernel takes its step.
        if let Some(&next) = self.words.get(position + 1) {
            let (trained, read) =
                self.composition.of(next).split_at(self.composition.trained_at(next, position + 1).len());
            for at in (0..self.inputs.size()).step_by(LINE) {
                trained
                    .iter()
                    .for_each(|&(id, _)| prefetch_for_writing(self.inputs.row(id).wrapping_add(at)));
                read.iter().for_each(|&(id, _)| prefetch(self.inputs.row(id).wrapping_add(at)));
            }
        }
        if let Some(&later) = self.words.get(position + 3) {
            self.composition.prefetch(later, self.words[position + 2]);
        }
    }

    /// # Safety
    /// As for `move_to`.
    #[inline(always)]
    unsafe fn leave<S: Simd, V: Floats<S>>(&self, learner: &Learner<S, V>, position: usize) {
        let parts = self.composition.trained_at(self.words[position], position);
        let [current, entered] = [self.current, self.entered].map(|table| table.row(self.slots[position]));
        for first in (0..learner.vectors).step_by(GROUP) {
            let places = group_from(first, learner.vectors);
            let mut changes = [V::splat(learner.simd, 0.0); GROUP];
            // SAFETY: as in `enter`.
            unsafe {
                for k in 0..GROUP {
                    changes[k] = learner.load(current, places[k]) - learner.load(entered, places[k]);
                }
                for &(id, _) in parts {
                    let (row, mut sums) = (self.inputs.row(id), changes);
                    // All are loaded before any is stored, so a vector that is done twice still changes once.
                    for k in 0..GROUP {
                        sums[k] += learner.load(row, places[k]);
                    }
                    for k in 0..GROUP {
                        learner.store(row, places[k], sums[k]);
                    }
                }
            }
        }
    }
}
