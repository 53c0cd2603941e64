//! How many threads a job may use.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::memory::memory_for_threads;
use crate::{Error, Result};

pub const MAX_THREADS: usize = 1024;
/// A thread's batches, word table and scratch space take about this much.
const BYTES_PER_THREAD: usize = 8 << 20;

/// Zero until chosen.
static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static THREADS_HERE: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Overrules `set_threads` for this thread's calls, as a cluster's tasks need when they share a process.
pub fn set_threads_here(count: Option<usize>) {
    THREADS_HERE.set(count);
}

/// `None` goes back to the default.
pub fn set_threads(count: Option<usize>) {
    THREADS.store(count.unwrap_or(0).min(MAX_THREADS), Relaxed);
}

/// What `set_threads` chose, else `TEXTMILL_THREADS`, else the cores that this process may use.
pub fn threads() -> Result<usize> {
    if THREADS.load(Relaxed) == 0 {
        set_threads(Some(default_threads()?));
    }
    Ok(THREADS_HERE.get().unwrap_or(THREADS.load(Relaxed)).clamp(1, MAX_THREADS))
}

/// `wanted`, or as many threads as the memory budget has room for.
pub fn threads_within_budget(wanted: usize) -> usize {
    if wanted <= 2 { wanted } else { wanted.min(memory_for_threads() / BYTES_PER_THREAD).max(2) }
}

fn default_threads() -> Result<usize> {
    match std::env::var("TEXTMILL_THREADS") {
        Ok(value) if !value.trim().is_empty() => {
            value.trim().parse().ok().filter(|count| (1..=MAX_THREADS).contains(count)).ok_or_else(|| {
                Error::Input(format!(
                    "TEXTMILL_THREADS must be a whole number from 1 to {MAX_THREADS}, not {value:?}"
                ))
            })
        }
        _ => Ok(std::thread::available_parallelism().map_or(1, usize::from)),
    }
}
