//! The steps from texts to a sparse matrix. The vectorizers in Python choose among them.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use textmill_core::runtime::Job;
use textmill_core::sparse::{self, Columns, Csr, CsrView, Norm, Value, Weighting};
use textmill_core::text::Segmenter;
use textmill_core::vocab::WordsBuilder;

use crate::arrays::{Flat, copy};
use crate::batch::Batch;
use crate::error::{InputError, to_python};
use crate::lists::list_of;
use crate::options::Options;
use crate::runtime::{run, run_for, run_here};
use crate::strings::utf8;
use crate::text::SegmenterArgument;
use crate::texts::Texts;
use crate::vocab::{Words, checked_ids};
use crate::word_strings::SharedWordStrings;

/// `textmill._base.matrices.Weighting`
#[derive(FromPyObject)]
pub struct Weights<'py>(bool, bool, bool, Option<PyReadonlyArray1<'py, f64>>, Option<String>);

impl Weights<'_> {
    pub fn get(&self) -> PyResult<Weighting<'_>> {
        let Weights(binary, sublinear, relative, idf, norm) = self;
        let idf = idf.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        let norm = norm.as_ref().map(|name| if name == "l1" { Norm::L1 } else { Norm::L2 });
        Ok(Weighting { binary: *binary, sublinear: *sublinear, relative: *relative, idf, norm })
    }
}

/// SciPy's data, indices and indptr, and the number of columns.
#[derive(FromPyObject)]
pub struct Matrix<'py>(
    PyReadonlyArray1<'py, f64>,
    PyReadonlyArray1<'py, i32>,
    PyReadonlyArray1<'py, i64>,
    usize,
);

impl Matrix<'_> {
    pub fn get(&self) -> PyResult<CsrView<'_>> {
        CsrView::new(self.0.as_slice()?, self.1.as_slice()?, self.2.as_slice()?, self.3).map_err(to_python)
    }
}

pub fn to_arrays<V: numpy::Element>(py: Python<'_>, csr: Csr<V>) -> PyResult<Bound<'_, PyTuple>> {
    (csr.values.into_pyarray(py), csr.columns.into_pyarray(py), csr.row_starts.into_pyarray(py))
        .into_pyobject(py)
}

/// Calls a generic method with the type of the data: `float32`, `float64`, or else `int64`.
macro_rules! with_dtype {
    ($dtype:expr, $owner:ident.$method:ident $arguments:tt) => {
        match $dtype {
            "float32" => $owner.$method::<f32> $arguments,
            "float64" => $owner.$method::<f64> $arguments,
            _ => $owner.$method::<i64> $arguments,
        }
    };
}

#[pyclass(frozen, module = "textmill._core")]
pub struct Recipe(pub sparse::Recipe, SharedWordStrings);

#[pymethods]
impl Recipe {
    #[new]
    fn new(options: Options<sparse::Options>, segmenter: Option<SegmenterArgument>) -> PyResult<Recipe> {
        let recipe =
            sparse::Recipe::new(options.0, segmenter.map(|segmenter| segmenter.0)).map_err(to_python)?;
        Ok(Recipe(recipe, SharedWordStrings::default()))
    }

    fn terms<'py>(&self, text: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let (py, text, Recipe(recipe, strings)) = (text.py(), &*utf8(text)?, self);
        if recipe.has_only_words()
            && let Some(mut strings) = strings.for_text(recipe, text)
        {
            return run_here(|| {
                Ok(strings.words(py, recipe, recipe.scanner().scan(text, &Job::new(1))?, false))
            })?;
        }
        let terms = run_for(py, text.len(), |job| {
            let mut terms = WordsBuilder::default();
            recipe.each_term(text, job, &mut |term| _ = terms.push(term))?;
            Ok(terms.finish())
        })?;
        list_of(py, terms.iter())
    }

    fn read(&self, py: Python<'_>, texts: Texts) -> PyResult<Bags> {
        run(py, |job| sparse::Bags::new(self.0.read(&mut texts.into_source(), job)?, job)).map(Bags)
    }

    /// `columns` is a vocabulary, or the number of hashed columns and whether signs alternate.
    fn transform<'py>(
        &self,
        texts: Batch,
        columns: &Bound<'py, PyAny>,
        dtype: &str,
        weights: Weights<'_>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let py = columns.py();
        let columns = match columns.cast::<Words>() {
            Ok(words) => Columns::Vocabulary(words.get().0.clone()),
            Err(_) => match columns.extract::<(i32, bool)>()? {
                (count @ 1.., alternate_sign) => Columns::Hashed { count: count as u32, alternate_sign },
                _ => return Err(InputError::new_err("n_features must be at least 1")),
            },
        };
        with_dtype!(dtype, self.transform_to(py, texts, &columns, &weights.get()?))
    }
}

impl Recipe {
    fn transform_to<'py, V: Value + numpy::Element>(
        &self,
        py: Python<'py>,
        texts: Batch,
        columns: &Columns,
        weighting: &Weighting<'_>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let mut all = Csr::<V>::default();
        let append = |some| {
            all.append(some);
            Ok(())
        };
        texts.run(py, |source, job| self.0.transform(source, (columns, weighting), job, Ok, append))?;
        to_arrays(py, all)
    }
}

/// It lives for one call of a vectorizer.
#[pyclass(module = "textmill._core")]
pub struct Bags(pub sparse::Bags);

#[pymethods]
impl Bags {
    #[getter]
    fn documents(&self) -> u64 {
        self.0.corpus.rows
    }

    #[getter]
    fn is_tokenized(&self) -> bool {
        self.0.corpus.is_tokenized
    }

    fn words(&self) -> Words {
        Words(self.0.corpus.words.clone())
    }

    fn counts<'py>(&self, py: Python<'py>) -> PyResult<Flat<'py, u64>> {
        copy(py, &self.0.corpus.counts)
    }

    fn document_frequencies<'py>(&self, py: Python<'py>) -> PyResult<Flat<'py, u64>> {
        copy(py, &self.0.frequencies)
    }

    fn row_hashes<'py>(&self, py: Python<'py>) -> PyResult<Flat<'py, u64>> {
        Ok(run(py, |job| self.0.row_hashes(job))?.into_pyarray(py))
    }

    fn keep(&mut self, py: Python<'_>, ids: PyReadonlyArray1<'_, u32>) -> PyResult<()> {
        let ids = checked_ids(&ids, &self.0.corpus.words)?;
        run(py, |job| self.0.keep(&ids, job))
    }

    /// Ranges of rows for `matrix`, each of which fits in memory.
    fn blocks(&self) -> Vec<(usize, usize)> {
        self.0.blocks().into_iter().map(|rows| (rows.start, rows.end)).collect()
    }

    fn matrix<'py>(
        &self,
        py: Python<'py>,
        rows: (usize, usize),
        dtype: &str,
        weights: Weights<'_>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        with_dtype!(dtype, self.matrix_of(py, rows, &weights.get()?))
    }
}

impl Bags {
    fn matrix_of<'py, V: Value + numpy::Element>(
        &self,
        py: Python<'py>,
        (start, end): (usize, usize),
        weighting: &Weighting<'_>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        to_arrays(py, run(py, |job| self.0.matrix::<V>(start..end, weighting, job))?)
    }
}

/// Whether a matrix's indices fit its shape, and its values are finite.
#[pyfunction]
pub fn is_sound(matrix: Matrix<'_>) -> bool {
    matrix.get().is_ok_and(|matrix| matrix.is_finite())
}

#[pyfunction]
pub fn document_frequencies<'py>(py: Python<'py>, counts: Matrix<'_>) -> PyResult<Flat<'py, u64>> {
    let counts = counts.get()?;
    Ok(run_for(py, counts.entries(), |_| Ok(counts.document_frequencies()))?.into_pyarray(py))
}

/// The weights of a matrix of counts, as float32 or float64.
#[pyfunction]
pub fn weigh<'py>(
    py: Python<'py>,
    counts: Matrix<'_>,
    dtype: &str,
    weights: Weights<'_>,
) -> PyResult<Bound<'py, PyTuple>> {
    let (counts, weighting) = (counts.get()?, weights.get()?);
    match dtype {
        "float32" => to_arrays(py, run_for(py, counts.entries(), |job| weighting.apply::<f32>(counts, job))?),
        _ => to_arrays(py, run_for(py, counts.entries(), |job| weighting.apply::<f64>(counts, job))?),
    }
}

#[pyfunction]
pub fn highest_in_rows(py: Python<'_>, matrix: Matrix<'_>, count: usize) -> PyResult<Vec<Vec<(u32, f64)>>> {
    let matrix = matrix.get()?;
    run_for(py, matrix.entries(), |job| matrix.highest(count, job))
}
