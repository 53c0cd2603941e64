//! The exact top k, by MaxScore (Turtle and Flood, 1995). Each of three ways gives the very same scores.
//!
//! - A short query for a few hits goes a list at a time. The documents of the weightiest terms are scored first, in
//!   every segment, which raises the threshold that the top k must reach. It ends once the other terms together
//!   could not lift a document to that threshold.
//! - With many terms or many hits, that would look the same terms up again and again. So each segment's lists are
//!   added up for all its documents, until few of those are still in the running.
//! - Where fewer documents pass a filter than the next lists have, those documents are scored instead.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use super::filter::{Condition, PartFilter};
use super::part::Part;
use super::query::Weighed;
use super::scorer::{Candidates, Cursor, Scratch, SegmentScorer};
use super::{Index, Query};
use crate::Result;
use crate::runtime::{Best, Job};

/// Up to this many terms are taken one by one. More go in growing groups, or the lookups would grow as their square.
const FEW_TERMS: usize = 8;
/// From this many terms, or this many hits, adding up whole lists is quicker.
const MANY_TERMS: usize = 16;
const MANY_HITS: usize = 200;
/// A query with more postings than this looks for Ctrl-C as it goes. One with fewer takes under a millisecond.
const LONG_QUERY: usize = 1 << 20;
/// A hit costs about as much as this many postings.
pub(super) const HIT_COST: usize = 16;

/// Scoring a document that passes a filter costs about as much as reading this many postings.
const FILTERED_COST: usize = 4;
/// If fewer than one document in this many passes a filter, a list is filtered before it is scored.
const NARROW_FILTER: usize = 8;

pub struct Request<'a> {
    pub k: usize,
    /// One for each part, or none.
    filters: Vec<PartFilter<'a>>,
}

/// A score and then a position, so that the earlier of two equal documents is the greater.
pub(super) fn rank_key(score: f32, position: usize) -> u64 {
    u64::from(score.to_bits()) << 32 | u64::from(!(position as u32))
}

pub(super) fn score_of(key: u64) -> f32 {
    f32::from_bits((key >> 32) as u32)
}

/// The position and the score.
pub(super) fn hit_of(key: u64) -> (u32, f32) {
    (!(key as u32), score_of(key))
}

thread_local! {
    /// Kept between queries, since allocating the scratch space takes longer than a query does.
    static SCRATCH: Cell<Option<Scratch>> = const { Cell::new(None) };
}

impl Request<'_> {
    fn filter(&self, part: usize) -> Option<&PartFilter<'_>> {
        self.filters.get(part).filter(|filter| !filter.passes_all())
    }
}

/// One query's search through all the parts.
struct Ranking<'a> {
    parts: Vec<(&'a Part, SegmentScorer<'a>)>,
    request: &'a Request<'a>,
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
        // Whether all of a part's documents that pass the filter have been scored.
        let mut is_done = vec![false; request.filters.len()];
        while first < terms.len() {
            let limit = if terms.len() - first > FEW_TERMS { 4 * postings + HIT_COST * request.k } else { 0 };
            let mut end = first + 1;
            postings += terms[first].frequency;
            while let Some(term) = terms.get(end).filter(|term| postings + term.frequency <= limit) {
                (end, postings) = (end + 1, postings + term.frequency);
            }
            for (number, (part, scorer)) in parts.iter().enumerate() {
                let mut threshold = score_of(best.threshold()) * *slack;
                let start = scorer.cursors.partition_point(|cursor| cursor.rank < first);
                let (heavier, others) = scorer.cursors.split_at(start);
                let count =
                    others.iter().take_while(|cursor| cursor.rank < end && cursor.rest >= threshold).count();
                if count == 0 || is_done.get(number) == Some(&true) {
                    continue;
                }
                let (filter, lists) = (request.filter(number), &others[..count]);
                let passes = |document| filter.is_none_or(|filter| filter.passes(document));
                let all_passing =
                    |out: &mut Vec<u16>| filter.into_iter().for_each(|filter| filter.push_documents(out));
                let listed_and_passing = |out: &mut Vec<u16>| {
                    for cursor in lists {
                        out.extend(cursor.list.documents.iter().filter(|&&document| passes(document)));
                        out.sort();
                        out.dedup();
                    }
                };
                let candidates = match filter {
                    Some(filter) if FILTERED_COST * filter.most <= length_of(lists) => {
                        is_done[number] = true;
                        Candidates::Given(&all_passing)
                    }
                    Some(filter) if NARROW_FILTER * filter.most < part.size() => {
                        Candidates::Given(&listed_and_passing)
                    }
                    _ => Candidates::Of(start..start + count),
                };
                for (document, score) in scorer.run(scratch, candidates, &mut threshold) {
                    let position = part.first + usize::from(document);
                    // A heavier term's documents have been scored already, and in full.
                    if rank_key(score, position) > best.threshold()
                        && score > 0.0
                        && passes(document)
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

    /// Scores each part in one go.
    fn part_by_part(&mut self) -> Result<()> {
        let Ranking { parts, request, scratch, best, slack, is_long, job } = self;
        let mut threshold = 0f32;
        for (number, (part, scorer)) in
            parts.iter().enumerate().filter(|(_, (_, scorer))| !scorer.cursors.is_empty())
        {
            let filter = request.filter(number);
            let exclude = |sums: &mut [f32]| {
                filter.inspect(|filter| filter.exclude(sums));
                part.deleted().iter().for_each(|&document| sums[usize::from(document)] = f32::NEG_INFINITY);
            };
            let all_passing = |out: &mut Vec<u16>| {
                filter.inspect(|filter| filter.push_documents(out));
                out.retain(|&document| !part.is_deleted(document.into()));
            };
            // Adding up a whole list costs about half as much a posting as going a list at a time does.
            let cost_of = |filter: &PartFilter<'_>| 2 * FILTERED_COST * filter.most * scorer.cursors.len();
            let candidates = match filter {
                Some(filter) if cost_of(filter) < length_of(&scorer.cursors) => {
                    Candidates::Given(&all_passing)
                }
                _ => Candidates::Best { k: request.k, slack: *slack, exclude: &exclude },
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

/// Of the cursors' lists together.
fn length_of(cursors: &[Cursor<'_>]) -> usize {
    cursors.iter().map(|cursor| cursor.list.documents.len()).sum()
}

impl Index {
    /// `allowed` has positions of documents, in any order.
    pub fn request(
        &self,
        k: usize,
        allowed: Option<Vec<u32>>,
        conditions: &[Condition],
    ) -> Result<Request<'_>> {
        Ok(Request { k: k.min(self.documents), filters: self.filters(allowed, conditions)? })
    }

    /// The best documents that match, as positions and scores. Ties go to the earlier one.
    pub fn search(&self, query: &Query, request: &Request<'_>, job: &Job) -> Result<Vec<(u32, f32)>> {
        self.rank(&self.weigh(query), request, job)
    }

    /// As `search`, if that is sure to take under about a millisecond.
    pub fn search_if_quick(
        &self,
        query: &Query,
        request: &Request<'_>,
        job: &Job,
    ) -> Result<Option<Vec<(u32, f32)>>> {
        // The first search builds tables, which in a large index takes long.
        if !self.has_searched.load(Relaxed) && self.documents * HIT_COST * 4 > LONG_QUERY {
            return Ok(None);
        }
        let query = self.weigh(query);
        let mut postings = query.postings();
        if !request.filters.is_empty() {
            let passing: usize = request.filters.iter().map(|filter| filter.most).sum();
            postings = postings.min(FILTERED_COST * passing * query.terms.len());
        }
        (postings + HIT_COST * request.k <= LONG_QUERY).then(|| self.rank(&query, request, job)).transpose()
    }

    fn rank(&self, query: &Weighed<'_>, request: &Request<'_>, job: &Job) -> Result<Vec<(u32, f32)>> {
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
        // With short lists, clearing a sum for every document would be most of the work.
        if !is_broad || query.postings() < self.documents / 32 {
            ranking.list_by_list(query)?;
        } else {
            ranking.part_by_part()?;
        }
        SCRATCH.set(Some(ranking.scratch));
        Ok(ranking.best.finish().into_iter().map(|((), key)| hit_of(key)).collect())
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
}
