//! The record stream: from files, lists and columns to batches of documents, on all threads.
//!
//! A `Source` gives splits: files, byte ranges of them, or row groups. Whichever thread is free reads the next
//! `Chunk` of a split, and then parses it into a `RecordBatch` while another thread reads on.
//!
//! # From a file to its batches
//!
//! `file::open` builds a chain, in which each link adds one thing. For `reviews.csv.gz`:
//!
//! | link | gives | here |
//! |---|---|---|
//! | `Contents` | the bytes, decompressed | it finds gzip's signature |
//! | `TextReader` | valid text, with line numbers | it decodes the first 256 KiB |
//! | `OpenText` | what that beginning says: the format, and a table's header | CSV, with `;` between cells |
//! | `Ranges` | byte ranges that any thread can read and decode by itself | none: gzip can only be read in order |
//! | `Parts` | pieces of text that end at a `Boundary`, from `Ranges` or else the `TextReader` | whole rows |
//! | a split in `formats` | a `Chunk` for each part, which parses it | `Csv` |
//!
//! A large `reviews.csv` goes the same way, but has `Ranges`, so its `TextReader` serves only for the header.
//!
//! # Archives
//!
//! If the `Contents` are a zip or a tar, `archive` lists the members. Each gives `Contents` of its own, and goes
//! down the chain as a file does. The members are read one after another, as one split.
//!
//! # Skipping
//!
//! Whatever cannot be read goes to `FileOptions::skip`, which returns the error, or under `on_error="skip"` its
//! message. The reader then goes on after the bad record, or ends the file, and the message travels to Python in
//! `Records::skipped`. A wrong option, such as a field that no record has, uses `FileOptions::error` and always fails.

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
pub use formats::json_keys;
pub use lines::{lines, numbered_lines};
pub use names::{Format, extension, folder_labels, format_of, is_data, is_documentation, printable};
pub use options::{Errors, FileOptions};
pub use records::places_of;
pub use stream::{Batches, Source, Split, stream};
