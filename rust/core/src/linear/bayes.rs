//! The one-pass classifier: ComplementNB's evidence as a sparse table, and its calibration.

use super::{Answers, TEXTS_PER_CHECK, Table, Wanted};
use crate::corpus::Source;
use crate::runtime::Job;
use crate::sparse::{Columns, Csr, CsrView, Norm, Recipe, Weighting};
use crate::vocab::Words;
use crate::{Result, ensure};

pub struct BayesModel {
    terms: Words,
    idf: Vec<f64>,
    /// A row for each term.
    evidence: Csr<f64>,
    /// For each class: what every term adds to its score; the scale and the bias that make a logit of that; and its
    /// logit for a text with no known term.
    by_class: Vec<[f64; 4]>,
}

impl BayesModel {
    pub fn new(terms: Words, idf: Vec<f64>, evidence: CsrView<'_>, by_class: Vec<[f64; 4]>) -> Result<Self> {
        ensure!(
            evidence.rows() == terms.len() && evidence.width == by_class.len() && !by_class.is_empty(),
            Input,
            "the weights do not fit the classes and terms"
        );
        Ok(BayesModel { terms, idf, evidence: evidence.to_owned(), by_class })
    }

    pub fn answer(
        &self,
        source: &mut dyn Source,
        recipe: &Recipe,
        wanted: Wanted,
        job: &Job,
    ) -> Result<Answers> {
        let table = Table::Sparse(CsrView::of(&self.evidence, self.by_class.len()));
        let answer = |rows: Csr<f64>| {
            let rows = CsrView::of(&rows, self.terms.len());
            let (mut answers, mut logits) = (Answers::default(), vec![0.0; self.by_class.len()]);
            for row in 0..rows.rows() {
                logits.fill(0.0);
                table.add_scores(rows, row..row + 1, &mut logits);
                let total: f64 = rows.row(row).map(|(_, value)| value).sum();
                for (logit, &[offset, scale, bias, log_prior]) in logits.iter_mut().zip(&self.by_class) {
                    *logit = if total > 0.0 { (*logit + total * offset) * scale + bias } else { log_prior };
                }
                answers.push(&mut logits, wanted, false);
                if row % TEXTS_PER_CHECK == TEXTS_PER_CHECK - 1 {
                    job.check()?;
                }
            }
            Ok(answers)
        };
        let columns = Columns::Vocabulary(self.terms.clone());
        let weighting =
            Weighting { sublinear: true, idf: Some(&self.idf), norm: Some(Norm::L2), ..Weighting::default() };
        let mut all = Answers::default();
        recipe.transform(source, (&columns, &weighting), job, answer, |some| {
            all.append(some);
            Ok(())
        })?;
        Ok(all)
    }
}
