//! How to read one file. The façade has checked the values.

use std::fmt::Display;
use std::path::PathBuf;

use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;

use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Format {
    Text,
    Jsonl,
    Csv,
    Tsv,
}

/// What makes one document of a plain file.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Unit {
    Line,
    Paragraph,
    File,
}

/// What to do about bytes that are not valid in the encoding.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Errors {
    Strict,
    Replace,
    Ignore,
}

/// What to do about a record that lacks a field.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Missing {
    Error,
    Empty,
    Skip,
}

#[derive(Clone, Deserialize)]
pub struct FileOptions {
    /// `None` for standard input.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// `None` where neither the user nor the file's name says.
    pub(super) format: Option<Format>,
    pub(super) unit: Unit,
    /// Otherwise CRLF and a lone CR are read as LF.
    pub(super) keep_line_ends: bool,
    pub(super) encoding: Option<String>,
    pub errors: Errors,
    /// The names of the text, the label and the id.
    pub(super) fields: [Option<String>; 3],
    pub(super) missing: Missing,
    /// Whether `"` quotes a cell; `None` to take it so wherever that is not in doubt.
    pub(super) quotes: Option<bool>,
    /// Whether to fill `Batch::records`.
    pub(super) records: bool,
    /// Whether each of those has all its fields too.
    #[serde(default)]
    pub(super) whole_records: bool,
    /// Of a file that is not compressed, only the bytes from here, where a document starts.
    #[serde(default)]
    pub(super) start: u64,
    pub(super) end: Option<u64>,
}

impl FileOptions {
    pub fn name(&self) -> PathBuf {
        self.path.clone().unwrap_or("standard input".into())
    }

    /// Takes Python's names too, which differ from the Encoding Standard's in their punctuation.
    pub fn encoding(&self) -> Result<&'static Encoding> {
        let Some(name) = &self.encoding else { return Ok(UTF_8) };
        let spellings = [name.into(), name.replace('_', "-"), name.replace("-le", "le").replace("-be", "be")];
        let found = spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        found.ok_or_else(|| {
            Error::Input(format!("encoding={name:?} is not supported; convert the file to UTF-8"))
        })
    }

    pub fn error(&self, line: u64, cause: impl Display) -> Error {
        let from = if self.start > 0 { format!(" counting from byte {}", self.start) } else { String::new() };
        Error::Input(format!("{}, line {line}{from}: {cause}", self.name().display()))
    }
}
