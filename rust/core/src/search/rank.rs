//! The exact top k, by MaxScore (Turtle and Flood, 1995). Each of three ways gives the very same scores.
//!
//! - A short query for a few hits goes a list at a time. The documents of the weightiest terms are scored first, in
//!   every segment, which raises the threshold that the top k must reach. It ends once the other terms together
//!   could not lift a document to that threshold.
//! - With many terms or many hits, that would look the same terms up again and again. So each segment's lists are
//!   added up for all its documents, until few of those are still in the running.
//! - If few documents are allowed, only those are scored.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use super::index::Part;
use super::query::Weighed;
use super::scorer::{Candidates, Cursor, Scratch, SegmentScorer};
use super::{Index, Query};
use crate::Result;
use crate::corpus::{Batches, Source};
use crate::runtime::{Best, Job, zeroed};

/// Up to this many terms are taken one by one. More go in growing groups, or the lookups would grow as their square.
const FEW_TERMS: usize = 8;
/// From this many terms, or this many hits, adding up whole lists is quicker.
const MANY_TERMS: usize = 16;
const MANY_HITS: usize = 200;
/// Postings, at most, that one task's queries have.
const WORK_PER_TASK: usize = 1 << 20;
/// A query with more postings than this looks for Ctrl-C as it goes. One with fewer takes under a millisecond.
const LONG_QUERY: usize = 1 << 20;
/// A hit costs about as much as this many postings.
const HIT_COST: usize = 16;

pub struct Request {
    pub k: usize,
    allowed: Option<Allowed>,
}

struct Allowed {
    /// Of live documents, in order.
    positions: Vec<u32>,
    /// A bit for each position in the index; or none, if so few are allowed that clearing them would dominate.
    bits: Vec<u64>,
}

/// A score and then a position, so that the earlier of two equal documents is the greater.
fn rank_key(score: f32, position: usize) -> u64 {
    u64::from(score.to_bits()) << 32 | u64::from(!(position as u32))
}

fn score_of(key: u64) -> f32 {
    f32::from_bits((key >> 32) as u32)
}

thread_local! {
    /// Kept between queries, since allocating the scratch space takes longer than a query does.
    static SCRATCH: Cell<Option<Scratch>> = const { Cell::new(None) };
}

impl Request {
    fn allows(&self, position: usize) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.bits[position / 64] >> (position % 64) & 1 == 1)
    }

    /// The allowed positions, if scoring each of them is less work than reading the query's lists.
    fn few_allowed(&self, query: &Weighed<'_>) -> Option<&[u32]> {
        let Allowed { positions, bits } = self.allowed.as_ref()?;
        (bits.is_empty() || 8 * positions.len() * query.terms.len() < query.postings()).then_some(positions)
    }
}

/// One query's search through all the parts.
struct Ranking<'a> {
    parts: Vec<(&'a Part, SegmentScorer<'a>)>,
    request: &'a Request,
    scratch: Scratch,
    best: Best<u64, ()>,
    /// A little under 1. It covers the rounding of a sum of the query's terms.
    slack: f32,
    is_long: bool,
    job: &'a Job,
}

impl Ranking<'_> {
    fn list_by_list(&mut self, query: &Weighed<'_>) -> Result<()> {
        let Ranking { parts, request, scratch, best, slack, job, .. } = self;
        let (terms, mut first, mut postings) = (&query.terms, 0, 0);
        while first < terms.len() {
            let limit = if terms.len() - first > FEW_TERMS { 4 * postings + HIT_COST * request.k } else { 0 };
            let mut end = first + 1;
            postings += terms[first].frequency;
            while let Some(term) = terms.get(end).filter(|term| postings + term.frequency <= limit) {
                (end, postings) = (end + 1, postings + term.frequency);
            }
            for (part, scorer) in &*parts {
                let mut threshold = score_of(best.threshold()) * *slack;
                let start = scorer.cursors.partition_point(|cursor| cursor.rank < first);
                let (heavier, others) = scorer.cursors.split_at(start);
                let count =
                    others.iter().take_while(|cursor| cursor.rank < end && cursor.rest >= threshold).count();
                if count == 0 {
                    continue;
                }
                for (document, score) in
                    scorer.run(scratch, Candidates::Of(start..start + count), &mut threshold)
                {
                    let position = part.first + usize::from(document);
                    // A heavier term's documents have been scored already, and in full.
                    if rank_key(score, position) > best.threshold()
                        && request.allows(position)
                        && !part.is_deleted(document.into())
                        && heavier.iter().all(|cursor| cursor.list.find(document).is_none())
                    {
                        best.offer((), rank_key(score, position));
                    }
                }
            }
            if postings > LONG_QUERY {
                job.check()?;
            }
            first = end;
        }
        Ok(())
    }

    /// Scores each part in one go: its documents among `given`, or else all that may be among the best.
    fn part_by_part(&mut self, given: Option<&[u32]>) -> Result<()> {
        let Ranking { parts, request, scratch, best, slack, is_long, job } = self;
        let mut threshold = 0f32;
        for (part, scorer) in parts.iter().filter(|(_, scorer)| !scorer.cursors.is_empty()) {
            let exclude = |sums: &mut [f32]| {
                if request.allowed.is_some() {
                    let start = |position| if request.allows(position) { 0.0 } else { f32::NEG_INFINITY };
                    sums.iter_mut().zip(part.first..).for_each(|(sum, position)| *sum = start(position));
                }
                part.deleted.iter().for_each(|&document| sums[usize::from(document)] = f32::NEG_INFINITY);
            };
            let candidates = match given {
                Some(all) => {
                    let count_before =
                        |end: usize| all.partition_point(|&position| (position as usize) < end);
                    let positions =
                        &all[count_before(part.first)..count_before(part.first + part.segment.size())];
                    Candidates::Given { positions, first: part.first }
                }
                None => Candidates::Best { k: request.k, slack: *slack, exclude: &exclude },
            };
            threshold = threshold.max(score_of(best.threshold()) * *slack);
            for (document, score) in
                scorer.run(scratch, candidates, &mut threshold).filter(|&(_, score)| score > 0.0)
            {
                best.offer((), rank_key(score, part.first + usize::from(document)));
            }
            if *is_long {
                job.check()?;
            }
        }
        Ok(())
    }
}

impl Index {
    /// `allowed` has positions of live documents, in any order.
    pub fn request(&self, k: usize, allowed: Option<Vec<u32>>) -> Request {
        let allowed = allowed.map(|mut positions| {
            positions.sort_unstable();
            positions.dedup();
            let words = self.parts.last().map_or(0, |part| part.first + part.segment.size()).div_ceil(64);
            let mut bits = Vec::new();
            if words <= 4 * positions.len() {
                bits = zeroed(words);
                positions.iter().for_each(|&position| bits[position as usize / 64] |= 1 << (position % 64));
            }
            Allowed { positions, bits }
        });
        Request { k: k.min(self.documents), allowed }
    }

    /// The best documents that match, as positions and scores. Ties go to the earlier one.
    pub fn search(&self, query: &Query, request: &Request, job: &Job) -> Result<Vec<(u32, f32)>> {
        self.rank(&self.weigh(query), request, job)
    }

    /// As `search`, if that is sure to take under about a millisecond.
    pub fn search_if_quick(
        &self,
        query: &Query,
        request: &Request,
        job: &Job,
    ) -> Result<Option<Vec<(u32, f32)>>> {
        // The first search builds tables, which in a large index takes long.
        if !self.has_searched.load(Relaxed) && self.documents * HIT_COST * 4 > LONG_QUERY {
            return Ok(None);
        }
        let query = self.weigh(query);
        let postings =
            request.few_allowed(&query).map_or(query.postings(), |few| few.len() * query.terms.len());
        (postings + HIT_COST * request.k <= LONG_QUERY).then(|| self.rank(&query, request, job)).transpose()
    }

    fn rank(&self, query: &Weighed<'_>, request: &Request, job: &Job) -> Result<Vec<(u32, f32)>> {
        if request.k == 0 || query.terms.is_empty() {
            return Ok(Vec::new());
        }
        let with_scorer = |(number, part)| Ok((part, self.scorer(query, number, job)?));
        let mut ranking = Ranking {
            parts: self.parts.iter().enumerate().map(with_scorer).collect::<Result<_>>()?,
            request,
            scratch: SCRATCH.take().unwrap_or_default(),
            best: Best::new(request.k),
            slack: 1.0 - 4.0 * f32::EPSILON * query.terms.len() as f32,
            is_long: query.postings() > LONG_QUERY,
            job,
        };
        if !self.has_searched.load(Relaxed) {
            self.has_searched.store(true, Relaxed);
        }
        let is_broad = query.terms.len() >= MANY_TERMS || request.k >= MANY_HITS;
        match request.few_allowed(query) {
            // With short lists, clearing a sum for every document would be most of the work.
            None if !is_broad || query.postings() < self.documents / 32 => ranking.list_by_list(query)?,
            given => ranking.part_by_part(given)?,
        }
        SCRATCH.set(Some(ranking.scratch));
        Ok(ranking.best.finish().into_iter().map(|((), key)| (!(key as u32), score_of(key))).collect())
    }

    fn scorer(&self, query: &Weighed<'_>, part: usize, job: &Job) -> Result<SegmentScorer<'_>> {
        let (similarity, mut cursors) = (self.similarity(part, job)?, Vec::with_capacity(query.terms.len()));
        cursors.extend(query.terms.iter().enumerate().filter_map(|(rank, each)| {
            let (term, list) = self.list(query, each, part)?;
            Some(Cursor { list, term, rank, weight: each.weight, rest: each.weight * similarity.bound(term) })
        }));
        (1..cursors.len()).rev().for_each(|at| cursors[at - 1].rest += cursors[at].rest);
        Ok(SegmentScorer { segment: &self.parts[part].segment, similarity, cursors })
    }

    /// Runs `work` on each of the source's queries, on all threads, and gives `collect` the results in order.
    /// `k` is the number of hits that `work` looks for, if any.
    pub fn each_query<R: Send>(
        &self,
        source: &mut dyn Source,
        k: usize,
        job: &Job,
        work: impl Fn(Query) -> Result<R> + Sync,
        mut collect: impl FnMut(Vec<R>) -> Result<()>,
    ) -> Result<()> {
        job.begin("searching", source.size());
        let mut batches = Batches::default();
        while let Some(batch) = batches.next(source, job)? {
            let queries: Vec<_> = batch.whole_documents().collect();
            // A query has about one common word, whose list has most documents, in this many bytes.
            let common_words = 1 + batch.text.len() / (64 * queries.len() + 1);
            let cost = common_words * self.cost_of_query(k);
            self.map_queries(&queries, cost, job, |&query| work(self.query(query, job)?), &mut collect)?;
        }
        Ok(())
    }

    /// Of a short query for `k` hits, in postings.
    pub fn cost_of_query(&self, k: usize) -> usize {
        self.documents + HIT_COST * k + 1
    }

    /// As `each_query`, for queries that each take about `cost`.
    pub fn map_queries<Q: Sync, R: Send>(
        &self,
        queries: &[Q],
        cost: usize,
        job: &Job,
        work: impl Fn(&Q) -> Result<R> + Sync,
        collect: impl FnMut(Vec<R>) -> Result<()>,
    ) -> Result<()> {
        let size = (WORK_PER_TASK / cost).clamp(1, 64);
        if queries.len() > size && !self.has_searched.load(Relaxed) {
            // Build the lazy tables here, once. Otherwise every thread would build them for itself.
            job.map(&self.parts, |part| {
                part.segment.terms.build_index();
                Ok(())
            })?;
            if !self.parts.is_empty() {
                self.similarity(0, job)?;
            }
        }
        let mut tasks = queries.chunks(size);
        job.pipeline(|| Ok(tasks.next()), |_| (), |(), some| some.iter().map(&work).collect(), collect)
            .map(drop)
    }
}
