//! A file's contents as valid text, a part at a time, with line numbers.

use std::sync::Arc;

use encoding_rs::{Decoder, DecoderResult};
use memchr::{memchr, memchr_iter};

use super::decompress::Contents;
use super::lines::count_line_ends;
use super::options::Errors;
use super::{BATCH_BYTES, FileOptions, MAX_DOCUMENT_BYTES};
use crate::runtime::Job;
use crate::{Error, Result};

const READ_SIZE: usize = 64 << 10;

/// Some of a file's text, and the number of the line that it starts on.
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

pub struct TextReader {
    pub options: Arc<FileOptions>,
    contents: Contents,
    decoder: Decoder,
    bytes: Vec<u8>,
    /// Read, but not yet taken.
    pending: Part,
    after_cr: bool,
    at_end: bool,
}

impl TextReader {
    /// Reads the first part.
    pub fn open(options: FileOptions, job: &Job) -> Result<TextReader> {
        TextReader::over(Contents::open(&options, job)?, options, job)
    }

    pub fn over(contents: Contents, options: FileOptions, job: &Job) -> Result<TextReader> {
        // A BOM overrules the encoding.
        let decoder = options.encoding()?.new_decoder();
        TextReader::decoding(contents, decoder, options, job)
    }

    /// Goes on from `options.start`, in the encoding that the file's beginning has shown.
    pub(super) fn jump(&self, mut options: FileOptions, job: &Job) -> Result<TextReader> {
        let encoding = self.decoder.encoding();
        options.encoding = Some(encoding.name().into());
        let decoder = encoding.new_decoder_without_bom_handling();
        TextReader::decoding(Contents::open(&options, job)?, decoder, options, job)
    }

    /// If the file can be read from any line's start: its encoding.
    pub(super) fn divisible(&self) -> Option<&'static str> {
        let encoding = self.decoder.encoding();
        (encoding.is_ascii_compatible() && !self.contents.is_compressed()).then(|| encoding.name())
    }

    fn decoding(contents: Contents, decoder: Decoder, options: FileOptions, job: &Job) -> Result<TextReader> {
        let mut reader = TextReader {
            contents,
            options: Arc::new(options),
            decoder,
            bytes: vec![0; READ_SIZE],
            pending: Part { text: String::new(), line: 1 },
            after_cr: false,
            at_end: false,
        };
        reader.read_more(job)?;
        // UTF-16 without a BOM is often valid UTF-8, and would be read as single letters.
        let text = reader.pending.text.as_bytes();
        if reader.options.encoding.is_none() && memchr_iter(0, text).count() > text.len() / 4 {
            let cause =
                "the file is full of NUL bytes; if it is UTF-16 without a BOM, pass encoding='utf-16-le'";
            return Err(reader.options.error(1, cause));
        }
        Ok(reader)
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
            return Err(self.options.error(
                self.pending.line,
                "a document is longer than the limit of 1 GiB; break it into lines",
            ));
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
            let count = self.contents.read(&mut self.bytes, job)?.map_err(|cause| self.error_here(&cause))?;
            self.at_end = count == 0;
            self.decode(count)?;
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

    fn decode(&mut self, count: usize) -> Result<()> {
        let mut done = 0;
        loop {
            let text = &mut self.pending.text;
            let start = text.len();
            let room = self.decoder.max_utf8_buffer_length(count - done).expect("the count is small");
            // The decoder touches all the spare room that it is given, which in a long line would be quadratic.
            let mut apart = String::new();
            let target = if text.capacity() - start > 8 * BATCH_BYTES { &mut apart } else { &mut *text };
            target.reserve(room);
            let (outcome, read) = self.decoder.decode_to_string_without_replacement(
                &self.bytes[done..count],
                target,
                self.at_end,
            );
            text.push_str(&apart);
            done += read;
            if outcome != DecoderResult::InputEmpty && self.options.errors == Errors::Replace {
                text.push(char::REPLACEMENT_CHARACTER);
            }
            if !self.options.keep_line_ends {
                self.unify_line_ends(start);
            }
            match (outcome, self.options.errors) {
                (DecoderResult::InputEmpty, _) => return Ok(()),
                (_, Errors::Strict) => {
                    let encoding = self.decoder.encoding().name();
                    return Err(self.error_here(&format!(
                        "invalid {encoding}; name the file's encoding, as in encoding='cp1250', or pass errors='replace'"
                    )));
                }
                _ => {}
            }
        }
    }

    fn unify_line_ends(&mut self, start: usize) {
        let text = &mut self.pending.text;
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

    /// An error at the line that reading has reached.
    fn error_here(&self, cause: &str) -> Error {
        self.options.error(self.pending.line + count_line_ends(&self.pending.text), cause)
    }
}
