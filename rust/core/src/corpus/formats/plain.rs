//! Plain text, by line, by paragraph or whole.

use std::ops::Range;

use crate::Result;
use crate::corpus::decode::{Part, TextReader};
use crate::corpus::lines::{LineFinder, count_line_ends, is_blank, line_spans};
use crate::corpus::options::Unit;
use crate::corpus::{BATCH_BYTES, Batch, CanPart, Chunk, Record, Source};
use crate::runtime::Job;

pub struct Plain {
    reader: TextReader,
    started: bool,
    finished: bool,
}

impl Plain {
    pub fn new(reader: TextReader) -> Plain {
        Plain { started: reader.options.start > 0, finished: false, reader }
    }
}

impl Source for Plain {
    fn next(&mut self, job: &Job, can_part: Option<CanPart<'_>>) -> Result<Option<Chunk>> {
        if self.finished {
            return Ok(None);
        }
        let (unit, records) = (self.reader.options.unit, self.reader.options.records);
        let Part { text, line } = match unit {
            Unit::Line => self.reader.take_lines(job)?,
            Unit::Paragraph => self.reader.take_through(job, last_blank_line)?,
            Unit::File => self.reader.take_through(job, |text| last_parting(text, can_part?))?,
        };
        self.finished = self.reader.at_end();
        let resumed = std::mem::replace(&mut self.started, true) && unit == Unit::File;
        let unfinished = unit == Unit::File && (!self.finished || self.reader.options.end.is_some());
        Ok(Some(Chunk::Unparsed(Box::new(move || {
            let spans: Vec<_> = match unit {
                Unit::Line => line_spans(&text).collect(),
                Unit::Paragraph => paragraph_spans(&text),
                Unit::File => std::iter::once(0..text.len()).collect(),
            };
            let mut lines = LineFinder::new(&text, line);
            let record = |span: &Range<usize>| Record {
                line: lines.line_of(span.start),
                label: None,
                id: None,
                whole: None,
            };
            let records = if records { spans.iter().map(record).collect() } else { Vec::new() };
            Ok(Batch { text, spans, list_ends: None, resumed, unfinished, records })
        }))))
    }
}

fn paragraph_spans(text: &str) -> Vec<Range<usize>> {
    let mut paragraphs: Vec<Range<usize>> = Vec::new();
    for line in line_spans(text) {
        match paragraphs.last_mut() {
            Some(last) if count_line_ends(&text[last.end..line.start]) == 1 => last.end = line.end,
            _ => paragraphs.push(line),
        }
    }
    paragraphs
}

fn last_blank_line(text: &str) -> Option<usize> {
    let ends = || memchr::memrchr_iter(b'\n', text.as_bytes());
    ends().zip(ends().skip(1)).find(|&(end, before)| is_blank(&text[before..end])).map(|(end, _)| end + 1)
}

fn last_parting(text: &str, can_part: CanPart<'_>) -> Option<usize> {
    // Near the end only: an endless word would be read through again each time that it doubles.
    let mut pairs = text.char_indices().rev().zip(text.chars().rev().skip(1)).take(4 * BATCH_BYTES);
    pairs.find(|&((_, after), before)| can_part(before, after)).map(|((at, _), _)| at)
}
