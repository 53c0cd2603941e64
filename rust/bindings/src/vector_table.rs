//! The vectors of a public `KeyedVectors` as they stand, and the calls on a few of its words.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use numpy::{IntoPyArray, PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyInt, PyString, PyType};
use textmill_core::runtime::{Grow, collected, copied, zeroed};
use textmill_core::vectors::{self, Edits, Mean};

use crate::arrays::{Flat, read_only, view};
use crate::error::InputError;
use crate::mixins::core_of;
use crate::runtime::{run_for, run_here};
use crate::strings::utf8;
use crate::vectors::KeyedVectors;
use crate::vocab::Words;

#[derive(Clone)]
struct State {
    table: Arc<Py<KeyedVectors>>,
    edits: Edits,
}

/// A table, with the changes that are waiting to be copied into it.
///
/// A reader takes the state that it finds. A change is one step under the GIL, so changes take turns; it copies the
/// waiting edits only if a reader still has them. The lock is held only with the GIL and runs no Python code, so
/// nobody ever waits for it, and no `fork` finds it held.
#[pyclass(frozen, module = "textmill._core")]
pub struct VectorTable(Mutex<Arc<State>>);

impl VectorTable {
    fn lock(&self) -> MutexGuard<'_, Arc<State>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn state(&self) -> Arc<State> {
        self.lock().clone()
    }

    fn size(&self) -> usize {
        self.lock().table().size()
    }

    /// Puts a table in the place of the state that it was made from, unless another thread has changed that meanwhile.
    fn swap(&self, seen: &Arc<State>, table: Py<KeyedVectors>) -> bool {
        let mut current = self.lock();
        let is_unchanged = Arc::ptr_eq(&current, seen);
        if is_unchanged {
            *current = State::of(table);
        }
        is_unchanged
    }

    /// Returns the last word's row.
    fn set<'a>(
        &self,
        words: impl ExactSizeIterator<Item = &'a str>,
        vectors: &[f32],
        replace: bool,
    ) -> PyResult<u32> {
        run_here(|| {
            let mut state = self.lock();
            let State { table, edits } = Arc::make_mut(&mut state);
            let (table, mut row) = (&table.get().0, 0);
            edits.reserve(table, words.len(), replace);
            for (word, vector) in words.zip(vectors.chunks(table.size())) {
                row = edits.set(table, word, vector, replace);
            }
            Ok(row)
        })
    }
}

#[pymethods]
impl VectorTable {
    #[new]
    fn new(table: Py<KeyedVectors>) -> VectorTable {
        VectorTable(Mutex::new(State::of(table)))
    }

    #[getter(size)]
    fn size_for_python(&self) -> usize {
        self.size()
    }

    /// The table with every change so far in it.
    fn whole(&self, py: Python<'_>) -> PyResult<Py<KeyedVectors>> {
        let state = self.state();
        if state.edits.is_empty() {
            return Ok(state.table.clone_ref(py));
        }
        let whole = run_for(py, state.rows() * state.table().size() / 64, |job| {
            state.edits.applied_to(state.table(), job)
        })?;
        let whole = Py::new(py, KeyedVectors(whole))?;
        self.swap(&state, whole.clone_ref(py));
        Ok(whole)
    }

    fn add(&self, words: &Words, vectors: &Bound<'_, PyAny>, replace: bool) -> PyResult<()> {
        let (words, size) = (&words.0, self.size());
        let array = checked(vectors, size, false)?.readonly();
        let vectors = array.as_slice()?;
        if vectors.len() != words.len() * size {
            return Err(InputError::new_err(format!(
                "got {} words but {} vectors",
                words.len(),
                vectors.len() / size
            )));
        }
        if let Some((word, _)) =
            run_here(|| Ok(words.iter().zip(0..).find(|&(word, id)| words.id(word) != Some(id))))?
        {
            let word = PyString::new(array.py(), word).repr()?;
            return Err(InputError::new_err(format!("the word {word} is given twice")));
        }
        let state = self.state();
        // The first words need not wait, since there is nothing else to copy.
        if state.rows() == 0 {
            let (segmenter, counts) = (state.table().segmenter().clone(), || zeroed(words.len()).into());
            let table = run_here(|| {
                vectors::KeyedVectors::new(segmenter, words.clone(), counts(), copied(vectors).into(), size)
            })?;
            if self.swap(&state, Py::new(array.py(), KeyedVectors(table))?) {
                return Ok(());
            }
        }
        drop(state);
        self.set(words.iter(), vectors, replace).map(drop)
    }

    /// One vector as an array of float32, once it is known to fit this table.
    fn checked<'py>(&self, vector: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
        checked(vector, self.size(), true)
    }
}

/// Anything like an array, as contiguous float32: `one` vector, or any number of them.
fn checked<'py>(given: &Bound<'py, PyAny>, size: usize, one: bool) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
    static REQUIRE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let (py, refusal) =
        (given.py(), || InputError::new_err(format!("a vector must be {size} finite numbers")));
    let array = match given.cast::<PyArrayDyn<f32>>() {
        Ok(array) if array.is_c_contiguous() && array.is_aligned() => array.clone(),
        _ => match REQUIRE.import(py, "numpy", "require")?.call1((given, "float32", "CAE")) {
            Err(error)
                if error.is_instance_of::<PyTypeError>(py) || error.is_instance_of::<PyValueError>(py) =>
            {
                return Err(refusal());
            }
            converted => converted?.cast_into()?,
        },
    };
    let fits = array.shape().last() == Some(&size) && (!one || array.ndim() == 1);
    // SAFETY: the slice is read only here, with the GIL held, and we never borrow an array mutably.
    let is_finite = unsafe { array.as_slice() }?.iter().fold(true, |all, value| all & value.is_finite());
    if fits && is_finite { Ok(array) } else { Err(refusal()) }
}

fn is_integer(key: &Bound<'_, PyAny>) -> PyResult<bool> {
    static INTEGER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    Ok(key.is_instance_of::<PyInt>() || key.is_instance(INTEGER.import(key.py(), "numpy", "integer")?)?)
}

#[inline]
fn is_word_or_row(key: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(key.is_instance_of::<PyString>() || is_integer(key)?)
}

impl State {
    fn of(table: Py<KeyedVectors>) -> Arc<State> {
        Arc::new(State { table: Arc::new(table), edits: Edits::default() })
    }

    #[inline]
    fn table(&self) -> &vectors::KeyedVectors {
        &self.table.get().0
    }

    fn rows(&self) -> usize {
        self.edits.rows(self.table())
    }

    fn vector(&self, row: u32) -> &[f32] {
        self.edits.vector(self.table(), row)
    }

    /// The row of a word; a row's number stands for itself.
    #[inline]
    fn find(&self, key: &Bound<'_, PyAny>) -> PyResult<Option<u32>> {
        if !key.is_instance_of::<PyString>() && is_integer(key)? {
            return Ok(key.extract().ok().filter(|&row: &u32| (row as usize) < self.rows()));
        }
        let word = utf8(key)?;
        run_here(|| Ok(self.edits.row_of(self.table(), &word)))
    }
}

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
        static UNKNOWN_WORD: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        if let Some(row) = self.state.find(key)? {
            return Ok(row);
        }
        let error = UNKNOWN_WORD.import(key.py(), "textmill.vectors.keyed_vectors", "UnknownWord")?;
        Err(PyErr::from_value(error.call1((key.str()?, self.owner))?))
    }

    fn rows(&self, keys: &Bound<'_, PyAny>) -> PyResult<Vec<u32>> {
        keys.try_iter()?.map(|key| self.row(&key?)).collect()
    }

    fn vector(&self, key: &Bound<'_, PyAny>) -> PyResult<&[f32]> {
        Ok(self.state.vector(self.row(key)?))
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
        Ok(is_word_or_row(key)? && Lookup::of(this)?.state.find(key)?.is_some())
    }

    fn __getitem__<'py>(this: &Bound<'py, Self>, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let keys = if is_word_or_row(key)? { None } else { key.try_iter().ok() };
        let Some(keys) = keys else { return Ok(Self::get_vector(this, key, None)?.into_any()) };
        let lookup = Lookup::of(this)?;
        let (rows, size) = (lookup.rows(&keys)?, lookup.state.table().size());
        let vectors = run_here(|| {
            let mut vectors = Vec::new();
            vectors.grown_for(rows.len() * size);
            rows.iter().for_each(|&row| vectors.extend_from_slice(lookup.state.vector(row)));
            Ok(vectors)
        })?;
        Ok(vectors.into_pyarray(this.py()).reshape([rows.len(), size])?.into_any())
    }

    /// The row of a word; a row's number stands for itself. Without a default, an unknown word is a KeyError.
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
    #[pyo3(signature = (key, norm = None), text_signature = "($self, key, norm=False)")]
    fn get_vector<'py>(
        this: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
        norm: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Flat<'py, f32>> {
        let (py, lookup) = (this.py(), Lookup::of(this)?);
        let (row, state) = (lookup.row(key)?, &lookup.state);
        if norm.map_or(Ok(false), |norm| norm.is_truthy())? {
            let mut vector = state.vector(row).to_vec();
            vectors::normalize(&mut vector);
            return Ok(PyArray1::from_slice(py, &vector));
        }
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
        let (table, word) = (core_of::<VectorTable>(this)?, utf8(key)?);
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
        Ok(vectors::cosine(lookup.vector(w1)?, lookup.vector(w2)?))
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
        let rows = lookup.rows(others)?;
        let cosine = |&row: &u32| vectors::cosine(&query, lookup.state.vector(row));
        Ok(run_here(|| Ok(collected(rows.iter().map(cosine))))?.into_pyarray(this.py()))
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
                let row = if ignore_missing { lookup.state.find(key)? } else { Some(lookup.row(key)?) };
                row.inspect(|&row| mean.add(lookup.state.vector(row), weight, pre_normalize));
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
