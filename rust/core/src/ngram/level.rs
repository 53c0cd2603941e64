//! The n-grams of one length: a level of a trie, in flat arrays.

use std::ops::Range;

use crate::Result;
use crate::store::{Array, Element, Reader, Writer};

/// Whole numbers in 32 bits, or in 64 for a corpus that could overflow those.
pub(super) enum Numbers {
    Narrow(Array<u32>),
    Wide(Array<u64>),
}

pub(super) trait Number: Element + Default {
    /// The caller has chosen a type that is wide enough.
    fn of(value: u64) -> Self;
    fn pack(values: Vec<Self>) -> Numbers;
}

impl Number for u32 {
    #[inline(always)]
    fn of(value: u64) -> u32 {
        value as u32
    }

    fn pack(values: Vec<u32>) -> Numbers {
        Numbers::Narrow(values.into())
    }
}

impl Number for u64 {
    #[inline(always)]
    fn of(value: u64) -> u64 {
        value
    }

    fn pack(values: Vec<u64>) -> Numbers {
        Numbers::Wide(values.into())
    }
}

impl Numbers {
    pub fn len(&self) -> usize {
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

    /// How many of these rising numbers are at most `value`.
    fn count_up_to(&self, value: u64) -> usize {
        match self {
            Numbers::Narrow(values) => values.partition_point(|&other| u64::from(other) <= value),
            Numbers::Wide(values) => values.partition_point(|&other| other <= value),
        }
    }

    fn is_sorted(&self) -> bool {
        match self {
            Numbers::Narrow(values) => values.is_sorted(),
            Numbers::Wide(values) => values.is_sorted(),
        }
    }

    fn write<'a>(&'a self, name: &str, writer: &mut Writer<'a>) {
        match self {
            Numbers::Narrow(values) => writer.array(name, values),
            Numbers::Wide(values) => writer.array(name, values),
        }
    }

    fn read(name: &str, reader: &Reader) -> Result<Numbers> {
        if reader.has::<u64>(name) {
            reader.array(name).map(Numbers::Wide)
        } else {
            reader.array(name).map(Numbers::Narrow)
        }
    }
}

/// Sorted by symbols, so the n-grams that extend one shorter n-gram, their parent, stand together.
pub(super) struct Level {
    /// Each n-gram's last symbol.
    pub symbols: Array<u32>,
    pub counts: Numbers,
    /// Where each parent's n-grams start, and then their total. All unigrams have one parent.
    pub starts: Numbers,
}

impl Level {
    pub fn children(&self, parent: usize) -> Range<usize> {
        self.starts.get(parent) as usize..self.starts.get(parent + 1) as usize
    }

    pub fn child(&self, parent: usize, symbol: u32) -> Option<usize> {
        let children = self.children(parent);
        Some(children.start + self.symbols[children].binary_search(&symbol).ok()?)
    }

    pub fn parent(&self, index: usize) -> usize {
        self.starts.count_up_to(index as u64) - 1
    }

    pub fn write<'a>(&'a self, length: usize, writer: &mut Writer<'a>) {
        writer.array(&format!("{length}.symbols"), &self.symbols);
        self.counts.write(&format!("{length}.counts"), writer);
        self.starts.write(&format!("{length}.starts"), writer);
    }

    pub fn read(length: usize, parents: usize, symbol_count: usize, reader: &Reader) -> Result<Level> {
        let symbols: Array<u32> = reader.array(&format!("{length}.symbols"))?;
        let counts = Numbers::read(&format!("{length}.counts"), reader)?;
        let starts = Numbers::read(&format!("{length}.starts"), reader)?;
        let consistent = counts.len() == symbols.len()
            && starts.len() == parents + 1
            && (starts.get(0), starts.get(parents)) == (0, symbols.len() as u64)
            && starts.is_sorted()
            && symbols.iter().all(|&symbol| (symbol as usize) < symbol_count);
        reader.require(consistent, "consistent n-gram arrays")?;
        Ok(Level { symbols, counts, starts })
    }
}
