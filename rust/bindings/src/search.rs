//! The search index.

use numpy::IntoPyArray;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyList, PyString, PyTuple, PyType};
use textmill_core::corpus::Document;
use textmill_core::runtime::{Grow, Job, collected};
use textmill_core::search::{self, Id, Index, Query, Request};
use textmill_core::sparse::Csr;
use textmill_core::vocab::{self, WordsBuilder};

use crate::arrays::Flat;
use crate::error::{InputError, from_python};
use crate::hits::{HitLists, PythonId, hit_of};
use crate::lists::{NamedTuple, PausedCollector, list_of, try_list_of};
use crate::options::{Options, to_dict};
use crate::runtime::{run, run_here};
use crate::search_values::{PythonCondition, PythonValue, with_value};
use crate::sparse::to_arrays;
use crate::strings::{Text, with_text};
use crate::text::{SegmenterArgument, segmenter_to_python};
use crate::texts::Texts;
use crate::vocab::Words;

const SHORT_QUERY_BYTES: usize = 4096;
/// Beside a busy thread, taking the GIL costs 5 ms. Making this many hits takes about as long.
const HITS_PER_ATTACH: usize = 1 << 16;

fn with_id<T>(id: &Bound<'_, PyAny>, visit: impl FnOnce(Id<'_>) -> T) -> PyResult<T> {
    if let Ok(text) = id.cast::<PyString>() {
        return with_text(text, |text| visit(Id::Text(text)));
    }
    // Python gives an `i64` much more quickly than an `i128`.
    match id.extract::<i64>().map(i128::from).or_else(|_| id.extract()) {
        Ok(number) if !id.is_instance_of::<PyBool>() => Ok(visit(Id::Number(number))),
        _ => Err(InputError::new_err(format!("an id must be an int or a str, not {}", id.repr()?))),
    }
}

/// Visits the items of what may be a list of millions, under the GIL, and so looks for Ctrl-C.
fn each_of(
    items: &Bound<'_, PyAny>,
    mut visit: impl FnMut(&Bound<'_, PyAny>) -> PyResult<()>,
) -> PyResult<()> {
    run_here(|| {
        Ok(items.try_iter().and_then(|all| {
            all.enumerate().try_for_each(|(step, item)| {
                if step % 4096 == 0 {
                    items.py().check_signals()?;
                }
                visit(&item?)
            })
        }))
    })?
}

/// `spell` writes an item into the string.
fn spelled(
    items: &Bound<'_, PyAny>,
    spell: impl Fn(&Bound<'_, PyAny>, &mut String) -> PyResult<()>,
) -> PyResult<vocab::Words> {
    let (mut words, mut spelling) = (WordsBuilder::default(), String::new());
    each_of(items, |item| spell(item, &mut spelling).map(|()| _ = words.push(&spelling)))?;
    Ok(words.finish())
}

/// The ids that are allowed, and the conditions on metadata.
#[derive(FromPyObject)]
struct Filter<'py>(Option<Bound<'py, PyAny>>, Vec<PythonCondition<'py>>);

/// A text, or terms with how much each counts.
#[derive(FromPyObject)]
enum Question {
    Text(Text),
    Terms(Vec<(Text, f64)>),
}

impl Question {
    fn query(&self, index: &Index, job: &Job) -> textmill_core::Result<Query> {
        let mut query = Query::default();
        match self {
            Question::Text(text) => return index.query(Document::Text(&text.0), job),
            Question::Terms(terms) => terms.iter().for_each(|(word, amount)| query.push(&word.0, *amount)),
        }
        Ok(query)
    }
}

#[derive(FromPyObject)]
enum Questions {
    Texts(Texts),
    Weighted(Vec<Question>),
}

#[pyclass(frozen, module = "textmill._core")]
pub struct Additions(search::Additions);

#[pyclass(frozen, module = "textmill._core")]
pub struct SearchIndex(pub Index);

impl SearchIndex {
    /// The first lookup builds a table of the ids, which may not fit in memory.
    fn find(&self, id: &Bound<'_, PyAny>) -> PyResult<Option<u32>> {
        run_here(|| Ok(with_id(id, |id| self.0.position(id))))?
    }

    fn position(&self, id: &Bound<'_, PyAny>) -> PyResult<u32> {
        match self.find(id)? {
            Some(position) => Ok(position),
            None => Err(PyKeyError::new_err(format!("no document has the id {}", id.repr()?))),
        }
    }

    /// An id that the index lacks allows nothing, unless it is plainly one of its ids in another type.
    fn allowed_position(&self, id: Id<'_>) -> PyResult<Option<u32>> {
        let position = self.0.position(id);
        if position.is_none() && self.0.has_in_other_type(id) {
            let [given, kept] = if matches!(id, Id::Text(_)) { ["str", "int"] } else { ["int", "str"] };
            return Err(InputError::new_err(format!(
                "allowed has the {given} {id}, but the index has that id as {kept}; ids from CSV are strings"
            )));
        }
        Ok(position)
    }

    fn request(&self, k: usize, filter: Option<Filter<'_>>) -> PyResult<Request<'_>> {
        let Filter(allowed, conditions) = filter.unwrap_or(Filter(None, Vec::new()));
        let positions = |ids: Bound<'_, PyAny>| {
            let mut found = Vec::new();
            each_of(&ids, |id| {
                with_id(id, |id| self.allowed_position(id))?.map(|at| found.grown_for(1).extend(at))
            })?;
            PyResult::Ok(found)
        };
        let positions = allowed.map(positions).transpose()?;
        let conditions =
            conditions.into_iter().map(PythonCondition::converted).collect::<PyResult<Vec<_>>>()?;
        run_here(|| self.0.request(k, positions, &conditions))
    }

    /// Gives `collect` the results of `work`, some at a time and in order. `k` is how many hits it looks for.
    fn stream<R: Send>(
        &self,
        py: Python<'_>,
        questions: Questions,
        k: usize,
        work: impl Fn(Query, &Job) -> textmill_core::Result<R> + Sync,
        collect: impl FnMut(Vec<R>) -> textmill_core::Result<()> + Send,
    ) -> PyResult<()> {
        let work = &work;
        run(py, |job| match questions {
            Questions::Texts(texts) => {
                self.0.each_query(&mut texts.into_source(), k, job, |query| work(query, job), collect)
            }
            Questions::Weighted(all) => {
                let answer = |question: &Question| work(question.query(&self.0, job)?, job);
                self.0.map_queries(&all, self.0.cost_of_query(k), job, answer, collect)
            }
        })
    }

    fn each<R: Send>(
        &self,
        py: Python<'_>,
        questions: Questions,
        work: impl Fn(Query, &Job) -> textmill_core::Result<R> + Sync,
    ) -> PyResult<Vec<R>> {
        let mut all = Vec::new();
        let keep = |some: Vec<R>| {
            all.grown_for(some.len()).extend(some);
            Ok(())
        };
        self.stream(py, questions, 0, work, keep).map(|()| all)
    }
}

#[pymethods]
impl SearchIndex {
    #[new]
    fn new(segmenter: SegmenterArgument, options: Options<search::Options>) -> Self {
        SearchIndex(Index::new(segmenter.0, options.0))
    }

    #[getter]
    fn segmenter<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        segmenter_to_python(py, self.0.segmenter())
    }

    #[getter]
    fn options<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_dict(py, self.0.options())
    }

    #[getter]
    fn metadata_keys(&self) -> Vec<String> {
        self.0.keys().to_vec()
    }

    fn __len__(&self) -> usize {
        self.0.documents()
    }

    fn __contains__(&self, id: &Bound<'_, PyAny>) -> PyResult<bool> {
        match self.find(id) {
            Err(error) if error.is_instance_of::<InputError>(id.py()) => Ok(false),
            found => Ok(found?.is_some()),
        }
    }

    fn ids<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        list_of(py, run(py, |_| Ok(collected(self.0.ids().map(PythonId::from))))?)
    }

    fn texts(&self, id: &Bound<'_, PyAny>) -> PyResult<Option<Vec<&str>>> {
        Ok(self.0.texts(self.position(id)?))
    }

    fn metadata(&self, id: &Bound<'_, PyAny>) -> PyResult<Vec<(&str, Option<PythonValue<'_>>)>> {
        Ok(self.0.metadata(self.position(id)?).map(|(key, value)| (key, PythonValue::of(value))).collect())
    }

    fn terms_of(&self, id: &Bound<'_, PyAny>) -> PyResult<Vec<(&str, u32)>> {
        let position = self.position(id)?;
        Ok(id.py().detach(|| self.0.terms_of(position)))
    }

    /// Each query's terms, with how much they count.
    fn query_terms(&self, py: Python<'_>, texts: Texts) -> PyResult<Vec<Vec<(String, f64)>>> {
        let terms =
            |query: Query, _: &Job| Ok(query.terms().map(|(word, amount)| (word.into(), amount)).collect());
        self.each(py, Questions::Texts(texts), terms)
    }

    fn idf(&self, word: Text) -> f64 {
        self.0.idf_of(&word.0)
    }

    fn prepare(&self, py: Python<'_>, mut fields: Vec<Texts>) -> PyResult<Additions> {
        run(py, |job| self.0.prepare(&mut fields, job)).map(Additions)
    }

    fn with_added(
        &self,
        py: Python<'_>,
        additions: &Additions,
        ids: Option<&Bound<'_, PyAny>>,
        metadata: Vec<(String, Bound<'_, PyAny>)>,
        replace: bool,
    ) -> PyResult<Self> {
        let ids = ids.map(|ids| spelled(ids, |id, out| with_id(id, |id| _ = id.spell(out)))).transpose()?;
        let column = |(key, values): (String, _)| {
            let values = spelled(&values, |value, out| with_value(value, |value| _ = value.spell(out)))?;
            Ok((key, values))
        };
        let metadata = metadata.into_iter().map(column).collect::<PyResult<Vec<_>>>()?;
        run(py, |job| self.0.with_added(&additions.0, ids, &metadata, replace, job)).map(SearchIndex)
    }

    fn without(&self, ids: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut positions = Vec::new();
        each_of(ids, |id| self.position(id).map(|position| positions.push(position)))?;
        run(ids.py(), |job| self.0.without(&positions, job)).map(SearchIndex)
    }

    fn compacted(&self, py: Python<'_>) -> PyResult<Self> {
        run(py, |job| self.0.compacted(job)).map(SearchIndex)
    }

    fn search(
        &self,
        question: Question,
        k: usize,
        filter: Option<Filter<'_>>,
        hit: &Bound<'_, PyType>,
    ) -> PyResult<Py<PyList>> {
        let (py, request) = (hit.py(), self.request(k, filter)?);
        // Getting the GIL back can take far longer than a quick search does.
        let quick = match &question {
            Question::Text(text) if text.0.len() < SHORT_QUERY_BYTES => run_here(|| {
                let job = &Job::new(1);
                self.0.search_if_quick(&question.query(&self.0, job)?, &request, job)
            })?,
            _ => None,
        };
        let ranking = match quick {
            Some(ranking) => ranking,
            None => run(py, |job| self.0.search(&question.query(&self.0, job)?, &request, job))?,
        };
        let mut hits = HitLists::new(&self.0, hit)?;
        hits.extend(py, &[ranking])?;
        Ok(hits.lists.remove(0))
    }

    fn search_batch(
        &self,
        questions: Questions,
        k: usize,
        filter: Option<Filter<'_>>,
        hit: &Bound<'_, PyType>,
    ) -> PyResult<Vec<Py<PyList>>> {
        let (py, request) = (hit.py(), self.request(k, filter)?);
        let (mut hits, mut pending, mut pending_hits) = (HitLists::new(&self.0, hit)?, Vec::new(), 0);
        // This thread makes the objects while the others search on.
        let collect = |rankings: Vec<Vec<(u32, f32)>>| {
            pending_hits += rankings.iter().map(|ranking| ranking.len() + 1).sum::<usize>();
            pending.extend(rankings);
            if pending_hits < HITS_PER_ATTACH {
                return Ok(());
            }
            pending_hits = 0;
            Python::attach(|py| hits.extend(py, &std::mem::take(&mut pending))).map_err(from_python)
        };
        self.stream(py, questions, request.k, |query, job| self.0.search(&query, &request, job), collect)?;
        hits.extend(py, &pending)?;
        Ok(hits.lists)
    }

    /// The rows and the scores, flat and `k` for each query; and the number of queries.
    fn search_arrays<'py>(
        &self,
        py: Python<'py>,
        questions: Questions,
        k: usize,
        filter: Option<Filter<'_>>,
    ) -> PyResult<(Flat<'py, i64>, Flat<'py, f32>, usize)> {
        let (request, row_of) = (self.request(k, filter)?, self.0.rows());
        let (mut rows, mut scores, mut queries) = (Vec::new(), Vec::new(), 0);
        let collect = |rankings: Vec<Vec<(u32, f32)>>| {
            for ranking in rankings {
                queries += 1;
                rows.grown_for(k).extend(ranking.iter().map(|&(position, _)| row_of(position) as i64));
                rows.resize(queries * k, -1);
                scores.grown_for(k).extend(ranking.iter().map(|&(_, score)| score));
                scores.resize(queries * k, 0.0);
            }
            Ok(())
        };
        self.stream(py, questions, request.k, |query, job| self.0.search(&query, &request, job), collect)?;
        Ok((rows.into_pyarray(py), scores.into_pyarray(py), queries))
    }

    fn shares(&self, question: Question, id: &Bound<'_, PyAny>) -> PyResult<Vec<(String, f32)>> {
        let position = self.position(id)?;
        run(id.py(), |job| {
            let query = question.query(&self.0, job)?;
            Ok(self
                .0
                .shares(&query, position, job)?
                .into_iter()
                .map(|(word, share)| (word.into(), share))
                .collect())
        })
    }

    fn terms(&self, py: Python<'_>) -> PyResult<Words> {
        run(py, |_| Ok(Words(self.0.terms().clone())))
    }

    fn document_vectors<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        to_arrays(py, run(py, |job| self.0.document_vectors(job))?)
    }

    fn query_vectors<'py>(&self, py: Python<'py>, questions: Questions) -> PyResult<Bound<'py, PyTuple>> {
        let mut csr = Csr::default();
        run(py, |_| {
            self.0.terms().build_index();
            Ok(())
        })?;
        let append = |rows: Vec<Vec<(u32, f32)>>| {
            for row in rows {
                csr.columns.grown_for(row.len()).extend(row.iter().map(|entry| entry.0 as i32));
                csr.values.grown_for(row.len()).extend(row.iter().map(|entry| entry.1));
                csr.end_row();
            }
            Ok(())
        };
        self.stream(py, questions, 0, |query, _| Ok(self.0.query_vector(&query)), append)?;
        to_arrays(py, csr)
    }
}

/// For each text of the first source, its hits in the last.
#[pyfunction]
pub fn nearest_texts<'py>(
    mut sources: Vec<Texts>,
    segmenter: SegmenterArgument,
    k: usize,
    min_score: f32,
    hit: NamedTuple<'py>,
) -> PyResult<Bound<'py, PyList>> {
    let py = hit.py();
    let found = run(py, |job| search::nearest_texts(&mut sources, segmenter.0.as_dyn(), k, min_score, job))?;
    let _paused = PausedCollector::new(py);
    let make = |(row, score): (u32, f32)| hit_of(&hit, row.into_pyobject(py)?.into_any(), score);
    try_list_of(py, found.into_iter().map(|hits| try_list_of(py, hits.into_iter().map(make))))
}
