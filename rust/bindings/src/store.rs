//! Saving and opening containers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyIterator};
use textmill_core::Error;
use textmill_core::corpus::{self, Output};
use textmill_core::segmenter::AnySegmenter;
use textmill_core::store::{Array, Element, Reader, Stored, Writer, write_atomically};

use crate::arrays::view;
use crate::classifier::LinearModel;
use crate::error::{from_python, to_python};
use crate::fasttext::FastTextClassifier;
use crate::lm::LanguageModel;
use crate::ngram::NgramCounts;
use crate::runtime::run;
use crate::search::SearchIndex;
use crate::text::{SegmenterArgument, segmenter_to_python};
use crate::vectors::KeyedVectors;
use crate::vocab::Words;

const PARAMETERS: &str = "parameters";

#[derive(FromPyObject)]
enum Part {
    AnySegmenter(SegmenterArgument),
    Words(Py<Words>),
    FastTextClassifier(Py<FastTextClassifier>),
    NgramCounts(Py<NgramCounts>),
    KeyedVectors(Py<KeyedVectors>),
    SearchIndex(Py<SearchIndex>),
    LanguageModel(Py<LanguageModel>),
    LinearModel(Py<LinearModel>),
}

#[derive(FromPyObject)]
enum Numbers<'py> {
    F32(PyReadonlyArray1<'py, f32>),
    F64(PyReadonlyArray1<'py, f64>),
    U32(PyReadonlyArray1<'py, u32>),
    U64(PyReadonlyArray1<'py, u64>),
}

/// `textmill._base.model.Contents`
#[derive(FromPyObject)]
pub struct Contents<'py> {
    parts: Vec<Part>,
    parameters_json: String,
    arrays: BTreeMap<String, Numbers<'py>>,
}

impl Contents<'_> {
    fn writer(&self, kind: &str) -> PyResult<Writer<'_>> {
        let mut writer = Writer::new(kind);
        // As text, since parsing and printing it again could change a float's last digit.
        writer.setting(PARAMETERS, &self.parameters_json);
        for part in &self.parts {
            match part {
                Part::AnySegmenter(segmenter) => segmenter.0.write(&mut writer),
                Part::Words(words) => words.get().0.write(&mut writer),
                Part::FastTextClassifier(classifier) => classifier.get().model.write(&mut writer),
                Part::NgramCounts(counts) => counts.get().0.write(&mut writer),
                Part::LanguageModel(model) => model.get().listed("saving")?.write(&mut writer),
                Part::LinearModel(model) => model.get().0.write(&mut writer),
                Part::SearchIndex(index) => index.get().0.write(&mut writer),
                Part::KeyedVectors(vectors) => vectors.get().0.write(&mut writer),
            }
        }
        for (name, numbers) in &self.arrays {
            match numbers {
                Numbers::F32(array) => writer.array(name, array.as_slice()?),
                Numbers::F64(array) => writer.array(name, array.as_slice()?),
                Numbers::U32(array) => writer.array(name, array.as_slice()?),
                Numbers::U64(array) => writer.array(name, array.as_slice()?),
            }
        }
        Ok(writer)
    }
}

#[pyfunction]
pub fn save(py: Python<'_>, kind: &str, contents: Contents<'_>, path: PathBuf) -> PyResult<()> {
    let writer = contents.writer(kind)?;
    run(py, |job| writer.save(&path, job))
}

/// Writes an iterator's bytes atomically; with `compress`, as the file's name says.
#[pyfunction]
pub fn write_file(py: Python<'_>, path: PathBuf, parts: Py<PyIterator>, compress: bool) -> PyResult<()> {
    run(py, |job| {
        let next = |py: Python<'_>| -> PyResult<Option<PyBackedBytes>> {
            parts.bind(py).clone().next().map(|part| Ok(part?.extract()?)).transpose()
        };
        let write = |output: Output<'_>| {
            while let Some(part) = Python::attach(next).map_err(from_python)? {
                part.chunks(1 << 18).try_for_each(|some| output(some).and_then(|()| job.check()))?;
            }
            Ok(())
        };
        if compress {
            return corpus::write_file(&path, write);
        }
        write_atomically(&path, |file| write(&mut |part| file.write_all(part).map_err(Error::io(&path))))
    })
}

#[pyfunction]
pub fn saved_size(kind: &str, contents: Contents<'_>) -> PyResult<usize> {
    Ok(contents.writer(kind)?.size())
}

#[pyfunction]
pub fn dumps<'py>(py: Python<'py>, kind: &str, contents: Contents<'_>) -> PyResult<Bound<'py, PyBytes>> {
    let writer = contents.writer(kind)?;
    PyBytes::new_with(py, writer.size(), |bytes| run(py, |job| writer.fill(bytes, job)))
}

/// A file's bytes, in memory or mapped.
#[pyclass(frozen, module = "textmill._core")]
pub struct FileBytes(Array<u8>);

#[pymethods]
impl FileBytes {
    /// Unlike Python's own maps, this one lets the file be renamed on Windows.
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<FileBytes> {
        run(py, |job| Array::of_file(&path, job)).map(FileBytes)
    }

    /// What `dumps` gives, kept within the memory budget.
    #[staticmethod]
    fn of_model(py: Python<'_>, kind: &str, contents: Contents<'_>) -> PyResult<FileBytes> {
        let writer = contents.writer(kind)?;
        run(py, |job| writer.to_array(job)).map(FileBytes)
    }

    fn array<'py>(this: &Bound<'py, Self>) -> Bound<'py, PyArray1<u8>> {
        view(this, |bytes| &bytes.0)
    }
}

#[derive(FromPyObject)]
enum Dumped<'py> {
    Bytes(Bound<'py, PyBytes>),
    Array(PyReadonlyArray1<'py, u8>),
}

#[pyclass(frozen, module = "textmill._core")]
pub struct Container(Reader);

impl Container {
    fn read<T: Stored + Send>(&self, py: Python<'_>) -> PyResult<T> {
        run(py, |job| T::read(&self.0, job))
    }

    /// The array is the container's own memory, which it keeps mapped.
    fn array<'py, T: Element + numpy::Element>(
        this: &Bound<'py, Self>,
        name: &str,
    ) -> PyResult<Bound<'py, PyArray1<T>>> {
        this.get().0.slice::<T>(name).map_err(to_python)?;
        Ok(view(this, |container| container.0.slice(name).expect("the line above found this array")))
    }
}

#[pymethods]
impl Container {
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Container> {
        run(py, |job| Reader::open(&path, job)).map(Container)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, data: Dumped<'_>) -> PyResult<Container> {
        let data = match &data {
            Dumped::Bytes(bytes) => bytes.as_bytes(),
            Dumped::Array(array) => array.as_slice()?,
        };
        run(py, |job| Reader::from_bytes(data, job)).map(Container)
    }

    #[getter]
    fn origin(&self) -> &str {
        self.0.origin()
    }

    #[getter]
    fn kind(&self) -> &str {
        self.0.kind()
    }

    #[getter]
    fn parameters_json(&self) -> PyResult<String> {
        self.0.setting(PARAMETERS).map_err(to_python)
    }

    fn segmenter<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        segmenter_to_python(py, &self.read::<AnySegmenter>(py)?)
    }

    fn words(&self, py: Python<'_>) -> PyResult<Words> {
        self.read(py).map(Words)
    }

    fn fasttext_classifier(&self, py: Python<'_>) -> PyResult<FastTextClassifier> {
        Ok(FastTextClassifier::new(py, self.read(py)?))
    }

    fn ngram_counts(&self, py: Python<'_>) -> PyResult<NgramCounts> {
        self.read(py).map(NgramCounts)
    }

    fn language_model(&self, py: Python<'_>) -> PyResult<LanguageModel> {
        self.read(py).map(LanguageModel::of)
    }

    fn linear_model(&self, py: Python<'_>) -> PyResult<LinearModel> {
        self.read(py).map(LinearModel)
    }

    fn search_index(&self, py: Python<'_>) -> PyResult<SearchIndex> {
        self.read(py).map(SearchIndex)
    }

    fn keyed_vectors(&self, py: Python<'_>) -> PyResult<KeyedVectors> {
        self.read(py).map(KeyedVectors)
    }

    fn f32<'py>(this: &Bound<'py, Self>, name: &str) -> PyResult<Bound<'py, PyArray1<f32>>> {
        Container::array(this, name)
    }

    fn f64<'py>(this: &Bound<'py, Self>, name: &str) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Container::array(this, name)
    }

    fn u32<'py>(this: &Bound<'py, Self>, name: &str) -> PyResult<Bound<'py, PyArray1<u32>>> {
        Container::array(this, name)
    }

    fn u64<'py>(this: &Bound<'py, Self>, name: &str) -> PyResult<Bound<'py, PyArray1<u64>>> {
        Container::array(this, name)
    }
}
