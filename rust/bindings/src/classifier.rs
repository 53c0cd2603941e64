//! TextClassifier's two models, and the training of the linear one.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use textmill_core::linear::{self, Answers, BayesModel, Calibration, Labels, Wanted};
use textmill_core::runtime::collected;

use crate::arrays::{Flat, copy};
use crate::batch::Batch;
use crate::error::InputError;
use crate::options::Options;
use crate::runtime::{run, run_for, run_here};
use crate::sparse::{Bags, Matrix, Recipe};
use crate::strings::Text;
use crate::vocab::Words;

/// `textmill.classify.linear.Supervision`
#[derive(FromPyObject)]
struct Supervision<'py> {
    classes: usize,
    label_ids: PyReadonlyArray1<'py, u32>,
    label_starts: PyReadonlyArray1<'py, u64>,
    weights: PyReadonlyArray1<'py, f64>,
    folds: PyReadonlyArray1<'py, u8>,
    sample: PyReadonlyArray1<'py, u32>,
}

#[pyclass(frozen, module = "textmill._core")]
pub struct Training(linear::Training);

#[pymethods]
impl Training {
    #[new]
    fn new(
        py: Python<'_>,
        bags: &mut Bags,
        supervision: Supervision<'_>,
        options: Options<linear::Options>,
    ) -> PyResult<Self> {
        let labels = Labels {
            classes: supervision.classes,
            ids: supervision.label_ids.as_slice()?,
            starts: supervision.label_starts.as_slice()?,
            weights: supervision.weights.as_slice()?,
            folds: supervision.folds.as_slice()?,
        };
        let sample = supervision.sample.as_slice()?;
        run(py, |job| linear::Training::run(&mut bags.0, &labels, sample, &options.0, job)).map(Training)
    }

    fn held_out_scores<'py>(&self, py: Python<'py>) -> PyResult<Vec<Flat<'py, f64>>> {
        self.0.held_out_scores.iter().map(|scores| copy(py, scores)).collect()
    }

    fn finish(
        &self,
        py: Python<'_>,
        scales: [f64; 2],
        biases: Vec<f64>,
        priors: Vec<f64>,
        is_multilabel: bool,
    ) -> PyResult<LinearModel> {
        run(py, |job| self.0.finish(scales, Calibration { biases, priors, is_multilabel }, job))
            .map(LinearModel)
    }
}

#[pyclass(frozen, module = "textmill._core")]
pub struct LinearModel(pub linear::LinearModel);

#[pymethods]
impl LinearModel {
    #[getter]
    fn terms(&self) -> usize {
        self.0.term_count()
    }

    #[getter]
    fn biases(&self) -> &[f64] {
        &self.0.calibration().biases
    }

    #[getter]
    fn priors(&self) -> &[f64] {
        &self.0.calibration().priors
    }

    #[getter]
    fn is_multilabel(&self) -> bool {
        self.0.calibration().is_multilabel
    }

    fn explain(
        &self,
        py: Python<'_>,
        text: Text,
        recipe: &Recipe,
        class_id: usize,
        rival_id: Option<usize>,
    ) -> PyResult<Vec<(String, f32)>> {
        if class_id.max(rival_id.unwrap_or(0)) >= self.0.classes() {
            return Err(InputError::new_err("there is no such class"));
        }
        run_for(py, text.0.len(), |job| self.0.explain(&text.0, &recipe.0, class_id, rival_id, job))
    }
}

enum Scorer {
    Linear(Py<LinearModel>),
    Bayes(Box<BayesModel>),
}

/// Either model, with the way in which its texts become terms.
#[pyclass(frozen, module = "textmill._core")]
pub struct Classifier {
    recipe: Py<Recipe>,
    scorer: Scorer,
}

#[pymethods]
impl Classifier {
    #[staticmethod]
    fn linear(recipe: Py<Recipe>, model: Py<LinearModel>) -> Classifier {
        Classifier { recipe, scorer: Scorer::Linear(model) }
    }

    #[staticmethod]
    fn bayes(
        recipe: Py<Recipe>,
        terms: &Words,
        idf: PyReadonlyArray1<'_, f64>,
        evidence: Matrix<'_>,
        by_class: Vec<[f64; 4]>,
    ) -> PyResult<Classifier> {
        let (idf, evidence) = (idf.as_slice()?, evidence.get()?);
        let model = run_here(|| BayesModel::new(terms.0.clone(), idf.to_vec(), evidence, by_class))?;
        Ok(Classifier { recipe, scorer: Scorer::Bayes(Box::new(model)) })
    }

    fn best<'py>(&self, py: Python<'py>, texts: Batch) -> PyResult<Flat<'py, isize>> {
        // NumPy would convert indices of any other type before it used them.
        let classes = self.answer(py, texts, Wanted::Best)?.classes;
        Ok(run_here(|| Ok(collected(classes.iter().map(|&class| class as isize))))?.into_pyarray(py))
    }

    fn log_probabilities<'py>(&self, py: Python<'py>, texts: Batch) -> PyResult<Flat<'py, f64>> {
        Ok(self.answer(py, texts, Wanted::Logs)?.values.into_pyarray(py))
    }

    /// The classes and their probabilities, flat; and how many each text has.
    fn top(
        &self,
        py: Python<'_>,
        texts: Batch,
        most: usize,
        threshold: f64,
        fewest: usize,
    ) -> PyResult<(Vec<u32>, Vec<f64>, Vec<u32>)> {
        let Answers { classes, values, lengths } =
            self.answer(py, texts, Wanted::Top { most, threshold, fewest })?;
        Ok((classes, values, lengths))
    }
}

impl Classifier {
    fn answer(&self, py: Python<'_>, texts: Batch, wanted: Wanted) -> PyResult<Answers> {
        let recipe = &self.recipe.get().0;
        texts.run(py, |source, job| match &self.scorer {
            Scorer::Linear(model) => model.get().0.answer(source, recipe, wanted, job),
            Scorer::Bayes(model) => model.answer(source, recipe, wanted, job),
        })
    }
}
