//! Opens a file, plain or compressed, as a stream of its contents.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::FileOptions;
use crate::runtime::Job;
use crate::{Error, Result};

/// The length of the longest signature below.
const SIGNATURE_SIZE: usize = 10;

pub(super) struct Contents {
    pub bytes: Box<dyn Read + Send>,
    pub compression: Option<&'static str>,
    consumed: Arc<AtomicU64>,
}

impl Contents {
    pub fn open(options: &FileOptions, job: &Job) -> Result<Contents> {
        let name = options.name();
        let failed = Error::io(&name);
        let file: Box<dyn Read + Send> = match &options.path {
            Some(path) => Box::new(File::open(path).map_err(&failed)?),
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
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y']
            | [b'B', b'Z', b'h', _, 0x17, b'r', ..] => {
                (Some("bzip2"), Box::new(bzip2::bufread::MultiBzDecoder::new(raw)))
            }
            _ => (None, Box::new(raw)),
        };
        Ok(Contents { bytes, compression, consumed })
    }

    /// How many of the file's own bytes were read since the last call.
    pub fn take_consumed(&self) -> u64 {
        self.consumed.swap(0, Relaxed)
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
