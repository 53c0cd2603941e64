//! The model container: the safetensors layout, with a kind, a format version and a checksum.
//!
//! The header has one metadata key, `textmill`, which holds a `Description` as JSON. The last tensor,
//! `checksum`, is the XXH3-64 of every byte before it.

mod array;
mod atomic;
mod positioned;
mod reader;
mod writer;

use serde::{Deserialize, Serialize};

pub use array::{Array, Element};
pub use atomic::{replace_file, write_atomically};
pub use positioned::{BlockWriter, read_exact_at};
pub use reader::{Reader, SMALLEST_MAPPED};
pub use writer::Writer;

use crate::Result;
use crate::runtime::Job;

const FORMAT_VERSION: u32 = 1;
const METADATA_KEY: &str = "textmill";
const CHECKSUM_NAME: &str = "checksum";
const CHECKSUM_SIZE: usize = 8;
/// How much is written or hashed between two looks at Ctrl-C.
const STEP: usize = 4 << 20;

#[cfg(target_endian = "big")]
compile_error!("model files are little-endian and are used in place");

#[derive(Serialize, Deserialize)]
struct Description {
    kind: String,
    version: u32,
    settings: serde_json::Map<String, serde_json::Value>,
}

/// What can live in a container.
pub trait Stored {
    fn write<'a>(&'a self, writer: &mut Writer<'a>);

    /// Checks all that later code relies on: a matching checksum does not make a file honest.
    fn read(reader: &Reader, job: &Job) -> Result<Self>
    where
        Self: Sized;
}
