//! The array under a hash table, on whole huge pages.
//!
//! With small pages, a lookup in even a modest table mostly waits for the address to be translated. The allocator's
//! advice is not enough here: its blocks start anywhere, and may be recycled small pages.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use memmap2::MmapMut;

use super::fallible::{collected, out_of_memory};

const HUGE_PAGE: usize = 2 << 20;

pub struct HugeArray<T> {
    /// Kept beside its owner so that reading costs no more than reading a slice.
    items: NonNull<[T]>,
    _owner: (Vec<T>, Option<MmapMut>),
}

// SAFETY: the array owns its items, as a `Vec` does.
unsafe impl<T: Send> Send for HugeArray<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for HugeArray<T> {}

impl<T> HugeArray<T> {
    /// An array that is smaller than a huge page is an ordinary allocation.
    pub fn new(length: usize, item: impl Fn() -> T) -> Self {
        Self::mapped_from(HUGE_PAGE, length, item)
    }

    /// As `new`, for a model's one hot table, which is worth a huge page even if it fills only a part.
    pub fn hot(length: usize, item: impl Fn() -> T) -> Self {
        Self::mapped_from(HUGE_PAGE / 4, length, item)
    }

    fn mapped_from(fewest_bytes: usize, length: usize, item: impl Fn() -> T) -> Self {
        // A map never drops its items.
        const { assert!(!std::mem::needs_drop::<T>() && align_of::<T>() <= HUGE_PAGE) };
        let bytes = std::alloc::Layout::array::<T>(length).unwrap_or_else(|_| out_of_memory()).size();
        if bytes < fewest_bytes || !cfg!(target_os = "linux") {
            let mut items = collected((0..length).map(|_| item()));
            return HugeArray { items: NonNull::from(&mut items[..]), _owner: (items, None) };
        }
        // One more page leaves room to start on a boundary. What is never touched takes no memory.
        let mut map = MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE) + HUGE_PAGE)
            .unwrap_or_else(|_| out_of_memory());
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        let skipped = map.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        let first = NonNull::from(&mut map[skipped..skipped + bytes]).cast::<T>();
        // SAFETY: `first` is aligned, and has room for `length` items.
        (0..length).for_each(|index| unsafe { first.add(index).write(item()) });
        HugeArray { items: NonNull::slice_from_raw_parts(first, length), _owner: (Vec::new(), Some(map)) }
    }
}

impl<T> Deref for HugeArray<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the items were all written, and the owner keeps them in place and is never used.
        unsafe { self.items.as_ref() }
    }
}

impl<T> DerefMut for HugeArray<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { self.items.as_mut() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_its_items_at_any_size() {
        for length in [0, 5, HUGE_PAGE / 8, HUGE_PAGE / 4 + 1] {
            let mut array = HugeArray::hot(length, || 7u32);
            array.iter_mut().for_each(|item| *item += 1);
            assert_eq!(*array, vec![8; length]);
        }
    }
}
