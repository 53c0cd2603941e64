//! The one way to run work on several threads.
//!
//! The calling thread produces work, takes its share like any other thread, and collects the results in
//! order. Its helpers live for one call. So nothing is left to break in a forked child, and a Python
//! generator that feeds one call can make another without waiting for a shared pool.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use super::board::{Board, Outcome, Ticket, Work};
use super::job::{Job, WATCH_EVERY};
use crate::Result;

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
        collect: impl FnMut(R) -> Result<()>,
    ) -> Result<Vec<S>> {
        self.pipeline_of_streams(|| Ok(produce()?.map(Work::Task)), init, work, collect)
    }

    /// As `pipeline`, where `produce` may also give streams of tasks, which any thread reads.
    pub fn pipeline_of_streams<'a, T: Send, S: Send, R: Send>(
        &self,
        mut produce: impl FnMut() -> Result<Option<Work<'a, T>>>,
        init: impl Fn(usize) -> S + Sync,
        work: impl Fn(&mut S, T) -> Result<R> + Sync,
        mut collect: impl FnMut(R) -> Result<()>,
    ) -> Result<Vec<S>> {
        let threads = self.threads();
        // Sharing work out takes longer than a small call's tasks do.
        if threads == 1 {
            let mut state = init(0);
            self.each_task(produce, |task| collect(work(&mut state, task)?))?;
            return Ok(vec![state]);
        }
        let shared = Shared {
            board: Mutex::new(Board::new(threads)),
            for_helpers: Condvar::new(),
            for_caller: Condvar::new(),
        };
        let (shared, init, work) = (&shared, &init, &work);
        let helper = |number: usize| move || shared.help(|| init(number), work);
        thread::scope(|scope| {
            let mut closer = Closer { shared, job: self, finished: false };
            let (mut own_state, mut helpers) = (init(0), Vec::new());
            // A helper starts for each further piece of work that comes in sight.
            let mut pieces_seen = 0;
            let mut saw_work = || {
                pieces_seen += 1;
                if (2..=threads).contains(&pieces_seen) {
                    // Where the system refuses a thread, the others do its share.
                    helpers.extend(thread::Builder::new().spawn_scoped(scope, helper(helpers.len() + 1)));
                }
            };
            let mut is_exhausted = false;
            loop {
                self.check()?;
                let mut board = shared.lock();
                if let Some(outcome) = board.collect() {
                    shared.unlock(board);
                    collect(outcome.unwrap_or_else(|panic| resume_unwind(panic))?)?;
                } else if !is_exhausted && board.has_room() {
                    shared.unlock(board);
                    match produce() {
                        Ok(Some(new)) => {
                            shared.add(new);
                            saw_work();
                        }
                        Ok(None) => is_exhausted = true,
                        // The watcher's error must not queue behind the `Stopped` that it causes in helpers.
                        Err(error) if self.is_stopped() => return Err(error),
                        Err(error) => {
                            let lane = shared.lock().open_lane();
                            shared.fail(lane, Ok(Err(error)));
                            is_exhausted = true;
                        }
                    }
                } else if let Some((lane, taken)) = board.take() {
                    shared.unlock(board);
                    match shared.next_task(lane, taken) {
                        Err(error) if self.is_stopped() => return Err(error),
                        Err(error) => shared.fail(lane, Ok(Err(error))),
                        Ok(None) => {}
                        Ok(Some((ticket, task, has_more))) => {
                            if has_more {
                                // One helper for each task would start too slowly behind a single stream.
                                (0..4).for_each(|_| saw_work());
                            }
                            match work(&mut own_state, task) {
                                Err(error) if self.is_stopped() => return Err(error),
                                result => shared.finish(ticket, Ok(result)),
                            }
                        }
                    }
                } else if is_exhausted && board.is_empty() {
                    break;
                } else {
                    board.is_caller_sleeping = true;
                    let waited = shared.for_caller.wait_timeout(board, WATCH_EVERY);
                    waited.unwrap_or_else(PoisonError::into_inner).0.is_caller_sleeping = false;
                }
            }
            closer.finished = true;
            drop(closer);
            let joined =
                helpers.into_iter().map(|h| h.join().flatten().unwrap_or_else(|panic| resume_unwind(panic)));
            Ok(std::iter::once(own_state).chain(joined).collect())
        })
    }

    /// Visits all the tasks in order, on this thread.
    fn each_task<'a, T>(
        &self,
        mut produce: impl FnMut() -> Result<Option<Work<'a, T>>>,
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        while let Some(work) = produce()? {
            let mut rest = Some(work);
            while let Some(work) = rest {
                self.check()?;
                let step;
                (step, rest) = work.step()?;
                step.task.map_or(Ok(()), &mut visit)?;
            }
        }
        Ok(())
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

struct Shared<'a, T, R> {
    board: Mutex<Board<'a, T, R>>,
    for_helpers: Condvar,
    for_caller: Condvar,
}

impl<'a, T, R> Shared<'a, T, R> {
    fn lock(&self) -> MutexGuard<'_, Board<'a, T, R>> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes those whom a change may concern. A helper that takes work wakes the next in its turn.
    fn unlock(&self, board: MutexGuard<'_, Board<'a, T, R>>) {
        let wakes_helper = board.sleeping_helpers > 0 && board.has_free_work();
        let wakes_caller = board.is_caller_sleeping;
        drop(board);
        if wakes_helper {
            self.for_helpers.notify_one();
        }
        if wakes_caller {
            self.for_caller.notify_one();
        }
    }

    fn add(&self, work: Work<'a, T>) {
        let mut board = self.lock();
        let lane = board.open_lane();
        board.release(lane, work);
        self.unlock(board);
    }

    /// The next task of a lane that this thread has taken, and whether more follow. A stream is released
    /// before the task runs, so that another thread can read on meanwhile.
    fn next_task(&self, lane: usize, work: Work<'a, T>) -> Result<Option<(Ticket, T, bool)>> {
        let (step, rest) = work.step()?;
        let mut board = self.lock();
        let task = step.task.map(|task| (board.begin_task(lane, step.bytes), task, !step.is_last));
        match rest {
            Some(rest) => board.release(lane, rest),
            None => board.end_lane(lane),
        }
        self.unlock(board);
        Ok(task)
    }

    fn finish(&self, ticket: Ticket, outcome: Outcome<R>) {
        let mut board = self.lock();
        board.finish_task(ticket, outcome);
        self.unlock(board);
    }

    /// Ends a lane with an error or a panic, which is collected in its turn.
    fn fail(&self, lane: usize, outcome: Outcome<R>) {
        let mut board = self.lock();
        let ticket = board.begin_task(lane, 0);
        board.finish_task(ticket, outcome);
        board.end_lane(lane);
        self.unlock(board);
    }

    /// A helper thread's main loop: it runs tasks until the pipeline closes, and returns its state.
    fn help<S>(&self, init: impl FnOnce() -> S, work: impl Fn(&mut S, T) -> Result<R>) -> thread::Result<S> {
        let mut state = catch_unwind(AssertUnwindSafe(init))?;
        while let Some((lane, taken)) = self.wait_for_work() {
            match catch_unwind(AssertUnwindSafe(|| self.next_task(lane, taken))) {
                Ok(Ok(Some((ticket, task, _)))) => {
                    self.finish(ticket, catch_unwind(AssertUnwindSafe(|| work(&mut state, task))));
                }
                Ok(Ok(None)) => {}
                Ok(Err(error)) => self.fail(lane, Ok(Err(error))),
                Err(panic) => self.fail(lane, Err(panic)),
            }
        }
        Ok(state)
    }

    /// `None` once the pipeline has closed.
    fn wait_for_work(&self) -> Option<(usize, Work<'a, T>)> {
        let mut board = self.lock();
        while !board.is_closed {
            if let Some(taken) = board.take() {
                self.unlock(board);
                return Some(taken);
            }
            board.sleeping_helpers += 1;
            board = self.for_helpers.wait(board).unwrap_or_else(PoisonError::into_inner);
            board.sleeping_helpers -= 1;
        }
        None
    }
}

/// Stops the helpers however the caller leaves, so that joining them cannot hang.
struct Closer<'s, 'a, T, R> {
    shared: &'s Shared<'a, T, R>,
    job: &'s Job,
    finished: bool,
}

impl<T, R> Drop for Closer<'_, '_, T, R> {
    fn drop(&mut self) {
        if !self.finished {
            self.job.stop();
        }
        let untaken = self.shared.lock().close();
        drop(untaken);
        self.shared.for_helpers.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;
    use crate::runtime::Step;

    #[test]
    fn results_keep_their_order() {
        for threads in [1, 2, 7] {
            let squares = Job::new(threads).map(0..1000u64, |n| Ok(n * n)).unwrap();
            assert_eq!(squares, (0..1000).map(|n| n * n).collect::<Vec<_>>());
        }
    }

    #[test]
    fn streams_are_read_side_by_side_and_collected_in_order() {
        // Neither stream ends unless another thread reads the other meanwhile.
        let (both_are_open, mut streams, mut results) = (&std::sync::Barrier::new(2), 0..2, Vec::new());
        let stream = |number: u32| {
            let mut tasks = number * 500..(number + 1) * 500;
            Work::Stream(Box::new(move || {
                if tasks.len() == 500 {
                    both_are_open.wait();
                }
                Ok(Step { task: tasks.next(), bytes: 1, is_last: tasks.is_empty() })
            }))
        };
        let keep = |result| {
            results.push(result);
            Ok(())
        };
        Job::new(3)
            .pipeline_of_streams(|| Ok(streams.next().map(stream)), |_| (), |(), n| Ok(n), keep)
            .unwrap();
        assert_eq!(results, Vec::from_iter(0..1000));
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
