//! From files to batches of documents.

mod batch;
mod compress;
mod decode;
mod decompress;
mod file;
mod formats;
mod lines;
mod options;
mod records;

pub use batch::{BATCH_BYTES, Batch, Chunk, Document, Edges, MAX_DOCUMENT_BYTES};
pub use compress::{Output, write_file};
pub use decode::{Part, TextReader};
pub use decompress::Contents;
pub use file::{divisible, open};
pub use lines::{lines, numbered_lines};
pub use options::{Errors, FileOptions};
pub use records::Record;

use crate::Result;
use crate::runtime::Job;

/// Whether text may be parted between two characters without changing how either side is cut.
pub type CanPart<'a> = &'a (dyn Fn(char, char) -> bool + Sync);

/// Texts, read once, on the thread that made the job.
pub trait Source {
    /// Given `can_part`, a source may spread a long document over several chunks.
    fn next(&mut self, job: &Job, can_part: Option<CanPart<'_>>) -> Result<Option<Chunk>>;

    /// The total of what `next` reports to `Job::advance`, where it is known.
    fn size(&self) -> Option<u64> {
        None
    }
}
