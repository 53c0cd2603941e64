//! Plain text, by sentence, by line, by paragraph or whole.

use std::ops::Range;

use crate::Result;
use crate::corpus::boundary::Boundary;
use crate::corpus::decode::{INVALID, Part, invalid_bytes};
use crate::corpus::lines::{count_line_ends, line_spans};
use crate::corpus::options::{OnError, Unit};
use crate::corpus::parts::{Parts, Position};
use crate::corpus::records::{BatchBuilder, json_string};
use crate::corpus::{Chunk, FileOptions, RecordBatch, SafeBoundary, Split};
use crate::runtime::Job;
use crate::sentences::{Splitter, unwrapped};

pub struct Plain(pub Parts);

pub fn plain_boundary<'a>(unit: Unit, is_safe_boundary: Option<SafeBoundary<'a>>) -> Boundary<'a> {
    match unit {
        Unit::Sentence => Boundary::Sentence,
        Unit::Line => Boundary::Line,
        Unit::Paragraph => Boundary::Paragraph,
        Unit::File => is_safe_boundary.map_or(Boundary::Nowhere, Boundary::Token),
    }
}

impl Split for Plain {
    fn next(&mut self, job: &Job, is_safe_boundary: Option<SafeBoundary<'_>>) -> Result<Option<Chunk>> {
        self.0.next(plain_boundary(self.0.options.unit, is_safe_boundary), job, parse)
    }

    fn has_ended(&self) -> bool {
        self.0.has_ended
    }
}

fn parse(
    options: &FileOptions,
    Part { text, line }: Part,
    position: Position,
    _: &Job,
) -> Result<RecordBatch> {
    let is_whole_file = options.unit == Unit::File;
    let (resumed, unfinished) = (is_whole_file && !position.is_first, is_whole_file && !position.ends_file);
    if (resumed || unfinished) && options.on_error == OnError::Skip {
        // The document's other parts are in use already, so it cannot be skipped.
        if position.is_cut_off {
            return Err(
                options.error(line, "the data is cut off or damaged, within a document that has been begun")
            );
        }
        if text.contains(INVALID) {
            return Err(options.error(line, invalid_bytes(options.encoding()?)));
        }
    }
    let spans: Vec<_> = match options.unit {
        Unit::Sentence => Splitter::new(None).spans(&text).collect(),
        Unit::Line => line_spans(&text).collect(),
        Unit::Paragraph => paragraph_spans(&text),
        Unit::File if position.is_cut_off => Vec::new(),
        Unit::File => std::iter::once(0..text.len()).collect(),
    };
    let label =
        options.label_field.as_ref().map(|_| options.folder.as_deref().map_or("null".into(), json_string));
    let mut builder = BatchBuilder::new(options, &text, line);
    // Within a long document, a part may end anywhere.
    builder.is_padded &= !resumed && !unfinished;
    for (index, span) in spans.into_iter().enumerate() {
        if builder.is_valid(span.start, &text[span.clone()])? {
            if options.records && !(resumed && index == 0) {
                builder.push_facts(span.start, label.as_deref(), None);
            }
            builder.batch.spans.push(span);
        }
    }
    let mut batch = builder.batch;
    if options.unit == Unit::Sentence {
        std::mem::take(&mut batch.spans).into_iter().for_each(|span| batch.push(&unwrapped(&text[span])));
        return Ok(batch);
    }
    Ok(RecordBatch { text, resumed, unfinished, ..batch })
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
