//! Divides a large file into splits for a cluster's workers.

use super::boundary::Boundary;
use super::file::{OpenText, binary_complaint};
use super::options::{Missing, OnError};
use super::{
    BATCH_BYTES, Batches, Contents, FileOptions, RecordBatch, SafeBoundary, Source, Split, archive, open,
    stream,
};
use crate::Result;
use crate::runtime::Job;

/// Where each split but the first starts, so that they have about `size` bytes. None, if the file is one split.
pub fn divide(
    options: FileOptions,
    size: u64,
    is_safe_boundary: Option<SafeBoundary<'_>>,
    job: &Job,
) -> Result<Vec<u64>> {
    let mut contents = Contents::open(&options, job)?;
    if archive::kind(&mut contents, &options, job)?.is_some()
        || binary_complaint(&mut contents, &options, job)?.is_some()
    {
        return Ok(Vec::new());
    }
    let text = OpenText::open(contents, options.clone(), job)?;
    let (Some(mut ranges), boundary) = (text.ranges(is_safe_boundary)?, text.boundary(is_safe_boundary))
    else {
        return Ok(Vec::new());
    };
    let mut starts = Vec::new();
    if let Boundary::Row(_) = boundary {
        // Only reading all the rows proves where they start.
        let mut source = OneSplit(Some(text.into_split(Some(ranges), Some(size.min(BATCH_BYTES as u64)))));
        let keep = |start: Option<u64>| {
            starts.extend(start.filter(|start| start - starts.last().unwrap_or(&0) >= size));
            Ok(())
        };
        stream(&mut source, None, job, |_| (), |(), batch: &mut RecordBatch| Ok(batch.records.start), keep)?;
        return Ok(starts);
    }
    if !options.text_fields.is_empty()
        && (options.missing != Missing::Error || options.on_error == OnError::Skip)
    {
        require_fields(options, job)?;
    }
    while !ranges.has_ended() {
        starts.push(ranges.next(size, boundary, job)?.range.end);
    }
    starts.pop();
    Ok(starts)
}

/// A split cannot tell a misspelt field from one that its records lack. This reads until a record has them all.
fn require_fields(options: FileOptions, job: &Job) -> Result<()> {
    let mut source = OneSplit(Some(open(FileOptions { missing: Missing::Skip, ..options })));
    let mut batches = Batches::default();
    while batches.next(&mut source, job)?.is_some_and(|batch| batch.spans.is_empty()) {}
    Ok(())
}

struct OneSplit(Option<Box<dyn Split>>);

impl Source for OneSplit {
    fn next_split(&mut self) -> Result<Option<Box<dyn Split>>> {
        Ok(self.0.take())
    }
}
