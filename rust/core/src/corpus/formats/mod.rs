//! A source of documents for each format of file.

mod cells;
mod csv;
mod json_lines;
mod plain;

pub(super) use csv::Csv;
pub(super) use json_lines::{JsonLines, json_keys};
pub(super) use plain::Plain;
