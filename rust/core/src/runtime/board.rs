//! What the threads of one pipeline share: the work that is free to take, and the results not yet collected.
//!
//! Work comes in lanes. A lane is one task, or a stream of tasks that one thread at a time may read, such as a
//! compressed file. A thread always takes the earliest free lane. So it reads a later file only while all the
//! earlier ones are being read by others, and results wait for their turn no longer than they must.

use std::collections::{BTreeMap, VecDeque};
use std::thread;

use super::memory::memory;
use crate::Result;

/// Tasks queued for each helper, so that none runs dry while the caller is busy with a task of its own.
const QUEUED_PER_HELPER: usize = 3;
/// The most text that each thread may read of later streams, while an earlier one is unfinished.
const READ_AHEAD_PER_THREAD: usize = 1 << 30;

pub enum Work<'a, T> {
    Task(T),
    Stream(Box<dyn FnMut() -> Result<Step<T>> + Send + 'a>),
}

impl<T> Work<'_, T> {
    /// The next step, and the work that is left after it.
    #[inline]
    pub(super) fn step(self) -> Result<(Step<T>, Option<Self>)> {
        match self {
            Work::Task(task) => Ok((Step { task: Some(task), bytes: 0, is_last: true }, None)),
            Work::Stream(mut stream) => {
                let step = stream()?;
                let rest = (!step.is_last).then_some(Work::Stream(stream));
                Ok((step, rest))
            }
        }
    }
}

/// What one reading of a stream gives.
pub struct Step<T> {
    pub task: Option<T>,
    /// The task's size, which stands for that of its result.
    pub bytes: usize,
    pub is_last: bool,
}

/// A task's result, its error, or its panic.
pub(super) type Outcome<R> = thread::Result<Result<R>>;

/// A task's lane, and its number in that lane.
pub(super) type Ticket = (usize, usize);

struct Lane<R> {
    /// The size of each uncollected task, and its outcome once it has one.
    tasks: VecDeque<(usize, Option<Outcome<R>>)>,
    collected: usize,
    has_ended: bool,
}

pub(super) struct Board<'a, T, R> {
    threads: usize,
    /// The lanes that are not wholly collected. The first has the number `first_lane`.
    lanes: VecDeque<Lane<R>>,
    first_lane: usize,
    free: BTreeMap<usize, Work<'a, T>>,
    uncollected_bytes: usize,
    pub sleeping_helpers: usize,
    pub is_caller_sleeping: bool,
    pub is_closed: bool,
}

impl<'a, T, R> Board<'a, T, R> {
    pub fn new(threads: usize) -> Self {
        Board {
            threads,
            lanes: VecDeque::new(),
            first_lane: 0,
            free: BTreeMap::new(),
            uncollected_bytes: 0,
            sleeping_helpers: 0,
            is_caller_sleeping: false,
            is_closed: false,
        }
    }

    /// Bounds the results that pile up behind one slow task.
    fn most_uncollected(&self) -> usize {
        24 + 4 * self.threads
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    pub fn has_room(&self) -> bool {
        self.free.len() <= QUEUED_PER_HELPER * (self.threads - 1)
            && self.lanes.len() < self.most_uncollected()
    }

    /// Returns the new lane's number. Until it gets work through `release`, the caller holds it.
    pub fn open_lane(&mut self) -> usize {
        self.lanes.push_back(Lane { tasks: VecDeque::new(), collected: 0, has_ended: false });
        self.first_lane + self.lanes.len() - 1
    }

    pub fn release(&mut self, lane: usize, work: Work<'a, T>) {
        self.free.insert(lane, work);
    }

    pub fn has_free_work(&self) -> bool {
        let Some((&lane, work)) = self.free.first_key_value() else { return false };
        let waiting = self.lanes[0].tasks.len();
        match work {
            Work::Task(_) => true,
            Work::Stream(_) if lane == self.first_lane => waiting < self.most_uncollected(),
            // If the collector is behind, reading ahead would only fill the memory.
            Work::Stream(_) => {
                let read_ahead = READ_AHEAD_PER_THREAD.saturating_mul(self.threads).min(memory() / 4);
                waiting < self.most_uncollected() / 2 && self.uncollected_bytes < read_ahead
            }
        }
    }

    pub fn take(&mut self) -> Option<(usize, Work<'a, T>)> {
        if self.has_free_work() { self.free.pop_first() } else { None }
    }

    /// Keeps a place for the outcome of a lane's next task.
    pub fn begin_task(&mut self, number: usize, bytes: usize) -> Ticket {
        self.uncollected_bytes += bytes;
        let lane = &mut self.lanes[number - self.first_lane];
        lane.tasks.push_back((bytes, None));
        (number, lane.collected + lane.tasks.len() - 1)
    }

    pub fn finish_task(&mut self, (number, task): Ticket, outcome: Outcome<R>) {
        let lane = &mut self.lanes[number - self.first_lane];
        lane.tasks[task - lane.collected].1 = Some(outcome);
    }

    pub fn end_lane(&mut self, number: usize) {
        self.lanes[number - self.first_lane].has_ended = true;
    }

    /// The next outcome in order, if it is there.
    pub fn collect(&mut self) -> Option<Outcome<R>> {
        while self.lanes.front().is_some_and(|lane| lane.has_ended && lane.tasks.is_empty()) {
            self.lanes.pop_front();
            self.first_lane += 1;
        }
        let lane = self.lanes.front_mut()?;
        let outcome = lane.tasks.front_mut()?.1.take()?;
        let (bytes, _) = lane.tasks.pop_front()?;
        lane.collected += 1;
        self.uncollected_bytes -= bytes;
        Some(outcome)
    }

    /// Gives up the work that nobody has taken.
    pub fn close(&mut self) -> BTreeMap<usize, Work<'a, T>> {
        self.is_closed = true;
        std::mem::take(&mut self.free)
    }
}
