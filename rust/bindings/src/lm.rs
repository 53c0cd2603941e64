//! Language models.

use std::path::PathBuf;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use textmill_core::lm::formats::{self, SegmenterChoice};
use textmill_core::lm::{self, Generation, Markers, ProbingModel, Scorer, Totals};
use textmill_core::ngram::{END, FIRST_WORD};
use textmill_core::runtime::{Job, collected};
use textmill_core::text::Sentences;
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
pub struct LanguageModel(Kind);

#[allow(clippy::large_enum_variant, reason = "there is one for each model")]
enum Kind {
    Listed(lm::LanguageModel),
    Hashed(ProbingModel),
}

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
        let listed = model.get().listed("generating")?;
        let pairing = run(py, |_| Ok(Pairing::new(listed, &vectors.get().0)))?;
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
        let model = model.get().scorer();
        let symbol = || model.segmenter().find(&word, |spelling| model.exact_symbol(spelling));
        run_here(|| Ok(symbol().is_some_and(|symbol| symbol != model.unknown())))
    }

    /// A word's score, and the state after it. Two states are equal if the model cannot tell them apart.
    fn advance<'py>(
        this: &Bound<'py, Self>,
        state: &Bound<'py, PyAny>,
        word: &Bound<'py, PyAny>,
    ) -> PyResult<(f32, Bound<'py, PyTuple>)> {
        let model = core_of::<LanguageModel>(this)?;
        match &model.get().0 {
            Kind::Listed(model) => {
                let (mut context, mut score) = (restored(model, state)?, 0.0);
                each_symbol(model.lexicon(), word, |symbol| score += model.advance(&mut context, symbol))?;
                Ok((score, PyTuple::new(this.py(), model.state(&context))?))
            }
            Kind::Hashed(model) => {
                let mut history = state.extract().map_err(|_| foreign_state())?;
                Ok((advance_hashed(model, &mut history, word)?, PyTuple::new(this.py(), history)?))
            }
        }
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

fn context_of(model: &lm::LanguageModel, symbols: &[u32]) -> PyResult<lm::Context> {
    if symbols.iter().any(|&symbol| symbol >= model.words().len() as u32 + FIRST_WORD) {
        return Err(foreign_state());
    }
    Ok(model.context(symbols))
}

#[inline]
fn restored(model: &lm::LanguageModel, state: &Bound<'_, PyAny>) -> PyResult<lm::Context> {
    let Ok(nodes) = state.cast_exact::<PyTuple>() else { return restored_from_items(model, state) };
    let mut context = lm::Context::EMPTY;
    for node in nodes.iter_borrowed() {
        if !node.extract().is_ok_and(|node| model.restore(&mut context, node)) {
            return Err(foreign_state());
        }
    }
    Ok(context)
}

#[cold]
fn restored_from_items(model: &lm::LanguageModel, state: &Bound<'_, PyAny>) -> PyResult<lm::Context> {
    let Ok(nodes) = state.try_iter() else {
        return Err(InputError::new_err(format!("state must be a list, not {}", state.repr()?)));
    };
    restored(model, &state.py().get_type::<PyTuple>().call1((nodes,))?)
}

/// For a model of hashes, a state is the last symbols themselves.
fn advance_hashed(model: &ProbingModel, history: &mut Vec<u32>, word: &Bound<'_, PyAny>) -> PyResult<f32> {
    if !history.iter().all(|&symbol| model.has_symbol(symbol)) {
        return Err(foreign_state());
    }
    Ok(model.symbols_of_key(&utf8(word)?).into_iter().map(|symbol| model.advance(history, symbol)).sum())
}

impl LanguageModel {
    pub fn of(model: lm::LanguageModel) -> Self {
        LanguageModel(Kind::Listed(model))
    }

    #[inline]
    fn scorer(&self) -> &dyn Scorer {
        match &self.0 {
            Kind::Listed(model) => model,
            Kind::Hashed(model) => model,
        }
    }

    /// The model, if it has the words and n-grams that `purpose` needs.
    pub fn listed(&self, purpose: &str) -> PyResult<&lm::LanguageModel> {
        match &self.0 {
            Kind::Listed(model) => Ok(model),
            Kind::Hashed(_) => Err(InputError::new_err(format!(
                "a KenLM binary holds only hashes of its n-grams, so it can score and no more; for {purpose}, load \
                 the ARPA file that it was built from"
            ))),
        }
    }

    fn totals(&self, py: Python<'_>, texts: Batch, markers: Markers) -> PyResult<Vec<Totals>> {
        match texts {
            Batch::Small(batch) => run_here(|| {
                let job = Job::new(1);
                batch.documents().map(|(text, _)| self.scorer().text_totals(text, markers, &job)).collect()
            }),
            large => large.run(py, |source, job| self.scorer().document_scores(source, markers, job)),
        }
    }
}

#[pymethods]
impl LanguageModel {
    #[staticmethod]
    fn estimate(py: Python<'_>, counts: &NgramCounts, options: Options<lm::Options>) -> PyResult<Self> {
        run(py, |job| lm::LanguageModel::estimate(&counts.0, &options.0, job)).map(Self::of)
    }

    #[staticmethod]
    fn mix(py: Python<'_>, models: Vec<(Py<LanguageModel>, f64)>) -> PyResult<Self> {
        let listed = models.iter().map(|(model, weight)| Ok((model.get().listed("mixing")?, *weight)));
        let listed = listed.collect::<PyResult<_>>()?;
        run(py, |job| lm::LanguageModel::mix(listed, job)).map(Self::of)
    }

    #[staticmethod]
    fn read_arpa(
        py: Python<'_>,
        file: File,
        segmenter: SegmenterArgument,
        is_given: bool,
        sentences: Options<Option<Sentences>>,
    ) -> PyResult<Self> {
        let choice =
            if is_given { SegmenterChoice::Given(segmenter.0) } else { SegmenterChoice::OwnOr(segmenter.0) };
        run(py, |job| formats::read(file.into_options(), choice, sentences.0, job)).map(Self::of)
    }

    #[staticmethod]
    fn open_kenlm(
        py: Python<'_>,
        path: PathBuf,
        segmenter: SegmenterArgument,
        sentences: Options<Sentences>,
    ) -> PyResult<Self> {
        run(py, |job| ProbingModel::open(&path, segmenter.0, sentences.0, job))
            .map(|model| Self(Kind::Hashed(model)))
    }

    fn write_arpa(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let model = self.listed("writing ARPA")?;
        run(py, |job| formats::write(model, &path, job))
    }

    #[getter]
    fn segmenter<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        segmenter_to_python(py, self.scorer().segmenter())
    }

    #[getter]
    fn sentences<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_dict(py, &self.scorer().sentences())
    }

    #[getter]
    fn sizes(&self) -> Vec<usize> {
        match &self.0 {
            Kind::Listed(model) => model.sizes(),
            Kind::Hashed(model) => model.sizes().to_vec(),
        }
    }

    #[getter]
    fn smoothing<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match &self.0 {
            Kind::Listed(model) => to_dict(py, &model.smoothing()),
            Kind::Hashed(_) => to_dict(py, &"kenlm"),
        }
    }

    fn words(&self) -> PyResult<Words> {
        Ok(Words(self.listed("listing its words")?.words().clone()))
    }

    fn symbols(&self, key: &Bound<'_, PyAny>) -> PyResult<Vec<u32>> {
        let mut symbols = Vec::new();
        match &self.0 {
            Kind::Listed(model) => each_symbol(model.lexicon(), key, |symbol| symbols.push(symbol))?,
            Kind::Hashed(model) => symbols = model.symbols_of_key(&utf8(key)?),
        }
        Ok(symbols)
    }

    /// The symbols of a text's last sentence. `<s>` is first if `bos`, or if another sentence comes before.
    fn opening(&self, py: Python<'_>, text: Text, bos: bool) -> PyResult<Vec<u32>> {
        run_for(py, text.0.len(), |job| {
            let scorer = self.scorer();
            let has_start = bos || scorer.sentences().restart_within(&text.0, scorer.segmenter().as_dyn());
            Ok(scorer.opening(&text.0, job)?.split_off(usize::from(!has_start)))
        })
    }

    /// The log10 probability of a word after some symbols.
    fn score_after(&self, mut context: Vec<u32>, word: &Bound<'_, PyAny>) -> PyResult<f32> {
        let model = match &self.0 {
            Kind::Listed(model) => model,
            Kind::Hashed(model) => return advance_hashed(model, &mut context, word),
        };
        let (mut context, mut score) = (context_of(model, &context)?, 0.0);
        each_symbol(model.lexicon(), word, |symbol| score += model.advance(&mut context, symbol))?;
        Ok(score)
    }

    /// `None` is the end of the sentence.
    fn likeliest(
        &self,
        py: Python<'_>,
        context: Vec<u32>,
        count: usize,
    ) -> PyResult<Vec<(Option<&str>, f64)>> {
        let model = self.listed("listing the next words")?;
        let context = context_of(model, &context)?;
        let spelled = |(symbol, score): (u32, f32)| {
            ((symbol != END).then(|| model.spelling(symbol)), 10f64.powf(score.into()))
        };
        Ok(py.detach(|| model.likeliest(&context, count, true)).into_iter().map(spelled).collect())
    }

    fn score(
        &self,
        text: &Bound<'_, PyAny>,
        start: &Bound<'_, PyAny>,
        end: &Bound<'_, PyAny>,
    ) -> PyResult<f64> {
        let markers = markers(start, end)?;
        let [score, ..] = match short_text(text)? {
            Some(text) => run_here(|| self.scorer().text_totals(&text, markers, &Job::new(1)))?,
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
            Some(text) => run_here(|| self.scorer().text_word_scores(&text, markers, &Job::new(1)))?,
            None => alone(text)?.run(py, |source, job| self.scorer().word_scores(source, markers, job))?,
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

    /// Of each word and sentence end of all the texts: its log10 probability, and whether it is unknown.
    fn all_word_scores<'py>(
        &self,
        py: Python<'py>,
        texts: Batch,
    ) -> PyResult<(Flat<'py, f32>, Flat<'py, bool>)> {
        let markers = Markers { start: true, end: true };
        let (scores, are_unknown) = texts.run(py, |source, job| {
            let all = self.scorer().word_scores(source, markers, job)?;
            Ok((collected(all.iter().map(|word| word.0)), collected(all.iter().map(|word| word.2))))
        })?;
        Ok((scores.into_pyarray(py), are_unknown.into_pyarray(py)))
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
        let (model, options) =
            (this.get().listed("generating")?, Generation { max_words, temperature, top_k, top_p, seed });
        if guide.as_ref().is_some_and(|(guide, _)| !guide.get().model.is(this)) {
            return Err(InputError::new_err("this guide is another model's"));
        }
        let scorer = this.get().scorer();
        let is_quick = guide.is_none() && top_k.is_none() && top_p.is_none();
        run_for(
            this.py(),
            if is_quick { prompt.0.len().saturating_add(max_words) } else { usize::MAX },
            |job| {
                let mut steering = guide.as_ref().map(|(guide, strength)| {
                    guide.get().pairing.guide(&guide.get().vectors.get().0, *strength)
                });
                let mut symbols = scorer.opening(&prompt.0, job)?;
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
                model.continue_text(&mut text, &words);
                Ok(vec![text])
            },
        )
    }
}
