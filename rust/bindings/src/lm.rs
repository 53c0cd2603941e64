//! Language models.

use std::path::PathBuf;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use textmill_core::lm::formats::{self, SegmenterChoice};
use textmill_core::lm::{self, Generation, Markers, Totals};
use textmill_core::ngram::{END, FIRST_WORD};
use textmill_core::runtime::Job;
use textmill_core::vectors::Pairing;

use crate::arrays::Flat;
use crate::batch::Batch;
use crate::error::InputError;
use crate::lists::{NamedTuple, try_list_of};
use crate::mixins::core_of;
use crate::ngram::{NgramCounts, each_symbol};
use crate::options::{Options, to_dict};
use crate::runtime::{WORTH_DETACHING, run, run_for, run_here};
use crate::strings::{Text, Utf8, length, utf8};
use crate::text::{SegmenterArgument, segmenter_to_python};
use crate::texts::File;
use crate::vectors::KeyedVectors;
use crate::vocab::Words;

#[pyclass(frozen, module = "textmill._core")]
pub struct LanguageModel(pub lm::LanguageModel);

/// Word vectors, paired with the model that they guide.
#[pyclass(frozen, module = "textmill._core")]
pub struct Guide {
    model: Py<LanguageModel>,
    #[pyo3(get)]
    vectors: Py<KeyedVectors>,
    pairing: Pairing,
}

#[pymethods]
impl Guide {
    #[new]
    fn new(py: Python<'_>, model: Py<LanguageModel>, vectors: Py<KeyedVectors>) -> PyResult<Guide> {
        let pairing = run(py, |_| Ok(Pairing::new(&model.get().0, &vectors.get().0)))?;
        Ok(Guide {
            pairing: pairing.ok_or_else(|| InputError::new_err("the guide has none of the model's words"))?,
            model,
            vectors,
        })
    }
}

#[pyclass(frozen, subclass, module = "textmill._core")]
pub struct LanguageModelMixin;

#[pymethods]
impl LanguageModelMixin {
    fn __contains__(this: &Bound<'_, Self>, word: &Bound<'_, PyAny>) -> PyResult<bool> {
        if !word.is_instance_of::<PyString>() {
            return Ok(false);
        }
        let (model, word) = (core_of::<LanguageModel>(this)?, utf8(word)?);
        let model = &model.get().0;
        run_here(|| Ok(model.symbol(&word).is_some_and(|symbol| symbol != model.unknown())))
    }

    /// A word's score, and the state after it. Two states are equal if the model cannot tell them apart.
    fn advance<'py>(
        this: &Bound<'py, Self>,
        state: &Bound<'py, PyAny>,
        word: &Bound<'py, PyAny>,
    ) -> PyResult<(f32, Bound<'py, PyTuple>)> {
        let model = core_of::<LanguageModel>(this)?;
        let (mut context, model, mut score) = (model.get().restored(state)?, &model.get().0, 0.0);
        each_symbol(model.lexicon(), word, |symbol| score += model.advance(&mut context, symbol))?;
        Ok((score, PyTuple::new(this.py(), model.state(&context))?))
    }
}

fn foreign_state() -> PyErr {
    InputError::new_err("this state comes from another model")
}

fn markers(start: &Bound<'_, PyAny>, end: &Bound<'_, PyAny>) -> PyResult<Markers> {
    Ok(Markers { start: start.is_truthy()?, end: end.is_truthy()? })
}

/// The text, if it is a string short enough to be scored with the GIL held.
fn short_text<'a>(text: &'a Bound<'_, PyAny>) -> PyResult<Option<Utf8<'a>>> {
    let is_short = text.cast::<PyString>().is_ok_and(|text| length(text) < WORTH_DETACHING);
    is_short.then(|| utf8(text)).transpose()
}

fn alone(text: &Bound<'_, PyAny>) -> PyResult<Batch> {
    PyList::new(text.py(), [text])?.extract()
}

impl LanguageModel {
    fn context(&self, symbols: &[u32]) -> PyResult<lm::Context> {
        if symbols.iter().any(|&symbol| symbol >= self.0.words().len() as u32 + FIRST_WORD) {
            return Err(foreign_state());
        }
        Ok(self.0.context(symbols))
    }

    #[inline]
    fn restored(&self, state: &Bound<'_, PyAny>) -> PyResult<lm::Context> {
        let Ok(nodes) = state.cast_exact::<PyTuple>() else { return self.restored_from_items(state) };
        let mut context = lm::Context::EMPTY;
        for node in nodes.iter_borrowed() {
            if !node.extract().is_ok_and(|node| self.0.restore(&mut context, node)) {
                return Err(foreign_state());
            }
        }
        Ok(context)
    }

    #[cold]
    fn restored_from_items(&self, state: &Bound<'_, PyAny>) -> PyResult<lm::Context> {
        let Ok(nodes) = state.try_iter() else {
            return Err(InputError::new_err(format!("state must be a list, not {}", state.repr()?)));
        };
        self.restored(&state.py().get_type::<PyTuple>().call1((nodes,))?)
    }

    fn totals(&self, py: Python<'_>, texts: Batch, markers: Markers) -> PyResult<Vec<Totals>> {
        match texts {
            Batch::Small(batch) => run_here(|| {
                let job = Job::new(1);
                batch.documents().map(|(text, _)| self.0.text_totals(text, markers, &job)).collect()
            }),
            large => large.run(py, |source, job| self.0.document_scores(source, markers, job)),
        }
    }
}

#[pymethods]
impl LanguageModel {
    #[staticmethod]
    fn estimate(py: Python<'_>, counts: &NgramCounts, options: Options<lm::Options>) -> PyResult<Self> {
        run(py, |job| lm::LanguageModel::estimate(&counts.0, &options.0, job)).map(Self)
    }

    #[staticmethod]
    fn read_arpa(py: Python<'_>, file: File, segmenter: SegmenterArgument, is_given: bool) -> PyResult<Self> {
        let choice =
            if is_given { SegmenterChoice::Given(segmenter.0) } else { SegmenterChoice::OwnOr(segmenter.0) };
        run(py, |job| formats::read(file.into_options(), choice, job)).map(Self)
    }

    fn write_arpa(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        run(py, |job| formats::write(&self.0, &path, job))
    }

    #[getter]
    fn segmenter<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        segmenter_to_python(py, self.0.segmenter())
    }

    #[getter]
    fn sizes(&self) -> Vec<usize> {
        self.0.sizes()
    }

    #[getter]
    fn smoothing<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_dict(py, &self.0.smoothing())
    }

    fn words(&self) -> Words {
        Words(self.0.words().clone())
    }

    fn symbols(&self, key: &Bound<'_, PyAny>) -> PyResult<Vec<u32>> {
        let mut symbols = Vec::new();
        each_symbol(self.0.lexicon(), key, |symbol| symbols.push(symbol))?;
        Ok(symbols)
    }

    fn opening(&self, py: Python<'_>, text: Text) -> PyResult<Vec<u32>> {
        run_for(py, text.0.len(), |job| self.0.opening(&text.0, job))
    }

    /// The log10 probability of a word after some symbols.
    fn score_after(&self, context: Vec<u32>, word: &Bound<'_, PyAny>) -> PyResult<f32> {
        let (mut context, mut score) = (self.context(&context)?, 0.0);
        each_symbol(self.0.lexicon(), word, |symbol| score += self.0.advance(&mut context, symbol))?;
        Ok(score)
    }

    /// `None` is the end of the sentence.
    fn likeliest(
        &self,
        py: Python<'_>,
        context: Vec<u32>,
        count: usize,
    ) -> PyResult<Vec<(Option<&str>, f64)>> {
        let context = self.context(&context)?;
        let spelled = |(symbol, score): (u32, f32)| {
            ((symbol != END).then(|| self.0.spelling(symbol)), 10f64.powf(score.into()))
        };
        Ok(py.detach(|| self.0.likeliest(&context, count, true)).into_iter().map(spelled).collect())
    }

    fn score(
        &self,
        text: &Bound<'_, PyAny>,
        start: &Bound<'_, PyAny>,
        end: &Bound<'_, PyAny>,
    ) -> PyResult<f64> {
        let markers = markers(start, end)?;
        let [score, ..] = match short_text(text)? {
            Some(text) => run_here(|| self.0.text_totals(&text, markers, &Job::new(1)))?,
            None => self.totals(text.py(), alone(text)?, markers)?[0],
        };
        Ok(score)
    }

    fn word_scores<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        start: &Bound<'_, PyAny>,
        end: &Bound<'_, PyAny>,
        named_tuple: NamedTuple<'py>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, markers) = (text.py(), markers(start, end)?);
        let scores = match short_text(text)? {
            Some(text) => run_here(|| self.0.text_word_scores(&text, markers, &Job::new(1)))?,
            None => alone(text)?.run(py, |source, job| self.0.word_scores(source, markers, job))?,
        };
        try_list_of(py, scores.into_iter().map(|score| named_tuple.of(score)))
    }

    fn document_scores<'py>(
        &self,
        py: Python<'py>,
        texts: Batch,
        start: bool,
        end: bool,
    ) -> PyResult<Flat<'py, f64>> {
        Ok(self.totals(py, texts, Markers { start, end })?.into_flattened().into_pyarray(py))
    }

    /// The sums of `document_scores` over the texts that have words.
    fn sums(&self, py: Python<'_>, texts: Batch) -> PyResult<(f64, f64, f64, f64)> {
        let totals = self.totals(py, texts, Markers { start: true, end: true })?;
        let add = |sums: Totals, more: Totals| std::array::from_fn(|at| sums[at] + more[at]);
        let sums = totals.into_iter().filter(|&[_, _, words, _]| words > 0.0).reduce(add);
        sums.map(Into::into).ok_or_else(|| InputError::new_err("the texts have no words"))
    }

    /// The prompt with the new words spaced after it; or if not `spaced`, just those words.
    fn generate(
        this: &Bound<'_, Self>,
        prompt: Text,
        options: (usize, f32, Option<usize>, Option<f64>, u64),
        guide: Option<(Py<Guide>, f32)>,
        spaced: bool,
    ) -> PyResult<Vec<String>> {
        let (max_words, temperature, top_k, top_p, seed) = options;
        let (model, options) = (&this.get().0, Generation { max_words, temperature, top_k, top_p, seed });
        if guide.as_ref().is_some_and(|(guide, _)| !guide.get().model.is(this)) {
            return Err(InputError::new_err("this guide is another model's"));
        }
        let is_quick = guide.is_none() && top_k.is_none() && top_p.is_none();
        run_for(
            this.py(),
            if is_quick { prompt.0.len().saturating_add(max_words) } else { usize::MAX },
            |job| {
                let mut steering = guide.as_ref().map(|(guide, strength)| {
                    guide.get().pairing.guide(&guide.get().vectors.get().0, *strength)
                });
                let mut symbols = model.opening(&prompt.0, job)?;
                let given = symbols.len();
                model.generate(
                    &mut symbols,
                    &options,
                    steering.as_mut().map(|steering| steering as _),
                    job,
                )?;
                let (words, mut text): (Vec<_>, _) =
                    (symbols[given..].iter().map(|&symbol| model.spelling(symbol)).collect(), prompt.0);
                if !spaced {
                    return Ok(words.into_iter().map(Into::into).collect());
                }
                lm::continue_text(&mut text, &words);
                Ok(vec![text])
            },
        )
    }
}
