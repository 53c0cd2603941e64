//! Divides a file that is not compressed into byte ranges, by looking only near where each should end.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use super::boundary::{Boundary, UNKNOWN_BYTE};
use super::decode::{Decoder, Part, TOO_LONG};
use super::lines::count_line_ends;
use super::{FileOptions, MAX_DOCUMENT_BYTES};
use crate::runtime::{Job, Leg, Relay, zeroed};
use crate::store::read_exact_at;
use crate::{Error, Result};

/// The search for a boundary starts with a window of the first size, which doubles up to the second.
const WINDOW_BYTES: Range<u64> = 4 << 10..1 << 20;

struct OpenFile {
    file: File,
    options: Arc<FileOptions>,
    encoding: &'static Encoding,
}

impl OpenFile {
    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = zeroed((range.end - range.start) as usize);
        let outcome = read_exact_at(&self.file, &mut bytes, range.start);
        outcome.map(|()| bytes).map_err(|error| Error::io(&self.options.name())(error))
    }

    /// A text with a byte for each of the file's, so that a position in it is one in the file.
    fn window(&self, range: Range<u64>) -> Result<String> {
        let mut text = String::new();
        for chunk in self.read(range)?.utf8_chunks() {
            if self.encoding == UTF_8 {
                text += chunk.valid();
            } else {
                text.extend(
                    chunk
                        .valid()
                        .bytes()
                        .map(|byte| if byte.is_ascii() { byte.into() } else { UNKNOWN_BYTE }),
                );
            }
            text.extend(chunk.invalid().iter().map(|_| UNKNOWN_BYTE));
        }
        Ok(text)
    }
}

pub(super) struct Ranges {
    file: Arc<OpenFile>,
    /// What is not yet given out.
    rest: Range<u64>,
    lines: Relay<u64>,
}

/// A range that is still to be read.
pub(super) struct UnreadRange {
    file: Arc<OpenFile>,
    pub range: Range<u64>,
    line: Leg<u64>,
}

impl Ranges {
    /// `None` unless the file is a regular one, in an encoding that can be read from the start of any line.
    pub fn open(
        options: &Arc<FileOptions>,
        encoding: &'static Encoding,
        bom_length: usize,
    ) -> Result<Option<Ranges>> {
        let Some(path) =
            options.path.as_ref().filter(|path| encoding.is_ascii_compatible() && path.is_file())
        else {
            return Ok(None);
        };
        let file = File::open(path).map_err(Error::io(path))?;
        let length = file.metadata().map_err(Error::io(path))?.len();
        let end = options.end.unwrap_or(length).min(length);
        let rest = options.start.max(bom_length as u64).min(end)..end;
        let file = Arc::new(OpenFile { file, options: options.clone(), encoding });
        // A file of the system's, such as those in /proc, has no length.
        Ok((length > 0).then(|| Ranges { file, rest, lines: Relay::new(1) }))
    }

    pub fn has_ended(&self) -> bool {
        self.rest.is_empty()
    }

    /// The next range, of about `size` bytes.
    pub fn next(&mut self, size: u64, boundary: Boundary<'_>, job: &Job) -> Result<UnreadRange> {
        let ideal_end = self.rest.start.saturating_add(size);
        let end = self.boundary_after(ideal_end, size.clamp(16, WINDOW_BYTES.start), boundary, job)?;
        let range = std::mem::replace(&mut self.rest.start, end)..end;
        Ok(UnreadRange { file: self.file.clone(), range, line: self.lines.next_leg() })
    }

    /// A boundary soon after `ideal`; or the end of what is left, if none is within the limit of a document's size.
    fn boundary_after(&self, ideal: u64, mut window: u64, boundary: Boundary<'_>, job: &Job) -> Result<u64> {
        let mut from = ideal;
        while from.saturating_add(window) < self.rest.end && from - ideal <= MAX_DOCUMENT_BYTES as u64 {
            if let Some(at) = boundary.last_in(&self.file.window(from..from + window)?) {
                return Ok(from + at as u64);
            }
            if window < WINDOW_BYTES.end {
                window *= 2;
            } else {
                from += window;
            }
            job.check()?;
        }
        Ok(self.rest.end)
    }
}

impl UnreadRange {
    pub fn read(self, job: &Job) -> Result<Part> {
        let OpenFile { options, encoding, .. } = &*self.file;
        let (mut text, length) = (String::new(), self.range.end - self.range.start);
        let decoded = if length > MAX_DOCUMENT_BYTES as u64 + 2 * WINDOW_BYTES.end {
            Err(TOO_LONG.into())
        } else {
            let decoder = Decoder::new(encoding.new_decoder_without_bom_handling());
            decoder.decode_all(&self.file.read(self.range)?, options, &mut text, job)?
        };
        job.advance(length);
        let line_ends = count_line_ends(&text);
        self.line.run(job, |line| {
            let first_line = *line;
            *line += line_ends;
            decoded.map_err(|cause| options.error(*line, cause))?;
            Ok(Part { text, line: first_line })
        })
    }
}
