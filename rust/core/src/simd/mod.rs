//! Vector kernels, written once over `fearless_simd` and chosen at run time.
//!
//! A kernel is an `#[inline(always)]` function generic over `Simd`, entered through `dispatch!(level(), ..)`.

mod bytes;
mod floats;
mod masks;
mod pairs;
mod search;
mod sort;
mod utf8;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::Level;

pub use bytes::{AsciiSet, Bytes64, Positions};
pub(crate) use floats::at_full_width;
pub use floats::{Floats, LANES, SIGMOID_REACH, dot, is_wide, sigmoid};
pub use masks::{blocks, matching, set_bits};
pub use pairs::{multiply_pairs, round_to_pairs};
pub use search::{count_while, position};
pub use sort::sort_ids;
pub use utf8::push_code_points;

static FORCE_SCALAR: AtomicBool = AtomicBool::new(false);

/// The best instruction set of this CPU.
#[inline]
pub fn level() -> Level {
    if FORCE_SCALAR.load(Relaxed) { Level::fallback() } else { Level::new() }
}

/// Lets tests hold the scalar kernels to the same results.
pub fn force_scalar(scalar: bool) {
    FORCE_SCALAR.store(scalar, Relaxed);
}

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes no register.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = address;
}

/// As `prefetch`, for a line that other cores write too. Claiming it now spares the store a second wait.
#[inline(always)]
pub fn prefetch_for_writing<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults and changes no register. CPUs without this one pass over it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch(address);
}
