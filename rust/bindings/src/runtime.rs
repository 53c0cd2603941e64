//! Runs the core without the GIL, while watching for Ctrl-C and showing progress.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use textmill_core::runtime::{self, Job, Progress, catch_out_of_memory, refill_reserve};
use textmill_core::{Result, simd};

use crate::error::{from_python, to_python};

/// Below this many bytes of work, getting the GIL back could take longer than the work.
pub const WORTH_DETACHING: usize = 4096;

pub fn run<T: Send>(py: Python<'_>, work: impl FnOnce(&Job) -> Result<T> + Send) -> PyResult<T> {
    run_on(py, None, work)
}

pub fn run_on<T: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    work: impl FnOnce(&Job) -> Result<T> + Send,
) -> PyResult<T> {
    let threads = runtime::threads_within_budget(threads.map_or_else(self::threads, Ok)?);
    let display = Arc::new(OnceLock::new());
    let watched_display = display.clone();
    let watcher =
        move |progress| Python::attach(|py| watch(py, &watched_display, progress)).map_err(from_python);
    refill_reserve().map_err(to_python)?;
    let outcome = py.detach(|| catch_out_of_memory(|| work(&Job::watched(threads, watcher))));
    runtime::release_if_over_limit();
    if let Some(display) = display.get() {
        display.call_method0(py, "close")?;
    }
    outcome.map_err(to_python)
}

/// For work on one text, which is often tiny.
pub fn run_for<T: Send>(
    py: Python<'_>,
    bytes: usize,
    work: impl FnOnce(&Job) -> Result<T> + Send,
) -> PyResult<T> {
    run_if(py, bytes < WORTH_DETACHING, work)
}

/// Keeps the GIL if the work `is_short`.
pub fn run_if<T: Send>(
    py: Python<'_>,
    is_short: bool,
    work: impl FnOnce(&Job) -> Result<T> + Send,
) -> PyResult<T> {
    if is_short { run_here(|| work(&Job::new(1))) } else { run(py, work) }
}

/// For work that keeps the GIL, but may need much memory.
pub fn run_here<T>(work: impl FnOnce() -> Result<T>) -> PyResult<T> {
    catch_out_of_memory(work).map_err(to_python)
}

fn watch(py: Python<'_>, display: &OnceLock<Py<PyAny>>, progress: Progress) -> PyResult<()> {
    py.check_signals()?;
    let display = match display.get() {
        Some(display) => display,
        None => {
            let new = py.import("textmill._base.progress")?.call_method0("display")?;
            display.get_or_init(|| new.unbind())
        }
    };
    display.call_method1(py, "update", (progress.stage, progress.done, progress.total)).map(drop)
}

#[pyfunction]
pub fn threads() -> PyResult<usize> {
    runtime::threads().map_err(to_python)
}

#[pyfunction]
pub fn set_threads(count: Option<usize>) {
    runtime::set_threads(count);
}

#[pyfunction]
pub fn set_threads_here(count: Option<usize>) {
    runtime::set_threads_here(count);
}

#[pyfunction]
pub fn memory() -> usize {
    runtime::memory()
}

#[pyfunction]
pub fn set_memory(bytes: Option<usize>, folder: Option<PathBuf>) {
    runtime::set_memory(bytes, folder);
}

/// For a cluster's worker: lowers the budget, and lets go of mapped pages past a resident size.
#[pyfunction]
pub fn keep_within(budget: usize, resident: usize) {
    runtime::lower_memory(budget);
    runtime::limit_resident_size(resident);
    runtime::release_if_over_limit();
}

#[pyfunction]
pub fn force_scalar(scalar: bool) {
    simd::force_scalar(scalar);
}
