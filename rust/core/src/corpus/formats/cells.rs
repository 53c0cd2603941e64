//! Splits one row of CSV into its cells (RFC 4180), finding the ends of cells with vector searches.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memchr3};

/// How far back from a text's end the start of a row is looked for: first briefly, and then further.
const LOOKS_BACK: [usize; 2] = [8 << 10, 64 << 10];

#[derive(Clone, Copy)]
pub struct Dialect {
    /// A file of one column has LF here, so that commas in its text are text.
    pub delimiter: u8,
    pub quotes: Option<bool>,
    /// Tab-separated files are often written without any quoting, so their quotes are in doubt.
    pub is_tsv: bool,
    /// The header's number of cells; 0 until that is known.
    pub width: usize,
}

/// How a quote is written within a quoted cell.
#[derive(Clone, Copy, PartialEq)]
enum Escape {
    /// `""`, as the RFC has it.
    Doubled,
    /// `\"`, as Spark and MySQL write it.
    Backslash,
}

#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    written: &'a str,
    /// `None` for a cell without quotes around it.
    escape: Option<Escape>,
}

impl<'a> Cell<'a> {
    pub fn text(self) -> Cow<'a, str> {
        let Some(escape) = self.escape else { return self.written.into() };
        let mark = if escape == Escape::Doubled { b'"' } else { b'\\' };
        let (mut text, mut rest) = (String::new(), self.written);
        while let Some(at) = memchr(mark, rest.as_bytes()) {
            text.reserve(rest.len());
            // Before anything but a quote or another backslash, a backslash is text.
            let is_escape = matches!(rest.as_bytes().get(at + 1), Some(b'"' | b'\\'));
            text += &rest[..at];
            text += if is_escape { &rest[at + 1..at + 2] } else { "\\" };
            rest = &rest[at + 1 + usize::from(is_escape)..];
        }
        if text.is_empty() { rest.into() } else { (text + rest).into() }
    }

    pub fn is_quoted(self) -> bool {
        self.escape.is_some()
    }

    pub fn is_blank(self) -> bool {
        self.written.trim_start().is_empty()
    }

    /// Whether this is a header's cell of that name, in any letter case.
    #[inline]
    pub fn is_name(self, name: &str) -> bool {
        let unmarked =
            || self.written.strip_prefix('\u{FEFF}').map_or(self.written, |rest| rest.trim_matches('"'));
        let is_same = |written: &str| {
            if name.is_ascii() {
                return written.eq_ignore_ascii_case(name);
            }
            written.chars().flat_map(char::to_lowercase).eq(name.chars().flat_map(char::to_lowercase))
        };
        self.written.len() <= name.len() + 16 && is_same(unmarked().trim())
    }

    /// A file that was joined to another may still have its BOM.
    pub fn starts_a_file(self) -> bool {
        self.written.starts_with('\u{FEFF}')
    }

    fn has_stray_quote(self) -> bool {
        !self.is_quoted() && self.written.contains('"')
    }
}

pub(super) enum Row {
    /// Where the next row starts.
    Ends(usize),
    /// A quote is still open, and more text is to come.
    Incomplete,
    Broken(&'static str),
}

impl Dialect {
    /// Reads the row at the start of `text`, which ends at the end of a line or, if `is_last`, of the file.
    pub(super) fn row<'a>(self, text: &'a str, is_last: bool, cells: &mut Vec<Cell<'a>>) -> Row {
        let (row, saw_backslash) = self.row_with(Escape::Doubled, text, is_last, cells);
        let is_sound = |row: &Row, cells: &[Cell<'_>]| {
            let fits = self.width == 0 || cells.len() <= self.width;
            matches!(row, Row::Ends(_)) && fits && !cells.iter().any(|cell| cell.has_stray_quote())
        };
        if !saw_backslash || matches!(row, Row::Incomplete) || is_sound(&row, cells) {
            return row;
        }
        // The row is no sound CSV as it stands, but may be so with backslashes as escapes.
        let mut other_cells = Vec::new();
        match self.row_with(Escape::Backslash, text, is_last, &mut other_cells).0 {
            Row::Incomplete => Row::Incomplete,
            other if is_sound(&other, &other_cells) => {
                *cells = other_cells;
                other
            }
            _ => row,
        }
    }

    /// Also says whether a backslash stood before a quote in a quoted cell.
    #[inline]
    fn row_with<'a>(
        self,
        escape: Escape,
        text: &'a str,
        is_last: bool,
        cells: &mut Vec<Cell<'a>>,
    ) -> (Row, bool) {
        let bytes = text.as_bytes();
        let ends_cell = |at: usize| {
            bytes.get(at).is_none_or(|&byte| byte == self.delimiter || byte == b'\n' || byte == b'\r')
        };
        let after_spaces = |at: usize| at + bytes[at..].iter().take_while(|&&byte| byte == b' ').count();
        let in_doubt = self.is_tsv && self.quotes.is_none();
        cells.clear();
        let (mut start, mut saw_backslash) = (0, false);
        let row = loop {
            let open = after_spaces(start);
            let mut quoted = None;
            if self.quotes != Some(false) && bytes.get(open) == Some(&b'"') {
                match closing_quote(bytes, open, escape, &mut saw_backslash) {
                    Some(close) if ends_cell(after_spaces(close + 1)) => quoted = Some(close),
                    None if !is_last => break Row::Incomplete,
                    // As typed by hand: `"Jaws" was better` is text that happens to start with a quote.
                    Some(close) if !bytes[open..close].contains(&b'\n') => {}
                    _ if in_doubt => {}
                    _ => {
                        break Row::Broken(
                            "a quote is never closed; close it, or pass quotes=False if quotes are just text",
                        );
                    }
                }
            }
            let end = match quoted {
                Some(close) => after_spaces(close + 1),
                None => memchr3(self.delimiter, b'\n', b'\r', &bytes[start..])
                    .map_or(bytes.len(), |length| start + length),
            };
            let written = &text[quoted.map_or(start..end, |close| open + 1..close)];
            cells.push(Cell { written, escape: quoted.map(|_| escape) });
            // A CR is seen only where line ends are kept. The LF after it then makes a blank row.
            if bytes.get(end).is_none_or(|&byte| byte == b'\n' || byte == b'\r') {
                if in_doubt && self.could_be_rows(&text[..end], cells) {
                    break Row::Broken(
                        "quotes seem to join several rows into one; pass quotes=False if they are just text, or quotes=True",
                    );
                }
                break Row::Ends(bytes.len().min(end + 1));
            }
            start = end + 1;
        };
        (row, saw_backslash)
    }

    /// Whether a row spans lines that would each be a full row on their own.
    fn could_be_rows(self, row: &str, cells: &[Cell<'_>]) -> bool {
        cells.iter().any(|cell| cell.is_quoted() && cell.written.contains('\n'))
            && row.lines().filter(|line| !line.is_empty()).all(|line| line.split('\t').count() == self.width)
    }

    /// A line end that is likely to end a row too, in a text that may start within a quoted cell. A wrong guess
    /// costs only time.
    pub fn last_likely_row_end(self, text: &str) -> Option<usize> {
        let line_end = text.rfind('\n').or_else(|| text.rfind('\r'))? + 1;
        let after = |length: usize| {
            let from = line_end.saturating_sub(length);
            let start = from + memchr(b'\n', &text.as_bytes()[from..line_end])? + 1;
            Some(start + self.last_sound_row_end(&text[start..line_end])?)
        };
        LOOKS_BACK.into_iter().find_map(after).or((text.len() >= LOOKS_BACK[1]).then_some(line_end))
    }

    /// Prose within a cell seldom looks like rows of the right width, and even more seldom like a quoted cell.
    fn last_sound_row_end(self, lines: &str) -> Option<usize> {
        let has_quotes = self.quotes != Some(false) && lines.contains('"');
        let (mut at, mut found, mut cells) = (0, None, Vec::new());
        while at < lines.len() {
            match self.row(&lines[at..], false, &mut cells) {
                Row::Ends(length)
                    if cells.len() == self.width && !cells.iter().any(|cell| cell.has_stray_quote()) =>
                {
                    // Past the LF of a CRLF.
                    at += length + usize::from(lines[at + length - 1..].starts_with("\r\n"));
                    if found.is_some() || !has_quotes || cells.iter().any(|cell| cell.is_quoted()) {
                        found = Some(at);
                    }
                }
                Row::Incomplete if found.is_some() => break,
                _ => (at, found) = (at + lines[at..].find('\n')? + 1, None),
            }
        }
        found.filter(|&end| lines[..end].ends_with('\n'))
    }
}

#[inline]
fn closing_quote(bytes: &[u8], open: usize, escape: Escape, saw_backslash: &mut bool) -> Option<usize> {
    let mut from = open + 1;
    loop {
        let at = from
            + match escape {
                Escape::Doubled => memchr(b'"', &bytes[from..])?,
                Escape::Backslash => memchr2(b'"', b'\\', bytes.get(from..)?)?,
            };
        *saw_backslash |= bytes[at - 1] == b'\\';
        let is_escape =
            if escape == Escape::Doubled { bytes.get(at + 1) == Some(&b'"') } else { bytes[at] == b'\\' };
        if !is_escape {
            return Some(at);
        }
        from = at + 2;
    }
}
