//! Reads the numbers and strings of a model file, in order.
//!
//! A compressed file's length is unknown until its end. So no size that a file states is ever reserved: arrays grow
//! as their bytes arrive, and a false size ends as a file that is cut off.

use std::fmt::Display;

use bytemuck::Pod;

use crate::corpus::{Contents, FileOptions, open_model_file};
use crate::runtime::{Grow, Job};
use crate::{Error, Result};

const PART_BYTES: usize = 128 << 10;

pub(super) struct ModelFile<'a> {
    pub name: String,
    pub job: &'a Job,
    contents: Contents,
    buffer: Vec<u8>,
    /// How much of the buffer has been read.
    position: usize,
}

impl<'a> ModelFile<'a> {
    pub fn open(options: &FileOptions, job: &'a Job) -> Result<Self> {
        let contents = open_model_file(options, job).map_err(Error::in_model_file)?;
        Ok(ModelFile::over(contents, options, job))
    }

    pub fn over(contents: Contents, options: &FileOptions, job: &'a Job) -> Self {
        let name = options.name().display().to_string();
        ModelFile { name, job, contents, buffer: Vec::new(), position: 0 }
    }

    /// At least the next `length` bytes, if there are that many. They are still to be read.
    pub fn peek(&mut self, length: usize) -> Result<&[u8]> {
        if self.buffer.len() - self.position < length {
            self.buffer.drain(..std::mem::take(&mut self.position));
            let buffer = self.buffer.grown_for(length + PART_BYTES);
            self.contents.fill(buffer, length, self.job).map_err(Error::in_model_file)?;
        }
        Ok(&self.buffer[self.position..])
    }

    fn bytes(&mut self, length: usize) -> Result<&[u8]> {
        let available = self.peek(length)?.len();
        self.require(available >= length, "it is cut off")?;
        self.position += length;
        Ok(&self.buffer[self.position - length..self.position])
    }

    pub fn number<T: Pod>(&mut self) -> Result<T> {
        self.bytes(size_of::<T>()).map(bytemuck::pod_read_unaligned)
    }

    pub fn flag(&mut self) -> Result<bool> {
        let byte: u8 = self.number()?;
        self.require(byte <= 1, "a flag is neither true nor false")?;
        Ok(byte == 1)
    }

    pub fn numbers<T: Pod>(&mut self, count: usize) -> Result<Vec<T>> {
        let mut numbers = Vec::new();
        while numbers.len() < count {
            let more = (count - numbers.len()).min(PART_BYTES / size_of::<T>());
            let bytes = self.bytes(more * size_of::<T>())?.chunks_exact(size_of::<T>());
            numbers.grown_for(more).extend(bytes.map(bytemuck::pod_read_unaligned::<T>));
        }
        numbers.shrink_to_fit();
        Ok(numbers)
    }

    pub fn skip(&mut self, length: usize) -> Result<()> {
        (0..length)
            .step_by(PART_BYTES)
            .try_for_each(|done| self.bytes((length - done).min(PART_BYTES)).map(drop))
    }

    /// The bytes before the next NUL.
    pub fn string(&mut self) -> Result<&[u8]> {
        let mut length = 0;
        loop {
            let unsearched = &self.peek(length + 1)?[length..];
            match memchr::memchr(0, unsearched) {
                None if !unsearched.is_empty() => length += unsearched.len(),
                end => {
                    length += end.unwrap_or(0);
                    return Ok(&self.bytes(length + 1)?[..length]);
                }
            }
        }
    }

    /// Reads past the model's end, which is where a compressed file's checksum is tested.
    pub fn finish(&mut self) -> Result<()> {
        self.peek(1).map(drop)
    }

    pub fn require(&self, holds: bool, otherwise: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.damaged(otherwise)) }
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        Error::Format(format!("{} is damaged: {cause}; fetch or save it again", self.name))
    }
}
