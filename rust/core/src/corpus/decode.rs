//! A file's contents as valid text, a part at a time, with line numbers.

use std::sync::Arc;

use encoding_rs::{DecoderResult, Encoding};
use memchr::memchr;

use super::decompress::Contents;
use super::lines::count_line_ends;
use super::options::{Errors, OnError};
use super::{BATCH_BYTES, FileOptions, MAX_DOCUMENT_BYTES};
use crate::runtime::{Grow, Job};
use crate::{Error, Result};

const READ_SIZE: usize = 64 << 10;
pub(super) const TOO_LONG: &str = "a document is longer than the limit of 1 GiB; break it into lines";
/// Two noncharacters, which stand for invalid bytes until their record is skipped.
pub(super) const INVALID: &str = "\u{FDEF}\u{10FFFE}";

/// Some of a file's text, and the number of the line that it starts on.
#[derive(Default)]
pub struct Part {
    pub text: String,
    pub line: u64,
}

impl Part {
    /// Takes the first `length` bytes off.
    pub fn take(&mut self, length: usize) -> Part {
        let line = self.line + count_line_ends(&self.text[..length]);
        let rest = Part { text: self.text.split_off(length), line };
        std::mem::replace(self, rest)
    }
}

/// Turns bytes into text, and unless they are to be kept, every kind of line end into LF.
pub(super) struct Decoder {
    decoder: encoding_rs::Decoder,
    after_cr: bool,
}

impl Decoder {
    pub fn new(decoder: encoding_rs::Decoder) -> Decoder {
        Decoder { decoder, after_cr: false }
    }

    /// Appends to `text`. The error is the cause of invalid bytes, before which `text` then ends.
    pub fn decode(
        &mut self,
        mut bytes: &[u8],
        is_last: bool,
        options: &FileOptions,
        text: &mut String,
    ) -> Result<(), String> {
        loop {
            let start = text.len();
            let room = self.decoder.max_utf8_buffer_length(bytes.len()).expect("one read cannot overflow");
            // The decoder touches all the spare room that it is given, which in a long line would be quadratic.
            let mut apart = String::new();
            let target = if text.capacity() - start > 8 * BATCH_BYTES { &mut apart } else { &mut *text };
            let (outcome, read) =
                self.decoder.decode_to_string_without_replacement(bytes, target.grown_for(room), is_last);
            text.grown_for(apart.len()).push_str(&apart);
            bytes = &bytes[read..];
            let is_valid = outcome == DecoderResult::InputEmpty;
            let stand_in = match (options.errors, options.on_error) {
                _ if is_valid => Some(""),
                (Errors::Replace, _) => Some("\u{FFFD}"),
                (Errors::Ignore, _) => Some(""),
                (Errors::Strict, OnError::Skip) => Some(INVALID),
                (Errors::Strict, OnError::Error) => None,
            };
            text.push_str(stand_in.unwrap_or(""));
            if !options.keep_line_ends {
                self.unify_line_ends(text, start);
            }
            if stand_in.is_none() {
                return Err(invalid_bytes(self.decoder.encoding()));
            }
            if is_valid {
                return Ok(());
            }
        }
    }

    /// Decodes `bytes`, which are a whole text of any size, and checks for Ctrl-C on the way.
    pub fn decode_all(
        mut self,
        bytes: &[u8],
        options: &FileOptions,
        text: &mut String,
        job: &Job,
    ) -> Result<Result<(), String>> {
        text.grown_for(bytes.len() + 3 * READ_SIZE + 16);
        for some in bytes.chunks(READ_SIZE) {
            if let Err(cause) = self.decode(some, false, options, text) {
                return Ok(Err(cause));
            }
            job.check()?;
        }
        Ok(self.decode(&[], true, options, text))
    }

    fn unify_line_ends(&mut self, text: &mut String, start: usize) {
        if text.len() == start || !self.after_cr && memchr(b'\r', &text.as_bytes()[start..]).is_none() {
            return;
        }
        for (index, stretch) in text.split_off(start).split('\r').enumerate() {
            let after_cr = index > 0 || self.after_cr;
            text.push_str(if index > 0 { "\n" } else { "" });
            text.push_str(stretch.strip_prefix('\n').filter(|_| after_cr).unwrap_or(stretch));
            self.after_cr = after_cr && stretch.is_empty();
        }
    }
}

pub(super) fn invalid_bytes(encoding: &'static Encoding) -> String {
    let name = encoding.name();
    format!("invalid {name}; name the file's encoding, as in encoding='cp1250', or pass errors='replace'")
}

/// Reads a file from its start to its end.
pub struct TextReader {
    pub options: Arc<FileOptions>,
    contents: Contents,
    decoder: Decoder,
    bytes: Vec<u8>,
    /// Read, but not yet taken.
    pending: Part,
    at_end: bool,
    /// The report of damage that has ended the file early, where such is skipped.
    pub(super) damage: Option<String>,
}

impl TextReader {
    /// Reads the first part.
    pub fn over(contents: Contents, options: FileOptions, job: &Job) -> Result<TextReader> {
        let mut reader = TextReader {
            contents,
            // A BOM overrules the encoding.
            decoder: Decoder::new(options.encoding()?.new_decoder()),
            options: Arc::new(options),
            bytes: vec![0; READ_SIZE],
            pending: Part { text: String::new(), line: 1 },
            at_end: false,
            damage: None,
        };
        reader.read_more(job)?;
        Ok(reader)
    }

    pub(super) fn encoding(&self) -> &'static Encoding {
        self.decoder.decoder.encoding()
    }

    pub fn pending(&self) -> &Part {
        &self.pending
    }

    pub fn at_end(&self) -> bool {
        self.at_end
    }

    /// Adds a batch's worth to the pending text, or doubles it, so that rereading it stays linear.
    pub fn read_more(&mut self, job: &Job) -> Result<()> {
        let length = self.pending.text.len();
        if length > MAX_DOCUMENT_BYTES {
            return Err(self.options.error(self.pending.line, TOO_LONG));
        }
        let wanted = (length + length.max(BATCH_BYTES)).min(MAX_DOCUMENT_BYTES + 1);
        if self.pending.text.try_reserve_exact(wanted - length + 4 * READ_SIZE + 16).is_err() {
            if length < 4 * BATCH_BYTES {
                return Err(Error::OutOfMemory);
            }
            let cause =
                format!("a document of over {length} bytes does not fit in memory; break it into lines");
            return Err(Error::TooLarge(self.options.error(self.pending.line, cause).to_string()));
        }
        while self.pending.text.len() < wanted && !self.at_end {
            match self.contents.read(&mut self.bytes, job)? {
                Ok(count) => {
                    self.at_end = count == 0;
                    let text = &mut self.pending.text;
                    let decoded = self.decoder.decode(&self.bytes[..count], self.at_end, &self.options, text);
                    decoded.map_err(|cause| self.options.error(self.line_reached(), cause))?;
                }
                Err(cause) => {
                    self.damage = Some(self.options.skip(self.line_reached(), cause)?);
                    // The last line is incomplete.
                    self.pending.text.truncate(self.pending.text.rfind('\n').map_or(0, |at| at + 1));
                    self.at_end = true;
                }
            }
        }
        Ok(())
    }

    /// The first `length` bytes of the pending text.
    pub fn take(&mut self, length: usize) -> Part {
        self.pending.take(length)
    }

    /// The next part: up to the place that `last_break` finds, or else up to the end. It is empty only there.
    pub fn take_through(&mut self, job: &Job, last_break: impl Fn(&str) -> Option<usize>) -> Result<Part> {
        if self.pending.text.len() < BATCH_BYTES && !self.at_end {
            self.read_more(job)?;
        }
        while !self.at_end {
            match last_break(&self.pending.text) {
                Some(at) if at > 0 => return Ok(self.take(at)),
                _ => self.read_more(job)?,
            }
        }
        Ok(self.take(self.pending.text.len()))
    }

    pub fn take_lines(&mut self, job: &Job) -> Result<Part> {
        self.take_through(job, |text| text.rfind('\n').map(|at| at + 1))
    }

    fn line_reached(&self) -> u64 {
        self.pending.line + count_line_ends(&self.pending.text)
    }
}
