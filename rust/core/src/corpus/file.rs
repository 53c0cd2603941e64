//! Picks the reader for a file.

use super::decode::TextReader;
use super::formats::{Csv, JsonLines, Plain, json_keys};
use super::options::Format;
use super::{FileOptions, Source, lines};
use crate::Result;
use crate::runtime::Job;

fn format_of(reader: &TextReader) -> Format {
    let options = &reader.options;
    let first_line = lines(&reader.pending().text).next().unwrap_or("");
    let format = options.format.unwrap_or_else(|| match &options.fields[0] {
        Some(_) if first_line.trim_start().starts_with(['{', '[']) => Format::Jsonl,
        Some(_) => Format::Csv,
        // To be refused for want of a field, and not read as prose.
        None if json_keys(first_line).is_ok_and(|keys| !keys.is_empty()) => Format::Jsonl,
        None => Format::Text,
    });
    // A file with nothing in it has no header, and no documents.
    let is_empty = first_line.is_empty() && reader.at_end();
    if is_empty && matches!(format, Format::Csv | Format::Tsv) { Format::Text } else { format }
}

pub fn open(options: FileOptions, job: &Job) -> Result<Box<dyn Source + Send>> {
    // The format, the encoding and the header are at the beginning, wherever the range starts.
    let beginning = TextReader::open(FileOptions { start: 0, ..options.clone() }, job)?;
    let format = format_of(&beginning);
    let later = (options.start > 0).then(|| beginning.jump(options, job)).transpose()?;
    Ok(match format {
        Format::Text => Box::new(Plain::new(later.unwrap_or(beginning))),
        Format::Jsonl => Box::new(JsonLines::new(later.unwrap_or(beginning))),
        Format::Csv | Format::Tsv => Box::new(Csv::open(beginning, later, format == Format::Tsv)?),
    })
}

/// For a file that can be read by byte ranges: its encoding, and whether it is CSV or TSV.
pub fn divisible(options: FileOptions, job: &Job) -> Result<Option<(&'static str, bool)>> {
    let reader = TextReader::open(options, job)?;
    Ok(reader.divisible().map(|encoding| (encoding, matches!(format_of(&reader), Format::Csv | Format::Tsv))))
}
