//! A table of vectors that all threads update at once, without locks (Hogwild: Niu et al., 2011).

use crate::runtime::with_capacity;

/// Floats in a cache line.
pub(super) const LINE: usize = 16;

pub(super) type Row = *mut f32;

#[derive(Default)]
pub struct Weights {
    buffer: Vec<f32>,
    /// Where row 0 starts in `buffer`, so that no vector load straddles two cache lines.
    first: usize,
    rows: usize,
    size: usize,
    /// Rows are padded with zeros, which training keeps at zero, to whole cache lines.
    stride: usize,
}

impl Weights {
    /// `None` if there is not that much memory.
    pub fn zeros(rows: usize, size: usize) -> Option<Weights> {
        let stride = size.next_multiple_of(LINE);
        let buffer: Vec<f32> = bytemuck::try_zeroed_vec(rows.checked_mul(stride)?.checked_add(LINE)?).ok()?;
        let first = buffer.as_ptr().addr().wrapping_neg() / size_of::<f32>() % LINE;
        Some(Weights { buffer, first, rows, size, stride })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn row(&self, id: u32) -> &[f32] {
        &self.buffer[self.first + id as usize * self.stride..][..self.size]
    }

    pub fn row_mut(&mut self, id: u32) -> &mut [f32] {
        &mut self.buffer[self.first + id as usize * self.stride..][..self.size]
    }

    /// The rows, in groups of `count` that can go to different threads.
    pub fn groups(&mut self, count: usize) -> impl Iterator<Item = impl Iterator<Item = &mut [f32]> + Send> {
        let (size, stride) = (self.size, self.stride);
        let table = &mut self.buffer[self.first..][..self.rows * stride];
        table
            .chunks_mut(count * stride)
            .map(move |group| group.chunks_mut(stride).map(move |row| &mut row[..size]))
    }

    pub(super) fn share(&mut self) -> Shared<'_> {
        let start = self.buffer[self.first..].as_mut_ptr();
        Shared {
            start,
            rows: self.rows,
            size: self.size,
            stride: self.stride,
            table: std::marker::PhantomData,
        }
    }

    /// The rows, one after another without padding.
    pub fn to_dense(&mut self) -> Vec<f32> {
        let mut dense = with_capacity(self.rows * self.size);
        self.groups(1).flatten().for_each(|row| dense.extend_from_slice(row));
        dense
    }

    /// As `to_dense`, but reusing the table's own memory.
    pub fn into_dense(mut self) -> Vec<f32> {
        for row in 0..self.rows {
            let start = self.first + row * self.stride;
            self.buffer.copy_within(start..start + self.size, row * self.size);
        }
        self.buffer.truncate(self.rows * self.size);
        self.buffer.shrink_to_fit();
        self.buffer
    }
}

#[derive(Clone, Copy)]
pub(super) struct Shared<'a> {
    start: *mut f32,
    rows: usize,
    size: usize,
    stride: usize,
    table: std::marker::PhantomData<&'a mut [f32]>,
}

// SAFETY: this is formally a data race, and so undefined behaviour in Rust's memory model. We accept it, as lock-free
// SGD does. The floats go only through raw pointers, every bit pattern is a float, and no address depends on one, so in
// practice the worst that a race does is lose an update.
unsafe impl Sync for Shared<'_> {}

impl Shared<'_> {
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of floats in a row, less its padding.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size
    }

    /// Valid for reading and writing `size()` floats, and up to the end of their last cache line.
    #[inline(always)]
    pub fn row(&self, id: u32) -> Row {
        assert!((id as usize) < self.rows);
        self.start.wrapping_add(id as usize * self.stride)
    }
}
