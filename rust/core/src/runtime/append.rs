//! Joins tasks' results into one array on all threads.
//!
//! Most of the cost of a copy into new memory is the system's, for each page that is first touched. A collector
//! that paid all of it would be the stage that more cores cannot speed up.

use super::fallible::Grow;
use super::job::Job;
use crate::Result;

/// The size of a huge page, which two threads would both clear if they touched it at once.
const BYTES_PER_TASK: usize = 2 << 20;
const MOST_PENDING_BYTES: usize = 32 << 20;

impl Job {
    pub fn append_all<T: Copy + Send + Sync>(
        &self,
        items: &mut Vec<T>,
        parts: &[impl AsRef<[T]> + Sync],
    ) -> Result<()> {
        let total: usize = parts.iter().map(|part| part.as_ref().len()).sum();
        items.grown_for(total);
        if total * size_of::<T>() <= BYTES_PER_TASK {
            parts.iter().for_each(|part| items.extend_from_slice(part.as_ref()));
            return Ok(());
        }
        let (mut room, mut rest) = (&mut items.spare_capacity_mut()[..total], parts);
        let tasks = std::iter::from_fn(|| {
            let (mut count, mut length) = (0, 0);
            while count < rest.len() && length * size_of::<T>() < BYTES_PER_TASK {
                length += rest[count].as_ref().len();
                count += 1;
            }
            Some((rest.split_off(..count).filter(|some| !some.is_empty())?, room.split_off_mut(..length)?))
        });
        self.map(tasks, |(some, room)| {
            let mut at = 0;
            for part in some.iter().map(AsRef::as_ref) {
                room[at..at + part.len()].iter_mut().zip(part).for_each(|(slot, &item)| _ = slot.write(item));
                at += part.len();
            }
            Ok(())
        })?;
        // SAFETY: the tasks have written all `total` items after the old ones.
        unsafe { items.set_len(items.len() + total) };
        Ok(())
    }
}

/// Results that wait until there are enough for every thread to copy some.
pub struct Pending<T> {
    parts: Vec<Vec<T>>,
    bytes: usize,
}

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Pending { parts: Vec::new(), bytes: 0 }
    }
}

impl<T> Pending<T> {
    /// Gives the parts that are due to be appended, which is often none.
    pub fn push(&mut self, part: Vec<T>, job: &Job) -> Vec<Vec<T>> {
        self.bytes += size_of_val(&part[..]);
        self.parts.push(part);
        // With two threads, the other takes more of the work meanwhile.
        let enough = (job.threads().saturating_sub(2) * BYTES_PER_TASK).min(MOST_PENDING_BYTES);
        if self.bytes >= enough { self.take() } else { Vec::new() }
    }

    pub fn take(&mut self) -> Vec<Vec<T>> {
        std::mem::take(self).parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_follow_the_old_items_in_order() {
        let parts: Vec<Vec<u32>> = [0, 700_000, 3, 0, 900_000, 0].map(|length| (0..length).collect()).into();
        let mut items = vec![7];
        Job::new(3).append_all(&mut items, &parts).unwrap();
        assert_eq!(items, [vec![7], parts.concat()].concat());
    }
}
