//! What all formats share: named fields, and what happens to a record that lacks one or is broken.

use std::borrow::Cow;
use std::fmt::Display;

use super::binary::NUL_PADDING;
use super::decode::{INVALID, invalid_bytes};
use super::lines::LineFinder;
use super::options::{Missing, OnError};
use super::{FileOptions, RecordBatch};
use crate::runtime::Grow;
use crate::{Error, Result};

const LISTED_NAMES: usize = 30;

/// Makes a batch of the records of one text. Each `at` is where a record starts in that text, and never falls.
pub(super) struct BatchBuilder<'a> {
    pub options: &'a FileOptions,
    pub batch: RecordBatch,
    lines: LineFinder<'a>,
    has_invalid_bytes: bool,
    /// Whether the text ends in NUL bytes, which spoil its last record.
    pub is_padded: bool,
}

impl<'a> BatchBuilder<'a> {
    pub fn new(options: &'a FileOptions, text: &'a str, first_line: u64) -> Self {
        let mut batch = RecordBatch::default();
        batch.records.path = options.records.then(|| options.name().into());
        batch.records.start = Some(0);
        let has_invalid_bytes = options.on_error == OnError::Skip && text.contains(INVALID);
        let (lines, is_padded) = (LineFinder::new(text, first_line), text.ends_with(NUL_PADDING));
        BatchBuilder { options, batch, lines, has_invalid_bytes, is_padded }
    }

    pub fn line_of(&mut self, at: usize) -> u64 {
        self.lines.line_of(at)
    }

    /// Fails, unless bad records are to be skipped.
    pub fn skip(&mut self, at: usize, cause: impl Display) -> Result<()> {
        let message = self.options.skip(self.lines.line_of(at), cause)?;
        self.batch.records.skipped.push(message);
        Ok(())
    }

    /// False if the record has invalid bytes or padding, and is skipped for that.
    #[inline]
    pub fn is_valid(&mut self, at: usize, record: &str) -> Result<bool> {
        if self.has_invalid_bytes && record.contains(INVALID) {
            return self.skip(at, invalid_bytes(self.options.encoding()?)).map(|()| false);
        }
        if self.is_padded && record.ends_with(NUL_PADDING) {
            let cause = "the file ends in NUL bytes, so its writing was cut off; fetch it again, or pass on_error='skip'";
            return self.skip(at, cause).map(|()| false);
        }
        Ok(true)
    }

    /// Whether a record that lacks the field `name` is kept.
    pub fn keeps_without(&mut self, at: usize, name: &str) -> Result<bool> {
        if self.options.missing == Missing::Error {
            self.skip(at, format!("the field {name:?} is missing; pass missing='skip' or missing='empty'"))?;
        }
        Ok(self.options.missing == Missing::Empty)
    }

    /// Adds a record with a value for each of `FileOptions::fields`, and says whether it is kept.
    /// `as_json` writes a label or an id.
    #[inline]
    pub fn push(
        &mut self,
        at: usize,
        values: &[Option<Cow<'_, str>>],
        as_json: impl Fn(&str) -> String,
    ) -> Result<bool> {
        let options = self.options;
        let (values, optional) = values.split_at(values.len() - options.other_fields.len());
        if let Some(absent) = values.iter().position(Option::is_none) {
            let (_, name) = options.fields().nth(absent).expect("a value for each field");
            if !self.keeps_without(at, name)? {
                return Ok(false);
            }
        }
        let (texts, others) = values.split_at(options.text_fields.len());
        let (start, joined) = (self.batch.text.len(), &mut self.batch.text);
        for (index, text) in texts.iter().map(|text| text.as_deref().unwrap_or("")).enumerate() {
            if index > 0 {
                joined.push('\n');
            }
            joined.grown_for(text.len()).push_str(text);
        }
        self.batch.spans.push(start..joined.len());
        if options.records {
            let mut others = others.iter().map(|value| value.as_deref().map_or("null".into(), &as_json));
            let label = options.label_field.as_ref().and_then(|_| others.next());
            self.push_facts(at, label.as_deref(), others.next().as_deref());
            for value in optional {
                self.batch.records.others.extend([&value.as_deref().map_or("null".into(), &as_json), "\n"]);
            }
        }
        Ok(true)
    }

    /// Notes a document's line; and its label and id, each as JSON on one line.
    pub fn push_facts(&mut self, at: usize, label: Option<&str>, id: Option<&str>) {
        let records = &mut self.batch.records;
        records.lines.push(self.lines.line_of(at));
        for (column, value) in [(&mut records.labels, label), (&mut records.ids, id)] {
            if let Some(value) = value {
                column.push_str(value);
                column.push('\n');
            }
        }
    }
}

pub(super) fn json_string(text: &str) -> String {
    serde_json::to_string(text).expect("a string is plain data")
}

impl FileOptions {
    /// The error for a field (given with its option) that is not among `names`, or for when no field was named.
    pub(super) fn unknown_field(
        &self,
        field: Option<(&str, &str)>,
        line: u64,
        names: &[impl AsRef<str>],
        advice: &str,
    ) -> Error {
        let shown = |name: &str| format!("{:?}", name.chars().take(40).collect::<String>());
        let mut listed =
            names.iter().take(LISTED_NAMES).map(|name| shown(name.as_ref())).collect::<Vec<_>>().join(", ");
        listed += if names.len() > LISTED_NAMES { ", ..." } else { "" };
        self.error(line, match field {
            Some((option, name)) => format!("{option}={name:?} is not among the fields, which are {listed}{advice}"),
            None => format!("the file has the fields {listed}; name the one with the text in field=, or pass format='text'{advice}"),
        })
    }
}

/// The places of `wanted` among `names`: exactly, or failing that, ignoring case and surrounding space.
pub fn places_of(wanted: &str, names: &[impl AsRef<str>]) -> Vec<usize> {
    let places = |same: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..names.len()).filter(|&at| same(names[at].as_ref())).collect()
    };
    let exact = places(&|name| name == wanted);
    let folded = |name: &str| {
        icu_normalizer::ComposingNormalizerBorrowed::new_nfc().normalize(name.trim()).to_lowercase()
    };
    let wanted = folded(wanted);
    if exact.is_empty() { places(&|name| folded(name) == wanted) } else { exact }
}
