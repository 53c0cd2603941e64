//! Replacing a file so that its path always holds the old contents or the new, whole.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::{Error, Result, ensure};

/// `replace_file`, for contents that come in order.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    replace_file(path, |file| {
        let mut output = BufWriter::new(file);
        write(&mut output)?;
        output.flush().map_err(Error::io(path))
    })
}

/// Lets `write` fill a temporary file beside `path`, then syncs it and renames it. A failure removes it.
pub fn replace_file(path: &Path, write: impl FnOnce(&fs::File) -> Result<()>) -> Result<()> {
    let failed = Error::io(path);
    // Saving through a link replaces the file that it points to.
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(&failed)?;
    let existing = fs::metadata(&target).ok();
    ensure!(
        existing.as_ref().is_none_or(fs::Metadata::is_file),
        Input,
        "cannot save to {}: it is a folder or a device; give the path of a file",
        path.display()
    );
    let folder = target.parent().unwrap_or(&target);
    // Opened by us, since tempfile's own files ignore the umask and its errors hide the system's code.
    let temporary = tempfile::Builder::new()
        .prefix(".textmill-")
        .suffix(".tmp")
        .make_in(folder, |name| fs::File::create_new(name))
        .map_err(&failed)?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions()).map_err(&failed)?;
    }
    write(temporary.as_file())?;
    temporary.as_file().sync_all().map_err(&failed)?;
    temporary.persist(&target).map_err(|error| failed(error.error))?;
    // The file is in place. Not every system can sync a folder, so failing to is no failure to save.
    let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}
