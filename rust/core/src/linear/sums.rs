//! The two loops of Naive Bayes: summing each class's rows, and scoring rows by a table of weights.

use std::ops::Range;

use fearless_simd::dispatch;

use crate::runtime::{Grow, Job, split_lengths, zeroed};
use crate::sparse::{Csr, CsrView};
use crate::{Result, ensure, simd};

/// A row for each class: the sum of its rows, each times its weight. A class is summed by one thread, in order.
///
/// With `exactly`, each share is first rounded to a multiple of 2^-26. Sums of those are exact up to 2^27, so
/// they do not depend on how the rows were divided.
pub fn class_sums(
    rows: CsrView<'_>,
    labels: &[u32],
    weights: &[f64],
    classes: usize,
    exactly: bool,
    job: &Job,
) -> Result<Csr<f64>> {
    let rounder = if exactly { f64::from(1 << 26) } else { 0.0 };
    let fits = labels.len() == rows.rows()
        && weights.len() == labels.len()
        && labels.iter().all(|&label| (label as usize) < classes);
    ensure!(fits, Input, "there must be a label and a weight for each row");
    let mut members = vec![Vec::new(); classes];
    labels
        .iter()
        .enumerate()
        .filter(|&(row, _)| weights[row] != 0.0)
        .for_each(|(row, &label)| members[label as usize].push(row));
    job.limit_threads(rows.tasks().count());
    let sum = |(sums, touched): &mut (Vec<f64>, Vec<u64>), members: Vec<usize>| {
        for some in members.chunks(1 << 10) {
            for &row in some {
                for (column, value) in rows.row(row) {
                    sums[column] += weights[row] * value + rounder - rounder;
                    touched[column / 64] |= 1 << (column % 64);
                }
            }
            job.check()?;
        }
        let mut csr = Csr::default();
        for (first, bits) in (0..).step_by(64).zip(touched.iter_mut()) {
            for column in simd::set_bits(std::mem::take(bits), first) {
                csr.columns.grown_for(1).push(column as i32);
                csr.values.grown_for(1).push(std::mem::take(&mut sums[column]));
            }
        }
        csr.end_row();
        Ok(csr)
    };
    let (mut members, mut all) = (members.into_iter(), Csr::default());
    let init = |_| (zeroed(rows.width), zeroed(rows.width.div_ceil(64)));
    job.pipeline(
        || Ok(members.next()),
        init,
        sum,
        |csr| {
            all.append(csr);
            Ok(())
        },
    )?;
    Ok(all)
}

/// A row for each feature, and a column for each class.
#[derive(Clone, Copy)]
pub enum Table<'a> {
    Dense { weights: &'a [f64], classes: usize },
    Sparse(CsrView<'a>),
}

impl Table<'_> {
    fn classes(&self, features: usize) -> Result<usize> {
        let (fits, classes) = match *self {
            Table::Dense { weights, classes } => {
                (features.checked_mul(classes) == Some(weights.len()), classes)
            }
            Table::Sparse(weights) => (weights.rows() == features, weights.width),
        };
        ensure!(fits && classes > 0, Input, "the model's weights do not fit {features} features");
        Ok(classes)
    }

    pub(super) fn add_scores(&self, matrix: CsrView<'_>, rows: Range<usize>, scores: &mut [f64]) {
        let classes = scores.len() / rows.len().max(1);
        dispatch!(simd::level(), _ => for (row, scores) in rows.zip(scores.chunks_mut(classes.max(1))) {
            for (feature, value) in matrix.row(row) {
                match self {
                    Table::Dense { weights, .. } => {
                        scores.iter_mut().zip(&weights[feature * classes..]).for_each(|(score, weight)| *score += value * weight);
                    }
                    Table::Sparse(weights) => weights.row(feature).for_each(|(class, weight)| scores[class] += value * weight),
                }
            }
        });
    }

    /// The product of `matrix` and the table.
    pub fn scores(&self, matrix: CsrView<'_>, job: &Job) -> Result<Vec<f64>> {
        let classes = self.classes(matrix.width)?;
        let mut scores = zeroed(matrix.rows() * classes);
        let parts = split_lengths(&mut scores, matrix.tasks().map(|rows| rows.len() * classes));
        job.map(matrix.tasks().zip(parts), |(rows, scores)| {
            self.add_scores(matrix, rows, scores);
            Ok(())
        })?;
        Ok(scores)
    }
}
