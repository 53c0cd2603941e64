//! Memory that is set aside for when the system refuses a small allocation, which would end the process.
//!
//! The allocator then frees the reserve and tries again, and every running job fails at its next check.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use crate::{Error, Result};

/// The reserve is several blocks, so that a process near its limit gets some. Never written, they take no RAM.
const BLOCKS: usize = 8;
const BLOCK: Layout = Layout::new::<[u8; 4 << 20]>();
/// An allocation is tried this often, since another thread may still be freeing the reserve, or unwinding.
const RETRIES: usize = 50;

static RESERVE: [AtomicPtr<u8>; BLOCKS] = [const { AtomicPtr::new(null_mut()) }; BLOCKS];
static SHORTAGES: AtomicUsize = AtomicUsize::new(0);

/// How often the system has refused a small allocation.
#[inline]
pub(super) fn shortages() -> usize {
    SHORTAGES.load(Relaxed)
}

/// To be called before a job. Fails if there is no room for any of the reserve.
pub fn refill_reserve() -> Result<()> {
    for slot in RESERVE.iter().filter(|slot| slot.load(Relaxed).is_null()) {
        // SAFETY: the layout's size is not zero, and what is swapped out of the reserve is ours alone.
        unsafe { free(slot.swap(System.alloc(BLOCK), Relaxed)) };
    }
    if RESERVE.iter().all(|slot| slot.load(Relaxed).is_null()) { Err(Error::OutOfMemory) } else { Ok(()) }
}

/// # Safety
/// `block` is null, or was swapped out of the reserve, so that nobody else has it.
unsafe fn free(block: *mut u8) {
    if !block.is_null() {
        // SAFETY: we alone have it, and all the blocks of the reserve have this layout.
        unsafe { System.dealloc(block, BLOCK) }
    }
}

/// Frees the reserve and tries `allocate` again, after it failed to get `size` bytes. Null if that cannot help.
#[cold]
pub(super) fn retry_with_reserve(size: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    if size > BLOCKS * BLOCK.size() {
        return null_mut();
    }
    SHORTAGES.fetch_add(1, Relaxed);
    for _ in 0..RETRIES {
        // SAFETY: each block is swapped out of the reserve.
        RESERVE.iter().for_each(|slot| unsafe { free(slot.swap(null_mut(), Relaxed)) });
        let block = allocate();
        if !block.is_null() {
            return block;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    null_mut()
}
