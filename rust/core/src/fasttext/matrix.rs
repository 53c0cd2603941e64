//! A model's matrices. A quantized one is decoded as it is read, so that a row is always plain numbers.

use fearless_simd::dispatch;

use super::file::ModelFile;
use crate::runtime::{Job, collected, copied, filled, with_capacity, zeroed};
use crate::{Result, simd};

/// A quantizer has this many centroids for each part of a row, so that a code is one byte.
const CENTROIDS: usize = 256;
const WRONG_SIZE: &str = "a matrix's size is not what its header and dictionary say";

pub(super) struct Matrix {
    /// Row after row.
    pub values: Vec<f32>,
    pub columns: usize,
    /// What to multiply each row by, where lengths were quantized apart from directions.
    pub norms: Option<Vec<f32>>,
}

impl Matrix {
    /// Refuses a matrix of any other shape than `rows` by `columns`, before it reads the contents.
    pub fn read(file: &mut ModelFile<'_>, is_quantized: bool, rows: usize, columns: usize) -> Result<Matrix> {
        let has_norms = is_quantized && file.flag()?;
        Matrix::expect_shape(file, rows, columns)?;
        if !is_quantized {
            return Ok(Matrix { values: file.numbers(rows.saturating_mul(columns))?, columns, norms: None });
        }
        let code_count = file.number::<u32>()? as usize;
        file.require((rows..=rows.saturating_mul(columns)).contains(&code_count), WRONG_SIZE)?;
        let values = read_quantized(file, code_count, rows, columns)?;
        let norms = has_norms.then(|| read_quantized(file, rows, rows, 1)).transpose()?;
        Ok(Matrix { values, columns, norms })
    }

    pub fn expect_shape(file: &mut ModelFile<'_>, rows: usize, columns: usize) -> Result<()> {
        let shape: [u64; 2] = file.number()?;
        file.require(shape == [rows as u64, columns as u64], WRONG_SIZE)
    }

    pub fn identity(size: usize) -> Matrix {
        let values = collected((0..size * size).map(|at| f32::from(at / size == at % size)));
        Matrix { values, columns: size, norms: None }
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    /// Multiplies the norms into the values.
    pub fn scaled(mut self) -> Matrix {
        for (row, norm) in self.values.chunks_mut(self.columns).zip(self.norms.take().unwrap_or_default()) {
            row.iter_mut().for_each(|value| *value *= norm);
        }
        self
    }

    /// Of the last `order.len()` rows, the one that was at `order[i]` comes to be at `i`. The matrix is `scaled`.
    pub fn reorder_last_rows(&mut self, order: &[u32]) {
        let start = self.values.len() - order.len() * self.columns;
        let last_rows = copied(&self.values[start..]);
        self.values.truncate(start);
        for &row in order {
            self.values.extend_from_slice(&last_rows[row as usize * self.columns..][..self.columns]);
        }
    }

    pub fn into_values_and_norms(self) -> (Vec<f32>, Vec<f32>) {
        let rows = self.rows();
        (self.values, self.norms.unwrap_or_else(|| filled(1.0, rows)))
    }

    /// The dot product of each of these rows with each of `other`'s. Both are `scaled`.
    pub fn times_transposed(&self, other: &Matrix, job: &Job) -> Result<Matrix> {
        const ROWS_PER_TASK: usize = 1 << 12;
        let columns = other.rows();
        let mut values = zeroed(self.rows() * columns);
        let tasks =
            self.values.chunks(ROWS_PER_TASK * self.columns).zip(values.chunks_mut(ROWS_PER_TASK * columns));
        job.map(tasks, |(rows, products)| {
            dispatch!(simd::level(), simd => {
                for (row, products) in rows.chunks(self.columns).zip(products.chunks_mut(columns)) {
                    for (product, other_row) in products.iter_mut().zip(other.values.chunks(other.columns)) {
                        *product = simd::dot(simd, row, other_row);
                    }
                }
            });
            Ok(())
        })?;
        Ok(Matrix { values, columns, norms: None })
    }
}

/// Product quantization: a row is divided into parts, and each part is stored as the number of its nearest centroid.
fn read_quantized(
    file: &mut ModelFile<'_>,
    code_count: usize,
    rows: usize,
    columns: usize,
) -> Result<Vec<f32>> {
    let codes: Vec<u8> = file.numbers(code_count)?;
    let [dimension, parts, width, last_width] = file.number::<[u32; 4]>()?.map(|size| size as usize);
    let sizes_agree = dimension == columns
        && width > 0
        && parts == columns.div_ceil(width)
        && last_width == columns - (parts - 1) * width
        && rows.checked_mul(parts) == Some(code_count);
    file.require(sizes_agree, "its quantizer's sizes disagree")?;
    let centroids: Vec<f32> = file.numbers(CENTROIDS * columns)?;

    let mut values = with_capacity(rows * columns);
    for (row, codes) in codes.chunks(parts).enumerate() {
        for (&code, centroids) in codes.iter().zip(centroids.chunks(CENTROIDS * width)) {
            let own_width = centroids.len() / CENTROIDS;
            values.extend(centroids[usize::from(code) * own_width..][..own_width].iter().copied());
        }
        file.job.check_at(row)?;
    }
    Ok(values)
}

/// It never stops early, which lets the loop be vectorized.
pub(super) fn all_finite(values: &[f32]) -> bool {
    values.iter().fold(true, |all, value| all & value.is_finite())
}

/// Adds these rows of a table to `sum`, in order. The table has as many columns as `sum`.
pub(super) fn add_rows(table: &[f32], rows: &[u32], sum: &mut [f32]) {
    dispatch!(simd::level(), _ => {
        let done = add_columns::<64>(table, rows, sum, 0);
        let done = add_columns::<16>(table, rows, sum, done);
        let done = add_columns::<4>(table, rows, sum, done);
        let done = add_columns::<2>(table, rows, sum, done);
        add_columns::<1>(table, rows, sum, done);
    });
}

/// Takes `N` columns at a time, whose sums stay in registers, from `first` on. Returns the first that is left.
#[inline(always)]
fn add_columns<const N: usize>(table: &[f32], rows: &[u32], sum: &mut [f32], mut first: usize) -> usize {
    let columns = sum.len();
    while let Some(part) = sum[first..].first_chunk_mut::<N>() {
        let mut totals = *part;
        for &row in rows {
            let values = &table[row as usize * columns + first..][..N];
            for column in 0..N {
                totals[column] += values[column];
            }
        }
        *part = totals;
        first += N;
    }
    first
}
