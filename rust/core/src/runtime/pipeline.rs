//! The one way to run work on several threads.
//!
//! The calling thread produces tasks, works on them like any other thread, and collects the results in
//! order. Its helpers live for one call. So nothing is left to break in a forked child, and a Python
//! generator that feeds one call can make another without waiting for a shared pool.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, mpsc};
use std::thread;

use super::job::{Job, WATCH_EVERY};
use crate::Result;

/// Tasks queued for each helper, so that none runs dry while the caller is busy with a task of its own.
const QUEUED_PER_HELPER: usize = 3;
/// Bounds the results that pile up behind one slow task.
const UNCOLLECTED_PER_THREAD: usize = 16;

impl Job {
    /// Runs `work` on every task from `produce`, and gives the results to `collect` in the tasks' order.
    /// Of several errors, the earliest task's is returned.
    ///
    /// Returns each worker's state, indexed by the number that `init` was given. A lone task starts no
    /// thread.
    pub fn pipeline<T: Send, S: Send, R: Send>(
        &self,
        mut produce: impl FnMut() -> Result<Option<T>>,
        init: impl Fn(usize) -> S + Sync,
        work: impl Fn(&mut S, T) -> Result<R> + Sync,
        mut collect: impl FnMut(R) -> Result<()>,
    ) -> Result<Vec<S>> {
        let queue = Queue { state: Mutex::new((VecDeque::new(), false)), changed: Condvar::new() };
        let (queue, init, work) = (&queue, &init, &work);
        let (sender, results) = mpsc::channel();
        let helper = |number: usize| {
            let sender = sender.clone();
            move || {
                let mut state = catch_unwind(AssertUnwindSafe(|| init(number)))?;
                while let Some((index, task)) = queue.wait_for_task() {
                    let result = catch_unwind(AssertUnwindSafe(|| work(&mut state, task)));
                    sender.send((index, result)).expect("the receiver outlives the helpers");
                }
                thread::Result::Ok(state)
            }
        };
        thread::scope(|scope| {
            let mut closer = Closer { queue, job: self, finished: false };
            let mut own_state = init(0);
            let mut helpers = Vec::new();
            let mut finished = BTreeMap::new();
            let (mut issued, mut collected, mut exhausted) = (0, 0, false);
            while !(exhausted && collected == issued) {
                let has_room = queue.lock().0.len() <= QUEUED_PER_HELPER * (self.threads() - 1)
                    && issued - collected < UNCOLLECTED_PER_THREAD * self.threads();
                let mut own_result = None;
                if !exhausted && has_room {
                    match produce() {
                        Ok(Some(task)) => queue.push(issued, task),
                        Ok(None) => {
                            exhausted = true;
                            continue;
                        }
                        Err(error) => (own_result, exhausted) = (Some((issued, Err(error))), true),
                    }
                    issued += 1;
                    if helpers.len() + 1 < issued.min(self.threads()) {
                        // Where the system refuses a thread, the others do its share.
                        helpers.extend(thread::Builder::new().spawn_scoped(scope, helper(helpers.len() + 1)));
                    }
                } else if let Some((index, task)) = queue.try_task() {
                    own_result = Some((index, work(&mut own_state, task)));
                } else if let Ok((index, result)) = results.recv_timeout(WATCH_EVERY) {
                    finished.insert(index, result);
                }
                match own_result {
                    // The watcher's error must not queue behind the `Stopped` that it causes in helpers.
                    Some((_, Err(error))) if self.is_stopped() => return Err(error),
                    Some((index, result)) => drop(finished.insert(index, Ok(result))),
                    None => {}
                }
                finished.extend(results.try_iter());
                while let Some(result) = finished.remove(&collected) {
                    collect(result.unwrap_or_else(|panic| resume_unwind(panic))?)?;
                    collected += 1;
                }
                self.check()?;
            }
            closer.finished = true;
            drop(closer);
            let joined =
                helpers.into_iter().map(|h| h.join().flatten().unwrap_or_else(|panic| resume_unwind(panic)));
            Ok(std::iter::once(own_state).chain(joined).collect())
        })
    }

    /// Runs `work` on every task, with a state for each worker, and returns the states.
    pub fn for_each<T: Send, S: Send>(
        &self,
        tasks: impl IntoIterator<Item = T>,
        init: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, T) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let mut tasks = tasks.into_iter();
        self.pipeline(|| Ok(tasks.next()), |_| init(), work, Ok)
    }

    /// The results of `work` on every task, in order.
    pub fn map<T: Send, R: Send>(
        &self,
        tasks: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let mut tasks = tasks.into_iter();
        let mut results = Vec::new();
        let keep = |result| {
            results.push(result);
            Ok(())
        };
        self.pipeline(|| Ok(tasks.next()), |_| (), |(), task| work(task), keep)?;
        Ok(results)
    }
}

struct Queue<T> {
    /// The numbered tasks, and whether the queue is closed.
    state: Mutex<(VecDeque<(usize, T)>, bool)>,
    changed: Condvar,
}

impl<T> Queue<T> {
    fn lock(&self) -> MutexGuard<'_, (VecDeque<(usize, T)>, bool)> {
        self.state.lock().expect("no panic under this lock")
    }

    fn push(&self, index: usize, task: T) {
        self.lock().0.push_back((index, task));
        self.changed.notify_one();
    }

    fn try_task(&self) -> Option<(usize, T)> {
        self.lock().0.pop_front()
    }

    fn wait_for_task(&self) -> Option<(usize, T)> {
        let waited = self.changed.wait_while(self.lock(), |(tasks, closed)| tasks.is_empty() && !*closed);
        waited.expect("no panic under this lock").0.pop_front()
    }
}

/// Sends the helpers home however the caller leaves, so that joining them cannot hang.
struct Closer<'a, T> {
    queue: &'a Queue<T>,
    job: &'a Job,
    finished: bool,
}

impl<T> Drop for Closer<'_, T> {
    fn drop(&mut self) {
        if !self.finished {
            self.job.stop();
        }
        *self.queue.lock() = (VecDeque::new(), true);
        self.queue.changed.notify_all();
    }
}

/// Groups the rows that `offsets` bounds into ranges of about `size` items, to serve as tasks.
pub fn row_ranges<O: Copy + TryInto<usize>>(offsets: &[O], size: usize) -> Vec<Range<usize>> {
    let (rows, wide) = (offsets.len() - 1, |offset: O| offset.try_into().unwrap_or(usize::MAX));
    let mut ranges = Vec::new();
    let mut start = 0;
    while start < rows {
        let end = offsets.partition_point(|&offset| wide(offset) < wide(offsets[start]) + size).min(rows);
        ranges.push(start..end);
        start = end;
    }
    ranges
}

/// Cuts `items` into consecutive parts, so that each task can fill its own.
pub fn split_lengths<T>(mut items: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    let cut = |length| items.split_off_mut(..length).expect("the lengths add up to at most the whole");
    lengths.into_iter().map(cut).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn results_keep_their_order() {
        for threads in [1, 2, 7] {
            let squares = Job::new(threads).map(0..1000u64, |n| Ok(n * n)).unwrap();
            assert_eq!(squares, (0..1000).map(|n| n * n).collect::<Vec<_>>());
        }
    }

    #[test]
    fn the_earliest_error_wins() {
        let outcome = Job::new(4).map(0..100, |n| {
            if n == 10 {
                thread::sleep(WATCH_EVERY);
            }
            if n >= 10 { Err(Error::Input(n.to_string())) } else { Ok(()) }
        });
        assert_eq!(outcome.unwrap_err().to_string(), "10");
    }

    #[test]
    fn the_watchers_error_stops_every_worker_and_is_the_one_returned() {
        let job = Job::watched(3, |_| Err(Error::Input("interrupted".into())));
        let outcome = job.map(0..3, |_| -> Result<()> {
            loop {
                job.check()?;
            }
        });
        assert_eq!(outcome.unwrap_err().to_string(), "interrupted");
    }

    #[test]
    #[should_panic(expected = "task 50")]
    fn a_panic_reaches_the_caller() {
        let _ = Job::new(3).map(0..100, |n| if n == 50 { panic!("task 50") } else { Ok(()) });
    }
}
