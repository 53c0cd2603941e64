//! The Analyzer.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyList;
use textmill_core::segmenter::AnySegmenter;
use textmill_core::text::{self, Segmenter};
use textmill_core::vocab::WordsBuilder;

use crate::error::to_python;
use crate::lists::list_of;
use crate::options::{Options, to_dict};
use crate::runtime::run_for;
use crate::strings::Text;
use crate::tokenizer::Tokenizer;

#[pyclass(frozen, module = "textmill._core")]
pub struct Analyzer(Arc<text::Analyzer>);

#[pymethods]
impl Analyzer {
    #[new]
    fn new(options: Options<text::Options>) -> PyResult<Analyzer> {
        let analyzer = text::Analyzer::new(options.0).map_err(to_python)?;
        Ok(Analyzer(Arc::new(analyzer)))
    }

    #[getter]
    fn options<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_dict(py, self.0.options())
    }

    fn words<'py>(&self, py: Python<'py>, text: Text) -> PyResult<Bound<'py, PyList>> {
        let words = run_for(py, text.0.len(), |job| {
            let mut words = WordsBuilder::default();
            self.0.each_word(&text.0, job, &mut |word| _ = words.push(word))?;
            Ok(words.finish())
        })?;
        list_of(py, words.iter())
    }

    /// The ways to write a key that lose none of it, besides the given one.
    fn other_spellings(&self, key: Text) -> Vec<String> {
        AnySegmenter::Analyzer(self.0.clone()).other_spellings(&key.0).collect()
    }

    /// Each word with its start and end, in characters.
    fn spans<'py>(&self, py: Python<'py>, text: Text) -> PyResult<Bound<'py, PyList>> {
        let (words, spans) = run_for(py, text.0.len(), |job| {
            let (mut words, mut spans) = (WordsBuilder::default(), Vec::new());
            self.0.each_word_with_span(&text.0, job, |word, span| {
                words.push(word);
                spans.push(span);
            })?;
            Ok((words.finish(), spans))
        })?;
        list_of(py, words.iter().zip(spans).map(|(word, span)| (word, span.start, span.end)))
    }
}

/// An argument that is an Analyzer or a Tokenizer.
pub struct SegmenterArgument(pub AnySegmenter);

impl FromPyObject<'_, '_> for SegmenterArgument {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<SegmenterArgument> {
        Ok(SegmenterArgument(match object.cast::<Analyzer>() {
            Ok(analyzer) => AnySegmenter::Analyzer(analyzer.get().0.clone()),
            Err(_) => AnySegmenter::Tokenizer(object.cast::<Tokenizer>()?.get().core.clone()),
        }))
    }
}

pub fn segmenter_to_python<'py>(py: Python<'py>, segmenter: &AnySegmenter) -> PyResult<Bound<'py, PyAny>> {
    Ok(match segmenter {
        AnySegmenter::Analyzer(analyzer) => Bound::new(py, Analyzer(analyzer.clone()))?.into_any(),
        AnySegmenter::Tokenizer(tokenizer) => Bound::new(py, Tokenizer::from(tokenizer.clone()))?.into_any(),
    })
}
