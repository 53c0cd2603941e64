//! An immutable flat array, owned or memory-mapped.

use std::ops::{Deref, Range};
use std::sync::Arc;

use memmap2::Mmap;
use safetensors::Dtype;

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

elements!(u8 => U8, u32 => U32, u64 => U64, f32 => F32, f64 => F64);

pub struct Array<T>(Storage<T>);

enum Storage<T> {
    Owned(Vec<T>),
    Mapped(Arc<Mmap>, Range<usize>),
}

impl<T: Element> Array<T> {
    pub(super) fn mapped(map: Arc<Mmap>, bytes: Range<usize>) -> Self {
        Array(Storage::Mapped(map, bytes))
    }
}

impl<T> From<Vec<T>> for Array<T> {
    fn from(items: Vec<T>) -> Self {
        Array(Storage::Owned(items))
    }
}

impl<T: Element> Deref for Array<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Storage::Owned(items) => items,
            Storage::Mapped(map, bytes) => bytemuck::cast_slice(&map[bytes.clone()]),
        }
    }
}
