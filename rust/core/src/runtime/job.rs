//! One call's share of the machine: its threads, its stop flag and its progress.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::memory::memory_for_threads;
use super::reserve::shortages;
use super::resident::release_if_over_limit;
use crate::{Error, Result};

/// Often enough for Ctrl-C to feel immediate, seldom enough that taking the GIL costs nothing.
pub(super) const WATCH_EVERY: Duration = Duration::from_millis(50);
/// What all the threads' caches may take together.
const CACHES_BYTES: usize = 512 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub stage: &'static str,
    pub done: u64,
    pub total: Option<u64>,
}

type Watcher = Box<dyn Fn(Progress) -> Result<()> + Send + Sync>;

pub struct Job {
    threads: AtomicUsize,
    cache_bytes: usize,
    owner: ThreadId,
    watcher: Watcher,
    /// `None` for a job that nobody watches, which need not read the clock.
    last_watch: Option<Mutex<Instant>>,
    stopped: AtomicBool,
    /// How many memory shortages came before this job. Any further one fails it.
    earlier_shortages: usize,
    stage: Mutex<(&'static str, Option<u64>)>,
    done: AtomicU64,
}

impl Job {
    /// `check_at` checks once in this many steps.
    pub const QUICK_STEPS: usize = 1 << 16;

    pub fn new(threads: usize) -> Job {
        Job::with(threads, Box::new(|_| Ok(())), None)
    }

    /// `watcher` runs now and then on the thread that makes the job, the only one on which Python sees
    /// signals. An error from it stops the job.
    pub fn watched(threads: usize, watcher: impl Fn(Progress) -> Result<()> + Send + Sync + 'static) -> Job {
        Job::with(threads, Box::new(watcher), Some(Mutex::new(Instant::now())))
    }

    #[inline]
    fn with(threads: usize, watcher: Watcher, last_watch: Option<Mutex<Instant>>) -> Job {
        Job {
            threads: AtomicUsize::new(threads.max(1)),
            cache_bytes: (CACHES_BYTES.min(memory_for_threads()) / threads.max(1)).max(1 << 20),
            owner: thread::current().id(),
            watcher,
            last_watch,
            stopped: AtomicBool::new(false),
            earlier_shortages: shortages(),
            stage: Mutex::new(("working", None)),
            done: AtomicU64::new(0),
        }
    }

    pub fn threads(&self) -> usize {
        self.threads.load(Relaxed)
    }

    /// How large a cache each thread may keep, so that together they stay modest and within the budget.
    pub fn cache_bytes(&self) -> usize {
        self.cache_bytes
    }

    /// For the rest of the job, uses no more than this many threads.
    pub fn limit_threads(&self, most: usize) {
        self.threads.fetch_min(most.max(1), Relaxed);
    }

    pub fn begin(&self, stage: &'static str, total: Option<u64>) {
        *self.stage.lock().expect("no panic under this lock") = (stage, total);
        self.done.store(0, Relaxed);
    }

    pub fn advance(&self, amount: u64) {
        self.done.fetch_add(amount, Relaxed);
    }

    /// Fails once the job should stop. Every long loop calls it, on any thread, every few milliseconds.
    pub fn check(&self) -> Result<()> {
        if shortages() != self.earlier_shortages {
            return Err(Error::OutOfMemory);
        }
        if self.is_stopped() {
            return Err(Error::Stopped);
        }
        let Some(last_watch) = self.last_watch_here() else { return Ok(()) };
        let due = last_watch.lock().expect("no panic under this lock").elapsed() >= WATCH_EVERY;
        if due { self.watch() } else { Ok(()) }
    }

    /// `check`, for a loop whose steps take nanoseconds.
    #[inline(always)]
    pub fn check_at(&self, step: usize) -> Result<()> {
        if (step + 1).is_multiple_of(Job::QUICK_STEPS) { self.check() } else { Ok(()) }
    }

    /// Visits `items` in chunks, and looks for Ctrl-C between them. For loops too tight for `check_at`.
    #[inline(always)]
    pub fn in_parts<T>(&self, items: &[T], mut visit: impl FnMut(&[T])) -> Result<()> {
        for part in items.chunks(Job::QUICK_STEPS) {
            visit(part);
            self.check_at(part.len() - 1)?;
        }
        Ok(())
    }

    /// Runs the watcher now, as is needed after a signal has interrupted a system call.
    pub fn watch(&self) -> Result<()> {
        let Some(last_watch) = self.last_watch_here() else { return Ok(()) };
        release_if_over_limit();
        let (stage, total) = *self.stage.lock().expect("no panic under this lock");
        let outcome = (self.watcher)(Progress { stage, done: self.done.load(Relaxed), total });
        *last_watch.lock().expect("no panic under this lock") = Instant::now();
        outcome.inspect_err(|_| self.stop())
    }

    /// `None` unless this thread has a watcher to run.
    fn last_watch_here(&self) -> Option<&Mutex<Instant>> {
        self.last_watch.as_ref().filter(|_| thread::current().id() == self.owner)
    }

    pub(super) fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }
}
