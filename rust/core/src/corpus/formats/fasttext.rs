//! fastText's training format: a document a line, in which each word that starts with `__label__` is a label.

use crate::Result;
use crate::corpus::boundary::Boundary;
use crate::corpus::decode::Part;
use crate::corpus::lines::line_spans;
use crate::corpus::parts::{Parts, Position};
use crate::corpus::records::{BatchBuilder, json_string};
use crate::corpus::{Chunk, FileOptions, RecordBatch, SafeBoundary, Split};
use crate::runtime::Job;

const PREFIX: &str = "__label__";

pub struct FastText(pub Parts);

impl Split for FastText {
    fn next(&mut self, job: &Job, _: Option<SafeBoundary<'_>>) -> Result<Option<Chunk>> {
        self.0.next(Boundary::Line, job, parse)
    }

    fn has_ended(&self) -> bool {
        self.0.has_ended
    }
}

fn parse(options: &FileOptions, part: Part, _: Position, _: &Job) -> Result<RecordBatch> {
    let mut builder = BatchBuilder::new(options, &part.text, part.line);
    let (mut text, mut labels) = (String::new(), Vec::new());
    for span in line_spans(&part.text) {
        let line = &part.text[span.clone()];
        separate(line, &mut text, &mut labels);
        if !builder.is_valid(span.start, line)?
            || labels.is_empty() && !builder.keeps_without(span.start, PREFIX)?
        {
            continue;
        }
        builder.batch.push(text.trim());
        if options.records {
            let label = match labels[..] {
                [] => "null".into(),
                [only] => json_string(only),
                _ => serde_json::to_string(&labels).expect("strings are plain data"),
            };
            builder.push_facts(span.start, Some(&label), None);
        }
        if options.raw_records {
            builder.batch.raw.push(Some(line));
        }
    }
    Ok(builder.batch)
}

/// Fills `labels` with those of a line, and `text` with all the rest.
fn separate<'a>(line: &'a str, text: &mut String, labels: &mut Vec<&'a str>) {
    // Text from the web may have a no-break space after a label, and Chinese an ideographic one.
    let is_space = char::is_whitespace;
    text.clear();
    labels.clear();
    let mut copied = 0;
    for (start, _) in line.match_indices(PREFIX) {
        if start >= copied && (start == 0 || line[..start].ends_with(is_space)) {
            let end = line[start..].find(is_space).map_or(line.len(), |length| start + length);
            labels.push(&line[start + PREFIX.len()..end]);
            *text += &line[copied..start];
            copied = line.len() - line[end..].trim_start_matches(is_space).len();
        }
    }
    *text += &line[copied..];
}
