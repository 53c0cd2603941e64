//! Kept documents as a file's bytes, in a format that loses nothing of them; and the report of the others.

use std::io::Write;
use std::sync::Arc;

use serde::Deserialize;

use super::duplicates::Place;
use super::verdicts::{FilteredBatch, Verdict};
use crate::corpus::RawRecords;
use crate::runtime::Grow;
use crate::{Error, Result, ensure};

const USE_JSON_LINES: &str = "give the output a name in .jsonl";

#[derive(Clone, Deserialize)]
#[serde(tag = "name", rename_all = "lowercase")]
pub enum OutputFormat {
    /// `with_path` and `label_key` apply to documents of plain text, which become objects.
    Jsonl {
        with_path: bool,
        label_key: Option<String>,
    },
    Line,
    Paragraph,
    FastText,
    Csv,
    Tsv,
    /// The caller writes it.
    Parquet,
}

pub(super) struct RecordWriter {
    format: OutputFormat,
    /// A table's columns are those of its first record.
    header: Option<Arc<[String]>>,
}

impl RecordWriter {
    pub fn new(format: OutputFormat) -> RecordWriter {
        RecordWriter { format, header: None }
    }

    fn delimiter(&self) -> Option<u8> {
        match self.format {
            OutputFormat::Csv => Some(b','),
            OutputFormat::Tsv => Some(b'\t'),
            _ => None,
        }
    }

    /// To be called for each batch in order, before `write`. Gives a table's header before its first row.
    pub fn header_before(&mut self, filtered: &FilteredBatch) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let (Some(delimiter), None, Some(_)) = (self.delimiter(), &self.header, filtered.kept().next()) {
            let columns = columns_of(&filtered.batch.raw)?.clone();
            push_row(columns.iter().map(String::as_str), delimiter, &mut bytes);
            self.header = Some(columns);
        }
        Ok(bytes)
    }

    pub fn write(&self, filtered: &FilteredBatch, path: Option<&str>, out: &mut Vec<u8>) -> Result<()> {
        let batch = &filtered.batch;
        out.grown_for(batch.text.len().max(batch.raw.bytes()) + 2 * filtered.verdicts.len());
        let mut push_line = |text: &str, end: &str| {
            [text, end].iter().for_each(|part| out.extend_from_slice(part.as_bytes()))
        };
        match &self.format {
            OutputFormat::Line => {
                for document in filtered.kept() {
                    let text = batch.text_of(document);
                    // A file's lines are lines already.
                    let is_line = path.is_some() || !text.contains(['\n', '\r']) && !text.trim().is_empty();
                    let [_, row] = filtered.place(document);
                    ensure!(
                        is_line,
                        Input,
                        "row {row} is blank or has a line break, so it is no line; {USE_JSON_LINES}"
                    );
                    push_line(text, "\n");
                }
            }
            OutputFormat::Paragraph => {
                filtered.kept().for_each(|document| push_line(batch.text_of(document), "\n\n"))
            }
            OutputFormat::FastText => {
                filtered.kept().for_each(|document| push_line(batch.raw.get(document, 0).unwrap_or(""), "\n"))
            }
            OutputFormat::Jsonl { .. } if batch.raw.is_json => {
                filtered
                    .kept()
                    .for_each(|document| push_line(batch.raw.get(document, 0).unwrap_or(""), "\n"));
            }
            OutputFormat::Jsonl { with_path, label_key } => match &batch.raw.columns {
                Some(columns) => rows_as_json(filtered, columns, out),
                None => texts_as_json(filtered, path.filter(|_| *with_path), label_key.as_deref(), out),
            },
            OutputFormat::Csv | OutputFormat::Tsv => self.write_table(filtered, out)?,
            OutputFormat::Parquet => return Err(differing_columns()),
        }
        Ok(())
    }

    fn write_table(&self, filtered: &FilteredBatch, out: &mut Vec<u8>) -> Result<()> {
        let (Some(header), Some(delimiter), Some(_)) =
            (&self.header, self.delimiter(), filtered.kept().next())
        else {
            return Ok(());
        };
        let raw = &filtered.batch.raw;
        let own = columns_of(raw)?;
        if own.len() != header.len() {
            return Err(differing_columns());
        }
        let columns: Option<Vec<usize>> =
            header.iter().map(|name| own.iter().position(|own| own == name)).collect();
        let columns = columns.ok_or_else(differing_columns)?;
        for document in filtered.kept() {
            push_row(columns.iter().map(|&column| raw.get(document, column).unwrap_or("")), delimiter, out);
        }
        Ok(())
    }
}

/// An archive's name does not say what format its members have, so that shows only here.
fn columns_of(raw: &RawRecords) -> Result<&Arc<[String]>> {
    let cause =
        || format!("the corpus has JSON records, which a table cannot hold unchanged; {USE_JSON_LINES}");
    raw.columns.as_ref().ok_or_else(|| Error::Input(cause()))
}

fn differing_columns() -> Error {
    Error::Input(format!("the corpus's files differ in their columns; {USE_JSON_LINES}"))
}

/// Appends one row of CSV, quoted as RFC 4180 says.
fn push_row<'a>(cells: impl ExactSizeIterator<Item = &'a str>, delimiter: u8, out: &mut Vec<u8>) {
    let is_alone = cells.len() == 1;
    for (column, cell) in cells.enumerate() {
        out.extend((column > 0).then_some(delimiter));
        let is_special = |byte: u8| byte == delimiter || matches!(byte, b'"' | b'\n' | b'\r');
        // A lone blank cell would pass for a blank line.
        if cell.bytes().any(is_special) || is_alone && cell.trim().is_empty() {
            write!(out, "\"{}\"", cell.replace('"', "\"\"")).expect("a Vec takes any bytes");
        } else {
            out.extend_from_slice(cell.as_bytes());
        }
    }
    out.extend_from_slice(b"\r\n");
}

fn push_json(before: &str, value: impl serde::Serialize, out: &mut Vec<u8>) {
    out.extend_from_slice(before.as_bytes());
    serde_json::to_writer(out, &value).expect("plain data, and a Vec takes any bytes");
}

fn rows_as_json(filtered: &FilteredBatch, columns: &[String], out: &mut Vec<u8>) {
    for document in filtered.kept() {
        for (column, name) in columns.iter().enumerate() {
            push_json(if column == 0 { "{" } else { "," }, name, out);
            push_json(":", filtered.batch.raw.get(document, column), out);
        }
        out.extend_from_slice(b"}\n");
    }
}

fn texts_as_json(filtered: &FilteredBatch, path: Option<&str>, label_key: Option<&str>, out: &mut Vec<u8>) {
    let labels: Vec<&str> = filtered.batch.records.labels.lines().collect();
    for document in filtered.kept() {
        push_json("{\"text\": ", filtered.batch.text_of(document), out);
        if let Some(key) = label_key {
            push_json(", ", key, out);
            out.extend(": ".bytes().chain(labels[document].bytes()));
        }
        if let Some(path) = path {
            push_json(", \"path\": ", path, out);
        }
        out.extend_from_slice(b"}\n");
    }
}

/// A line of JSON for each document that is dropped.
pub(super) fn report_lines(filtered: &FilteredBatch, paths: &[Option<String>], out: &mut Vec<u8>) {
    let open_place = |[file, line]: Place, out: &mut Vec<u8>| match &paths[file as usize] {
        Some(path) => {
            push_json("{\"path\": ", path, out);
            push_json(", \"line\": ", line, out);
        }
        None => push_json("{\"row\": ", line, out),
    };
    for (document, verdict) in filtered.verdicts.iter().enumerate() {
        let Some(reason) = verdict.reason() else { continue };
        open_place(filtered.place(document), out);
        push_json(", \"reason\": ", reason, out);
        match verdict {
            Verdict::TooShort(length) | Verdict::TooLong(length) => push_json(", \"length\": ", length, out),
            Verdict::Rejected(rejection) if rejection.evidence != "{}" => {
                let members = &rejection.evidence[1..rejection.evidence.len() - 1];
                out.extend(", ".bytes().chain(members.bytes()));
            }
            Verdict::Duplicate(original) => {
                push_json(", \"similarity\": ", original.similarity, out);
                out.extend_from_slice(b", \"of\": ");
                open_place(original.place, out);
                out.push(b'}');
            }
            _ => {}
        }
        out.extend_from_slice(b"}\n");
    }
}
