//! A file's contents as valid text, with the line number for what goes wrong.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Decoder, DecoderResult, UTF_8};

use super::decompress::Contents;
use super::lines::LineCounter;
use crate::runtime::Job;
use crate::{Error, Result};

const READ_SIZE: usize = 64 << 10;

pub(super) struct TextReader {
    path: PathBuf,
    contents: Contents,
    decoder: Decoder,
    bytes: Vec<u8>,
    lines: LineCounter,
    at_end: bool,
}

impl TextReader {
    pub fn open(path: &Path) -> Result<TextReader> {
        Ok(TextReader {
            path: path.to_owned(),
            contents: Contents::open(path).map_err(Error::io(path))?,
            decoder: UTF_8.new_decoder(),
            bytes: vec![0; READ_SIZE],
            lines: LineCounter::default(),
            at_end: false,
        })
    }

    pub fn at_end(&self) -> bool {
        self.at_end
    }

    /// Appends to `text` until it has `length` bytes or the file ends.
    pub fn fill(&mut self, text: &mut String, length: usize, job: &Job) -> Result<()> {
        while text.len() < length && !self.at_end {
            let count = self.read(job)?;
            self.at_end = count == 0;
            let start = text.len();
            text.reserve(self.decoder.max_utf8_buffer_length(count).expect("the count is small"));
            let (outcome, _) =
                self.decoder.decode_to_string_without_replacement(&self.bytes[..count], text, self.at_end);
            self.lines.pass(&text[start..]);
            if outcome != DecoderResult::InputEmpty {
                let encoding = self.decoder.encoding().name();
                return Err(self.error(&format!("invalid {encoding}; save the file as UTF-8")));
            }
            job.advance(self.contents.take_consumed());
            job.check()?;
        }
        Ok(())
    }

    fn read(&mut self, job: &Job) -> Result<usize> {
        loop {
            match (self.contents.bytes.read(&mut self.bytes), self.contents.compression) {
                (Ok(count), _) => return Ok(count),
                (Err(error), _) if error.kind() == ErrorKind::Interrupted => job.watch()?,
                (Err(error), Some(compression)) if error.raw_os_error().is_none() => {
                    let cause = format!(
                        "the {compression} data is cut off or damaged ({error}); fetch the file again"
                    );
                    return Err(self.error(&cause));
                }
                (Err(error), _) => return Err(Error::io(&self.path)(error)),
            }
        }
    }

    /// An error at the line that reading has reached.
    pub fn error(&self, cause: &str) -> Error {
        Error::Input(format!("{}, line {}: {cause}", self.path.display(), self.lines.line()))
    }
}
