//! The algorithms of textmill. An area imports only the areas declared above it.

pub mod error;

pub mod runtime;

pub mod simd;

pub mod store;

pub mod corpus;

pub mod text;

pub mod vocab;

pub mod tokenizer;

pub mod cut;

pub mod sparse;

pub mod ngram;

pub mod lm;

pub mod embed;

pub mod search;

pub mod bayes;

pub mod dedup;

pub use error::{Error, Result};
