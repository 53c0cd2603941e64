//! How to read one file. Python has checked the values.

use std::fmt::Display;
use std::path::PathBuf;

use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;

use super::Format;
use crate::{Error, Result};

/// What makes one document of a plain file.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Unit {
    Sentence,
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

/// What to do about a record or a file that cannot be read.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum OnError {
    Error,
    Skip,
}

#[derive(Clone, Deserialize)]
pub struct FileOptions {
    /// `None` for standard input.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// If `path` is an archive, the only file or folder in it to read.
    #[serde(skip)]
    pub member: Option<PathBuf>,
    /// `None` where neither the user nor the file's name says.
    pub(super) format: Option<Format>,
    pub(super) unit: Unit,
    /// Otherwise CRLF and a lone CR are read as LF.
    pub(super) keep_line_ends: bool,
    pub(super) encoding: Option<String>,
    pub errors: Errors,
    pub(super) on_error: OnError,
    /// The fields whose values, joined by newlines, are the text. Plain text has none.
    pub(super) text_fields: Vec<String>,
    /// The field that holds the label. For plain text, setting it makes `folder` the label.
    pub(super) label_field: Option<String>,
    pub(super) id_field: Option<String>,
    /// More fields whose values are wanted. Any record may lack them.
    pub(super) other_fields: Vec<String>,
    /// The class that the file's folder stands for.
    pub(super) folder: Option<String>,
    /// The names of the columns of a table without a header.
    pub(super) columns: Option<Vec<String>>,
    pub(super) missing: Missing,
    /// Whether `"` quotes a cell; `None` to take it so wherever that is not in doubt.
    pub(super) quotes: Option<bool>,
    /// Whether to fill a batch's lines, labels and ids.
    pub(super) records: bool,
    /// Whether to fill its raw records.
    pub(super) raw_records: bool,
    /// The byte at which to start reading, where a document starts. Only for a file that is not compressed.
    pub(super) start: u64,
    pub(super) end: Option<u64>,
}

impl FileOptions {
    pub fn name(&self) -> PathBuf {
        let file = self.path.clone().unwrap_or("standard input".into());
        self.member.as_ref().map_or(file.clone(), |member| file.join(member))
    }

    /// Whether the file can be read only once, and only in order.
    pub(super) fn is_pipe(&self) -> bool {
        self.path.as_ref().is_none_or(|path| !path.is_file())
    }

    /// The names of the texts' fields, the label's, the id's and the others', each after the option that gave it.
    pub(super) fn fields(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let texts = self.text_fields.iter().map(|name| ("field", name.as_str()));
        let label = self.label_field.as_deref().map(|name| ("label_field", name));
        let id = self.id_field.as_deref().map(|name| ("id_field", name));
        texts.chain(label).chain(id).chain(self.other_fields.iter().map(|name| ("metadata", name.as_str())))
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

    /// Decides the fate of a record or a file that cannot be read. By default that is an `Err`, which ends the job.
    /// Under `on_error="skip"` it is `Ok` with the same message, which the caller must add to `Records::skipped`.
    pub(super) fn skip(&self, line: u64, cause: impl Display) -> Result<String> {
        let error = self.error(line, cause);
        if self.on_error == OnError::Skip { Ok(error.to_string()) } else { Err(error) }
    }
}
