//! The exact top k, by MaxScore (Turtle and Flood, 1995), a list at a time.
//!
//! The documents of the weightiest terms are scored first, in every segment, which raises the threshold that the top k
//! must reach. It ends once the other terms together could not lift a document to that threshold.

use std::cell::Cell;

use super::query::Weighed;
use super::scorer::{Cursor, Scratch, SegmentScorer};
use super::{Index, Query};
use crate::Result;
use crate::corpus::{Batches, Source};
use crate::runtime::{Best, Job};

/// Up to this many terms are taken one by one. More go in growing groups, or the lookups would grow as their square.
const FEW_TERMS: usize = 8;
/// Postings, at most, that one task's queries have.
const WORK_PER_TASK: usize = 1 << 20;
/// A query with more postings than this looks for Ctrl-C as it goes.
const LONG_QUERY: usize = 1 << 20;

pub struct Request {
    pub k: usize,
    /// A bit for each position, if not all are allowed.
    allowed: Option<Vec<u64>>,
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
        self.allowed.as_ref().is_none_or(|bits| bits[position / 64] >> (position % 64) & 1 == 1)
    }
}

impl Index {
    pub fn request(&self, k: usize, allowed: Option<&[u32]>) -> Request {
        let bits = |positions: &[u32]| {
            let mut bits =
                vec![0; self.parts.last().map_or(0, |part| part.first + part.segment.size()).div_ceil(64)];
            positions.iter().for_each(|&position| bits[position as usize / 64] |= 1 << (position % 64));
            bits
        };
        Request { k: k.min(self.documents), allowed: allowed.map(bits) }
    }

    /// The best documents that match, as positions and scores. Ties go to the earlier one.
    pub fn search(&self, query: &Query, request: &Request, job: &Job) -> Result<Vec<(u32, f32)>> {
        let query = self.weigh(query);
        if request.k == 0 || query.terms.is_empty() {
            return Ok(Vec::new());
        }
        let passes: Vec<_> =
            (0..self.parts.len()).map(|part| self.scorer(&query, part, job)).collect::<Result<_>>()?;
        let (mut scratch, mut best) = (SCRATCH.take().unwrap_or_default(), Best::new(request.k));
        // Covers the rounding of a sum of this many terms.
        let (terms, slack) = (&query.terms, 1.0 - 4.0 * f32::EPSILON * query.terms.len() as f32);
        let (mut first, mut postings) = (0, 0);
        while first < terms.len() {
            let limit = if terms.len() - first > FEW_TERMS { 4 * postings + 16 * request.k } else { 0 };
            let mut end = first + 1;
            postings += terms[first].frequency;
            while let Some(term) = terms.get(end).filter(|term| postings + term.frequency <= limit) {
                (end, postings) = (end + 1, postings + term.frequency);
            }
            for (part, scorer) in self.parts.iter().zip(&passes) {
                let threshold = score_of(best.threshold()) * slack;
                let start = scorer.cursors.partition_point(|cursor| cursor.rank < first);
                let (heavier, others) = scorer.cursors.split_at(start);
                let count =
                    others.iter().take_while(|cursor| cursor.rank < end && cursor.rest >= threshold).count();
                if count == 0 {
                    continue;
                }
                for (document, score) in scorer.run(&mut scratch, start..start + count, threshold) {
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
        SCRATCH.set(Some(scratch));
        Ok(best.finish().into_iter().map(|((), key)| (!(key as u32), score_of(key))).collect())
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

    /// Runs `work` on each of the source's queries, on all threads.
    pub fn each_query<R: Send>(
        &self,
        source: &mut dyn Source,
        job: &Job,
        work: impl Fn(Query) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        job.begin("searching", source.size());
        let mut results = Vec::new();
        let mut batches = Batches::default();
        while let Some(batch) = batches.next(source, job)? {
            let queries: Vec<_> = batch.whole_documents().collect();
            results.extend(self.map_queries(&queries, job, |&query| work(self.query(query, job)?))?);
        }
        Ok(results)
    }

    pub fn map_queries<Q: Sync, R: Send>(
        &self,
        queries: &[Q],
        job: &Job,
        work: impl Fn(&Q) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let size = (WORK_PER_TASK / (self.documents + 1)).clamp(1, 64);
        if queries.len() > size {
            // Build the lazy tables here, once. Otherwise every thread would build them for itself.
            job.map(&self.parts, |part| {
                part.segment.terms.build_index();
                Ok(())
            })?;
            if !self.parts.is_empty() {
                self.similarity(0, job)?;
            }
        }
        let results =
            job.map(queries.chunks(size), |some| some.iter().map(&work).collect::<Result<Vec<R>>>())?;
        Ok(results.into_iter().flatten().collect())
    }
}
