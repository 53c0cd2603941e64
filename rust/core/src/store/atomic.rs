//! Replacing a file so that its path always holds the old contents or the new, whole.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tempfile::TempPath;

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
    let temporary = temporary_names().make_in(folder, |name| fs::File::create_new(name)).map_err(&failed)?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions()).map_err(&failed)?;
    }
    write(temporary.as_file())?;
    temporary.as_file().sync_all().map_err(&failed)?;
    match temporary.into_temp_path().persist(&target) {
        Err(refused) if cfg!(windows) && target.is_file() => {
            replace_in_two_steps(refused.path, &target, folder)
        }
        outcome => outcome.map_err(|refused| refused.error),
    }
    .map_err(&failed)?;
    // The file is in place. Not every system can sync a folder, so failing to is no failure to save.
    let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

fn temporary_names() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".textmill-").suffix(".tmp");
    builder
}

/// Windows replaces no file that is mapped, but lets one be renamed. So the old file is moved aside first, and
/// removed if it can be.
fn replace_in_two_steps(new: TempPath, target: &Path, folder: &Path) -> io::Result<()> {
    let old = temporary_names().make_in(folder, |name| fs::rename(target, name))?.into_temp_path();
    if let Err(refused) = new.persist(target) {
        // If it cannot be put back, it is the only copy.
        old.persist(target).or_else(|stuck| stuck.path.keep().map(drop))?;
        return Err(refused.error);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_steps_leave_the_new_file_or_else_the_old_one() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("model.tm");
        for (is_lost, expected) in [(true, "old"), (false, "new")] {
            let new = temporary_names().tempfile_in(&folder).unwrap().into_temp_path();
            fs::write(&target, "old").and_then(|()| fs::write(&new, "new")).unwrap();
            if is_lost {
                fs::remove_file(&new).unwrap();
            }
            assert_eq!(replace_in_two_steps(new, &target, folder.path()).is_err(), is_lost);
            assert_eq!(fs::read_to_string(&target).unwrap(), expected);
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        }
    }
}
