//! Writes a file, compressed if its name says so.

use std::io::{self, Write};
use std::path::Path;

use crate::store::write_atomically;
use crate::{Error, Result};

/// Takes a file's contents, a part at a time.
pub type Output<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// The path holds the earlier file until `write` has succeeded.
pub fn write_file(path: &Path, write: impl FnOnce(Output<'_>) -> Result<()>) -> Result<()> {
    fn through<W: Write, T>(
        mut encoder: W,
        finish: impl FnOnce(W) -> io::Result<T>,
        path: &Path,
        write: impl FnOnce(Output<'_>) -> Result<()>,
    ) -> Result<()> {
        write(&mut |part| encoder.write_all(part).map_err(Error::io(path)))?;
        finish(encoder).map(drop).map_err(Error::io(path))
    }
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    write_atomically(path, |file| match extension.to_str() {
        Some("gz") => {
            through(flate2::write::GzEncoder::new(file, Default::default()), |e| e.finish(), path, write)
        }
        Some("zst" | "zstd") => {
            let mut encoder = zstd::Encoder::new(file, 0).map_err(Error::io(path))?;
            encoder.include_checksum(true).map_err(Error::io(path))?;
            through(encoder, |e| e.finish(), path, write)
        }
        // Higher levels take several times as long for a few percent.
        Some("xz") => through(liblzma::write::XzEncoder::new(file, 1), |e| e.finish(), path, write),
        Some("bz2") => {
            through(bzip2::write::BzEncoder::new(file, Default::default()), |e| e.finish(), path, write)
        }
        _ => through(file, Ok, path, write),
    })
}
