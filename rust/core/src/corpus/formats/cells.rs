//! Splits one row of CSV into its cells (RFC 4180), finding the ends of cells with vector searches.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memchr3};

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    /// A file of one column has LF here, so that commas in its text are text.
    pub delimiter: u8,
    pub quotes: Option<bool>,
    /// Tab-separated files are often written without any quoting, so their quotes are in doubt.
    pub is_tsv: bool,
    /// The header's number of cells; 0 until that is known.
    pub width: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    written: &'a str,
    pub quoted: bool,
}

impl<'a> Cell<'a> {
    pub fn text(self) -> Cow<'a, str> {
        let mut pairs = memchr_iter(b'"', self.written.as_bytes()).step_by(2).peekable();
        if !self.quoted || pairs.peek().is_none() {
            return self.written.into();
        }
        let (mut text, mut start) = (String::with_capacity(self.written.len()), 0);
        for pair in pairs {
            text += &self.written[std::mem::replace(&mut start, pair + 1)..pair];
        }
        (text + &self.written[start..]).into()
    }

    pub fn is_blank(self) -> bool {
        self.written.trim_start().is_empty()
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
    pub fn row<'a>(self, text: &'a str, is_last: bool, cells: &mut Vec<Cell<'a>>) -> Row {
        let bytes = text.as_bytes();
        let ends_cell = |at: usize| {
            bytes.get(at).is_none_or(|&byte| byte == self.delimiter || byte == b'\n' || byte == b'\r')
        };
        let after_spaces = |at: usize| at + bytes[at..].iter().take_while(|&&byte| byte == b' ').count();
        let in_doubt = self.is_tsv && self.quotes.is_none();
        cells.clear();
        let mut start = 0;
        loop {
            let open = after_spaces(start);
            let mut quoted = None;
            if self.quotes != Some(false) && bytes.get(open) == Some(&b'"') {
                match closing_quote(bytes, open) {
                    Some(close) if ends_cell(after_spaces(close + 1)) => quoted = Some(close),
                    None if !is_last => return Row::Incomplete,
                    // As typed by hand: `"Jaws" was better` is text that happens to start with a quote.
                    Some(close) if !bytes[open..close].contains(&b'\n') => {}
                    _ if in_doubt => {}
                    _ => {
                        return Row::Broken(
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
            cells.push(Cell { written, quoted: quoted.is_some() });
            // A CR is seen only where line ends are kept. The LF after it then makes a blank row.
            if bytes.get(end).is_none_or(|&byte| byte == b'\n' || byte == b'\r') {
                if in_doubt && self.could_be_rows(&text[..end], cells) {
                    return Row::Broken(
                        "quotes seem to join several rows into one; pass quotes=False if they are just text, or quotes=True",
                    );
                }
                return Row::Ends(bytes.len().min(end + 1));
            }
            start = end + 1;
        }
    }

    /// Whether a row spans lines that would each be a full row on their own.
    fn could_be_rows(self, row: &str, cells: &[Cell<'_>]) -> bool {
        cells.iter().any(|cell| cell.quoted && cell.written.contains('\n'))
            && row.lines().filter(|line| !line.is_empty()).all(|line| line.split('\t').count() == self.width)
    }
}

fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut from = open + 1;
    loop {
        let quote = from + memchr(b'"', &bytes[from..])?;
        if bytes.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}
