//! The Analyzer.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyList;
use textmill_core::runtime::Grow;
use textmill_core::segmenter::AnySegmenter;
use textmill_core::sentences::{Splitter, unwrapped};
use textmill_core::text::{self, Segmenter};
use textmill_core::vocab::WordsBuilder;

use crate::error::to_python;
use crate::lists::{NamedTuple, list_of, try_list_of};
use crate::mixins::core_of;
use crate::options::{Options, to_dict};
use crate::runtime::{run_for, run_here};
use crate::strings::{Text, utf8};
use crate::tokenizer::Tokenizer;
use crate::word_strings::SharedWordStrings;

#[pyclass(frozen, module = "textmill._core")]
pub struct Analyzer {
    core: Arc<text::Analyzer>,
    strings: SharedWordStrings,
}

impl From<Arc<text::Analyzer>> for Analyzer {
    fn from(core: Arc<text::Analyzer>) -> Analyzer {
        Analyzer { core, strings: SharedWordStrings::default() }
    }
}

#[pymethods]
impl Analyzer {
    #[new]
    fn new(options: Options<text::Options>) -> PyResult<Analyzer> {
        let analyzer = text::Analyzer::new(options.0).map_err(to_python)?;
        Ok(Arc::new(analyzer).into())
    }

    #[getter]
    fn options<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_dict(py, self.core.options())
    }

    fn words<'py>(&self, text: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let (py, text) = (text.py(), &*utf8(text)?);
        if let Some(mut strings) = self.strings.for_text(&*self.core, text) {
            let are_words = self.core.keeps_pieces_of(text);
            return run_here(|| {
                Ok(self.core.with_pieces(text, |pieces| strings.words(py, &*self.core, pieces, are_words)))
            })?;
        }
        let words = run_for(py, text.len(), |job| {
            let mut words = WordsBuilder::default();
            self.core.each_word(text, job, &mut |word| _ = words.push(word))?;
            Ok(words.finish())
        })?;
        list_of(py, words.iter())
    }

    /// The ways to write a key that lose none of it, besides the given one.
    fn other_spellings(&self, key: Text) -> Vec<String> {
        AnySegmenter::Analyzer(self.core.clone()).other_spellings(&key.0).collect()
    }

    /// Each word with its start and end, in characters.
    fn spans<'py>(
        &self,
        py: Python<'py>,
        text: Text,
        named_tuple: NamedTuple<'py>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (words, spans) = run_for(py, text.0.len(), |job| {
            let (mut words, mut spans) = (WordsBuilder::default(), Vec::new());
            self.core.each_word_with_span(&text.0, job, |word, span| {
                words.push(word);
                spans.push(span);
            })?;
            Ok((words.finish(), spans))
        })?;
        try_list_of(
            py,
            words.iter().zip(spans).map(|(word, span)| named_tuple.of((word, span.start, span.end))),
        )
    }
}

#[pyclass(frozen, subclass, module = "textmill._core")]
pub struct AnalyzerMixin;

#[pymethods]
impl AnalyzerMixin {
    /// The words of `text`.
    fn _words<'py>(this: &Bound<'py, Self>, text: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        core_of::<Analyzer>(this)?.get().words(text)
    }
}

/// An argument that is an Analyzer or a Tokenizer.
pub struct SegmenterArgument(pub AnySegmenter);

impl FromPyObject<'_, '_> for SegmenterArgument {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<SegmenterArgument> {
        Ok(SegmenterArgument(match object.cast::<Analyzer>() {
            Ok(analyzer) => AnySegmenter::Analyzer(analyzer.get().core.clone()),
            Err(_) => AnySegmenter::Tokenizer(object.cast::<Tokenizer>()?.get().core.clone()),
        }))
    }
}

pub fn segmenter_to_python<'py>(py: Python<'py>, segmenter: &AnySegmenter) -> PyResult<Bound<'py, PyAny>> {
    Ok(match segmenter {
        AnySegmenter::Analyzer(analyzer) => Bound::new(py, Analyzer::from(analyzer.clone()))?.into_any(),
        AnySegmenter::Tokenizer(tokenizer) => Bound::new(py, Tokenizer::from(tokenizer.clone()))?.into_any(),
    })
}

#[pyfunction]
pub fn sentences<'py>(text: &Bound<'py, PyAny>, language: Option<&str>) -> PyResult<Bound<'py, PyList>> {
    let (py, text, splitter) = (text.py(), utf8(text)?, Splitter::new(language));
    let text = &*text;
    // Splitting is many times as fast as most work on text.
    let spans = run_for(py, text.len() / 16, |job| {
        let mut spans = Vec::new();
        for span in splitter.spans(text) {
            job.check_at(spans.len())?;
            spans.grown_for(1).push(span);
        }
        Ok(spans)
    })?;
    list_of(py, spans.into_iter().map(|span| unwrapped(&text[span])))
}
