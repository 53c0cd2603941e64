//! Training word vectors. Python chooses the vocabulary and runs the epochs.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use textmill_core::word2vec::{self, Epoch, Sample, Tables, Weights};

use crate::arrays::Flat;
use crate::error::to_python;
use crate::options::Options;
use crate::runtime::{run, run_on};
use crate::text::SegmenterArgument;
use crate::vectors::KeyedVectors;
use crate::vocab::{IdCorpus, Words};

#[pyclass(module = "textmill._core")]
pub struct Network {
    network: word2vec::Network,
    /// `None` once they have been handed over.
    tables: Option<Tables<Weights>>,
    counts: Vec<u64>,
    size: usize,
}

fn finished() -> PyErr {
    PyRuntimeError::new_err("this training has finished")
}

#[pymethods]
impl Network {
    /// `earlier` has the first rows of the inputs, the outputs and the tree's nodes.
    #[new]
    fn new(
        py: Python<'_>,
        counts: PyReadonlyArray1<'_, u64>,
        options: Options<word2vec::Options>,
        earlier: [PyReadonlyArray1<'_, f32>; 3],
    ) -> PyResult<Network> {
        let (counts, [inputs, outputs, nodes]) = (counts.as_array().to_vec(), &earlier);
        let earlier =
            Tables { inputs: inputs.as_slice()?, outputs: outputs.as_slice()?, nodes: nodes.as_slice()? };
        run(py, |job| {
            let Options(options) = options;
            let (size, network) = (options.vector_size, word2vec::Network::new(counts.clone(), options)?);
            Ok(Network { tables: Some(network.weights(earlier, job)?), network, counts, size })
        })
    }

    fn train(
        &mut self,
        py: Python<'_>,
        corpus: &IdCorpus,
        epoch: Options<Epoch>,
        threads: Option<usize>,
    ) -> PyResult<(f64, u64)> {
        let tables = self.tables.as_mut().ok_or_else(finished)?;
        run_on(py, threads, |job| self.network.train(tables, &corpus.0, &epoch.0, job))
    }

    fn samples(&self, corpus: &IdCorpus, epoch: Options<Epoch>) -> Vec<Sample> {
        self.network.samples(&corpus.0, &epoch.0)
    }

    /// Copies of the three tables; or if this is the `last` call, the tables themselves.
    fn tables<'py>(
        &mut self,
        py: Python<'py>,
        segmenter: SegmenterArgument,
        words: &Words,
        last: bool,
    ) -> PyResult<(KeyedVectors, Flat<'py, f32>, Flat<'py, f32>)> {
        let tables = &mut self.tables;
        let dense = run(py, |_| {
            Ok(if last {
                tables.take().map(Tables::into_dense)
            } else {
                tables.as_mut().map(Tables::to_dense)
            })
        })?;
        let Tables { inputs, outputs, nodes } = dense.ok_or_else(finished)?;
        let vectors = textmill_core::vectors::KeyedVectors::new(
            segmenter.0,
            words.0.clone(),
            self.counts.clone().into(),
            inputs.into(),
            self.size,
        );
        Ok((KeyedVectors(vectors.map_err(to_python)?), outputs.into_pyarray(py), nodes.into_pyarray(py)))
    }
}
