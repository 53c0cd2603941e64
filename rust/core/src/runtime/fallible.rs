//! Large allocations that fail with an error. Rust's own would end the process.
//!
//! Whatever grows with the corpus is allocated through these; `alloc` has a reserve for all that is small.
//! A failure unwinds to `catch_out_of_memory`, so that the hot loops need carry no `Result` for it.

use std::collections::{BinaryHeap, HashMap};
use std::hash::{BuildHasher, Hash};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bytemuck::Zeroable;

use crate::{Error, Result};

struct OutOfMemory;

#[cold]
pub fn out_of_memory() -> ! {
    // Unlike `panic!`, this prints nothing.
    resume_unwind(Box::new(OutOfMemory))
}

/// What `work` was changing must not be used after a failure. Models are safe, since they never change.
pub fn catch_out_of_memory<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        if cause.is::<OutOfMemory>() { Err(Error::OutOfMemory) } else { resume_unwind(cause) }
    })
}

pub trait Grow {
    /// The collection, with room for this many more items: `ids.grown_for(new.len()).extend(new)`.
    fn grown_for(&mut self, more: usize) -> &mut Self;
}

macro_rules! grow {
    ($([$($parameters:tt)*] $collection:ty),*) => {$(
        impl<$($parameters)*> Grow for $collection {
            #[inline(always)]
            fn grown_for(&mut self, more: usize) -> &mut Self {
                if self.capacity() - self.len() < more && self.try_reserve(more).is_err() {
                    out_of_memory();
                }
                self
            }
        }
    )*};
}

grow!([T] Vec<T>, [] String, [T: Ord] BinaryHeap<T>, [K: Eq + Hash, V, S: BuildHasher] HashMap<K, V, S>);

/// `Vec::with_capacity`
pub fn with_capacity<T>(capacity: usize) -> Vec<T> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity).unwrap_or_else(|_| out_of_memory());
    items
}

/// Fails unless `bytes` can be allocated. Call it before a library's large allocation, which would abort instead.
pub fn require_room(bytes: usize) {
    std::hint::black_box(with_capacity::<u8>(bytes));
}

/// `vec![item; length]`
pub fn filled<T: Clone>(item: T, length: usize) -> Vec<T> {
    let mut items = with_capacity(length);
    items.resize(length, item);
    items
}

/// `vec![0; length]`, whose pages cost nothing until they are written.
pub fn zeroed<T: Zeroable>(length: usize) -> Vec<T> {
    bytemuck::try_zeroed_vec(length).unwrap_or_else(|()| out_of_memory())
}

/// `items.to_vec()`
pub fn copied<T: Clone>(items: &[T]) -> Vec<T> {
    let mut copy = with_capacity(items.len());
    copy.extend_from_slice(items);
    copy
}

/// `items.collect()`
#[inline]
pub fn collected<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let items = items.into_iter();
    let (fewest, most) = items.size_hint();
    let mut all = with_capacity(fewest);
    if most == Some(fewest) {
        all.extend(items);
    } else {
        items.for_each(|item| all.grown_for(1).push(item));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Job;

    #[test]
    fn a_helper_threads_failure_is_the_calls_error() {
        let allocate = |task| Ok(zeroed::<u8>(if task == 50 { 1 << 60 } else { 1 }));
        assert!(matches!(catch_out_of_memory(|| Job::new(3).map(0..100, allocate)), Err(Error::OutOfMemory)));
    }
}
