//! The algorithms of textmill. An area imports only the areas declared above it.

pub mod error;

pub mod runtime;

pub mod simd;

pub mod store;

pub mod sentences;

pub mod corpus;

pub mod text;

pub mod vocab;

pub mod tokenizer;

pub mod segmenter;

pub mod sparse;

pub mod ngram;

pub mod lm;

pub mod fasttext;

pub mod vectors;

pub mod word2vec;

pub mod search;

pub mod linear;

pub mod clean;

pub use error::{Error, Result};
