//! Other libraries' tokenizer files.

pub mod hugging_face;
