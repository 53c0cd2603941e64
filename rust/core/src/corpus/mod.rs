//! The record stream: from files, lists and columns to batches of documents, on all threads.
//!
//! A `Source` gives splits: files, byte ranges of them, or row groups. Whichever thread is free reads the next
//! `Chunk` of a split, and then parses it into a `RecordBatch` while another thread reads on.

mod archive;
mod batch;
mod binary;
mod boundary;
mod compress;
mod decode;
mod decompress;
mod divide;
mod file;
mod formats;
mod lines;
mod names;
mod options;
mod parts;
mod ranges;
mod records;
mod stream;

pub use archive::open_model_file;
pub use batch::{BATCH_BYTES, Chunk, Document, Edges, MAX_DOCUMENT_BYTES, RawRecords, RecordBatch, Records};
pub use boundary::SafeBoundary;
pub use compress::{Compression, Output, write_file};
pub use decode::{Part, TextReader};
pub use decompress::Contents;
pub use divide::divide;
pub use file::open;
pub use lines::{lines, numbered_lines};
pub use names::{Format, extension, folder_labels, format_of, is_data, printable};
pub use options::{Errors, FileOptions};
pub use records::places_of;
pub use stream::{Batches, Source, Split, stream};
