//! Ids to text.

mod steps;
mod stream;
mod table;
mod text;

pub use steps::{Decoder, Step};
pub use stream::StreamDecoder;
pub(super) use table::Table;
pub use text::Decoding;
