//! Writes a file, compressed if its name says so.

use std::io::{self, Write};
use std::path::Path;

use crate::store::write_atomically;
use crate::{Error, Result};

/// Takes a file's contents, a part at a time.
pub type Output<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

#[derive(Clone, Copy, PartialEq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Compression {
    pub fn of(path: &Path) -> Compression {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("gz" | "gzip") => Compression::Gzip,
            Some("zst" | "zstd") => Compression::Zstd,
            Some("xz") => Compression::Xz,
            Some("bz2") => Compression::Bzip2,
            _ => Compression::None,
        }
    }

    /// Compresses what `write` gives into `file`. In each format, such streams may follow each other in one file.
    pub fn write(
        self,
        file: &mut dyn Write,
        path: &Path,
        write: impl FnOnce(Output<'_>) -> Result<()>,
    ) -> Result<()> {
        fn through<W: Write, T>(
            mut encoder: W,
            finish: impl FnOnce(W) -> io::Result<T>,
            path: &Path,
            write: impl FnOnce(Output<'_>) -> Result<()>,
        ) -> Result<()> {
            write(&mut |part| encoder.write_all(part).map_err(Error::io(path)))?;
            finish(encoder).map(drop).map_err(Error::io(path))
        }
        match self {
            Compression::None => through(file, Ok, path, write),
            Compression::Gzip => {
                through(flate2::write::GzEncoder::new(file, Default::default()), |e| e.finish(), path, write)
            }
            Compression::Zstd => {
                let mut encoder = zstd::Encoder::new(file, 0).map_err(Error::io(path))?;
                encoder.include_checksum(true).map_err(Error::io(path))?;
                through(encoder, |e| e.finish(), path, write)
            }
            // Higher levels take several times as long for a few percent.
            Compression::Xz => through(liblzma::write::XzEncoder::new(file, 1), |e| e.finish(), path, write),
            Compression::Bzip2 => {
                through(bzip2::write::BzEncoder::new(file, Default::default()), |e| e.finish(), path, write)
            }
        }
    }
}

/// The path holds the earlier file until `write` has succeeded.
pub fn write_file(path: &Path, write: impl FnOnce(Output<'_>) -> Result<()>) -> Result<()> {
    write_atomically(path, |file| Compression::of(path).write(file, path, write))
}
