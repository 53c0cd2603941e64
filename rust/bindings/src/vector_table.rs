//! The vectors of a public `KeyedVectors` as they stand.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use numpy::{PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyInt, PyString, PyType};
use textmill_core::runtime::{copied, zeroed};
use textmill_core::vectors::{self, Edits};

use crate::error::InputError;
use crate::runtime::{run_for, run_here};
use crate::strings::utf8;
use crate::vectors::KeyedVectors;
use crate::vocab::Words;

#[derive(Clone)]
pub struct State {
    pub table: Arc<Py<KeyedVectors>>,
    pub edits: Edits,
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

    pub fn state(&self) -> Arc<State> {
        self.lock().clone()
    }

    pub fn size(&self) -> usize {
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
    pub fn set<'a>(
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

    #[getter]
    fn has_integer_keys(&self) -> bool {
        self.lock().table().other_keys().are_integers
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
                vectors::KeyedVectors::new(segmenter, words.clone(), counts(), copied(vectors).into(), size)?
                    .with(state.table().other_keys().clone())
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
pub fn checked<'py>(
    given: &Bound<'py, PyAny>,
    size: usize,
    one: bool,
) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
    static REQUIRE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let (py, refusal) =
        (given.py(), || InputError::new_err(format!("a vector must be {size} finite numbers")));
    let array = match given.cast::<PyArrayDyn<f32>>() {
        Ok(array) if array.is_c_contiguous() && array.is_aligned() => array.clone(),
        _ => match REQUIRE.import(py, "numpy", "require")?.call1((given, "float32", ["C", "A", "E"])) {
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
pub fn is_word_or_row(key: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(key.is_instance_of::<PyString>() || is_integer(key)?)
}

impl State {
    fn of(table: Py<KeyedVectors>) -> Arc<State> {
        Arc::new(State { table: Arc::new(table), edits: Edits::default() })
    }

    #[inline]
    pub fn table(&self) -> &vectors::KeyedVectors {
        &self.table.get().0
    }

    pub fn rows(&self) -> usize {
        self.edits.rows(self.table())
    }

    pub fn vector(&self, row: u32) -> &[f32] {
        self.edits.vector(self.table(), row)
    }

    /// The row of a word. A number stands for that row, unless the words are numbers.
    #[inline]
    pub fn find(&self, key: &Bound<'_, PyAny>) -> PyResult<Option<u32>> {
        if !key.is_instance_of::<PyString>() && is_integer(key)? {
            if self.table().other_keys().are_integers {
                return self.find(key.str()?.as_any());
            }
            return Ok(key.extract().ok().filter(|&row: &u32| (row as usize) < self.rows()));
        }
        let word = utf8(key)?;
        run_here(|| Ok(self.edits.row_of(self.table(), &word)))
    }

    /// A key's row, or else the vector of its n-grams.
    #[inline]
    pub fn find_vector(&self, key: &Bound<'_, PyAny>) -> PyResult<Option<Cow<'_, [f32]>>> {
        match self.find(key)? {
            Some(row) => Ok(Some(self.vector(row).into())),
            None if key.is_instance_of::<PyString>() => {
                let word = utf8(key)?;
                run_here(|| Ok(self.table().subword_vector(&word).map(Cow::from)))
            }
            None => Ok(None),
        }
    }

    /// A key as a word to add.
    pub fn word<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let is_number = self.table().other_keys().are_integers && is_integer(key)?;
        Ok(if is_number { key.str()?.into_any() } else { key.clone() })
    }
}
