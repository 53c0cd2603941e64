//! Finding duplicates.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use textmill_core::dedup;
use textmill_core::runtime::collected;

use crate::arrays::Flat;
use crate::runtime::run;
use crate::text::AnyCut;
use crate::texts::Texts;

/// It lives for one call of the façade.
#[pyclass(module = "textmill._core")]
pub struct Deduplicator(dedup::Deduplicator);

#[pymethods]
impl Deduplicator {
    #[new]
    fn new(cut: AnyCut, threshold: Option<f64>, permutations: usize, seed: u64) -> Deduplicator {
        Deduplicator(dedup::Deduplicator::new(cut.0, threshold, permutations, seed))
    }

    /// For each text, the row of the one that it repeats, or -1; and their similarity.
    fn add<'py>(&mut self, py: Python<'py>, texts: Texts) -> PyResult<(Flat<'py, i64>, Flat<'py, f64>)> {
        let (rows, similarities) = run(py, |job| {
            let found = self.0.add(&mut texts.into_source(), job)?;
            let rows = collected(found.iter().map(|original| original.map_or(-1, |it| it.row as i64)));
            Ok((rows, collected(found.iter().map(|original| original.map_or(0.0, |it| it.similarity)))))
        })?;
        Ok((rows.into_pyarray(py), similarities.into_pyarray(py)))
    }
}
