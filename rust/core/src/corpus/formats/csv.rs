//! CSV and TSV, on all threads.
//!
//! Where a row starts depends on every quote before it. So each part is parsed on the guess that it starts at a
//! row, and then learns from the part before it whether that was true. If not, it is handed the start of the
//! unfinished row, and parses again.

use std::borrow::Cow;
use std::sync::Arc;

use super::cells::{Cell, Row};
use super::header::Header;
use crate::Result;
use crate::corpus::boundary::Boundary;
use crate::corpus::decode::{Part, TOO_LONG};
use crate::corpus::parts::Parts;
use crate::corpus::records::{BatchBuilder, json_string};
use crate::corpus::{Chunk, FileOptions, MAX_DOCUMENT_BYTES, RecordBatch, SafeBoundary, Split};
use crate::runtime::{Grow, Job, Relay};

pub struct Csv {
    parts: Parts,
    header: Arc<Header>,
    leftovers: Relay<Leftover>,
}

/// What a part leaves to the next.
#[derive(Default)]
struct Leftover {
    /// How much of the text up to the header's end is still to come.
    header_bytes: usize,
    unfinished: Part,
    /// A long row is parsed again only once it has doubled, which keeps the time linear.
    parsed_bytes: usize,
}

impl Csv {
    pub fn new(parts: Parts, header: Header) -> Csv {
        let header_bytes = if parts.options.start == 0 { header.end } else { 0 };
        Csv {
            parts,
            header: Arc::new(header),
            leftovers: Relay::new(Leftover { header_bytes, ..Leftover::default() }),
        }
    }
}

impl Split for Csv {
    fn next(&mut self, job: &Job, _: Option<SafeBoundary<'_>>) -> Result<Option<Chunk>> {
        let (header, leg) = (self.header.clone(), self.leftovers.next_leg());
        self.parts.next(Boundary::Row(header.dialect), job, move |options, mut part, position, job| {
            // If the file is cut off, its unfinished row is not an error too: the damage is reported already.
            let is_last = position.ends_split && !position.is_cut_off;
            let guessed = (!position.is_first).then(|| header.read_rows(options, &part, is_last));
            leg.run(job, |leftover| {
                let starts_at_row = leftover.header_bytes == 0 && leftover.unfinished.text.is_empty();
                let (mut batch, length) = match guessed {
                    Some(rows) if starts_at_row => rows?,
                    _ => {
                        part = leftover.join(part);
                        if part.text.len() < 2 * leftover.parsed_bytes && !position.ends_split {
                            leftover.unfinished = part;
                            return Ok(RecordBatch::default());
                        }
                        header.read_rows(options, &part, is_last)?
                    }
                };
                batch.records.start = batch.records.start.filter(|_| starts_at_row);
                leftover.keep(part, length, options).map(|()| batch)
            })
        })
    }

    fn has_ended(&self) -> bool {
        self.parts.has_ended
    }
}

impl Leftover {
    /// `part` without what is left of the header, and after the unfinished row.
    fn join(&mut self, mut part: Part) -> Part {
        let header_bytes = self.header_bytes.min(part.text.len());
        if header_bytes > 0 {
            self.header_bytes -= header_bytes;
            part.take(header_bytes);
        }
        if self.unfinished.text.is_empty() {
            return part;
        }
        self.unfinished.text.grown_for(part.text.len()).push_str(&part.text);
        std::mem::take(&mut self.unfinished)
    }

    /// Keeps what follows the first `length` bytes of `part`.
    fn keep(&mut self, mut part: Part, length: usize, options: &FileOptions) -> Result<()> {
        self.parsed_bytes = (part.text.len() - length).min(MAX_DOCUMENT_BYTES / 2);
        if length < part.text.len() {
            if length > 0 {
                part.take(length);
            }
            if part.text.len() > MAX_DOCUMENT_BYTES {
                return Err(options.error(part.line, TOO_LONG));
            }
            self.unfinished = part;
        }
        Ok(())
    }
}

impl Header {
    /// The rows that are complete, and their length.
    fn read_rows(&self, options: &FileOptions, part: &Part, is_last: bool) -> Result<(RecordBatch, usize)> {
        let text = &part.text;
        let mut builder = BatchBuilder::new(options, text, part.line);
        builder.batch.text.grown_for(text.len());
        builder.batch.raw.columns = Some(self.keys.clone());
        builder.batch.records.are_cells = true;
        let (mut start, mut cells, mut fields) = (0, Vec::new(), Vec::new());
        while start < text.len() {
            match self.dialect.row(&text[start..], is_last, &mut cells) {
                Row::Incomplete => break,
                Row::Broken(cause) => {
                    builder.skip(start, cause)?;
                    start = text[start..].find('\n').map_or(text.len(), |length| start + length + 1);
                }
                Row::Ends(length) => {
                    if builder.is_valid(start, &text[start..start + length])? {
                        self.push(&cells, start, &mut fields, &mut builder)?;
                    }
                    start += length;
                }
            }
        }
        Ok((builder.batch, start))
    }

    /// `fields` is scratch space.
    fn push<'a>(
        &self,
        cells: &[Cell<'a>],
        at: usize,
        fields: &mut Vec<Option<Cow<'a, str>>>,
        builder: &mut BatchBuilder<'_>,
    ) -> Result<()> {
        let (options, width) = (builder.options, self.dialect.width);
        // With one column, `""` is the only way to write an empty cell that is not a blank line.
        if cells.iter().all(|cell| cell.is_blank()) && !(width == 1 && cells[0].is_quoted()) {
            return Ok(());
        }
        if cells.iter().skip(width).any(|cell| !cell.is_blank()) {
            let (count, delimiter) = (cells.len(), char::from(self.dialect.delimiter));
            let names = if options.columns.is_some() { "columns=" } else { "the header" };
            let cause = format!(
                "the row has {count} cells but {names} has {width}; put quotes around a cell that holds {delimiter:?}"
            );
            return builder.skip(at, cause);
        }
        // Concatenated files repeat their `sep=` line and their header among the rows.
        if self.has_separator_line && cells.len() == 2 && cells[0].is_name("sep=") && cells[1].is_blank() {
            return Ok(());
        }
        // In one column, the header's word is as likely to be a text.
        if (width > 1 || cells[0].starts_a_file())
            && cells.len() >= width
            && cells[..width].iter().all(|cell| self.names.iter().any(|name| cell.is_name(name)))
        {
            if cells.iter().zip(&self.names).all(|(cell, name)| cell.is_name(name)) {
                return Ok(());
            }
            if self.names.iter().all(|name| cells.iter().any(|cell| cell.is_name(name))) {
                let cause = "the header comes again, with its columns in another order; give the files apart";
                return Err(options.error(builder.line_of(at), cause));
            }
        }
        fields.clear();
        for (index, &column) in self.columns.iter().enumerate() {
            let is_text = index < options.text_fields.len();
            fields.push(cells.get(column).filter(|cell| is_text || !cell.is_blank()).map(|cell| cell.text()));
        }
        if builder.push(at, fields, |cell| json_string(cell.trim()))? && options.raw_records {
            (0..width).for_each(|column| {
                builder.batch.raw.push(cells.get(column).map(|cell| cell.text()).as_deref())
            });
        }
        Ok(())
    }
}
