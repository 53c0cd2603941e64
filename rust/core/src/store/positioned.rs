//! Reading and writing one file from several threads, each at its own place.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::runtime::{Job, Relay};
use crate::{Error, Result};

#[cfg(unix)]
pub fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(unix)]
fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(windows)]
pub fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut bytes[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}

#[cfg(windows)]
fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match std::os::windows::fs::FileExt::seek_write(file, &bytes[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => done += count,
        }
    }
    Ok(())
}

/// Appends blocks to a file in order, while all threads make and write them.
pub struct BlockWriter<'a> {
    file: &'a File,
    path: &'a Path,
    offsets: Relay<u64>,
    stays_cached: bool,
}

impl<'a> BlockWriter<'a> {
    pub fn new(file: &'a File, path: &'a Path) -> Self {
        BlockWriter { file, path, offsets: Relay::new(0), stays_cached: true }
    }

    /// For a file of gigabytes that is not read again soon. The system's cache then reuses the same few pages for
    /// it, where taking ever new ones can cost more than all the rest of the writing.
    pub fn uncached(self) -> Self {
        BlockWriter { stays_cached: false, ..self }
    }

    /// `make` turns each task into a block's bytes.
    pub fn append<T: Send>(
        &mut self,
        tasks: impl IntoIterator<Item = T>,
        job: &Job,
        make: impl Fn(T) -> Result<Vec<u8>> + Sync,
    ) -> Result<()> {
        let (file, path, stays_cached) = (self.file, self.path, self.stays_cached);
        let written =
            job.map(tasks.into_iter().map(|task| (task, self.offsets.next_leg())), |(task, leg)| {
                let bytes = make(task)?;
                let offset = leg.run(job, |end| Ok(std::mem::replace(end, *end + bytes.len() as u64)))?;
                write_all_at(file, &bytes, offset).map_err(Error::io(path))?;
                start_writing_out(file, offset, bytes.len());
                if !stays_cached {
                    release_pages_before(file, offset);
                }
                Ok(())
            });
        written.map(drop)
    }
}

/// Starts flushing a block to disk in the background, so that the final sync has little left to wait for.
fn start_writing_out(_file: &File, _offset: u64, _length: usize) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and the call changes no contents.
    unsafe {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(_file);
        libc::sync_file_range(descriptor, _offset as _, _length as _, libc::SYNC_FILE_RANGE_WRITE);
    }
}

/// Lets the system forget the pages that lie far enough before `offset` to be on disk by now.
fn release_pages_before(_file: &File, _offset: u64) {
    #[cfg(target_os = "linux")]
    {
        const LAG: u64 = 32 << 20;
        let Some(start) = _offset.checked_sub(2 * LAG) else { return };
        // SAFETY: the descriptor is open, and the advice changes no contents: pages not yet written are kept.
        unsafe {
            let descriptor = std::os::fd::AsRawFd::as_raw_fd(_file);
            libc::posix_fadvise(descriptor, start as _, LAG as _, libc::POSIX_FADV_DONTNEED);
        }
    }
}
