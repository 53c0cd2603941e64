//! Row groups of a Parquet file. pyarrow reads them, on whichever thread is free, and gives up the GIL meanwhile.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyIterator;
use textmill_core::Result;
use textmill_core::corpus::{Chunk, Records, SafeBoundary, Split};
use textmill_core::runtime::Job;

use super::ArrowColumn;
use crate::error::from_python;

/// `textmill.corpus.source.RowGroups`
#[derive(FromPyObject)]
pub struct RowGroups {
    path: PathBuf,
    batches: Py<PyIterator>,
}

/// `textmill.corpus.parquet.ParquetBatch`
#[derive(FromPyObject)]
struct ParquetBatch {
    texts: Option<Py<ArrowColumn>>,
    row_numbers: Vec<u64>,
    rows: Option<Py<PyAny>>,
    skipped: Vec<String>,
}

impl Split for RowGroups {
    fn next(&mut self, job: &Job, _: Option<SafeBoundary<'_>>) -> Result<Option<Chunk>> {
        let next = Python::attach(|py| {
            self.batches.bind(py).clone().next().map(|batch| batch?.extract()).transpose()
        });
        let Some(ParquetBatch { texts, row_numbers, rows, skipped }) = next.map_err(from_python)? else {
            return Ok(None);
        };
        let mut batch = texts.map(|column| column.get().first_array(job)).transpose()?.unwrap_or_default();
        batch.records = Records {
            path: Some(self.path.as_path().into()),
            lines: row_numbers,
            foreign: rows.map(|rows| Arc::new(rows) as _),
            skipped,
            ..Records::default()
        };
        Ok(Some(batch.into()))
    }
}
