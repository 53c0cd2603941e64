//! From a row's sorted ids to its columns and weights.

use std::ops::Range;

use fearless_simd::dispatch;

use super::{Csr, CsrView};
use crate::runtime::{Job, Lazy};
use crate::{Result, ensure, simd};

#[derive(Clone, Copy)]
pub enum Norm {
    L1,
    L2,
}

/// The steps apply in this order.
#[derive(Default)]
pub struct Weighting<'a> {
    pub binary: bool,
    /// `1 + ln(count)`
    pub sublinear: bool,
    /// Divide by the row's total.
    pub relative: bool,
    /// By column.
    pub idf: Option<&'a [f64]>,
    pub norm: Option<Norm>,
}

pub trait Value: bytemuck::Zeroable + Copy + Default + Send {
    fn from_weight(weight: f64) -> Self;
}

macro_rules! values {
    ($($type:ty),*) => {
        $(impl Value for $type {
            #[inline(always)]
            fn from_weight(weight: f64) -> Self {
                weight as $type
            }
        })*
    };
}

values!(f64, f32, i64);

/// One row's distinct columns and their counts, then weights.
#[derive(Default)]
pub(super) struct Row {
    columns: Vec<u32>,
    totals: Vec<i64>,
    weights: Vec<f64>,
}

impl Row {
    /// Counts the runs of `ids`, and returns how many there are. With `SIGNED`, an id is its column and then a
    /// bit that makes it count negatively.
    #[inline(always)]
    pub fn count<const SIGNED: bool>(&mut self, ids: &[u32]) -> usize {
        // A long row is mostly repeats.
        let room = if ids.len() < 1 << 16 { ids.len() } else { ids.chunk_by(u32::eq).count() };
        self.columns.resize(self.columns.len().max(room), 0);
        self.totals.resize(self.totals.len().max(room + 1), 0);
        let (mut distinct, mut previous, mut total) = (0, u32::MAX, 0);
        for &id in ids {
            let column = id >> u32::from(SIGNED);
            distinct += usize::from(column != std::mem::replace(&mut previous, column));
            total += if SIGNED { 1 - 2 * i64::from(id & 1) } else { 1 };
            (self.columns[distinct - 1], self.totals[distinct]) = (column, total);
        }
        self.weights.clear();
        self.weights.extend(self.totals[..=distinct].windows(2).map(|pair| (pair[1] - pair[0]) as f64));
        distinct
    }

    /// Takes a row that is counted already. A stored zero is no occurrence.
    #[inline(always)]
    fn set(&mut self, entries: impl ExactSizeIterator<Item = (usize, f64)>) -> usize {
        let room = entries.len();
        self.columns.resize(self.columns.len().max(room), 0);
        self.weights.resize(room, 0.0);
        let (columns, weights, mut kept) = (&mut self.columns[..], &mut self.weights[..], 0);
        for (column, count) in entries {
            (columns[kept], weights[kept]) = (column as u32, count);
            kept += usize::from(count != 0.0);
        }
        self.weights.truncate(kept);
        self.weights.len()
    }

    /// Each slice has room for exactly the runs that were counted.
    #[inline(always)]
    pub fn weigh<V: Value>(&mut self, weighting: &Weighting<'_>, columns: &mut [i32], values: &mut [V]) {
        static LOGARITHMS: Lazy<[f64; 64]> = Lazy::new();
        let weights = &mut self.weights[..];
        if weighting.binary {
            weights.fill(1.0);
        } else if weighting.sublinear {
            let table = LOGARITHMS.get(|| std::array::from_fn(|count| (count as f64).ln()));
            weights.iter_mut().for_each(|count| {
                let whole = *count as i64;
                let known = table.get(whole as usize).filter(|_| whole as f64 == *count);
                *count = 1.0 + known.copied().unwrap_or_else(|| count.ln())
            });
        }
        let total = if weighting.relative { weights.iter().map(|count| count.abs()).sum() } else { 1.0 };
        if let Some(idf) = weighting.idf {
            weights
                .iter_mut()
                .zip(&self.columns)
                .for_each(|(weight, &column)| *weight *= idf[column as usize]);
        }
        let length = match weighting.norm {
            None => total,
            Some(Norm::L1) => weights.iter().map(|weight| weight.abs()).sum(),
            Some(Norm::L2) => weights.iter().map(|weight| weight * weight).sum::<f64>().sqrt(),
        };
        let length = if length == 0.0 { 1.0 } else { length };
        values.iter_mut().zip(&*weights).for_each(|(value, weight)| *value = V::from_weight(weight / length));
        columns.iter_mut().zip(&self.columns).for_each(|(out, &column)| *out = column as i32);
    }
}

impl Weighting<'_> {
    /// The weights of a matrix of counts.
    pub fn apply<V: Value>(&self, counts: CsrView<'_>, job: &Job) -> Result<Csr<V>> {
        self.check(counts.width)?;
        let tasks: Vec<_> = counts.tasks().collect();
        // Counting is too quick to be worth starting threads.
        let occurrences = |rows: &Range<usize>| {
            let values = counts.values_in(rows.clone());
            job.check()
                .map(|()| dispatch!(simd::level(), _ => values.iter().filter(|&&count| count != 0.0).count()))
        };
        let sizes = tasks.iter().map(occurrences).collect::<Result<Vec<_>>>()?;
        Csr::fill(&tasks, &sizes, job, |row: &mut Row, number, columns, values| {
            let size = row.set(counts.row(number));
            row.weigh(self, &mut columns[..size], &mut values[..size]);
            size
        })
    }

    pub(super) fn check(&self, width: usize) -> Result<()> {
        ensure!(
            self.idf.is_none_or(|idf| idf.len() == width),
            Input,
            "idf_ and the vocabulary differ in length"
        );
        Ok(())
    }
}
