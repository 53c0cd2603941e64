//! Huge pages for large buffers: fresh 4 KiB pages arrive several times slower than we fill them.

use std::alloc::{GlobalAlloc, Layout, System};

use super::reserve::retry_with_reserve;

/// The system allocator, which also asks Linux to back large blocks with huge pages, and has a reserve.
pub struct HugePages;

/// # Safety
/// `allocate` returns null, or a block of `size` bytes from `System`.
#[inline]
unsafe fn allocated(size: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let block = allocate();
    let block = if block.is_null() { retry_with_reserve(size, allocate) } else { block };
    // SAFETY: either way, the block comes from `allocate`.
    unsafe { advised(block, size) }
}

/// # Safety
/// `block` is null, or a live block of `size` bytes from `System`.
#[inline]
unsafe fn advised(block: *mut u8, size: usize) -> *mut u8 {
    #[cfg(target_os = "linux")]
    if size >= 2 << 20 && !block.is_null() {
        // SAFETY: the advice changes no contents, and the block's first page is mapped. Covering that page
        // too keeps the mapping in one piece, which `realloc` needs to grow it without copying.
        unsafe {
            let into_page = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let length = into_page + libc::malloc_usable_size(block.cast());
            libc::madvise(block.wrapping_sub(into_page).cast(), length, libc::MADV_HUGEPAGE);
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = size;
    block
}

// SAFETY: every method hands its arguments to `System` and returns what that returns.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        unsafe { allocated(layout.size(), || System.alloc(layout)) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        unsafe { allocated(layout.size(), || System.alloc_zeroed(layout)) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract, and a failure leaves the block as it was.
        unsafe { allocated(size, || System.realloc(block, layout, size)) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}
