//! CSV and TSV. Where a row ends depends on every quote before it, so rows are split while reading.

use std::borrow::Cow;

use foldhash::HashMap;

use super::cells::{Cell, Dialect, Row};
use crate::Result;
use crate::corpus::decode::{Part, TextReader};
use crate::corpus::lines::{LineFinder, line_spans};
use crate::corpus::records::places_of;
use crate::corpus::{BATCH_BYTES, Batch, CanPart, Chunk, FileOptions, Source};
use crate::runtime::Job;

/// How far down the header may be, below titles and notes.
const HEADER_LINES: usize = 50;

pub struct Csv {
    reader: TextReader,
    dialect: Dialect,
    /// Of the text, the label and the id.
    columns: [Option<usize>; 3],
    /// The header, with a name of its own for each column.
    keys: Vec<String>,
}

/// One way to read one of the first lines as the header.
struct Header<'a> {
    start: usize,
    end: usize,
    dialect: Dialect,
    names: Vec<Cow<'a, str>>,
}

impl Header<'_> {
    /// Several cells that all have a name. The first may lack one, as pandas' index does.
    fn is_full(&self) -> bool {
        self.names.len() > 1 && self.names[1..].iter().all(|name| !name.trim().is_empty())
    }

    /// Whether this is a row of the table that an earlier header opens, and only happens to hold the field's name.
    fn is_data<'a>(&self, all: impl Iterator<Item = Header<'a>>) -> bool {
        let (mut end, mut has_header) = (0, false);
        let is_alike = |row: &Header<'_>| {
            (row.dialect.delimiter, row.dialect.width) == (self.dialect.delimiter, self.dialect.width)
        };
        for row in all.take_while(|row| row.start < self.start).filter(is_alike) {
            // A note such as `Exported,2024-01-31` is no header.
            let has_names = !row.names.iter().any(|name| name.trim().starts_with(char::is_numeric));
            has_header = has_header && row.start <= end || row.is_full() && has_names;
            end = end.max(row.end);
        }
        has_header && self.start <= end
    }
}

/// For each of the first lines, its readings with each delimiter, the widest first.
fn possible_headers<'a>(
    text: &'a str,
    options: &FileOptions,
    tabs_first: bool,
) -> impl Iterator<Item = Header<'a>> {
    let (delimiters, quotes) = (if tabs_first { *b"\t,;|" } else { *b",;\t|" }, options.quotes);
    line_spans(text).take(HEADER_LINES).flat_map(move |line| {
        let mut cells = Vec::new();
        let reading = |delimiter| {
            let dialect = Dialect { delimiter, quotes, is_tsv: delimiter == b'\t', width: 0 };
            let Row::Ends(length) = dialect.row(&text[line.start..], true, &mut cells) else { return None };
            let dialect = if cells.len() == 1 { Dialect { delimiter: b'\n', ..dialect } } else { dialect };
            let dialect = Dialect { width: cells.len(), ..dialect };
            Some(Header {
                start: line.start,
                end: line.start + length,
                dialect,
                names: cells.iter().map(|cell| cell.text()).collect(),
            })
        };
        let mut readings: Vec<_> = delimiters.into_iter().filter_map(reading).collect();
        readings.sort_by_key(|header| std::cmp::Reverse(header.names.len()));
        readings
    })
}

/// A repeated name gets `.1`, `.2` and so on, as in pandas.
fn distinct(names: &[Cow<'_, str>]) -> Vec<String> {
    let mut repeats: HashMap<String, usize> = HashMap::default();
    let rename = |name: &Cow<'_, str>| {
        let mut key = name.to_string();
        while let Some(count) = repeats.get_mut(&key) {
            *count += 1;
            key = format!("{key}.{count}");
        }
        repeats.insert(key.clone(), 0);
        key
    };
    names.iter().map(rename).collect()
}

impl Csv {
    /// Finds the header: the first row that names the text's field.
    /// The rows come from `later`, if it is given.
    pub fn open(mut reader: TextReader, later: Option<TextReader>, tabs_first: bool) -> Result<Csv> {
        let (options, Part { text, line }) = (reader.options.clone(), reader.pending());
        let line_of = |header: &Header<'_>| LineFinder::new(text, *line).line_of(header.start);
        let headers = || possible_headers(text, &options, tabs_first);
        let names_text = |header: &Header<'_>| {
            options.fields[0].as_ref().is_some_and(|name| !places_of(name, &header.names).is_empty())
        };
        let Some(header) = headers().find(|header| names_text(header) && !header.is_data(headers())) else {
            let likely = headers().find(Header::is_full).or_else(|| headers().next());
            return Err(match likely {
                Some(likely) => options.unknown_field(0, line_of(&likely), &likely.names),
                None => options.error(*line, "there is no header: a quote is never closed"),
            });
        };
        // A title may be the very word that the row below it has as a name.
        let below = headers().find(|below| below.start >= header.end);
        let header = below
            .filter(|below| header.names.len() == 1 && below.names.len() > 1 && names_text(below))
            // Prose, unlike a header, has a space after each comma.
            .filter(|below| !below.names[1..].iter().all(|name| name.starts_with(' ')))
            .unwrap_or(header);
        let mut columns = [None; 3];
        for (which, name) in
            options.fields.iter().enumerate().filter_map(|(which, name)| Some((which, name.as_ref()?)))
        {
            columns[which] = Some(match places_of(name, &header.names)[..] {
                [] => return Err(options.unknown_field(which, line_of(&header), &header.names)),
                [only] => only,
                _ => {
                    return Err(options.error(
                        line_of(&header),
                        format!("several columns are named {name:?}; rename all but one"),
                    ));
                }
            });
        }
        let (dialect, end, keys) = (header.dialect, header.end, distinct(&header.names));
        reader.take(end);
        Ok(Csv { reader: later.unwrap_or(reader), dialect, columns, keys })
    }

    /// Reads the pending rows that are complete, and returns their length.
    fn read_rows(&self, batch: &mut Batch) -> Result<usize> {
        let (options, Part { text, line }, is_last) =
            (&*self.reader.options, self.reader.pending(), self.reader.at_end());
        let text = if is_last { text } else { &text[..text.rfind(['\n', '\r']).map_or(0, |at| at + 1)] };
        let mut lines = LineFinder::new(text, *line);
        let (mut start, mut cells) = (0, Vec::new());
        batch.text.reserve(text.len());
        while start < text.len() {
            match self.dialect.row(&text[start..], is_last, &mut cells) {
                Row::Incomplete => break,
                Row::Broken(cause) => return Err(options.error(lines.line_of(start), cause)),
                Row::Ends(length) => {
                    self.push(&cells, || lines.line_of(start), batch)?;
                    start += length;
                }
            }
        }
        Ok(start)
    }

    fn push(&self, cells: &[Cell<'_>], mut line: impl FnMut() -> u64, batch: &mut Batch) -> Result<()> {
        let options = &*self.reader.options;
        // With one column, `""` is the only way to write an empty cell that is not a blank line.
        if cells.iter().all(|cell| cell.is_blank()) && !(self.dialect.width == 1 && cells[0].quoted) {
            return Ok(());
        }
        if cells.iter().skip(self.dialect.width).any(|cell| !cell.is_blank()) {
            let (count, width, delimiter) =
                (cells.len(), self.dialect.width, char::from(self.dialect.delimiter));
            let cause = format!(
                "the row has {count} cells but the header has {width}; put quotes around a cell that holds {delimiter:?}"
            );
            return Err(options.error(line(), cause));
        }
        let [text, label, id] = self.columns.map(|column| cells.get(column?).copied());
        let others = [label, id].map(|cell| cell.filter(|cell| !cell.is_blank()));
        let as_json = |cell: Cell<'_>| serde_json::Value::from(cell.text().trim()).to_string();
        let whole = || {
            let values = (0..).map(|at| cells.get(at).map(|cell| cell.text()));
            serde_json::Value::from_iter(self.keys.iter().map(String::as_str).zip(values)).to_string()
        };
        options.push_record(batch, text.map(Cell::text).as_deref(), others, line, as_json, whole)
    }
}

impl Source for Csv {
    fn next(&mut self, job: &Job, _: Option<CanPart<'_>>) -> Result<Option<Chunk>> {
        let mut wants_more = self.reader.pending().text.len() < BATCH_BYTES / 2;
        loop {
            if wants_more && !self.reader.at_end() {
                self.reader.read_more(job)?;
            }
            if self.reader.pending().text.is_empty() {
                return Ok(None);
            }
            let mut batch = Batch::default();
            let length = self.read_rows(&mut batch)?;
            if length > 0 {
                self.reader.take(length);
                return Ok(Some(Chunk::Ready(batch)));
            }
            wants_more = true;
        }
    }
}
