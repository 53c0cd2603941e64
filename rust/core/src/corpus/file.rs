//! Picks the reader for a file.

use super::decode::TextReader;
use super::formats::{Csv, JsonLines, Plain, json_keys};
use super::options::Format;
use super::{FileOptions, Source, lines};
use crate::Result;
use crate::runtime::Job;

pub fn open(options: FileOptions, job: &Job) -> Result<Box<dyn Source + Send>> {
    let reader = TextReader::open(options, job)?;
    let options = &reader.options;
    let first_line = lines(&reader.pending().text).next().unwrap_or("");
    let format = options.format.unwrap_or_else(|| match &options.fields[0] {
        Some(_) if first_line.trim_start().starts_with(['{', '[']) => Format::Jsonl,
        Some(_) => Format::Csv,
        // To be refused for want of a field, and not read as prose.
        None if json_keys(first_line).is_ok_and(|keys| !keys.is_empty()) => Format::Jsonl,
        None => Format::Text,
    });
    Ok(match format {
        // A file with nothing in it has no header, and no documents.
        Format::Csv | Format::Tsv if first_line.is_empty() && reader.at_end() => Box::new(Plain::new(reader)),
        Format::Text => Box::new(Plain::new(reader)),
        Format::Jsonl => Box::new(JsonLines::new(reader)),
        Format::Csv | Format::Tsv => Box::new(Csv::open(reader, format == Format::Tsv)?),
    })
}
