//! A plain text file as a source of documents.

use std::path::Path;

use super::decode::TextReader;
use super::{BATCH_BYTES, Batch, CanPart, Chunk, MAX_DOCUMENT_BYTES, Source};
use crate::Result;
use crate::runtime::Job;

/// What makes one document of a plain file.
#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Line,
    File,
}

pub struct FileSource {
    reader: TextReader,
    unit: Unit,
    /// Read, but not yet handed out; `None` once all is.
    rest: Option<String>,
}

impl FileSource {
    pub fn open(path: &Path, unit: Unit) -> Result<FileSource> {
        Ok(FileSource { reader: TextReader::open(path)?, unit, rest: Some(String::new()) })
    }

    /// The next part of the file: up to the place that `last_break` finds, or else up to the end.
    fn take(&mut self, job: &Job, last_break: impl Fn(&str) -> Option<usize>) -> Result<Option<String>> {
        let Some(mut text) = self.rest.take() else { return Ok(None) };
        text.reserve(BATCH_BYTES + BATCH_BYTES / 2);
        loop {
            let searched = text.len();
            self.reader.fill(&mut text, searched + BATCH_BYTES, job)?;
            if self.reader.at_end() {
                return Ok(Some(text));
            }
            if let Some(at) = last_break(&text[searched..]) {
                self.rest = Some(text.split_off(searched + at));
                return Ok(Some(text));
            }
            if text.len() > MAX_DOCUMENT_BYTES {
                return Err(self
                    .reader
                    .error("a document is longer than the limit of 1 GiB; break it into lines"));
            }
        }
    }
}

fn last_parting(text: &str, can_part: CanPart<'_>) -> Option<usize> {
    let befores = text.chars().rev().skip(1);
    text.char_indices()
        .rev()
        .zip(befores)
        .find(|&((_, after), before)| can_part(before, after))
        .map(|((at, _), _)| at)
}

impl Source for FileSource {
    fn next(&mut self, job: &Job, can_part: Option<CanPart<'_>>) -> Result<Option<Chunk>> {
        Ok(match self.unit {
            Unit::Line => {
                self.take(job, |text| memchr::memrchr2(b'\n', b'\r', text.as_bytes()))?.map(Chunk::Lines)
            }
            Unit::File => self
                .take(job, |text| last_parting(text, can_part?))?
                .map(|text| Chunk::Ready(Batch { unfinished: self.rest.is_some(), ..Batch::single(text) })),
        })
    }
}
