//! Streams a model's arrays out, hashing on the way, without copying them.

use std::cmp::Reverse;
use std::path::Path;

use safetensors::Dtype;
use serde::Serialize;
use serde_json::json;
use xxhash_rust::xxh3::Xxh3;

use super::{
    Array, CHECKSUM_NAME, CHECKSUM_SIZE, Description, Element, FORMAT_VERSION, METADATA_KEY, STEP,
    write_atomically,
};
use crate::runtime::{Job, release_if_over_limit};
use crate::{Error, Result};

struct Tensor<'a> {
    name: String,
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: &'a [u8],
}

pub struct Writer<'a> {
    description: Description,
    tensors: Vec<Tensor<'a>>,
}

impl<'a> Writer<'a> {
    pub fn new(kind: &str) -> Self {
        let settings = Default::default();
        Writer {
            description: Description { kind: kind.into(), version: FORMAT_VERSION, settings },
            tensors: vec![],
        }
    }

    pub fn setting(&mut self, name: &str, value: &impl Serialize) {
        let value = serde_json::to_value(value).expect("settings are plain data");
        self.description.settings.insert(name.into(), value);
    }

    pub fn array<T: Element>(&mut self, name: &str, items: &'a [T]) {
        self.tensor(name, vec![items.len()], items);
    }

    pub fn matrix<T: Element>(&mut self, name: &str, items: &'a [T], columns: usize) {
        self.tensor(name, vec![items.len() / columns, columns], items);
    }

    fn tensor<T: Element>(&mut self, name: &str, shape: Vec<usize>, items: &'a [T]) {
        let bytes = bytemuck::cast_slice(items);
        self.tensors.push(Tensor { name: name.into(), dtype: T::DTYPE, shape, bytes });
        // The layout allows no gaps, so only widest-first keeps every array aligned.
        self.tensors.sort_by_key(|tensor| Reverse(tensor.dtype.bitsize()));
    }

    fn header(&self) -> Vec<u8> {
        let description = serde_json::to_string(&self.description).expect("settings are plain data");
        let mut entries = json!({ "__metadata__": { METADATA_KEY: description } });
        let (name, bytes) = (CHECKSUM_NAME.into(), &[0; CHECKSUM_SIZE]);
        let checksum = Tensor { name, dtype: Dtype::U8, shape: vec![CHECKSUM_SIZE], bytes };
        let mut start = 0;
        for Tensor { name, dtype, shape, bytes } in self.tensors.iter().chain([&checksum]) {
            let end = start + bytes.len();
            entries[name] = json!({ "dtype": dtype, "shape": shape, "data_offsets": [start, end] });
            start = end;
        }
        let mut text = entries.to_string().into_bytes();
        // Spaces move the first array to a cache line.
        text.resize((text.len() + 8).next_multiple_of(64) - 8, b' ');
        [&(text.len() as u64).to_le_bytes()[..], &text].concat()
    }

    pub fn size(&self) -> usize {
        self.header().len()
            + self.tensors.iter().map(|tensor| tensor.bytes.len()).sum::<usize>()
            + CHECKSUM_SIZE
    }

    /// Gives the container's `size()` bytes to `output`, a part at a time.
    pub fn stream(&self, job: &Job, mut output: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        job.begin("saving", Some(self.size() as u64));
        let header = self.header();
        let mut hasher = Xxh3::new();
        let sections = std::iter::once(&header[..]).chain(self.tensors.iter().map(|tensor| tensor.bytes));
        for part in sections.flat_map(|bytes| bytes.chunks(STEP)) {
            hasher.update(part);
            output(part)?;
            job.advance(part.len() as u64);
            job.check()?;
        }
        output(&hasher.digest().to_le_bytes())
    }

    /// The file's bytes, which go to a temporary file if they are past the memory budget.
    pub fn to_array(&self, job: &Job) -> Result<Array<u8>> {
        Array::filled(self.size(), |bytes| self.fill(bytes, job))
    }

    /// `bytes` has the length `size`.
    pub fn fill(&self, mut bytes: &mut [u8], job: &Job) -> Result<()> {
        self.stream(job, |part| {
            bytes.split_off_mut(..part.len()).expect("`size` counts all bytes").copy_from_slice(part);
            release_if_over_limit();
            Ok(())
        })
    }

    pub fn save(&self, path: &Path, job: &Job) -> Result<()> {
        write_atomically(path, |file| self.stream(job, |part| file.write_all(part).map_err(Error::io(path))))
    }
}
