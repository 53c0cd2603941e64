//! Hits as Python objects. For a long ranking, making these takes longer than finding the hits.

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyType};
use textmill_core::search::{Id, Index};

use crate::lists::{NamedTuple, PausedCollector};

#[derive(IntoPyObject)]
pub enum PythonId<'a> {
    /// Python makes an int from an `i64` much more quickly than from an `i128`.
    Narrow(i64),
    Wide(i128),
    Text(&'a str),
}

impl<'a> From<Id<'a>> for PythonId<'a> {
    fn from(id: Id<'a>) -> Self {
        match id {
            Id::Number(number) => number.try_into().map_or(PythonId::Wide(number), PythonId::Narrow),
            Id::Text(text) => PythonId::Text(text),
        }
    }
}

/// Makes the lists of hits of one call.
pub struct HitLists<'a> {
    index: &'a Index,
    /// A subclass of tuple.
    hit: Py<PyType>,
    /// By position, the ids made so far. It is empty until there are enough hits for them to repeat.
    ids: Vec<Option<Py<PyAny>>>,
    hits_so_far: usize,
    pub lists: Vec<Py<PyList>>,
}

impl<'a> HitLists<'a> {
    pub fn new(index: &'a Index, hit: &Bound<'_, PyType>) -> PyResult<Self> {
        let (ids, lists) = Default::default();
        Ok(HitLists { index, hit: hit.clone().unbind(), ids, hits_so_far: 0, lists })
    }

    /// Adds a list for each ranking of positions and scores.
    pub fn extend(&mut self, py: Python<'_>, rankings: &[Vec<(u32, f32)>]) -> PyResult<()> {
        py.check_signals()?;
        self.hits_so_far += rankings.iter().map(Vec::len).sum::<usize>();
        if self.ids.is_empty() && self.hits_so_far > 1000.max(self.index.documents() / 8) {
            self.ids.resize_with(self.index.documents(), || None);
        }
        let class: NamedTuple<'_> = self.hit.bind(py).extract()?;
        let _paused = PausedCollector::new(py);
        for ranking in rankings {
            let hits = ranking.iter().map(|&(position, score)| self.hit(&class, position, score));
            let list = PyList::new(py, hits.collect::<PyResult<Vec<_>>>()?)?;
            self.lists.push(list.unbind());
        }
        Ok(())
    }

    fn id<'py>(&mut self, py: Python<'py>, position: u32) -> PyResult<Bound<'py, PyAny>> {
        let make = || PythonId::from(self.index.id(position)).into_pyobject(py);
        match self.ids.get_mut(position as usize) {
            Some(Some(known)) => Ok(known.bind(py).clone()),
            Some(unknown) => Ok(unknown.insert(make()?.unbind()).bind(py).clone()),
            None => make(),
        }
    }

    fn hit<'py>(
        &mut self,
        class: &NamedTuple<'py>,
        position: u32,
        score: f32,
    ) -> PyResult<Bound<'py, PyAny>> {
        hit_of(class, self.id(class.py(), position)?, score)
    }
}

pub fn hit_of<'py>(
    class: &NamedTuple<'py>,
    id: Bound<'py, PyAny>,
    score: f32,
) -> PyResult<Bound<'py, PyAny>> {
    let hit = class.pair(id, PyFloat::new(class.py(), score.into()).into_any())?;
    // SAFETY: a tuple is of a type that the collector knows, and one of an id and a number is in no cycle.
    // Collecting a large batch's hits again and again would take as long as finding them.
    unsafe { ffi::PyObject_GC_UnTrack(hit.as_ptr().cast()) };
    Ok(hit)
}
