//! Counts in a byte each. The few that do not fit are listed apart.

use crate::Result;
use crate::runtime::{Grow, zeroed};
use crate::store::{Array, Reader, Writer};

/// In `small`, this says to look in `large`.
pub(super) const LARGE: u8 = u8::MAX;

#[derive(Clone)]
pub(super) struct Counts {
    pub small: Array<u8>,
    /// Pairs of a place and its count, in order.
    large: Array<u64>,
}

impl Counts {
    #[inline(always)]
    pub fn get(&self, at: usize) -> u32 {
        if self.small[at] == LARGE { self.get_large(at) } else { self.small[at].into() }
    }

    #[cold]
    fn get_large(&self, at: usize) -> u32 {
        let (pairs, _) = self.large.as_chunks::<2>();
        pairs
            .binary_search_by_key(&(at as u64), |pair| pair[0])
            .map_or(LARGE.into(), |at| pairs[at][1] as u32)
    }

    pub fn write<'a>(&'a self, prefix: &str, writer: &mut Writer<'a>) {
        writer.array(&format!("{prefix}counts"), &self.small);
        writer.array(&format!("{prefix}large_counts"), &self.large);
    }

    pub fn read(prefix: &str, reader: &Reader) -> Result<Counts> {
        let small = reader.array(&format!("{prefix}counts"))?;
        Ok(Counts { small, large: reader.array(&format!("{prefix}large_counts"))? })
    }
}

/// Counts while they are filled in, in any order.
pub(super) struct CountsBuilder {
    small: Vec<u8>,
    large: Vec<[u64; 2]>,
}

impl CountsBuilder {
    pub fn new(length: usize) -> CountsBuilder {
        CountsBuilder { small: zeroed(length), large: Vec::new() }
    }

    #[inline(always)]
    pub fn set(&mut self, at: usize, count: u32) {
        self.small[at] = count.min(LARGE.into()) as u8;
        if count >= LARGE.into() {
            self.large.push([at as u64, count.into()]);
        }
    }

    pub fn append(&mut self, other: CountsBuilder) {
        let base = self.small.len() as u64;
        self.small.grown_for(other.small.len()).extend(other.small);
        self.large.extend(other.large.into_iter().map(|[at, count]| [base + at, count]));
    }

    pub fn finish(mut self) -> Counts {
        self.large.sort_unstable();
        Counts { small: self.small.into(), large: self.large.into_flattened().into() }
    }
}
