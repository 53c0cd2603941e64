//! Finds a table's header among its first lines, and with it the delimiter and the wanted columns.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

use super::cells::{Dialect, Row};
use crate::Result;
use crate::corpus::decode::Part;
use crate::corpus::lines::{LineFinder, line_spans};
use crate::corpus::{FileOptions, Format, places_of};

/// How far down the header may be, below titles and notes.
const HEADER_LINES: usize = 50;
const NO_HEADER: &str = "; if the file has no header, name its columns in columns=";

pub struct Header {
    pub dialect: Dialect,
    /// The columns' names as they are written, without the space around them.
    pub(super) names: Vec<String>,
    /// The names, with repeated ones made distinct.
    pub(super) keys: Arc<[String]>,
    /// The column of each of `FileOptions::fields`.
    pub(super) columns: Vec<usize>,
    /// Where the rows start in the file's text.
    pub(super) end: usize,
    /// Whether the file opens with Excel's `sep=;`.
    pub(super) has_separator_line: bool,
}

/// One way to read one of the first lines as the header.
struct Candidate<'a> {
    start: usize,
    end: usize,
    dialect: Dialect,
    names: Vec<Cow<'a, str>>,
}

impl Candidate<'_> {
    /// Several cells that all have a name. The first may lack one, as pandas' index does.
    fn is_full(&self) -> bool {
        self.names.len() > 1 && self.names[1..].iter().all(|name| !name.trim().is_empty())
    }

    fn is_like(&self, other: &Candidate<'_>) -> bool {
        (self.dialect.delimiter, self.dialect.width) == (other.dialect.delimiter, other.dialect.width)
    }

    /// Whether this is a row of the table that an earlier header opens, and only happens to hold the field's name.
    fn is_data<'a>(&self, all: impl Iterator<Item = Candidate<'a>>) -> bool {
        let (mut end, mut has_header) = (0, false);
        for row in all.take_while(|row| row.start < self.start).filter(|row| row.is_like(self)) {
            // A note such as `Exported,2024-01-31` is no header.
            let has_names = !row.names.iter().any(|name| name.trim().starts_with(char::is_numeric));
            has_header = has_header && row.start <= end || row.is_full() && has_names;
            end = end.max(row.end);
        }
        has_header && self.start <= end
    }
}

/// The delimiter that a first line such as `sep=;` names, as Excel reads it, and where that line ends.
fn separator_line(text: &str) -> Option<(u8, usize)> {
    let line = line_spans(text).next()?;
    match text[line.clone()].trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] => Some((*delimiter, line.end)),
        _ => None,
    }
}

/// For each of the first lines after `start`, its readings with each delimiter, the widest first.
fn candidates<'a>(
    text: &'a str,
    start: usize,
    delimiters: &[u8],
    quotes: Option<bool>,
) -> impl Iterator<Item = Candidate<'a>> {
    line_spans(text).filter(move |line| line.start >= start).take(HEADER_LINES).flat_map(move |line| {
        let mut cells = Vec::new();
        let reading = |delimiter| {
            let dialect = Dialect { delimiter, quotes, is_tsv: delimiter == b'\t', width: 0 };
            let Row::Ends(length) = dialect.row(&text[line.start..], true, &mut cells) else { return None };
            let dialect = if cells.len() == 1 { Dialect { delimiter: b'\n', ..dialect } } else { dialect };
            let dialect = Dialect { width: cells.len(), ..dialect };
            Some(Candidate {
                start: line.start,
                end: line.start + length,
                dialect,
                names: cells.iter().map(|cell| cell.text()).collect(),
            })
        };
        let mut readings: Vec<_> = delimiters.iter().copied().filter_map(reading).collect();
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

impl Header {
    pub fn find(options: &FileOptions, beginning: &Part, tabs_first: bool) -> Result<Header> {
        let (delimiters, start) = match separator_line(&beginning.text) {
            Some((delimiter, end)) => (vec![delimiter], end),
            None if tabs_first => (b"\t,;|".to_vec(), 0),
            None => (b",;\t|".to_vec(), 0),
        };
        let all = || candidates(&beginning.text, start, &delimiters, options.quotes);
        let line_of =
            |header: &Candidate<'_>| LineFinder::new(&beginning.text, beginning.line).line_of(header.start);
        let header = match &options.columns {
            Some(names) => {
                let dialect = dialect_for_columns(names.len(), options.format, all())
                    .map_err(|cause| options.error(beginning.line, cause))?;
                Candidate { start, end: start, dialect, names: names.iter().map(Cow::from).collect() }
            }
            None => match naming_the_text(options, all) {
                Some(header) => header,
                None => {
                    let field = options.fields().next();
                    return Err(match all().find(Candidate::is_full).or_else(|| all().next()) {
                        Some(likely) => {
                            options.unknown_field(field, line_of(&likely), &likely.names, NO_HEADER)
                        }
                        None => options.error(beginning.line, "there is no header: a quote is never closed"),
                    });
                }
            },
        };
        let column_of = |(option, name)| match places_of(name, &header.names)[..] {
            [] => Err(options.unknown_field(Some((option, name)), line_of(&header), &header.names, "")),
            [only] => Ok(only),
            _ => Err(options
                .error(line_of(&header), format!("several columns are named {name:?}; rename all but one"))),
        };
        if options.columns.is_none() && is_row_of_numbers(&header, &options.text_fields[0], all()) {
            let cause = format!(
                "field={:?} is a number in a column of numbers, not a name{NO_HEADER}",
                options.text_fields[0]
            );
            return Err(options.error(line_of(&header), cause));
        }
        Ok(Header {
            columns: options.fields().map(column_of).collect::<Result<_>>()?,
            names: header.names.iter().map(|name| name.trim().into()).collect(),
            keys: distinct(&header.names).into(),
            dialect: header.dialect,
            end: header.end,
            has_separator_line: start > 0,
        })
    }
}

/// The first row that names the first field of the text.
fn naming_the_text<'a, I: Iterator<Item = Candidate<'a>>>(
    options: &FileOptions,
    all: impl Fn() -> I,
) -> Option<Candidate<'a>> {
    let field = options.text_fields.first()?;
    let names_text = |header: &Candidate<'_>| !places_of(field, &header.names).is_empty();
    let header = all().find(|header| names_text(header) && !header.is_data(all()))?;
    // A title may be the very word that the row below it has as a name.
    let below = all()
        .find(|below| below.start >= header.end)
        .filter(|below| header.names.len() == 1 && below.names.len() > 1 && names_text(below))
        // Prose, unlike a header, has a space after each comma.
        .filter(|below| !below.names[1..].iter().all(|name| name.starts_with(' ')));
    Some(below.unwrap_or(header))
}

/// Whether `field` only matches a label or an id in a file without a header. pandas' header `0,1,2` is no such
/// case, as there are texts below it.
fn is_row_of_numbers<'a>(
    header: &Candidate<'a>,
    field: &str,
    all: impl Iterator<Item = Candidate<'a>>,
) -> bool {
    let is_number = |cell: &str| cell.trim().parse::<f64>().is_ok_and(f64::is_finite);
    let column = places_of(field, &header.names)[0];
    let mut below = all.filter(|row| row.start >= header.end && row.is_like(header)).take(5).peekable();
    let is_named_by_numbers = header.names.iter().all(|name| name.is_empty() || is_number(name));
    is_number(field)
        && (below.peek().is_some() || !is_named_by_numbers)
        && below.all(|row| is_number(&row.names[column]))
}

/// How well one delimiter fits the first lines of a file without a header.
struct Votes {
    dialect: Dialect,
    /// The lines to which it gives the right number of cells.
    rows: usize,
    /// Whether a space follows it in all of those, as one does after punctuation.
    is_punctuation: bool,
}

/// For a file without a header: the delimiter that gives the most of the first lines `width` cells.
fn dialect_for_columns<'a>(
    width: usize,
    format: Option<Format>,
    all: impl Iterator<Item = Candidate<'a>>,
) -> Result<Dialect, String> {
    let (mut votes, mut first_width) = (Vec::<Votes>::new(), None);
    for row in all {
        first_width.get_or_insert(row.names.len());
        // Some programs end each row with a delimiter. In a table of one column that would be text.
        let has_blank_rest =
            |rest: &[Cow<'_, str>]| width > 1 && rest.iter().all(|cell| cell.trim().is_empty());
        if !row.names.get(width..).is_some_and(|rest| rest.is_empty() || has_blank_rest(rest)) {
            continue;
        }
        let is_punctuation = row.names[1..width].iter().all(|cell| cell.starts_with(' '));
        match votes.iter_mut().find(|votes| votes.dialect.delimiter == row.dialect.delimiter) {
            Some(votes) => {
                votes.rows += 1;
                votes.is_punctuation &= is_punctuation;
            }
            None => votes.push(Votes { dialect: Dialect { width, ..row.dialect }, rows: 1, is_punctuation }),
        }
    }
    let Some(most) = votes.iter().map(|votes| votes.rows).max() else {
        return Err(format!(
            "columns= has {width} names, but the first row has {} cells",
            first_width.unwrap_or(0)
        ));
    };
    if format == Some(Format::Tsv)
        && let Some(tabs) =
            votes.iter().find(|votes| votes.dialect.delimiter == b'\t' && 2 * votes.rows > most)
    {
        return Ok(tabs.dialect);
    }
    votes.retain(|votes| votes.rows == most);
    if votes.iter().any(|votes| !votes.is_punctuation) {
        votes.retain(|votes| !votes.is_punctuation);
    }
    // Where the comma is the decimal mark, a .csv file has semicolons. So its name speaks for both.
    let is_of_csv = |votes: &Votes| b",;".contains(&votes.dialect.delimiter);
    if format == Some(Format::Csv) && votes.iter().any(is_of_csv) {
        votes.retain(is_of_csv);
    }
    match &votes[..] {
        [first, second, ..] => {
            let [first, second] = [first, second].map(|votes| char::from(votes.dialect.delimiter));
            Err(format!(
                "both {first:?} and {second:?} split the rows into {width} cells; name the delimiter in a first line such as sep=; or, for tabs, pass format='tsv'"
            ))
        }
        _ => Ok(votes[0].dialect),
    }
}
