//! Compressed sparse rows, as SciPy has them.

use std::ops::Range;

use crate::runtime::{Best, Grow, Job, copied};
use crate::{Result, ensure};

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
            && columns.iter().fold(true, |sound, &column| sound & ((column as usize) < width));
        ensure!(
            is_sound,
            Input,
            "the sparse matrix is malformed: its indices do not fit its shape or its data"
        );
        Ok(CsrView { values, columns, row_starts, width })
    }

    /// Of a matrix that we made or have checked.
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

    /// Each entry's column and value.
    #[inline(always)]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + use<'a> {
        let entries = self.row_starts[row] as usize..self.row_starts[row + 1] as usize;
        self.columns[entries.clone()]
            .iter()
            .zip(&self.values[entries])
            .map(|(&column, &value)| (column as usize, value))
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
