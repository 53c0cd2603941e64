//! An immutable flat array, owned or memory-mapped.

use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::Arc;

use memmap2::Mmap;
use safetensors::Dtype;

use crate::Result;
use crate::runtime::Buffer;

pub trait Element: bytemuck::Pod + Send + Sync {
    const DTYPE: Dtype;
}

macro_rules! elements {
    ($($type:ty => $dtype:ident),*) => {
        $(impl Element for $type {
            const DTYPE: Dtype = Dtype::$dtype;
        })*
    };
}

elements!(u8 => U8, u16 => U16, u32 => U32, u64 => U64, f32 => F32, f64 => F64);

/// Clones share the items.
#[derive(Clone)]
pub struct Array<T> {
    /// Kept beside its owner so that reading costs no more than reading a slice.
    items: NonNull<[T]>,
    _owner: Arc<dyn Send + Sync>,
}

// SAFETY: the items are only ever read, and their owner can be dropped on any thread.
unsafe impl<T: Element> Send for Array<T> {}
// SAFETY: as above.
unsafe impl<T: Element> Sync for Array<T> {}

impl<T: Element> Array<T> {
    /// Some of an array of bytes, which must be aligned for `T`.
    pub(super) fn within(whole: &Array<u8>, bytes: Range<usize>) -> Self {
        Array { items: bytemuck::cast_slice(&whole[bytes]).into(), _owner: whole._owner.clone() }
    }
}

impl Array<u8> {
    /// Bytes that are aligned for any element. They are in memory within the budget, and in a temporary file past it.
    pub(super) fn filled(length: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Array<u8>> {
        let mut words = Buffer::<u64>::zeroed(length.div_ceil(size_of::<u64>()))?;
        fill(&mut bytemuck::cast_slice_mut(&mut words)[..length])?;
        let owner = Arc::new(words);
        Ok(Array { items: bytemuck::cast_slice(&owner)[..length].into(), _owner: owner })
    }
}

impl From<Mmap> for Array<u8> {
    fn from(map: Mmap) -> Self {
        let owner = Arc::new(map);
        Array { items: owner[..].into(), _owner: owner }
    }
}

impl<T: Element> From<Vec<T>> for Array<T> {
    fn from(items: Vec<T>) -> Self {
        Buffer::from(items).into()
    }
}

impl<T: Element> From<Buffer<T>> for Array<T> {
    fn from(items: Buffer<T>) -> Self {
        let owner = Arc::new(items);
        Array { items: owner[..].into(), _owner: owner }
    }
}

impl<T: Element> Deref for Array<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the owner keeps the items in place, and nothing can borrow it mutably.
        unsafe { self.items.as_ref() }
    }
}
