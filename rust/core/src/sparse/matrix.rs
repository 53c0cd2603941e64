//! Compressed sparse rows, as SciPy has them.

use std::ops::Range;

use bytemuck::Zeroable;
use fearless_simd::dispatch;

use crate::runtime::{Best, Grow, Job, copied, split_lengths, zeroed};
use crate::{Result, ensure, simd};

/// Each row's columns are in order.
pub struct Csr<V> {
    pub values: Vec<V>,
    pub columns: Vec<i32>,
    pub row_starts: Vec<i64>,
}

impl<V> Default for Csr<V> {
    fn default() -> Self {
        Csr { values: Vec::new(), columns: Vec::new(), row_starts: vec![0] }
    }
}

impl<V> Csr<V> {
    pub fn end_row(&mut self) {
        self.row_starts.grown_for(1).push(self.values.len() as i64);
    }

    pub fn append(&mut self, other: Csr<V>) {
        if self.row_starts.len() == 1 {
            *self = other;
            return;
        }
        let base = self.values.len() as i64;
        self.row_starts
            .grown_for(other.row_starts.len())
            .extend(other.row_starts[1..].iter().map(|start| base + start));
        self.values.grown_for(other.values.len()).extend(other.values);
        self.columns.grown_for(other.columns.len()).extend(other.columns);
    }
}

impl<V: Zeroable + Send> Csr<V> {
    /// Every task writes straight into the arrays that SciPy will own. `tasks` are consecutive ranges of rows, and
    /// `sizes` their numbers of entries. `write_row` writes to the front of its slices, and says how much.
    #[inline(always)]
    pub(super) fn fill<S: Default + Send>(
        tasks: &[Range<usize>],
        sizes: &[usize],
        job: &Job,
        write_row: impl Fn(&mut S, usize, &mut [i32], &mut [V]) -> usize + Sync,
    ) -> Result<Csr<V>> {
        let (size, rows) = (sizes.iter().sum(), tasks.iter().map(Range::len).sum::<usize>());
        let mut csr = Csr { values: zeroed(size), columns: zeroed(size), row_starts: zeroed(rows + 1) };
        let parts = split_lengths(&mut csr.values, sizes.iter().copied())
            .into_iter()
            .zip(split_lengths(&mut csr.columns, sizes.iter().copied()))
            .zip(split_lengths(&mut csr.row_starts[1..], tasks.iter().map(Range::len)));
        job.for_each(
            tasks.iter().zip(parts),
            S::default,
            |scratch, (rows, ((values, columns), lengths))| {
                let mut at = 0;
                dispatch!(simd::level(), _ => for (row, length) in rows.clone().zip(lengths) {
                    let written = write_row(scratch, row, &mut columns[at..], &mut values[at..]);
                    (at, *length) = (at + written, written as i64);
                });
                job.advance(1);
                Ok(())
            },
        )?;
        (1..csr.row_starts.len()).for_each(|row| csr.row_starts[row] += csr.row_starts[row - 1]);
        Ok(csr)
    }
}

/// A matrix whose indices fit its shape.
#[derive(Clone, Copy)]
pub struct CsrView<'a> {
    values: &'a [f64],
    columns: &'a [i32],
    row_starts: &'a [i64],
    pub width: usize,
}

impl<'a> CsrView<'a> {
    pub fn new(values: &'a [f64], columns: &'a [i32], row_starts: &'a [i64], width: usize) -> Result<Self> {
        let is_sound = row_starts.first() == Some(&0)
            && row_starts.is_sorted()
            && row_starts[row_starts.len() - 1] as usize <= values.len().min(columns.len())
            && dispatch!(simd::level(), _ => columns.iter().map(|&column| column as u32).max())
                .is_none_or(|highest| (highest as usize) < width.min(1 << 31));
        ensure!(
            is_sound,
            Input,
            "the sparse matrix is malformed: its indices do not fit its shape or its data"
        );
        Ok(CsrView { values, columns, row_starts, width })
    }

    /// A view without the checks of `new`, for a matrix that we made or have checked.
    pub fn of(csr: &'a Csr<f64>, width: usize) -> Self {
        CsrView { values: &csr.values, columns: &csr.columns, row_starts: &csr.row_starts, width }
    }

    pub fn to_owned(self) -> Csr<f64> {
        Csr {
            values: copied(self.values),
            columns: copied(self.columns),
            row_starts: copied(self.row_starts),
        }
    }

    pub fn rows(&self) -> usize {
        self.row_starts.len() - 1
    }

    pub(super) fn values_in(&self, rows: Range<usize>) -> &'a [f64] {
        &self.values[self.row_starts[rows.start] as usize..self.row_starts[rows.end] as usize]
    }

    /// Each entry's column and value.
    #[inline(always)]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + use<'a> {
        self.entries_in(self.row_starts[row] as usize..self.row_starts[row + 1] as usize)
    }

    #[inline(always)]
    fn entries_in(&self, entries: Range<usize>) -> impl ExactSizeIterator<Item = (usize, f64)> + use<'a> {
        self.columns[entries.clone()]
            .iter()
            .zip(&self.values[entries])
            .map(|(&column, &value)| (column as usize, value))
    }

    /// The entries of a row, whose columns must be in order, that are in these columns.
    pub fn row_within(
        &self,
        row: usize,
        columns: Range<usize>,
    ) -> impl Iterator<Item = (usize, f64)> + use<'a> {
        let entries = self.row_starts[row] as usize..self.row_starts[row + 1] as usize;
        let before =
            self.columns[entries.clone()].partition_point(|&column| (column as usize) < columns.start);
        self.entries_in(entries.start + before..entries.end)
            .take_while(move |(column, _)| columns.contains(column))
    }

    /// The number of stored entries.
    pub fn entries(&self) -> usize {
        self.row_starts[self.rows()] as usize
    }

    pub fn is_finite(&self) -> bool {
        dispatch!(simd::level(), _ => self.values.iter().fold(true, |all, value| all & value.is_finite()))
    }

    /// For each column, how many of its entries are not zero.
    pub fn document_frequencies(&self) -> Vec<u64> {
        let mut frequencies = zeroed(self.width);
        for (&column, &value) in self.columns[..self.entries()].iter().zip(self.values) {
            frequencies[column as usize] += u64::from(value != 0.0);
        }
        frequencies
    }

    /// Ranges of rows that are each worth a task.
    pub fn tasks(&self) -> impl Iterator<Item = Range<usize>> + Clone + use<> {
        let rows = self.rows();
        let step = (rows << 15).div_ceil(rows + self.values.len() + 1).max(1);
        (0..rows).step_by(step).map(move |first| first..rows.min(first + step))
    }

    /// Each row's highest entries that are above zero. Ties go to the earlier column.
    pub fn highest(&self, count: usize, job: &Job) -> Result<Vec<Vec<(u32, f64)>>> {
        let of_row = |row| {
            let mut best = Best::new(count);
            self.row(row)
                .filter(|&(_, value)| value > 0.0)
                .for_each(|(column, value)| best.offer(column as u32, value));
            best.finish()
        };
        Ok(job
            .map(self.tasks(), |rows| Ok(rows.map(of_row).collect::<Vec<_>>()))?
            .into_iter()
            .flatten()
            .collect())
    }
}
