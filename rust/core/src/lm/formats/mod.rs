//! ARPA: the text format in which n-gram toolkits exchange backoff models.

mod note;
mod read;
mod sections;
mod write;

pub use note::SegmenterChoice;
pub use read::read;
pub use write::write;

/// Stands for a probability of zero, by SRILM's custom.
const IMPOSSIBLE: f32 = -99.0;
/// What separates the fields of a line, as in KenLM. A word may hold any other space.
const SEPARATORS: [u8; 4] = *b" \t\r\n";
