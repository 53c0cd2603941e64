//! The calls of a public `Tokenizer` on one text, token or list of ids.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyString};
use textmill_core::tokenizer::Decoding;

use crate::decode::decode;
use crate::mixins::{Truthy, core_of};
use crate::strings::with_token;
use crate::tokenizer::Tokenizer;

type Optional<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

fn is_given(option: Optional<'_, '_>) -> PyResult<bool> {
    option.map_or(Ok(false), |option| option.is_truthy())
}

/// A call with uncommon options goes on to a Python method, which checks them.
#[pyclass(frozen, subclass, module = "textmill._core")]
pub struct TokenizerMixin;

#[pymethods]
impl TokenizerMixin {
    /// The ids of `text`.
    #[pyo3(
        signature = (text, pair = None, *, add_special_tokens = Truthy(true), allowed_special = None, max_length = None, truncation = None, truncation_side = None),
        text_signature = "($self, text, pair=None, *, add_special_tokens=True, allowed_special=(), max_length=None, truncation=False, truncation_side=None)"
    )]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn encode<'py>(
        this: &Bound<'py, Self>,
        text: &Bound<'py, PyAny>,
        pair: Optional<'_, 'py>,
        add_special_tokens: Truthy,
        allowed_special: Optional<'_, 'py>,
        max_length: Optional<'_, 'py>,
        truncation: Optional<'_, 'py>,
        truncation_side: Optional<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        let truncates = max_length.is_some() || truncation_side.is_some() || is_given(truncation)?;
        if truncates || pair.is_some() || is_given(allowed_special)? {
            let arguments =
                (text, pair, add_special_tokens.0, allowed_special, max_length, truncation, truncation_side);
            return this.call_method1(intern!(py, "_encode_with"), arguments);
        }
        let tokenizer = core_of::<Tokenizer>(this)?;
        let ids = tokenizer.get().ordinary_ids(text, add_special_tokens.0)?;
        Ok(tokenizer.get().list(py, &ids)?.into_any())
    }

    /// The number of ids that `encode` would give for one string, or for each of many texts.
    #[pyo3(
        signature = (texts, *, add_special_tokens = Truthy(true), allowed_special = None),
        text_signature = "($self, texts, *, add_special_tokens=True, allowed_special=())"
    )]
    fn count_tokens<'py>(
        this: &Bound<'py, Self>,
        texts: &Bound<'py, PyAny>,
        add_special_tokens: Truthy,
        allowed_special: Optional<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        if !texts.is_exact_instance_of::<PyString>() || is_given(allowed_special)? {
            return this
                .call_method1(intern!(py, "_count_each"), (texts, add_special_tokens.0, allowed_special));
        }
        let ids = core_of::<Tokenizer>(this)?.get().ordinary_ids(texts, add_special_tokens.0)?;
        Ok(PyInt::new(py, ids.len()).into_any())
    }

    /// The text that `ids` spell. Bytes that form no character become U+FFFD.
    #[pyo3(
        signature = (ids, *, skip_special_tokens = Truthy(false)),
        text_signature = "($self, ids, *, skip_special_tokens=False)"
    )]
    fn decode<'py>(
        this: &Bound<'py, Self>,
        ids: &Bound<'py, PyAny>,
        skip_special_tokens: Truthy,
    ) -> PyResult<Bound<'py, PyAny>> {
        let how = Decoding { skip_special: skip_special_tokens.0, as_text: true };
        decode(&core_of::<Tokenizer>(this)?.get().core, ids, how)
    }

    /// The bytes that `ids` spell.
    #[pyo3(
        signature = (ids, *, skip_special_tokens = Truthy(false)),
        text_signature = "($self, ids, *, skip_special_tokens=False)"
    )]
    fn decode_bytes<'py>(
        this: &Bound<'py, Self>,
        ids: &Bound<'py, PyAny>,
        skip_special_tokens: Truthy,
    ) -> PyResult<Bound<'py, PyAny>> {
        let how = Decoding { skip_special: skip_special_tokens.0, as_text: false };
        decode(&core_of::<Tokenizer>(this)?.get().core, ids, how)
    }

    /// The id of `token`, or None.
    fn token_to_id(this: &Bound<'_, Self>, token: &Bound<'_, PyAny>) -> PyResult<Option<u32>> {
        let tokenizer = core_of::<Tokenizer>(this)?;
        with_token(token, |token| tokenizer.get().core.id(token))
    }

    /// The token with this id, or None.
    fn id_to_token<'py>(this: &Bound<'py, Self>, id: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        match id.cast_exact::<PyInt>().ok().and_then(|id| id.extract().ok()) {
            Some(id) => Ok(core_of::<Tokenizer>(this)?.get().core.token(id).into_pyobject(py)?),
            None => this.call_method1(intern!(py, "_token_of_any_id"), (id,)),
        }
    }
}
