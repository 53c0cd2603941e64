//! Naive Bayes's dense tables, which have a row for each feature and a column for each class.
//!
//! With hashed features a table has tens of millions of numbers, so each step here is one pass on all threads.

use crate::runtime::{Job, zeroed};
use crate::sparse::CsrView;
use crate::{Result, ensure};

const NUMBERS_PER_TASK: usize = 1 << 17;

fn features_per_task(classes: usize) -> usize {
    NUMBERS_PER_TASK.div_ceil(classes)
}

fn check_shape(table: &[f64], classes: usize) -> Result<()> {
    ensure!(
        classes > 0 && table.len().is_multiple_of(classes),
        Input,
        "the table does not fit {classes} classes"
    );
    Ok(())
}

/// Sums each class's parts in the tasks' order, so that the threads do not matter.
fn totals(parts: Vec<Vec<f64>>, classes: usize) -> Vec<f64> {
    (0..classes).map(|class| parts.iter().map(|part| part[class]).sum()).collect()
}

/// A function's latest results. A table of counts has few distinct numbers, and a logarithm takes ten times a lookup.
struct Memo<F> {
    function: F,
    /// The bits of an argument, and its result.
    slots: Vec<(u64, f64)>,
}

impl<F: Fn(f64) -> f64> Memo<F> {
    const SLOT_BITS: u32 = 11;

    fn new(function: F) -> Self {
        Memo { slots: vec![(0, function(0.0)); 1 << Self::SLOT_BITS], function }
    }

    #[inline(always)]
    fn of(&mut self, argument: f64) -> f64 {
        let bits = argument.to_bits();
        let hash = (bits ^ bits >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let slot = &mut self.slots[(hash >> (64 - Self::SLOT_BITS)) as usize];
        if slot.0 != bits {
            *slot = (bits, (self.function)(argument));
        }
        slot.1
    }
}

/// The table of `sums`, which has a row for each class with its columns in order, plus the `earlier` table.
pub fn added_counts(earlier: Option<&[f64]>, sums: CsrView<'_>, job: &Job) -> Result<Vec<f64>> {
    let classes = sums.rows();
    let mut counts = zeroed(classes * sums.width);
    check_shape(&counts, classes)?;
    let fits = earlier.is_none_or(|earlier| earlier.len() == counts.len());
    ensure!(fits, Input, "the model's counts do not fit {} features", sums.width);
    let step = features_per_task(classes);
    job.map(counts.chunks_mut(step * classes).zip((0..).step_by(step)), |(counts, first)| {
        if let Some(earlier) = earlier {
            counts.copy_from_slice(&earlier[first * classes..][..counts.len()]);
        }
        for class in 0..classes {
            for (feature, sum) in sums.row_within(class, first..first + step) {
                counts[(feature - first) * classes + class] += sum;
            }
        }
        Ok(())
    })?;
    Ok(counts)
}

/// The logarithm of each smoothed count's share of its class's total. `alpha` is one number, or one for each feature.
///
/// With `complement`, a class's count of a feature is that of all the other classes.
pub fn log_shares(
    counts: &[f64],
    classes: usize,
    alpha: &[f64],
    complement: bool,
    job: &Job,
) -> Result<Vec<f64>> {
    check_shape(counts, classes)?;
    ensure!([1, counts.len() / classes].contains(&alpha.len()), Input, "alpha does not fit the features");
    // A smoothed count is `base + sign * count`.
    let sign = if complement { -1.0 } else { 1.0 };
    let base = |feature: usize, row: &[f64]| {
        alpha[feature.min(alpha.len() - 1)] + if complement { row.iter().sum() } else { 0.0 }
    };
    let step = features_per_task(classes);
    let tasks = || counts.chunks(step * classes).zip((0..).step_by(step));
    let parts = job.map(tasks(), |(counts, first)| {
        let mut sums = vec![0.0; classes];
        for (row, feature) in counts.chunks(classes).zip(first..) {
            let base = base(feature, row);
            sums.iter_mut().zip(row).for_each(|(sum, count)| *sum += base + sign * count);
        }
        Ok(sums)
    })?;
    let log_totals: Vec<f64> = totals(parts, classes).into_iter().map(f64::ln).collect();
    let mut logs = zeroed(counts.len());
    let write = |ln: &mut Memo<_>, (logs, (counts, first)): (&mut [f64], (&[f64], usize))| {
        for ((logs, row), feature) in logs.chunks_mut(classes).zip(counts.chunks(classes)).zip(first..) {
            let base = base(feature, row);
            for ((log, count), log_total) in logs.iter_mut().zip(row).zip(&log_totals) {
                *log = ln.of(base + sign * count) - log_total;
            }
        }
        Ok(())
    };
    job.for_each(logs.chunks_mut(step * classes).zip(tasks()), || Memo::new(f64::ln), write)?;
    Ok(logs)
}

/// From each feature's log-probability of being present: its log-odds, and each class's log-probability of a
/// document with no feature at all.
pub fn log_odds(present: &[f64], classes: usize, job: &Job) -> Result<[Vec<f64>; 2]> {
    check_shape(present, classes)?;
    let (size, mut odds) = (features_per_task(classes) * classes, zeroed(present.len()));
    let parts = job.map(odds.chunks_mut(size).zip(present.chunks(size)), |(odds, present)| {
        let (mut absent, mut sums) = (Memo::new(|present: f64| (-present.exp()).ln_1p()), vec![0.0; classes]);
        for (odds, row) in odds.chunks_mut(classes).zip(present.chunks(classes)) {
            for ((odds, &present), sum) in odds.iter_mut().zip(row).zip(&mut sums) {
                let absent = absent.of(present);
                *odds = present - absent;
                *sum += absent;
            }
        }
        Ok(sums)
    })?;
    Ok([odds, totals(parts, classes)])
}
