//! A tokenizer's batches, as NumPy arrays.

use numpy::IntoPyArray;
use numpy::ndarray::Array2;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Deserialize;
use textmill_core::Result;
use textmill_core::runtime::Job;
use textmill_core::tokenizer::{Alignment, Encodings, Layout, LocatedTexts, Padding, Sequences, Tokenizer};

use crate::batch::Batch;
use crate::runtime::{run_for, run_if};

/// Encoding is this many times as fast as most work on text, so it keeps the GIL for more of it.
pub const SPEED: usize = 4;

/// The special tokens that are found in text; `None` for all.
pub type Names = Option<Vec<String>>;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct BatchOptions {
    layout: Layout,
    alignment: bool,
    is_split_into_words: bool,
}

/// `textmill.tokenizer.padding.Padding`
#[derive(FromPyObject)]
pub struct PaddingArgument(usize, usize, i64, i64, bool);

pub struct BatchCall<'a> {
    pub tokenizer: &'a Tokenizer,
    pub texts: Batch<SPEED>,
    pub pairs: Option<Batch<SPEED>>,
    pub allowed: Names,
    pub options: BatchOptions,
}

impl BatchCall<'_> {
    fn is_small(&self) -> bool {
        self.texts.is_small() && self.pairs.as_ref().is_none_or(Batch::is_small)
    }

    fn sequences(self, job: &Job) -> Result<Sequences> {
        let BatchCall { tokenizer, texts, pairs, allowed, options } = self;
        let BatchOptions { layout, alignment, is_split_into_words } = options;
        let allowed = tokenizer.allow(allowed.as_deref())?;
        if alignment || is_split_into_words {
            let align = |texts: Batch<SPEED>| {
                texts.with_source(|source| tokenizer.align_all(source, &allowed, is_split_into_words, job))
            };
            let (firsts, seconds) = (align(texts)?, pairs.map(align).transpose()?);
            let seconds = seconds.as_ref().map(LocatedTexts::rows);
            return tokenizer.assemble(&firsts.rows(), seconds.as_deref(), layout, alignment, job);
        }
        let call = tokenizer.call(&allowed, false, job);
        let encode =
            |texts: Batch<SPEED>| texts.with_source(|source| tokenizer.encode_all(source, &call, true));
        let (firsts, seconds) = (encode(texts)?, pairs.map(encode).transpose()?);
        tokenizer.assemble(
            &firsts.rows(),
            seconds.as_ref().map(Encodings::rows).as_deref(),
            layout,
            false,
            job,
        )
    }

    pub fn flat(self, py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
        let (arrays, has_pairs, options) = (PyDict::new(py), self.pairs.is_some(), self.options);
        let BatchOptions { layout, alignment, is_split_into_words } = options;
        let (ids, offsets) = if has_pairs || layout.max_length.is_some() || alignment || is_split_into_words {
            let mut all = run_if(py, self.is_small(), |job| self.sequences(job))?;
            if has_pairs {
                all.type_ids.resize(all.ids.len(), 0);
                arrays.set_item(intern!(py, "type_ids"), all.type_ids.into_pyarray(py))?;
            }
            add_alignment(&arrays, all.alignment, all.sources, options)?;
            (all.ids, all.offsets)
        } else {
            // The template goes on while encoding, which saves a copy.
            let BatchCall { tokenizer, texts, allowed, .. } = self;
            let all = texts.run(py, |source, job| {
                let allowed = tokenizer.allow(allowed.as_deref())?;
                tokenizer.encode_all(source, &tokenizer.call(&allowed, layout.add_special_tokens, job), true)
            })?;
            (all.ids, all.offsets)
        };
        arrays.set_item(intern!(py, "ids"), ids.into_pyarray(py))?;
        arrays.set_item(intern!(py, "offsets"), offsets.into_pyarray(py))?;
        Ok(arrays)
    }

    pub fn padded(self, py: Python<'_>, padding: PaddingArgument) -> PyResult<Bound<'_, PyDict>> {
        let PaddingArgument(least_width, multiple, id, type_id, on_left) = padding;
        let (padding, options) = (Padding { least_width, multiple, id, type_id, on_left }, self.options);
        let all = run_if(py, self.is_small(), |job| self.sequences(job))?;
        let shape = [all.offsets.len() - 1, padding.width(&all.offsets)];
        let matrices =
            run_for(py, shape[0].saturating_mul(shape[1]) / SPEED, |job| padding.apply(&all, job))?;
        let arrays = PyDict::new(py);
        let names = [intern!(py, "input_ids"), intern!(py, "attention_mask"), intern!(py, "token_type_ids")];
        for (name, flat) in names.into_iter().zip(matrices) {
            let matrix = Array2::from_shape_vec(shape, flat).expect("the padding has this shape");
            arrays.set_item(name, matrix.into_pyarray(py))?;
        }
        add_alignment(&arrays, all.alignment, all.sources, options)?;
        Ok(arrays)
    }
}

fn add_alignment(
    arrays: &Bound<'_, PyDict>,
    alignment: Option<Alignment>,
    sources: Vec<i64>,
    options: BatchOptions,
) -> PyResult<()> {
    let py = arrays.py();
    if let Some(Alignment { spans, word_ids, sequence_ids }) = alignment {
        arrays.set_item(intern!(py, "spans"), Array2::from(spans).into_pyarray(py))?;
        arrays.set_item(intern!(py, "word_ids"), word_ids.into_pyarray(py))?;
        arrays.set_item(intern!(py, "sequence_ids"), sequence_ids.into_pyarray(py))?;
    }
    if options.alignment || options.layout.stride.is_some() {
        arrays.set_item(intern!(py, "sources"), sources.into_pyarray(py))?;
    }
    Ok(())
}
