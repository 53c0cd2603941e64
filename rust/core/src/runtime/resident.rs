//! Keeps mapped temporary files out of the process's resident size, where a supervisor would count them.
//!
//! The system caches such files while it has room, and Dask kills a worker by its resident size. Unmapping the pages
//! loses nothing: they stay in the cache or on disk, and come back when they are next used.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::MmapMut;

/// Zero if there is none. Then no lock is ever taken, which keeps `fork` safe.
static LIMIT: AtomicUsize = AtomicUsize::new(0);
/// The address and the length of each listed map.
static MAPS: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

/// From now on, the pages of new temporary files are let go whenever the process has more than `bytes` resident.
pub fn limit_resident_size(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
}

/// A shared map of a temporary file.
pub(super) struct SpillMap {
    map: MmapMut,
    is_listed: bool,
}

impl SpillMap {
    pub fn new(map: MmapMut) -> SpillMap {
        let is_listed = LIMIT.load(Relaxed) > 0;
        if is_listed {
            MAPS.lock().expect("no panic under this lock").push((map.as_ptr() as usize, map.len()));
        }
        SpillMap { map, is_listed }
    }
}

impl Drop for SpillMap {
    fn drop(&mut self) {
        if self.is_listed {
            MAPS.lock()
                .expect("no panic under this lock")
                .retain(|&(start, _)| start != self.map.as_ptr() as usize);
        }
    }
}

impl Deref for SpillMap {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.map
    }
}

impl DerefMut for SpillMap {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.map
    }
}

/// Running jobs call this now and then. It has an effect only on Linux.
pub fn release_if_over_limit() {
    #[cfg(target_os = "linux")]
    if LIMIT.load(Relaxed) > 0 && resident_size().is_some_and(|size| size > LIMIT.load(Relaxed)) {
        for &(start, length) in MAPS.lock().expect("no panic under this lock").iter() {
            // SAFETY: a map leaves the list, under this lock, before it is unmapped. For a shared map of a file, this
            // advice changes no contents.
            unsafe { libc::madvise(start as *mut _, length, libc::MADV_DONTNEED) };
        }
    }
}

#[cfg(target_os = "linux")]
fn resident_size() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.split_once("VmRSS:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<usize>().ok()? << 10)
}
