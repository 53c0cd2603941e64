//! JSON Lines: an object a line. The workers parse them.

use std::borrow::Cow;
use std::fmt;

use memchr::memchr;
use serde::Deserializer;
use serde::de::{Error as _, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::Result;
use crate::corpus::decode::{Part, TextReader};
use crate::corpus::lines::{LineFinder, line_spans};
use crate::corpus::options::Missing;
use crate::corpus::records::places_of;
use crate::corpus::{Batch, CanPart, Chunk, FileOptions, Source};
use crate::runtime::Job;

pub struct JsonLines {
    reader: TextReader,
    /// The fields that no record has had yet. With `missing` set, a misspelt one would pass unnoticed.
    unseen: Vec<usize>,
    /// The first record's line and keys.
    first: Option<(u64, Vec<String>)>,
}

impl JsonLines {
    pub fn new(reader: TextReader) -> JsonLines {
        // Whoever reads the file's beginning looks for them.
        let FileOptions { start, fields, .. } = &*reader.options;
        let unseen = (0..3).filter(|&which| *start == 0 && (which == 0 || fields[which].is_some())).collect();
        JsonLines { reader, unseen, first: None }
    }

    fn look_for_fields(&mut self, part: &Part) -> Result<()> {
        let options = &self.reader.options;
        let mut lines = LineFinder::new(&part.text, part.line);
        for span in line_spans(&part.text) {
            if self.unseen.is_empty() || options.fields[0].is_none() && self.first.is_some() {
                break;
            }
            let line = lines.line_of(span.start);
            let keys = json_keys(&part.text[span.clone()])
                .map_err(|error| broken(options, line, &part.text[span], &error))?;
            self.unseen.retain(|&which| {
                options.fields[which].as_ref().is_none_or(|name| places_of(name, &keys).is_empty())
            });
            self.first.get_or_insert((line, keys));
        }
        let is_settled = self.reader.at_end() && options.end.is_none()
            || options.missing == Missing::Error
            || options.fields[0].is_none();
        if is_settled { self.require_fields() } else { Ok(()) }
    }

    fn require_fields(&self) -> Result<()> {
        match (self.unseen.first(), &self.first) {
            (Some(&which), Some((line, keys))) => Err(self.reader.options.unknown_field(which, *line, keys)),
            _ => Ok(()),
        }
    }
}

impl Source for JsonLines {
    fn next(&mut self, job: &Job, _: Option<CanPart<'_>>) -> Result<Option<Chunk>> {
        let part = self.reader.take_lines(job)?;
        self.look_for_fields(&part)?;
        let options = self.reader.options.clone();
        Ok((!part.text.is_empty()).then(|| Chunk::Unparsed(Box::new(move || parse(&part, &options)))))
    }
}

fn parse(part: &Part, options: &FileOptions) -> Result<Batch> {
    let mut batch = Batch { text: String::with_capacity(part.text.len()), ..Batch::default() };
    let mut lines = LineFinder::new(&part.text, part.line);
    let (mut keys, mut values) = (Vec::new(), Vec::new());
    for span in line_spans(&part.text) {
        let mut line = || lines.line_of(span.start);
        let record = &part.text[span.clone()];
        if read_object(record, &mut keys, &mut values).is_ok() {
            push(options, record, &keys, &values, line, &mut batch)?;
            continue;
        }
        let (repaired, mut keys, mut values) = (repair(record), Vec::new(), Vec::new());
        read_object(&repaired, &mut keys, &mut values)
            .map_err(|error| broken(options, line(), record, &error))?;
        push(options, record, &keys, &values, line, &mut batch)?;
    }
    Ok(batch)
}

fn push(
    options: &FileOptions,
    record: &str,
    keys: &[Cow<'_, str>],
    values: &[&str],
    mut line: impl FnMut() -> u64,
    batch: &mut Batch,
) -> Result<()> {
    let [text, label, id] = options.fields.each_ref().map(|name| {
        let name = name.as_ref()?;
        // Of two equal keys the last counts, as in Python.
        let at = keys.iter().rposition(|key| key == name).or_else(|| places_of(name, keys).pop())?;
        Some(values[at]).filter(|&value| value != "null")
    });
    let text = text.map(|value| {
        unquote(value).ok_or_else(|| {
            let shown: String = value.chars().take(40).collect();
            options.error(line(), format!("the text is {shown}, not a string; name another field"))
        })
    });
    let whole = || record.trim_start_matches('\u{FEFF}').to_owned();
    options.push_record(batch, text.transpose()?.as_deref(), [label, id], line, str::to_owned, whole)
}

fn broken(options: &FileOptions, line: u64, record: &str, error: &serde_json::Error) -> crate::Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line").map_or(&*message, |(cause, _)| cause);
    let is_one_value = line == 1 && (record.trim_start().starts_with('[') || record.trim() == "{");
    options.error(line, match is_one_value {
        true => "this is one JSON value, not JSON Lines; save an object a line, as pandas' to_json(orient='records', lines=True) does".into(),
        false => format!("the record is broken or cut off ({cause} at column {}); fix or remove the line", error.column()),
    })
}

/// The keys of a record.
pub fn json_keys(record: &str) -> serde_json::Result<Vec<String>> {
    let (record, mut keys) = (repair(record), Vec::new());
    read_object(&record, &mut keys, &mut Vec::new())?;
    Ok(keys.into_iter().map(Cow::into_owned).collect())
}

/// The keys, and the values as they are written.
fn read_object<'a>(
    record: &'a str,
    keys: &mut Vec<Cow<'a, str>>,
    values: &mut Vec<&'a str>,
) -> serde_json::Result<()> {
    struct Object<'a, 'b>(&'b mut Vec<Cow<'a, str>>, &'b mut Vec<&'a str>);

    impl<'a> Visitor<'a> for Object<'a, '_> {
        type Value = ();

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<(), A::Error> {
            while let Some((key, value)) = object.next_entry::<&RawValue, &RawValue>()? {
                self.0.push(unquote(key.get()).ok_or_else(|| A::Error::custom("a key is no string"))?);
                self.1.push(value.get());
            }
            Ok(())
        }
    }

    keys.clear();
    values.clear();
    let mut parser = serde_json::Deserializer::from_str(record);
    parser.deserialize_map(Object(keys, values))?;
    parser.end()
}

/// The text of a JSON string whose syntax has been checked; `None` for any other value.
///
/// serde_json would refuse a lone surrogate, which we read as U+FFFD.
fn unquote(value: &str) -> Option<Cow<'_, str>> {
    let mut rest = value.strip_prefix('"')?.strip_suffix('"')?;
    if memchr(b'\\', rest.as_bytes()).is_none() {
        return Some(rest.into());
    }
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = memchr(b'\\', rest.as_bytes()) {
        text += &rest[..at];
        rest = &rest[at..];
        let code_units = std::iter::from_fn(|| {
            let (digits, after) = rest.strip_prefix("\\u")?.split_at_checked(4)?;
            rest = after;
            u16::from_str_radix(digits, 16).ok()
        });
        text.extend(
            char::decode_utf16(code_units).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER)),
        );
        if let [b'\\', escape, ..] = *rest.as_bytes() {
            text.push(match escape {
                b'n' => '\n',
                b't' => '\t',
                b'r' => '\r',
                b'b' => '\u{8}',
                b'f' => '\u{C}',
                itself => itself.into(),
            });
            rest = rest.get(2..)?;
        }
    }
    Some((text + rest).into())
}

/// Mends what is no JSON but is often saved as such: Python's NaN and infinities, and the BOM of a joined file.
fn repair(record: &str) -> String {
    let mut repaired = String::with_capacity(record.len());
    let mut rest = record.trim_start_matches('\u{FEFF}');
    while !rest.is_empty() {
        let (outside, from_quote) = rest.split_at(rest.find('"').unwrap_or(rest.len()));
        repaired += &outside.replace("NaN", "null").replace("-Infinity", "null").replace("Infinity", "null");
        let mut escaped = true;
        let closing = from_quote.bytes().position(|byte| {
            let closes = !escaped && byte == b'"';
            escaped = !escaped && byte == b'\\';
            closes
        });
        let string;
        (string, rest) = from_quote.split_at(closing.map_or(from_quote.len(), |at| at + 1));
        repaired += string;
    }
    repaired
}
