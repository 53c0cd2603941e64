//! JSON Lines, with an object a line; and one JSON array of objects.

use std::borrow::Cow;
use std::ops::Range;

use super::json::{element_spans, find_field, json_keys, read_object, repair, unquote};
use crate::Result;
use crate::corpus::boundary::Boundary;
use crate::corpus::decode::Part;
use crate::corpus::lines::{LineFinder, count_line_ends, line_spans, lines};
use crate::corpus::options::{Missing, OnError};
use crate::corpus::parts::{Parts, Position};
use crate::corpus::records::BatchBuilder;
use crate::corpus::{Chunk, FileOptions, RecordBatch, SafeBoundary, Split};
use crate::runtime::{Grow, Job, Relay};

#[derive(Clone, Copy, PartialEq)]
pub enum JsonLayout {
    Lines,
    Array,
    /// One object after another, each over several lines.
    Indented,
}

impl JsonLayout {
    pub fn of(beginning: &str) -> JsonLayout {
        match lines(beginning).next().unwrap_or("").trim() {
            "{" => JsonLayout::Indented,
            line if line.starts_with('[') => JsonLayout::Array,
            _ => JsonLayout::Lines,
        }
    }

    fn spans(self, text: &str) -> Box<dyn Iterator<Item = Range<usize>> + '_> {
        match self {
            JsonLayout::Lines => Box::new(line_spans(text)),
            _ => Box::new(element_spans(text).map(|(span, _)| span)),
        }
    }
}

/// The first sound record: its line, its keys, and which of the fields it has.
struct FirstRecord {
    line: u64,
    keys: Vec<String>,
    has_field: Vec<bool>,
}

impl FirstRecord {
    fn find(options: &FileOptions, layout: JsonLayout, part: &Part) -> Option<FirstRecord> {
        layout.spans(&part.text).find_map(|span| {
            let (record, mut keys, mut values) = (repair(&part.text[span.clone()]), Vec::new(), Vec::new());
            read_object(&record, &mut keys, &mut values).ok()?;
            Some(FirstRecord {
                line: LineFinder::new(&part.text, part.line).line_of(span.start),
                has_field: options
                    .fields()
                    .map(|(_, name)| find_field(name, &keys, &values).is_some())
                    .collect(),
                keys: keys.iter().map(|key| key.to_string()).collect(),
            })
        })
    }

    fn require_fields(&self, options: &FileOptions) -> Result<()> {
        let absent =
            options.fields().zip(&self.has_field).find(|&(_, &is_there)| !is_there).map(|(field, _)| field);
        if absent.is_some() || options.text_fields.is_empty() {
            return Err(options.unknown_field(absent, self.line, &self.keys, ""));
        }
        Ok(())
    }
}

pub struct JsonLines {
    parts: Parts,
    layout: JsonLayout,
    /// Passes on the first record, with the fields that any record has had so far. Where records may lack a
    /// field, a misspelt one would otherwise pass unnoticed. `None` once the beginning has shown them all.
    fields_seen: Option<Relay<Option<FirstRecord>>>,
}

impl JsonLines {
    pub fn shows_all_fields(options: &FileOptions, layout: JsonLayout, beginning: &Part) -> bool {
        FirstRecord::find(options, layout, beginning)
            .is_some_and(|first| first.require_fields(options).is_ok())
    }

    pub fn new(parts: Parts, layout: JsonLayout, has_shown_all_fields: bool) -> JsonLines {
        // Only the split that starts the file checks that the fields exist.
        let fields_seen = (!has_shown_all_fields && parts.options.start == 0).then(|| Relay::new(None));
        JsonLines { parts, layout, fields_seen }
    }
}

impl Split for JsonLines {
    fn next(&mut self, job: &Job, _: Option<SafeBoundary<'_>>) -> Result<Option<Chunk>> {
        let (layout, fields_seen) = (self.layout, self.fields_seen.as_mut().map(Relay::next_leg));
        let boundary = if layout == JsonLayout::Lines { Boundary::Line } else { Boundary::JsonElement };
        self.parts.next(boundary, job, move |options, part, position, job| {
            let mut has_field = vec![false; options.fields().count()];
            let batch = parse(options, layout, &part, &position, &mut has_field);
            let Some(leg) = fields_seen else { return batch };
            leg.run(job, |first| {
                *first = first.take().or_else(|| FirstRecord::find(options, layout, &part));
                let Some(first) = first else { return Ok(()) };
                let may_lack_fields = options.missing != Missing::Error
                    || options.on_error == OnError::Skip
                    || !options.other_fields.is_empty();
                if may_lack_fields {
                    first.has_field.iter_mut().zip(has_field).for_each(|(seen, is_here)| *seen |= is_here);
                }
                let is_known = position.ends_file || !may_lack_fields || options.text_fields.is_empty();
                if is_known { first.require_fields(options) } else { Ok(()) }
            })?;
            batch
        })
    }

    fn has_ended(&self) -> bool {
        self.parts.has_ended
    }
}

/// Also marks in `has_field` the fields that any record has.
fn parse(
    options: &FileOptions,
    layout: JsonLayout,
    part: &Part,
    position: &Position,
    has_field: &mut [bool],
) -> Result<RecordBatch> {
    let mut builder = BatchBuilder::new(options, &part.text, part.line);
    builder.batch.text.grown_for(part.text.len());
    builder.batch.raw.is_json = true;
    let (mut keys, mut values, mut fields) = (Vec::new(), Vec::new(), Vec::new());
    let (text_end, mut is_rest_lost) = (part.text.trim_end().len(), false);
    for span in layout.spans(&part.text) {
        let takes_the_rest = layout != JsonLayout::Lines && position.ends_file && span.end >= text_end;
        let (at, record) = (span.start, &part.text[span]);
        if takes_the_rest && let Err(error) = json_keys(record) {
            is_rest_lost = true;
            builder.skip(at, format!("{}; {}", broken(layout, record, &error), rest_is_lost(record)))?;
            break;
        }
        if !builder.is_valid(at, record)? {
            continue;
        }
        let is_kept = if read_object(record, &mut keys, &mut values).is_ok() {
            push(&mut builder, at, (&keys, &values), &mut fields, has_field)?
        } else {
            let (repaired, mut keys, mut values) = (repair(record), Vec::new(), Vec::new());
            match read_object(&repaired, &mut keys, &mut values) {
                Ok(()) => push(&mut builder, at, (&keys, &values), &mut Vec::new(), has_field)?,
                Err(error) => {
                    let cause = broken(layout, record, &error) + &swallowed_records(layout, record);
                    builder.skip(at, cause).map(|()| false)?
                }
            }
        };
        if is_kept && options.raw_records {
            builder.batch.raw.push(Some(&on_one_line(record.trim_start_matches('\u{FEFF}'))));
        }
    }
    let is_unclosed =
        layout == JsonLayout::Array && position.ends_file && !part.text.trim_end().ends_with(']');
    if is_unclosed && !position.is_cut_off && !is_rest_lost {
        builder.skip(part.text.len(), "the JSON array is cut off: it has no closing bracket")?;
    }
    Ok(builder.batch)
}

/// `fields` is scratch space.
fn push<'a>(
    builder: &mut BatchBuilder<'_>,
    at: usize,
    (keys, values): (&[Cow<'_, str>], &[&'a str]),
    fields: &mut Vec<Option<Cow<'a, str>>>,
    has_field: &mut [bool],
) -> Result<bool> {
    let options = builder.options;
    fields.clear();
    for (index, (_, name)) in options.fields().enumerate() {
        let value = find_field(name, keys, values);
        has_field[index] |= value.is_some();
        fields.push(match value.filter(|&value| value != "null") {
            Some(value) if index < options.text_fields.len() => match unquote(value) {
                Some(text) => Some(text),
                None => {
                    let shown: String = value.chars().take(40).collect();
                    let cause = format!("the text is {shown}, not a string; name another field");
                    return builder.skip(at, cause).map(|()| false);
                }
            },
            other => other.map(Cow::Borrowed),
        });
    }
    builder.push(at, fields, |value| on_one_line(value).into_owned())
}

/// In JSON, a line end can only stand between values.
fn on_one_line(json: &str) -> Cow<'_, str> {
    if json.contains('\n') {
        json.lines().map(str::trim).collect::<Vec<_>>().join(" ").into()
    } else {
        json.into()
    }
}

fn broken(layout: JsonLayout, record: &str, error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line").map_or(&*message, |(cause, _)| cause);
    match layout {
        JsonLayout::Lines => {
            format!(
                "the record is broken or cut off ({cause} at column {}); fix or remove the line",
                error.column()
            )
        }
        _ if !record.starts_with('{') => {
            "the array holds a value that is no object; each record must be one".into()
        }
        _ => format!("the record is broken or cut off ({cause})"),
    }
}

fn extent(text: &str) -> String {
    match count_line_ends(text.trim_end()) + 1 {
        1 => format!("{} bytes", text.len()),
        lines => format!("{} bytes in {lines} lines", text.len()),
    }
}

fn rest_is_lost(rest: &str) -> String {
    format!(
        "its quotes or brackets do not pair up, so the rest of the file ({}) is lost with it",
        extent(rest)
    )
}

/// Outside JSON Lines only quotes and brackets tell where a record ends, so a broken one may run over others.
fn swallowed_records(layout: JsonLayout, record: &str) -> String {
    if layout == JsonLayout::Lines || record.rfind('{').is_none_or(|at| at == 0) {
        return String::new();
    }
    format!("; it runs on for {}, and any other records in those are lost with it", extent(record))
}
