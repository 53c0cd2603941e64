//! Threads, cancelling, progress, memory and random numbers.

mod alloc;
mod append;
mod best;
mod board;
mod buffer;
mod fallible;
mod huge_array;
mod job;
mod limits;
mod memory;
mod pipeline;
mod random;
mod relay;
mod reserve;
mod resident;
mod sort;
mod tasks;
mod threads;

pub use alloc::HugePages;
pub use append::Pending;
pub use best::Best;
pub use board::{Step, Work};
pub use buffer::{Buffer, shared_words};
pub use fallible::{
    Grow, catch_out_of_memory, collected, copied, filled, out_of_memory, require_room, with_capacity, zeroed,
};
pub use huge_array::HugeArray;
pub use job::{Job, Progress};
pub use memory::{lower_memory, memory, memory_for_buffers, set_memory};
pub use random::Random;
pub use relay::{Leg, Relay};
pub use reserve::refill_reserve;
pub use resident::{limit_resident_size, release_if_over_limit};
pub use tasks::{row_ranges, split_lengths};
pub use threads::{MAX_THREADS, set_threads, set_threads_here, threads, threads_within_budget};

/// A value built on first use. It takes no lock, so a `fork` during the build cannot hang the child.
pub struct Lazy<T>(once_cell::race::OnceBox<T>);

impl<T> Lazy<T> {
    pub const fn new() -> Self {
        Lazy(once_cell::race::OnceBox::new())
    }

    #[inline]
    pub fn get(&self, build: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(|| Box::new(build()))
    }

    #[inline]
    pub fn get_if_built(&self) -> Option<&T> {
        self.0.get()
    }

    /// As `get`, for a build that can fail or be stopped.
    #[inline]
    pub fn try_get(&self, build: impl FnOnce() -> crate::Result<T>) -> crate::Result<&T> {
        self.0.get_or_try_init(|| build().map(Box::new))
    }
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self::new()
    }
}
