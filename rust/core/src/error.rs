//! The one error type.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Error {
    /// Bad text or a bad parameter. The message names the cause, the place and the fix.
    Input(String),
    /// A model file that is damaged or that we do not support.
    Format(String),
    /// The file system refused.
    Io { path: PathBuf, source: io::Error },
    /// The file system refused a temporary file for what does not fit the memory budget.
    Spill { folder: PathBuf, source: io::Error },
    /// The system refused memory.
    OutOfMemory,
    /// The system refused memory, and the message says what was too large.
    TooLarge(String),
    /// Another thread of the job failed first; its error is the one reported.
    Stopped,
    /// Raised by the caller's own code, such as an iterator or a signal handler; handed back unchanged.
    Foreign(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Error {
        move |source| Error::Io { path: path.to_owned(), source }
    }

    /// Turns an `Input` error into a `Format` one, for a model file that is read with the corpus's readers.
    pub fn in_model_file(self) -> Error {
        if let Error::Input(message) = self { Error::Format(message) } else { self }
    }
}

/// Returns `Error::Input` or `Error::Format` with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    };
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Input(message) | Error::Format(message) | Error::TooLarge(message) => f.write_str(message),
            Error::Io { path, source } => write!(f, "{}: {source}", path.display()),
            Error::Spill { folder, source } => write!(f, "temporary files in {}: {source}", folder.display()),
            Error::OutOfMemory => f.write_str("there is not enough memory"),
            Error::Stopped => f.write_str("the job was stopped"),
            Error::Foreign(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
