//! Word vectors.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use textmill_core::fasttext::{self, Training};
use textmill_core::runtime::{Best, Job, with_capacity};
use textmill_core::vectors::{self, OtherKeys, formats};

use crate::arrays::{Flat, view};
use crate::batch::Batch;
use crate::options::Options;
use crate::runtime::{run, run_for, run_here};
use crate::text::{SegmenterArgument, segmenter_to_python};
use crate::texts::File;
use crate::vocab::Words;

/// The places and values of the `count` highest scores. Ties go to the earlier one.
#[pyfunction]
pub fn highest(scores: PyReadonlyArray1<'_, f32>, count: usize) -> PyResult<Vec<(u32, f32)>> {
    let mut best = Best::new(count);
    scores.as_slice()?.iter().zip(0..).for_each(|(&score, place)| best.offer(place, score));
    Ok(best.finish())
}

#[pyclass(frozen, module = "textmill._core")]
pub struct Subwords(Arc<fasttext::Subwords>);

#[pymethods]
impl Subwords {
    /// The shortest n-gram, the longest, and the number of buckets.
    #[getter]
    fn ngrams(&self) -> (u32, u32, u32) {
        (self.0.ngrams.min_n, self.0.ngrams.max_n, self.0.ngrams.buckets)
    }

    fn table<'py>(this: &Bound<'py, Self>) -> Flat<'py, f32> {
        view(this, |subwords| subwords.0.table())
    }
}

#[pyclass(frozen, module = "textmill._core")]
pub struct KeyedVectors(pub vectors::KeyedVectors);

impl KeyedVectors {
    /// The bytes of text that would take about as long as comparing these queries with every word.
    fn scan_cost(&self, queries: &[f32]) -> usize {
        queries.len().saturating_mul(self.0.words().len()) / 256
    }
}

#[pymethods]
impl KeyedVectors {
    #[new]
    #[pyo3(signature = (segmenter, words, counts, vectors, size, subwords = None, has_integer_keys = false))]
    fn new(
        segmenter: SegmenterArgument,
        words: &Words,
        counts: PyReadonlyArray1<'_, u64>,
        vectors: PyReadonlyArray1<'_, f32>,
        size: usize,
        subwords: Option<&Subwords>,
        has_integer_keys: bool,
    ) -> PyResult<Self> {
        let other_keys = OtherKeys {
            subwords: subwords.map(|subwords| subwords.0.clone()),
            are_integers: has_integer_keys,
        };
        let (py, counts, given) = (counts.py(), counts.as_array().to_vec(), vectors.as_slice()?);
        run(py, |job| {
            let mut vectors = with_capacity(given.len());
            job.in_parts(given, |some| vectors.extend_from_slice(some))?;
            vectors::KeyedVectors::new(segmenter.0, words.0.clone(), counts.into(), vectors.into(), size)?
                .with(other_keys)
        })
        .map(KeyedVectors)
    }

    /// Also returns what the user should be warned of.
    #[staticmethod]
    fn read(
        py: Python<'_>,
        file: File,
        options: Options<formats::ReadOptions>,
        segmenter: SegmenterArgument,
    ) -> PyResult<(Self, Vec<String>)> {
        let (vectors, warnings) =
            run(py, |job| formats::read(file.into_options(), &options.0, segmenter.0, job))?;
        Ok((KeyedVectors(vectors), warnings))
    }

    fn write(&self, py: Python<'_>, path: PathBuf, binary: bool, with_header: bool) -> PyResult<()> {
        run(py, |job| formats::write(&self.0, &path, binary, with_header, job))
    }

    fn write_fasttext(
        &self,
        py: Python<'_>,
        path: PathBuf,
        subwords: &Subwords,
        training: Options<Training>,
        outputs: PyReadonlyArray1<'_, f32>,
    ) -> PyResult<()> {
        let (table, training) =
            ((self.0.words(), self.0.counts(), self.0.vectors()), (&training.0, outputs.as_slice()?));
        run(py, |job| fasttext::write_vectors(&path, table, &subwords.0, training, job))
    }

    #[getter]
    fn subwords(&self) -> Option<Subwords> {
        self.0.other_keys().subwords.clone().map(Subwords)
    }

    #[getter]
    fn has_integer_keys(&self) -> bool {
        self.0.other_keys().are_integers
    }

    #[getter]
    fn segmenter<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        segmenter_to_python(py, self.0.segmenter())
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    fn words(&self) -> Words {
        Words(self.0.words().clone())
    }

    fn counts<'py>(this: &Bound<'py, Self>) -> Bound<'py, PyArray1<u64>> {
        view(this, |vectors| vectors.0.counts())
    }

    fn vectors<'py>(this: &Bound<'py, Self>) -> Bound<'py, PyArray1<f32>> {
        view(this, |vectors| vectors.0.vectors())
    }

    fn unit_vectors<'py>(&self, py: Python<'py>) -> PyResult<Flat<'py, f32>> {
        Ok(run(py, |job| self.0.unit_vectors(job))?.into_pyarray(py))
    }

    fn cosines<'py>(&self, queries: PyReadonlyArray1<'py, f32>, among: usize) -> PyResult<Flat<'py, f32>> {
        let (py, queries) = (queries.py(), queries.as_array().to_vec());
        Ok(run_for(py, self.scan_cost(&queries), |job| self.0.cosines(&queries, among, job))?
            .into_pyarray(py))
    }

    fn nearest(
        &self,
        py: Python<'_>,
        queries: PyReadonlyArray1<'_, f32>,
        count: usize,
        among: usize,
    ) -> PyResult<Vec<Vec<(&str, f32)>>> {
        let queries = queries.as_array().to_vec();
        let nearest =
            run_for(py, self.scan_cost(&queries), |job| self.0.nearest(&queries, count, among, job))?;
        let spelled =
            |found: Vec<_>| found.into_iter().map(|(id, cosine)| (self.0.words().get(id), cosine)).collect();
        Ok(nearest.into_iter().map(spelled).collect())
    }

    fn means<'py>(
        &self,
        py: Python<'py>,
        texts: Batch,
        weights: Option<PyReadonlyArray1<'_, f32>>,
    ) -> PyResult<Flat<'py, f32>> {
        let weights = weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        let means = match texts {
            Batch::Small(batch) => run_here(|| {
                self.0.means_of_few(batch.documents().map(|(text, _)| text), weights, &Job::new(1))
            }),
            large => large.run(py, |source, job| self.0.means(source, weights, job)),
        };
        Ok(means?.into_pyarray(py))
    }
}
