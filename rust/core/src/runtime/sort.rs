//! Sorting on all of a job's threads.

use std::cmp::Ordering;

use super::Job;
use crate::Result;

/// Below this, a second thread costs more than it saves.
const SMALLEST_PART: usize = 1 << 14;
/// A part of this size sorts in a fraction of a second, so Ctrl-C is seen in time.
const LARGEST_PART: usize = 1 << 21;

impl Job {
    /// An unstable sort: halves around medians until every thread has a part, then sorts the parts.
    pub fn sort_by<T: Send>(
        &self,
        items: &mut [T],
        compare: impl Fn(&T, &T) -> Ordering + Sync,
    ) -> Result<()> {
        let part_size = items.len().div_ceil(self.threads()).clamp(SMALLEST_PART, LARGEST_PART);
        let mut parts = vec![items];
        while parts[0].len() > part_size {
            let halves = self.map(parts, |part| {
                let (lower, _, upper) = part.select_nth_unstable_by(part.len() / 2, &compare);
                Ok([lower, upper])
            })?;
            parts = halves.into_iter().flatten().collect();
        }
        let sort = |_: &mut (), part: &mut [T]| {
            part.sort_unstable_by(&compare);
            Ok(())
        };
        self.for_each(parts, || (), sort).map(drop)
    }

    /// An unstable sort on this thread that can be stopped part-way.
    #[inline]
    pub fn sort_here<T: Ord>(&self, items: &mut [T]) -> Result<()> {
        if items.len() <= LARGEST_PART {
            // The standard library has a quicker way for a type's own order.
            items.sort_unstable();
            return Ok(());
        }
        self.sort_here_by(items, T::cmp)
    }

    #[inline]
    pub fn sort_here_by<T>(
        &self,
        items: &mut [T],
        compare: impl Fn(&T, &T) -> Ordering + Copy,
    ) -> Result<()> {
        if items.len() <= LARGEST_PART {
            items.sort_unstable_by(compare);
            return Ok(());
        }
        self.check()?;
        let (lower, _, upper) = items.select_nth_unstable_by(items.len() / 2, compare);
        self.sort_here_by(lower, compare)?;
        self.sort_here_by(upper, compare)
    }
}

#[cfg(test)]
mod tests {
    use crate::runtime::{Job, Random};

    #[test]
    fn agrees_with_the_standard_sort() {
        let mut random = Random::new(1);
        let mut items: Vec<u32> = (0..100_001).map(|_| random.below(5000)).collect();
        let mut expected = items.clone();
        expected.sort();
        Job::new(5).sort_by(&mut items, u32::cmp).unwrap();
        assert_eq!(items, expected);
    }
}
