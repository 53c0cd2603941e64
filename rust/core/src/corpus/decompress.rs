//! Opens a file, plain or compressed, as a stream of its contents.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::FileOptions;
use crate::runtime::Job;
use crate::{Error, Result};

/// The length of the longest signature below.
const SIGNATURE_SIZE: usize = 10;

pub struct Contents {
    name: PathBuf,
    bytes: Box<dyn Read + Send>,
    compression: Option<&'static str>,
    consumed: Arc<AtomicU64>,
}

impl Contents {
    pub fn open(options: &FileOptions, job: &Job) -> Result<Contents> {
        let name = options.name();
        let failed = Error::io(&name);
        let file: Box<dyn Read + Send> = match &options.path {
            Some(path) => {
                let mut file = File::open(path).map_err(&failed)?;
                if options.start > 0 {
                    file.seek(SeekFrom::Start(options.start)).map_err(&failed)?;
                }
                Box::new(file.take(options.end.unwrap_or(u64::MAX).saturating_sub(options.start)))
            }
            None => Box::new(io::stdin()),
        };
        let consumed = Arc::new(AtomicU64::new(0));
        let mut file = Metered { file, consumed: consumed.clone() };
        let (mut signature, mut buffer) = (Vec::new(), [0; SIGNATURE_SIZE]);
        while signature.len() < SIGNATURE_SIZE {
            match file.read(&mut buffer) {
                Ok(0) => break,
                Ok(count) => signature.extend_from_slice(&buffer[..count]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => job.watch()?,
                Err(error) => return Err(failed(error)),
            }
        }
        // Not rewound, as the path may be a pipe.
        let raw = BufReader::with_capacity(32 << 10, Cursor::new(signature.clone()).chain(file));
        let (compression, bytes): (_, Box<dyn Read + Send>) = match signature[..] {
            _ if options.start > 0 => (None, Box::new(raw)),
            [0x1f, 0x8b, ..] => (Some("gzip"), Box::new(flate2::bufread::MultiGzDecoder::new(raw))),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                let mut decoder = zstd::Decoder::with_buffer(raw).map_err(&failed)?;
                // Large dumps are often written with `--long=31`.
                decoder.window_log_max(if usize::BITS > 32 { 31 } else { 30 }).map_err(&failed)?;
                (Some("zstd"), Box::new(decoder))
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                (Some("xz"), Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(raw)))
            }
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..]
            | [b'B', b'Z', b'h', _, 0x17, b'r', ..] => {
                (Some("bzip2"), Box::new(bzip2::bufread::MultiBzDecoder::new(raw)))
            }
            _ => (None, Box::new(raw)),
        };
        Ok(Contents { name: options.name(), bytes, compression, consumed })
    }

    pub fn is_compressed(&self) -> bool {
        self.compression.is_some()
    }

    /// Reads some bytes; none at the end. The inner error is damage, whose place only the caller knows.
    pub fn read(&mut self, buffer: &mut [u8], job: &Job) -> Result<Result<usize, String>> {
        loop {
            match (self.bytes.read(buffer), self.compression) {
                (Ok(count), _) => {
                    job.advance(self.consumed.swap(0, Relaxed));
                    return job.check().map(|()| Ok(count));
                }
                (Err(error), _) if error.kind() == io::ErrorKind::Interrupted => job.watch()?,
                (Err(error), Some(compression)) if error.raw_os_error().is_none() => {
                    return Ok(Err(format!(
                        "the {compression} data is cut off or damaged ({error}); fetch the file again"
                    )));
                }
                (Err(error), _) => return Err(Error::io(&self.name)(error)),
            }
        }
    }

    /// Appends to `bytes` until it has at least `length`, or the file ends.
    pub fn fill(&mut self, bytes: &mut Vec<u8>, length: usize, job: &Job) -> Result<()> {
        let mut buffer = [0; 1 << 15];
        while bytes.len() < length {
            match self.read(&mut buffer, job)? {
                Ok(0) => break,
                Ok(count) => bytes.extend_from_slice(&buffer[..count]),
                Err(cause) => return Err(Error::Input(format!("{}: {cause}", self.name.display()))),
            }
        }
        Ok(())
    }

    /// At least the next `length` bytes, if there are that many. They are still to be read.
    pub fn peek(&mut self, length: usize, job: &Job) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.fill(&mut start, length, job)?;
        let rest = std::mem::replace(&mut self.bytes, Box::new(io::empty()));
        self.bytes = Box::new(Cursor::new(start.clone()).chain(rest));
        Ok(start)
    }
}

struct Metered {
    file: Box<dyn Read + Send>,
    consumed: Arc<AtomicU64>,
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.consumed.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
