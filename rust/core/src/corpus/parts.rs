//! A file's text in parts that end at boundaries, whether the file can be read at any place or only in order.

use std::sync::Arc;

use super::boundary::Boundary;
use super::decode::{Part, TextReader};
use super::ranges::{Ranges, UnreadRange};
use super::{BATCH_BYTES, Chunk, FileOptions, RecordBatch};
use crate::Result;
use crate::runtime::Job;

pub(super) struct Parts {
    pub options: Arc<FileOptions>,
    reader: Reader,
    /// How large a part of a file in byte ranges is.
    pub range_bytes: u64,
    is_first: bool,
    pub has_ended: bool,
}

enum Reader {
    Ranges(Ranges),
    InOrder(Box<TextReader>),
}

enum Text {
    Unread(UnreadRange),
    Read(Part),
}

/// What a format's parser is told about a part.
pub(super) struct Position {
    /// Whether it is the first of the file.
    pub is_first: bool,
    /// Whether it is the last of the split, and of the file.
    pub ends_split: bool,
    pub ends_file: bool,
    /// Whether the file goes on, but is too damaged to read.
    pub is_cut_off: bool,
}

impl Parts {
    pub fn new(beginning: TextReader, ranges: Option<Ranges>, options: Arc<FileOptions>) -> Parts {
        let reader = ranges.map_or_else(|| Reader::InOrder(Box::new(beginning)), Reader::Ranges);
        Parts {
            is_first: options.start == 0,
            options,
            reader,
            range_bytes: BATCH_BYTES as u64,
            has_ended: false,
        }
    }

    /// The next part, as a chunk that `parse` will make a batch of.
    pub fn next(
        &mut self,
        boundary: Boundary<'_>,
        job: &Job,
        parse: impl FnOnce(&FileOptions, Part, Position, &Job) -> Result<RecordBatch> + Send + 'static,
    ) -> Result<Option<Chunk>> {
        if self.has_ended {
            return Ok(None);
        }
        let (text, bytes, start, damage) = match &mut self.reader {
            Reader::Ranges(ranges) => {
                let unread = ranges.next(self.range_bytes, boundary, job)?;
                self.has_ended = ranges.has_ended();
                let (start, end) = (unread.range.start, unread.range.end);
                (Text::Unread(unread), (end - start) as usize, Some(start), None)
            }
            Reader::InOrder(reader) => {
                let part = reader.take_through(job, |text| boundary.last_in(text))?;
                self.has_ended = reader.at_end();
                let bytes = part.text.len();
                (Text::Read(part), bytes, None, reader.damage.take())
            }
        };
        let position = Position {
            is_first: std::mem::take(&mut self.is_first),
            ends_split: self.has_ended,
            ends_file: self.has_ended && self.options.end.is_none(),
            is_cut_off: damage.is_some(),
        };
        let options = self.options.clone();
        Ok(Some(Chunk::new(bytes, move |job| {
            let part = match text {
                Text::Unread(range) => range.read(job)?,
                Text::Read(part) => part,
            };
            let mut batch = parse(&options, part, position, job)?;
            // The parser leaves a start of 0 if the part starts at a record.
            batch.records.start = batch.records.start.and(start);
            batch.records.skipped.extend(damage);
            Ok(batch)
        })))
    }
}
