//! ARPA: the text format in which n-gram toolkits exchange backoff models.

mod read;
mod sections;
mod write;

pub use read::read;
pub use write::write;
