//! The calls of a public `KeyedVectors` on a few of its words.

use std::borrow::Cow;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyInt, PyString, PyType};
use textmill_core::runtime::{Grow, collected};
use textmill_core::vectors::{self, Mean};

use crate::arrays::{Flat, read_only, view};
use crate::error::InputError;
use crate::mixins::{Truthy, core_of};
use crate::runtime::run_here;
use crate::strings::utf8;
use crate::vector_table::{State, VectorTable, checked, is_word_or_row};

/// One call's view of a public `KeyedVectors`.
struct Lookup<'a, 'py> {
    owner: &'a Bound<'py, PyAny>,
    state: Arc<State>,
}

impl<'a, 'py> Lookup<'a, 'py> {
    #[inline]
    fn of(owner: &'a Bound<'py, PyAny>) -> PyResult<Self> {
        Ok(Lookup { owner, state: core_of::<VectorTable>(owner)?.get().state() })
    }

    #[inline]
    fn row(&self, key: &Bound<'_, PyAny>) -> PyResult<u32> {
        self.state.find(key)?.map_or_else(|| self.unknown(key), Ok)
    }

    #[inline]
    fn vector(&self, key: &Bound<'_, PyAny>) -> PyResult<Cow<'_, [f32]>> {
        self.state.find_vector(key)?.map_or_else(|| self.unknown(key), Ok)
    }

    #[cold]
    fn unknown<T>(&self, key: &Bound<'_, PyAny>) -> PyResult<T> {
        static UNKNOWN_WORD: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let error = UNKNOWN_WORD.import(key.py(), "textmill.vectors.keyed_vectors", "UnknownWord")?;
        Err(PyErr::from_value(error.call1((key.str()?, self.owner))?))
    }

    fn vectors(&self, keys: &Bound<'_, PyAny>) -> PyResult<Vec<Cow<'_, [f32]>>> {
        keys.try_iter()?.map(|key| self.vector(&key?)).collect()
    }

    fn given_vector(&self, vector: &Bound<'_, PyAny>) -> PyResult<Vec<f32>> {
        Ok(checked(vector, self.state.table().size(), true)?.to_vec()?)
    }
}

#[pyclass(frozen, subclass, mapping, module = "textmill._core")]
pub struct KeyedVectorsMixin;

#[pymethods]
impl KeyedVectorsMixin {
    fn __len__(this: &Bound<'_, Self>) -> PyResult<usize> {
        Ok(Lookup::of(this)?.state.rows())
    }

    fn __contains__(this: &Bound<'_, Self>, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        let state = Lookup::of(this)?.state;
        let has_ngrams = state.table().subwords().is_some_and(|subwords| subwords.ngrams.has_subwords());
        Ok(has_ngrams && key.is_instance_of::<PyString>()
            || is_word_or_row(key)? && state.find(key)?.is_some())
    }

    fn __getitem__<'py>(this: &Bound<'py, Self>, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let keys = if is_word_or_row(key)? { None } else { key.try_iter().ok() };
        let Some(keys) = keys else { return Ok(Self::get_vector(this, key, Truthy(false))?.into_any()) };
        let lookup = Lookup::of(this)?;
        let (rows, size) = (lookup.vectors(&keys)?, lookup.state.table().size());
        let vectors = run_here(|| {
            let mut vectors = Vec::new();
            vectors.grown_for(rows.len() * size);
            rows.iter().for_each(|row| vectors.extend_from_slice(row));
            Ok(vectors)
        })?;
        Ok(vectors.into_pyarray(this.py()).reshape([rows.len(), size])?.into_any())
    }

    /// The row of a word. Without a default, a word that has none is a KeyError.
    #[pyo3(signature = (key, default = None))]
    fn get_index<'py>(
        this: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
        default: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (lookup, as_int) = (Lookup::of(this)?, |row: u32| PyInt::new(this.py(), row).into_any());
        match default {
            Some(default) => Ok(lookup.state.find(key)?.map_or(default, as_int)),
            None => lookup.row(key).map(as_int),
        }
    }

    /// A word's read-only vector; with `norm`, a copy of length 1.
    #[pyo3(signature = (key, norm = Truthy(false)), text_signature = "($self, key, norm=False)")]
    fn get_vector<'py>(
        this: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
        norm: Truthy,
    ) -> PyResult<Flat<'py, f32>> {
        let (py, lookup) = (this.py(), Lookup::of(this)?);
        let state = &lookup.state;
        if norm.0 {
            let mut vector = lookup.vector(key)?.into_owned();
            vectors::normalize(&mut vector);
            return Ok(PyArray1::from_slice(py, &vector));
        }
        let Some(row) = state.find(key)? else {
            return Ok(read_only(PyArray1::from_slice(py, &lookup.vector(key)?)));
        };
        Ok(match state.edits.new_vector(state.table(), row) {
            Some(vector) => read_only(PyArray1::from_slice(py, vector)),
            None => view(state.table.bind(py), |table| table.0.row(row as usize)),
        })
    }

    /// Add one word, and return its row. A word that is there keeps its vector.
    fn add_vector(
        this: &Bound<'_, Self>,
        key: &Bound<'_, PyAny>,
        vector: &Bound<'_, PyAny>,
    ) -> PyResult<u32> {
        let table = core_of::<VectorTable>(this)?;
        let key = table.get().state().word(key)?;
        let word = utf8(&key)?;
        let (table, size) = (table.get(), table.get().size());
        let vector = checked(vector, size, false)?.to_vec()?;
        if vector.len() != size {
            return Err(InputError::new_err(format!("got 1 words but {} vectors", vector.len() / size)));
        }
        table.set(std::iter::once(&*word), &vector, false)
    }

    /// The cosine between two words' vectors.
    fn similarity(this: &Bound<'_, Self>, w1: &Bound<'_, PyAny>, w2: &Bound<'_, PyAny>) -> PyResult<f32> {
        let lookup = Lookup::of(this)?;
        Ok(vectors::cosine(&lookup.vector(w1)?, &lookup.vector(w2)?))
    }

    /// The cosine between a word or a vector, and each of some words.
    fn _cosines<'py>(
        this: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
        others: &Bound<'py, PyAny>,
    ) -> PyResult<Flat<'py, f32>> {
        let lookup = Lookup::of(this)?;
        let query =
            if is_word_or_row(key)? { lookup.vector(key)?.to_vec() } else { lookup.given_vector(key)? };
        let rows = lookup.vectors(others)?;
        Ok(run_here(|| Ok(collected(rows.iter().map(|row| vectors::cosine(&query, row)))))?
            .into_pyarray(this.py()))
    }

    /// `get_mean_vector`, once its arguments are checked. A vector among the keys is taken as it is.
    fn _mean<'py>(
        this: &Bound<'py, Self>,
        keys: Vec<Bound<'py, PyAny>>,
        weights: Option<Vec<f64>>,
        pre_normalize: bool,
        post_normalize: bool,
        ignore_missing: bool,
    ) -> PyResult<Flat<'py, f32>> {
        let lookup = Lookup::of(this)?;
        let size = lookup.state.table().size();
        let mut mean = Mean::new(size);
        for (at, key) in keys.iter().enumerate() {
            let weight = weights.as_ref().and_then(|weights| weights.get(at).copied()).unwrap_or(1.0);
            if is_word_or_row(key)? {
                let row =
                    if ignore_missing { lookup.state.find_vector(key)? } else { Some(lookup.vector(key)?) };
                row.inspect(|row| mean.add(row, weight, pre_normalize));
            } else if !ignore_missing || key.is_instance_of::<numpy::PyUntypedArray>() {
                mean.add(&lookup.given_vector(key)?, weight, false);
            }
        }
        let mut vector = vec![0.0; size];
        mean.take(&mut vector);
        if post_normalize {
            vectors::normalize(&mut vector);
        }
        Ok(PyArray1::from_slice(this.py(), &vector))
    }
}
