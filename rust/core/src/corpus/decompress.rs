//! Opens a file, plain or compressed, as a stream of its contents.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::FileOptions;
use crate::runtime::Job;
use crate::{Error, Result};

/// The length of the longest signature below.
const SIGNATURE_SIZE: usize = 10;

pub(super) type Bytes = Box<dyn Read + Send>;

pub struct Contents {
    name: PathBuf,
    bytes: Bytes,
    compression: Option<&'static str>,
    /// How much of the file has been read since progress was last reported.
    consumed: Arc<AtomicU64>,
    /// What `peek` has read ahead, and the damage that it has met after that.
    peeked: VecDeque<u8>,
    damage: Option<String>,
}

impl Contents {
    pub fn open(options: &FileOptions, job: &Job) -> Result<Contents> {
        let file: Bytes = match &options.path {
            Some(path) => Box::new(File::open(path).map_err(Error::io(path))?),
            None => Box::new(io::stdin()),
        };
        let consumed = Arc::new(AtomicU64::new(0));
        let metered = Box::new(Metered { file, consumed: consumed.clone() });
        Ok(Contents { consumed, ..Contents::over(metered, options.name(), None, job)? })
    }

    /// `container` names the kind of archive that `bytes` come out of, if any.
    pub(super) fn over(
        bytes: Bytes,
        name: PathBuf,
        container: Option<&'static str>,
        job: &Job,
    ) -> Result<Contents> {
        let (consumed, peeked) = Default::default();
        let mut contents = Contents { name, bytes, compression: container, consumed, peeked, damage: None };
        contents.read_ahead(SIGNATURE_SIZE, SIGNATURE_SIZE, job)?;
        let signature = Vec::from(contents.peeked.clone());
        let compression = match signature[..] {
            [0x1f, 0x8b, ..] => "gzip",
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => "zstd",
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => "xz",
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..]
            | [b'B', b'Z', b'h', _, 0x17, b'r', ..] => "bzip2",
            _ => return Ok(contents),
        };
        // Not rewound, as the path may be a pipe.
        let raw = BufReader::with_capacity(32 << 10, Cursor::new(signature).chain(contents.bytes));
        let bytes: Bytes = match compression {
            "gzip" => Box::new(flate2::bufread::MultiGzDecoder::new(raw)),
            "xz" => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(raw)),
            "bzip2" => Box::new(bzip2::bufread::MultiBzDecoder::new(raw)),
            _ => {
                let failed = Error::io(&contents.name);
                let mut decoder = zstd::Decoder::with_buffer(raw).map_err(&failed)?;
                // Large dumps are often written with `--long=31`.
                decoder.window_log_max(if usize::BITS > 32 { 31 } else { 30 }).map_err(&failed)?;
                Box::new(decoder)
            }
        };
        Ok(Contents { bytes, compression: Some(compression), peeked: VecDeque::new(), ..contents })
    }

    pub(super) fn into_bytes(self) -> Bytes {
        Box::new(self.peeked.chain(self.bytes))
    }

    pub fn is_compressed(&self) -> bool {
        self.compression.is_some()
    }

    /// Reads some bytes; none at the end. The inner error is damage, whose place only the caller knows.
    pub fn read(&mut self, buffer: &mut [u8], job: &Job) -> Result<Result<usize, String>> {
        if !self.peeked.is_empty() {
            return self.peeked.read(buffer).map(Ok).map_err(Error::io(&self.name));
        }
        match &self.damage {
            Some(cause) => Ok(Err(cause.clone())),
            None => self.read_on(buffer, job),
        }
    }

    fn read_on(&mut self, buffer: &mut [u8], job: &Job) -> Result<Result<usize, String>> {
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
        self.read_ahead(length, length.max(1 << 12), job)?;
        Ok(self.peeked.clone().into())
    }

    fn read_ahead(&mut self, length: usize, at_a_time: usize, job: &Job) -> Result<()> {
        let mut buffer = vec![0; at_a_time];
        while self.peeked.len() < length && self.damage.is_none() {
            match self.read_on(&mut buffer, job)? {
                Ok(0) => break,
                Ok(count) => self.peeked.extend(&buffer[..count]),
                Err(cause) => self.damage = Some(cause),
            }
        }
        Ok(())
    }
}

struct Metered {
    file: Bytes,
    consumed: Arc<AtomicU64>,
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.consumed.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
