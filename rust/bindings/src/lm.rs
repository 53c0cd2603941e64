//! Language models.

use std::path::PathBuf;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use textmill_core::lm::formats::{self, SegmenterChoice};
use textmill_core::lm::{self, Generation, Markers};
use textmill_core::ngram::{END, FIRST_WORD};
use textmill_core::vectors::Pairing;

use crate::arrays::Flat;
use crate::error::InputError;
use crate::ngram::NgramCounts;
use crate::options::{Options, to_dict};
use crate::runtime::{run, run_for};
use crate::strings::Text;
use crate::text::{SegmenterArgument, segmenter_to_python};
use crate::texts::{File, Texts};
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

impl LanguageModel {
    fn context(&self, symbols: &[u32]) -> PyResult<lm::Context> {
        if symbols.iter().any(|&symbol| symbol >= self.0.words().len() as u32 + FIRST_WORD) {
            return Err(InputError::new_err("this state comes from another model"));
        }
        Ok(self.0.context(symbols))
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

    #[getter]
    fn unknown(&self) -> u32 {
        self.0.unknown()
    }

    fn words(&self) -> Words {
        Words(self.0.words().clone())
    }

    fn symbol(&self, word: Text) -> Option<u32> {
        self.0.symbol(&word.0)
    }

    fn symbols(&self, key: Text) -> Vec<u32> {
        self.0.symbols(&key.0)
    }

    fn opening(&self, py: Python<'_>, text: Text) -> PyResult<Vec<u32>> {
        run_for(py, text.0.len(), |job| self.0.opening(&text.0, job))
    }

    /// The log10 probability of some symbols after others, and how many of them all can still matter.
    fn advance(&self, context: Vec<u32>, symbols: Vec<u32>) -> PyResult<(f32, usize)> {
        self.context(&symbols)?;
        let (mut context, mut score) = (self.context(&context)?, 0.0);
        for symbol in symbols {
            score += self.0.score(&context, symbol);
            self.0.push(&mut context, symbol);
        }
        Ok((score, self.0.memory(&context)))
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

    fn word_scores(
        &self,
        py: Python<'_>,
        texts: Texts,
        start: bool,
        end: bool,
    ) -> PyResult<Vec<(f32, usize, bool)>> {
        run(py, |job| self.0.word_scores(&mut texts.into_source(), Markers { start, end }, job))
    }

    fn document_scores<'py>(
        &self,
        py: Python<'py>,
        texts: Texts,
        start: bool,
        end: bool,
    ) -> PyResult<Flat<'py, f64>> {
        let totals =
            run(py, |job| self.0.document_scores(&mut texts.into_source(), Markers { start, end }, job))?;
        Ok(totals.into_flattened().into_pyarray(py))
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
