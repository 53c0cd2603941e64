//! How much memory the large arrays may take, and where they go beyond that.

use std::path::PathBuf;
use std::sync::RwLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Zero until chosen.
static BUDGET: AtomicUsize = AtomicUsize::new(0);
static IN_USE: AtomicUsize = AtomicUsize::new(0);
/// Written only by `set_memory`, which Python calls under the GIL, so no `fork` finds it held for writing.
static FOLDER: RwLock<Option<PathBuf>> = RwLock::new(None);

/// `None` goes back to the default.
pub fn set_memory(bytes: Option<usize>, folder: Option<PathBuf>) {
    BUDGET.store(bytes.unwrap_or(0), Relaxed);
    if folder.is_some() || FOLDER.read().expect("no panic under this lock").is_some() {
        *FOLDER.write().expect("no panic under this lock") = folder;
    }
}

/// Keeps the budget to at most `bytes`.
pub fn lower_memory(bytes: usize) {
    BUDGET.store(memory().min(bytes).max(1), Relaxed);
}

/// What `set_memory` chose, else three quarters of what was available when this was first asked.
pub fn memory() -> usize {
    if BUDGET.load(Relaxed) == 0 {
        let available = super::limits::available_memory();
        BUDGET.store(usize::try_from(available / 4 * 3).unwrap_or(usize::MAX).max(1), Relaxed);
    }
    BUDGET.load(Relaxed)
}

pub(super) fn spill_folder() -> PathBuf {
    FOLDER.read().expect("no panic under this lock").clone().unwrap_or_else(std::env::temp_dir)
}

/// Half of the budget is for `Buffer`s. A quarter is for the threads, and the rest for vocabularies and Python.
pub fn memory_for_buffers() -> usize {
    memory() / 2
}

pub(super) fn memory_for_threads() -> usize {
    memory() / 4
}

/// A part of the budget, which is given back when this is dropped.
#[derive(Default)]
pub(super) struct Claim(usize);

impl Claim {
    /// Whether the claim could grow to `bytes`.
    pub fn grow_to(&mut self, bytes: usize) -> bool {
        let (more, room) = (bytes.saturating_sub(self.0), memory_for_buffers());
        let add = |used: usize| used.checked_add(more).filter(|&total| total <= room);
        IN_USE.fetch_update(Relaxed, Relaxed, add).map(|_| self.0 += more).is_ok()
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.0 > 0 {
            IN_USE.fetch_sub(self.0, Relaxed);
        }
    }
}
