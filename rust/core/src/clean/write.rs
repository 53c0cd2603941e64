//! Kept documents as a file's bytes, in a format that loses nothing of them; and the report of the others.

use std::io::Write;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::verdicts::{FilteredBatch, Verdict};
use crate::corpus::{RawRecords, json_keys};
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

pub(super) struct RecordWriter<'a> {
    format: &'a OutputFormat,
    /// The fields that each record gains. If there are any, no record is left out.
    annotations: &'a [String],
    /// A table's columns are those of its first record.
    header: Option<Arc<[String]>>,
}

impl<'a> RecordWriter<'a> {
    pub fn new(format: &'a OutputFormat, annotations: &'a [String]) -> Self {
        RecordWriter { format, annotations, header: None }
    }

    fn written(&self, filtered: &FilteredBatch) -> impl Iterator<Item = usize> {
        filtered.remaining(!self.annotations.is_empty())
    }

    fn refuse_annotated(&self, names: &[String]) -> Result<()> {
        let Some(name) = names.iter().find(|name| self.annotations.contains(name)) else { return Ok(()) };
        Err(Error::Input(format!("annotating would add the field {name:?}, which the records have already")))
    }

    fn values_for(&self, verdict: &Verdict) -> Vec<Value> {
        if self.annotations.is_empty() {
            return Vec::new();
        }
        serde_json::from_str(&annotation(verdict)).expect("scores are a JSON array")
    }

    /// Ends a JSON object that has been written but for its last brace.
    fn close_object(&self, verdict: &Verdict, out: &mut Vec<u8>) {
        for (name, value) in self.annotations.iter().zip(self.values_for(verdict)) {
            let is_first = out.trim_ascii_end().ends_with(b"{");
            push_json(if is_first { "" } else { ", " }, name, out);
            push_json(": ", value, out);
        }
        out.extend_from_slice(b"}\n");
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
        if let (Some(delimiter), None, Some(_)) = (self.delimiter(), &self.header, filtered.verdicts.first())
        {
            let columns = columns_of(&filtered.batch.raw)?.clone();
            self.refuse_annotated(&columns)?;
            push_row(columns.iter().chain(self.annotations).map(String::as_str), delimiter, &mut bytes);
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
        match self.format {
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
            OutputFormat::Jsonl { .. } if batch.raw.is_json => self.write_objects(filtered, out)?,
            OutputFormat::Jsonl { with_path, label_key } => match &batch.raw.columns {
                Some(columns) => self.rows_as_json(filtered, columns, out)?,
                None => self.texts_as_json(filtered, path.filter(|_| *with_path), label_key.as_deref(), out),
            },
            OutputFormat::Csv | OutputFormat::Tsv => self.write_table(filtered, out)?,
            OutputFormat::Parquet => return Err(differing_columns()),
        }
        Ok(())
    }

    fn write_table(&self, filtered: &FilteredBatch, out: &mut Vec<u8>) -> Result<()> {
        let (Some(header), Some(delimiter), Some(_)) =
            (&self.header, self.delimiter(), self.written(filtered).next())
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
        for document in self.written(filtered) {
            let added =
                Vec::from_iter(self.values_for(&filtered.verdicts[document]).into_iter().map(as_cell));
            let cells = columns.iter().map(|&column| raw.get(document, column).unwrap_or(""));
            push_row(cells.chain(added.iter().map(String::as_str)), delimiter, out);
        }
        Ok(())
    }

    fn write_objects(&self, filtered: &FilteredBatch, out: &mut Vec<u8>) -> Result<()> {
        for document in self.written(filtered) {
            let record = filtered.batch.raw.get(document, 0).unwrap_or("");
            if self.annotations.is_empty() {
                [record, "\n"].iter().for_each(|part| out.extend_from_slice(part.as_bytes()));
                continue;
            }
            self.refuse_annotated(&json_keys(record).unwrap_or_default())?;
            out.extend_from_slice(record.trim_end().strip_suffix('}').unwrap_or(record).as_bytes());
            self.close_object(&filtered.verdicts[document], out);
        }
        Ok(())
    }

    fn rows_as_json(&self, filtered: &FilteredBatch, columns: &[String], out: &mut Vec<u8>) -> Result<()> {
        self.refuse_annotated(columns)?;
        for document in self.written(filtered) {
            for (column, name) in columns.iter().enumerate() {
                push_json(if column == 0 { "{" } else { "," }, name, out);
                push_json(":", filtered.batch.raw.get(document, column), out);
            }
            self.close_object(&filtered.verdicts[document], out);
        }
        Ok(())
    }

    fn texts_as_json(
        &self,
        filtered: &FilteredBatch,
        path: Option<&str>,
        label_key: Option<&str>,
        out: &mut Vec<u8>,
    ) {
        let labels: Vec<&str> = filtered.batch.records.labels.lines().collect();
        for document in self.written(filtered) {
            push_json("{\"text\": ", filtered.batch.text_of(document), out);
            if let Some(key) = label_key {
                push_json(", ", key, out);
                out.extend(": ".bytes().chain(labels[document].bytes()));
            }
            if let Some(path) = path {
                push_json(", \"path\": ", path, out);
            }
            self.close_object(&filtered.verdicts[document], out);
        }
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

fn as_cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// Appends one row of CSV, quoted as RFC 4180 says.
fn push_row<'a>(cells: impl Iterator<Item = &'a str>, delimiter: u8, out: &mut Vec<u8>) {
    let is_alone = cells.size_hint() == (1, Some(1));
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

/// The values that a record gains, as a JSON array.
pub(super) fn annotation(verdict: &Verdict) -> String {
    let scores = verdict.scores.get(1..verdict.scores.len().max(1) - 1).unwrap_or("");
    let reason = serde_json::to_string(&verdict.reason).expect("a string is plain data");
    format!("[{scores}{}{reason}]", if scores.is_empty() { "" } else { ", " })
}

/// Opens a JSON object that says where a document stands.
fn open_place(path: Option<&str>, line: u64, out: &mut Vec<u8>) {
    match path {
        Some(path) => {
            push_json("{\"path\": ", path, out);
            push_json(", \"line\": ", line, out);
        }
        None => push_json("{\"row\": ", line, out),
    }
}

/// `path` and `line` are the original's.
pub(super) fn duplicate_evidence(similarity: f64, path: Option<&str>, line: u64) -> String {
    let mut out = Vec::new();
    push_json("{\"similarity\": ", similarity, &mut out);
    out.extend_from_slice(b", \"of\": ");
    open_place(path, line, &mut out);
    String::from_utf8(out).expect("JSON is UTF-8") + "}}"
}

/// A line of JSON for each document that is dropped.
pub(super) fn report_lines(filtered: &FilteredBatch, paths: &[Option<String>], out: &mut Vec<u8>) {
    for (document, verdict) in filtered.verdicts.iter().enumerate() {
        let Some(reason) = &verdict.reason else { continue };
        let [file, line] = filtered.place(document);
        open_place(paths[file as usize].as_deref(), line, out);
        push_json(", \"reason\": ", reason, out);
        match verdict.evidence.strip_prefix('{') {
            Some(members) if members != "}" => out.extend(", ".bytes().chain(members.bytes())),
            _ => out.push(b'}'),
        }
        out.push(b'\n');
    }
}
