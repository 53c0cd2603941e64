//! Training word vectors. Python chooses the vocabulary and runs the epochs.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use textmill_core::word2vec::{self, Changes, Epoch, Sample, Tables, Weights};

use crate::arrays::Flat;
use crate::options::Options;
use crate::runtime::{run, run_on};
use crate::vectors::KeyedVectors;
use crate::vocab::{IdCorpus, Words};

type GivenChanges<'py> = (PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u16>, PyReadonlyArray1<'py, f32>);
type NewChanges<'py> = (Flat<'py, u32>, Flat<'py, u16>, Flat<'py, f32>);

fn borrowed<'a>(
    (rows, sums, squares): &'a GivenChanges<'_>,
) -> PyResult<Changes<&'a [u32], &'a [u16], &'a [f32]>> {
    Ok(Changes { rows: rows.as_slice()?, sums: sums.as_slice()?, squares: squares.as_slice()? })
}

fn as_arrays(py: Python<'_>, Changes { rows, sums, squares }: Changes) -> NewChanges<'_> {
    (rows.into_pyarray(py), sums.into_pyarray(py), squares.into_pyarray(py))
}

#[pyfunction]
pub fn merged_changes<'py>(
    py: Python<'py>,
    size: usize,
    first: GivenChanges<'_>,
    second: GivenChanges<'_>,
) -> PyResult<NewChanges<'py>> {
    let (first, second) = (borrowed(&first)?, borrowed(&second)?);
    Ok(as_arrays(py, run(py, |job| first.merged(&second, size, job))?))
}

#[pyclass(module = "textmill._core")]
pub struct Network {
    network: word2vec::Network,
    tables: Tables<Weights>,
    /// On a cluster, the tables as they were when the round began.
    base: Option<Tables<Vec<f32>>>,
}

#[pymethods]
impl Network {
    /// `outputs_and_nodes` are the other two tables of the `earlier` model.
    #[new]
    fn new(
        py: Python<'_>,
        words: &Words,
        counts: PyReadonlyArray1<'_, u64>,
        options: Options<word2vec::Options>,
        earlier: &KeyedVectors,
        outputs_and_nodes: [PyReadonlyArray1<'_, f32>; 2],
    ) -> PyResult<Network> {
        let (counts, [outputs, nodes]) = (counts.as_array().to_vec(), &outputs_and_nodes);
        let others = [outputs.as_slice()?, nodes.as_slice()?];
        run(py, |job| {
            let network = word2vec::Network::new(words.0.clone(), counts, options.0, job)?;
            Ok(Network { tables: network.weights(&earlier.0, others, job)?, network, base: None })
        })
    }

    fn train(
        &mut self,
        py: Python<'_>,
        corpus: &IdCorpus,
        epoch: Options<Epoch>,
        threads: Option<usize>,
    ) -> PyResult<(f64, u64)> {
        run_on(py, threads, |job| self.network.train(&mut self.tables, &corpus.0, &epoch.0, job))
    }

    /// As `train`, but what is learned is returned, and not kept.
    fn propose<'py>(
        &mut self,
        py: Python<'py>,
        corpus: &IdCorpus,
        epoch: Options<Epoch>,
        threads: Option<usize>,
    ) -> PyResult<((f64, u64), NewChanges<'py>)> {
        let (loss, changes) = run_on(py, threads, |job| {
            let base = self.base.get_or_insert_with(|| self.tables.base());
            let loss = self.network.train(&mut self.tables, &corpus.0, &epoch.0, job)?;
            Ok((loss, self.tables.take_changes(base, job)?))
        })?;
        Ok((loss, as_arrays(py, changes)))
    }

    fn apply(&mut self, py: Python<'_>, changes: GivenChanges<'_>) -> PyResult<()> {
        let changes = borrowed(&changes)?;
        run(py, |job| {
            let base = self.base.get_or_insert_with(|| self.tables.base());
            self.tables.apply(base, &changes, job)
        })
    }

    fn samples(&self, corpus: &IdCorpus, epoch: Options<Epoch>) -> Vec<Sample> {
        self.network.samples(&corpus.0, &epoch.0)
    }

    /// Copies of the three tables; or if this is the `last` call, the tables themselves.
    fn tables<'py>(
        &mut self,
        py: Python<'py>,
        earlier: &KeyedVectors,
        last: bool,
    ) -> PyResult<(KeyedVectors, Flat<'py, f32>, Flat<'py, f32>)> {
        let (vectors, [outputs, nodes]) =
            run(py, |job| self.network.results(&mut self.tables, &earlier.0, last, job))?;
        Ok((KeyedVectors(vectors), outputs.into_pyarray(py), nodes.into_pyarray(py)))
    }
}
