//! What JSON Lines and CSV share: named fields, and what happens when one is missing.

use super::options::Missing;
use super::{Batch, FileOptions};
use crate::{Error, Result};

const LISTED_NAMES: usize = 30;
/// The options that hold the three names of `FileOptions::fields`.
const FIELD_OPTIONS: [&str; 3] = ["field", "label_field", "id_field"];

/// Where a document starts, and its label and id as JSON.
pub struct Record {
    pub line: u64,
    pub label: Option<String>,
    pub id: Option<String>,
    /// All its fields, as a JSON object.
    pub whole: Option<String>,
}

impl FileOptions {
    /// Adds a record to the batch, unless it is to be skipped. The functions run only when needed.
    #[inline]
    pub(super) fn push_record<V: Copy>(
        &self,
        batch: &mut Batch,
        text: Option<&str>,
        [label, id]: [Option<V>; 2],
        mut line: impl FnMut() -> u64,
        as_json: impl Fn(V) -> String,
        whole: impl FnOnce() -> String,
    ) -> Result<()> {
        let present = [text.is_some(), label.is_some(), id.is_some()];
        let absent =
            self.fields.iter().zip(present).find_map(|(name, present)| name.as_ref().filter(|_| !present));
        match (absent, self.missing) {
            (Some(name), Missing::Error) => {
                return Err(self.error(
                    line(),
                    format!("the field {name:?} is missing; pass missing='skip' or missing='empty'"),
                ));
            }
            (Some(_), Missing::Skip) => return Ok(()),
            _ => {}
        }
        batch.push(text.unwrap_or(""));
        if self.records {
            let (label, id) = (label.map(&as_json), id.map(&as_json));
            batch.records.push(Record { line: line(), label, id, whole: self.whole_records.then(whole) });
        }
        Ok(())
    }

    /// For when field number `which` was not given, or is not among `names`.
    pub(super) fn unknown_field(&self, which: usize, line: u64, names: &[impl AsRef<str>]) -> Error {
        let shown = |name: &str| format!("{:?}", name.chars().take(40).collect::<String>());
        let mut listed =
            names.iter().take(LISTED_NAMES).map(|name| shown(name.as_ref())).collect::<Vec<_>>().join(", ");
        listed += if names.len() > LISTED_NAMES { ", ..." } else { "" };
        self.error(line, match &self.fields[which] {
            Some(name) => format!("{}={name:?} is not among the fields, which are {listed}", FIELD_OPTIONS[which]),
            None => format!("the file has the fields {listed}; name the one with the text in field=, or pass format='text'"),
        })
    }
}

/// The places of `wanted` among `names`: exactly, or failing that, ignoring case and surrounding space.
pub(super) fn places_of(wanted: &str, names: &[impl AsRef<str>]) -> Vec<usize> {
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
