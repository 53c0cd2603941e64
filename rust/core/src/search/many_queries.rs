//! Spreads many queries over the threads.

use std::sync::atomic::Ordering::Relaxed;

use super::rank::HIT_COST;
use super::{Index, Query};
use crate::Result;
use crate::corpus::{Batches, Source};
use crate::runtime::Job;

/// Postings, at most, that one task's queries have.
const WORK_PER_TASK: usize = 1 << 20;

impl Index {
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
                if self.keeping_accents.is_some() {
                    part.segment.without_accents();
                }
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
