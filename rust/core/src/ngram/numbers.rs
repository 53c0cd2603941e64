//! Counts, in as few bits as they need.

use crate::Result;
use crate::runtime::Buffer;
use crate::store::{Array, Element, Reader, Writer};

/// Whole numbers in 32 bits, or in 64 for a corpus that could overflow those.
pub enum Numbers {
    Narrow(Array<u32>),
    Wide(Array<u64>),
}

pub(super) trait Number: Element + Default {
    /// The caller has chosen a type that is wide enough.
    fn of(value: u64) -> Self;
    fn pack(values: Buffer<Self>) -> Numbers;
}

impl Number for u32 {
    #[inline(always)]
    fn of(value: u64) -> u32 {
        value as u32
    }

    fn pack(values: Buffer<u32>) -> Numbers {
        Numbers::Narrow(values.into())
    }
}

impl Number for u64 {
    #[inline(always)]
    fn of(value: u64) -> u64 {
        value
    }

    fn pack(values: Buffer<u64>) -> Numbers {
        Numbers::Wide(values.into())
    }
}

impl Numbers {
    pub(super) fn len(&self) -> usize {
        match self {
            Numbers::Narrow(values) => values.len(),
            Numbers::Wide(values) => values.len(),
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> u64 {
        match self {
            Numbers::Narrow(values) => values[index].into(),
            Numbers::Wide(values) => values[index],
        }
    }

    pub(super) fn write<'a>(&'a self, name: &str, writer: &mut Writer<'a>) {
        match self {
            Numbers::Narrow(values) => writer.array(name, values),
            Numbers::Wide(values) => writer.array(name, values),
        }
    }

    pub(super) fn read(name: &str, reader: &Reader) -> Result<Numbers> {
        if reader.has::<u64>(name) {
            reader.array(name).map(Numbers::Wide)
        } else {
            reader.array(name).map(Numbers::Narrow)
        }
    }
}
