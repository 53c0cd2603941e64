//! How to read one file. The façade has checked the values.

use std::fmt::Display;
use std::path::PathBuf;

use serde::Deserialize;

use crate::Error;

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
pub(super) enum Errors {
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

#[derive(Deserialize)]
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
    pub(super) errors: Errors,
    /// The names of the text, the label and the id.
    pub(super) fields: [Option<String>; 3],
    pub(super) missing: Missing,
    /// Whether `"` quotes a cell; `None` to take it so wherever that is not in doubt.
    pub(super) quotes: Option<bool>,
    /// Whether to fill `Batch::records`.
    pub(super) records: bool,
}

impl FileOptions {
    pub(super) fn name(&self) -> PathBuf {
        self.path.clone().unwrap_or("standard input".into())
    }

    pub(super) fn error(&self, line: u64, cause: impl Display) -> Error {
        Error::Input(format!("{}, line {line}: {cause}", self.name().display()))
    }
}
