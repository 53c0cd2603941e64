//! Counts and weighs each row's terms, straight into the arrays that SciPy will own.

use std::ops::Range;

use crate::runtime::{Job, row_ranges, split_lengths};
use crate::vocab::IdCorpus;
use crate::{Result, ensure};

const IDS_PER_TASK: usize = 1 << 16;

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
    /// By column.
    pub idf: Option<&'a [f64]>,
    pub norm: Option<Norm>,
}

pub trait Value: Copy + Default + Send {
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

/// Compressed sparse rows, with each row's columns in order.
pub struct Csr<V> {
    pub values: Vec<V>,
    pub columns: Vec<i32>,
    pub row_starts: Vec<i64>,
}

/// A dense row of counts, and the cells of it that are not zero.
struct Tally {
    counts: Vec<u64>,
    touched: Vec<u32>,
}

impl Tally {
    fn new(corpus: &IdCorpus) -> Tally {
        Tally { counts: vec![0; corpus.words.len()], touched: Vec::new() }
    }

    /// Returns the counts and the distinct ids. The caller sets those ids' counts back to zero.
    #[inline]
    fn count(&mut self, row: &[u32]) -> (&mut [u64], &mut [u32]) {
        let room = row.len().min(self.counts.len() + 1);
        self.touched.resize(self.touched.len().max(room), 0);
        let (counts, touched) = (&mut self.counts[..], &mut self.touched[..]);
        let mut distinct = 0;
        for &id in row {
            let count = &mut counts[id as usize];
            touched[distinct] = id;
            distinct += usize::from(*count == 0);
            *count += 1;
        }
        (counts, &mut touched[..distinct])
    }
}

/// For each term, the number of rows that have it.
pub fn document_frequencies(corpus: &IdCorpus, job: &Job) -> Result<Vec<u64>> {
    job.begin("counting documents", None);
    // For each term, one more than the last row that had it, and the number of such rows.
    let init = || vec![[0u64; 2]; corpus.words.len()];
    let tallies = job.for_each(row_ranges(&corpus.offsets, IDS_PER_TASK), init, |tally, rows| {
        for row in rows {
            for &id in corpus.row(row) {
                let [last_row, rows] = &mut tally[id as usize];
                *rows += u64::from(std::mem::replace(last_row, row as u64 + 1) != row as u64 + 1);
            }
        }
        Ok(())
    })?;
    Ok((0..corpus.words.len()).map(|id| tallies.iter().map(|tally| tally[id][1]).sum()).collect())
}

/// `columns` gives each term's column, in rising order; without it, a term's id is its column.
pub fn matrix<V: Value>(
    corpus: &IdCorpus,
    columns: Option<&[u32]>,
    weighting: &Weighting<'_>,
    job: &Job,
) -> Result<Csr<V>> {
    let width =
        columns.map_or(corpus.words.len(), |columns| columns.last().map_or(0, |&last| last as usize + 1));
    ensure!(weighting.idf.is_none_or(|idf| idf.len() >= width), Input, "idf_ is shorter than the vocabulary");
    let tasks = row_ranges(&corpus.offsets, IDS_PER_TASK);
    let row_starts = row_starts(corpus, &tasks, job)?;

    job.begin("weighing", Some(tasks.len() as u64));
    let size = row_starts[row_starts.len() - 1] as usize;
    let mut csr = Csr { values: vec![V::default(); size], columns: vec![0; size], row_starts };
    let lengths =
        || tasks.iter().map(|rows| (csr.row_starts[rows.end] - csr.row_starts[rows.start]) as usize);
    let parts =
        split_lengths(&mut csr.values, lengths()).into_iter().zip(split_lengths(&mut csr.columns, lengths()));
    let init = || (Tally::new(corpus), Vec::new());
    job.for_each(
        tasks.iter().zip(parts),
        init,
        |(tally, weights), (rows, (mut values, mut row_columns))| {
            for row in corpus.rows_in(rows.clone()) {
                let (counts, ids) = tally.count(row);
                ids.sort_unstable();
                let values = values.split_off_mut(..ids.len()).expect("counted before");
                let row_columns = row_columns.split_off_mut(..ids.len()).expect("counted before");
                weights.clear();
                weights.extend(ids.iter().zip(row_columns).map(|(&id, out)| {
                    let column = columns.map_or(id, |columns| columns[id as usize]);
                    *out = column as i32;
                    weighting.weigh(std::mem::take(&mut counts[id as usize]), column)
                }));
                let scale = weighting.scale(weights);
                values
                    .iter_mut()
                    .zip(weights.iter())
                    .for_each(|(value, weight)| *value = V::from_weight(weight * scale));
            }
            job.advance(1);
            Ok(())
        },
    )?;
    Ok(csr)
}

/// Counting first lets every task write its rows in their final place.
fn row_starts(corpus: &IdCorpus, tasks: &[Range<usize>], job: &Job) -> Result<Vec<i64>> {
    let mut starts = vec![0; corpus.offsets.len()];
    let parts = split_lengths(&mut starts[1..], tasks.iter().map(Range::len));
    job.for_each(
        tasks.iter().zip(parts),
        || Tally::new(corpus),
        |tally, (rows, lengths)| {
            for (row, length) in corpus.rows_in(rows.clone()).zip(lengths) {
                let (counts, ids) = tally.count(row);
                ids.iter().for_each(|&id| counts[id as usize] = 0);
                *length = ids.len() as i64;
            }
            Ok(())
        },
    )?;
    (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
    Ok(starts)
}

impl Weighting<'_> {
    #[inline(always)]
    fn weigh(&self, count: u64, column: u32) -> f64 {
        let frequency = if self.binary {
            1.0
        } else if self.sublinear && count > 1 {
            1.0 + (count as i64 as f64).ln()
        } else {
            count as i64 as f64
        };
        self.idf.map_or(frequency, |idf| frequency * idf[column as usize])
    }

    fn scale(&self, weights: &[f64]) -> f64 {
        let length: f64 = match self.norm {
            None => return 1.0,
            Some(Norm::L1) => weights.iter().map(|weight| weight.abs()).sum(),
            Some(Norm::L2) => weights.iter().map(|weight| weight * weight).sum::<f64>().sqrt(),
        };
        if length == 0.0 { 1.0 } else { length.recip() }
    }
}
