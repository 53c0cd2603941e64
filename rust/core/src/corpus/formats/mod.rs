//! A split for each format of file.

mod cells;
mod csv;
mod fasttext;
mod header;
mod json;
mod json_lines;
mod plain;

pub(super) use cells::Dialect;
pub(super) use csv::Csv;
pub(super) use fasttext::FastText;
pub(super) use header::Header;
pub use json::json_keys;
pub(super) use json::last_json_element_end;
pub(super) use json_lines::{JsonLayout, JsonLines};
pub(super) use plain::{Plain, plain_boundary};
