//! What copies of a model on several machines have learned in a round, and how that becomes one change.
//!
//! For each row, with `d` a copy's change to it, the merged change is
//!
//! ```text
//! (Σ d) · min(1, Σ |d|² / |Σ d|²)
//! ```
//!
//! Changes that are at right angles, as those of a rare word are, add up. Changes that are the same, because each copy
//! has learned all there was to learn of a frequent word, count once. Both sums can be taken in a tree.

use fearless_simd::dispatch;

use super::{Tables, Weights};
use crate::runtime::{Grow, Job, with_capacity};
use crate::simd::{self, dot};
use crate::{Result, ensure};

const ROWS_PER_TASK: usize = 1 << 12;

/// The rows are numbered through all three tables, and sorted.
#[derive(Default)]
pub struct Changes<Rows = Vec<u32>, Sums = Vec<u16>, Squares = Vec<f32>> {
    pub rows: Rows,
    /// `Σ d` for each row, as bfloat16, which halves what is sent. Its error is far below SGD's own noise.
    pub sums: Sums,
    /// `Σ |d|²` for each row.
    pub squares: Squares,
}

type Borrowed<'a> = Changes<&'a [u32], &'a [u16], &'a [f32]>;

#[inline(always)]
fn narrow(value: f32) -> u16 {
    (value.to_bits().wrapping_add(0x8000) >> 16) as u16
}

#[inline(always)]
fn widen(value: u16) -> f32 {
    f32::from_bits(u32::from(value) << 16)
}

impl Borrowed<'_> {
    fn check(&self, size: usize) -> Result<()> {
        let fits = self.sums.len() == self.rows.len() * size && self.squares.len() == self.rows.len();
        ensure!(fits && self.rows.is_sorted(), Input, "the changes are another model's");
        Ok(())
    }

    /// The changes of both, for vectors of this `size`.
    pub fn merged(&self, other: &Self, size: usize, job: &Job) -> Result<Changes> {
        [self, other].iter().try_for_each(|changes| changes.check(size))?;
        let most = self.rows.len() + other.rows.len();
        let mut all: Changes = Changes { sums: with_capacity(most * size), ..Changes::default() };
        let mut next = [0, 0];
        while let Some(&row) = [self.rows.get(next[0]), other.rows.get(next[1])].into_iter().flatten().min() {
            let [first, second] = [(self, 0), (other, 1)].map(|(changes, side)| {
                let at = next[side];
                next[side] += usize::from(changes.rows.get(at) == Some(&row));
                (next[side] > at).then(|| (&changes.sums[at * size..][..size], changes.squares[at]))
            });
            match (first, second) {
                (Some((left, _)), Some((right, _))) => {
                    let sums = left.iter().zip(right).map(|(&a, &b)| narrow(widen(a) + widen(b)));
                    dispatch!(simd::level(), _ => all.sums.extend(sums));
                }
                _ => all.sums.extend_from_slice(first.or(second).map_or(&[], |(sum, _)| sum)),
            }
            all.rows.grown_for(1).push(row);
            all.squares.grown_for(1).push([first, second].iter().flatten().map(|(_, square)| square).sum());
            job.check_at(all.rows.len())?;
        }
        Ok(all)
    }
}

/// Some rows of a table that is being trained, with the same rows as they were when the round began.
struct Part<'a, Rows> {
    first_row: u32,
    rows: Rows,
    base: &'a mut [f32],
}

impl Tables<Weights> {
    /// A copy for `take_changes` to compare with.
    pub fn base(&mut self) -> Tables<Vec<f32>> {
        self.as_mut().map(Weights::to_dense)
    }

    fn parts<'a>(
        &'a mut self,
        base: &'a mut Tables<Vec<f32>>,
    ) -> impl Iterator<Item = Part<'a, impl Iterator<Item = &'a mut [f32]> + Send>> {
        let (size, mut next_row) = (self.inputs.size(), 0);
        let tables = self.as_mut().into_array().into_iter().zip(base.as_mut().into_array());
        tables
            .flat_map(move |(table, base)| {
                table.groups(ROWS_PER_TASK).zip(base.chunks_mut(ROWS_PER_TASK * size))
            })
            .map(move |(rows, base)| {
                let first_row = next_row;
                next_row += (base.len() / size) as u32;
                Part { first_row, rows, base }
            })
    }

    /// Returns how the tables differ from `base`, and puts them back as they were there.
    pub fn take_changes(&mut self, base: &mut Tables<Vec<f32>>, job: &Job) -> Result<Changes> {
        let size = self.inputs.size();
        let most = base.as_mut().into_array().iter().map(|table| table.len()).sum();
        let mut all: Changes = Changes { sums: with_capacity(most), ..Changes::default() };
        let mut parts = self.parts(base);
        let append = |some: Changes| {
            all.rows.grown_for(some.rows.len()).extend(some.rows);
            all.sums.extend(some.sums);
            all.squares.grown_for(some.squares.len()).extend(some.squares);
            Ok(())
        };
        job.pipeline(|| Ok(parts.next()), |_| (), |(), part| Ok(part.take_changes(size)), append)?;
        Ok(all)
    }

    /// Adds the merged changes to the tables, and to their `base`, which they equal.
    pub fn apply(&mut self, base: &mut Tables<Vec<f32>>, changes: &Borrowed<'_>, job: &Job) -> Result<()> {
        let size = self.inputs.size();
        changes.check(size)?;
        job.map(self.parts(base), |part| {
            part.apply(changes, size);
            Ok(())
        })
        .map(drop)
    }
}

impl<'a, Rows: Iterator<Item = &'a mut [f32]>> Part<'a, Rows> {
    fn take_changes(self, size: usize) -> Changes {
        let mut changes: Changes = Changes { sums: with_capacity(self.base.len()), ..Changes::default() };
        dispatch!(simd::level(), simd => for ((row, base), number) in self.rows.zip(self.base.chunks(size)).zip(self.first_row..) {
            if row.iter().zip(base).fold(false, |differs, (new, old)| differs | (new != old)) {
                row.iter_mut().zip(base).for_each(|(new, old)| *new -= old);
                changes.rows.push(number);
                changes.sums.extend(row.iter().map(|&change| narrow(change)));
                changes.squares.push(dot(simd, row, row));
                row.copy_from_slice(base);
            }
        });
        changes
    }

    fn apply(self, changes: &Borrowed<'_>, size: usize) {
        let mut at = changes.rows.partition_point(|&row| row < self.first_row);
        dispatch!(simd::level(), simd => for ((row, base), number) in self.rows.zip(self.base.chunks_mut(size)).zip(self.first_row..) {
            if changes.rows.get(at) == Some(&number) {
                row.iter_mut().zip(&changes.sums[at * size..][..size]).for_each(|(sum, &value)| *sum = widen(value));
                // `min` also takes the place of a quotient that is not a number.
                let scale = (changes.squares[at] / dot(simd, row, row)).min(1.0);
                base.iter_mut().zip(&*row).for_each(|(weight, sum)| *weight += scale * sum);
                row.copy_from_slice(base);
                at += 1;
            }
        });
    }
}
