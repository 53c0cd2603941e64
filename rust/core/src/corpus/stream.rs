//! Runs work on every batch of a source.

use std::cell::RefCell;

use super::{Chunk, RecordBatch, SafeBoundary};
use crate::Result;
use crate::runtime::{Job, Step, Work};

/// A file, a range of one, or texts in memory. It is read in order, by one thread at a time.
pub trait Split: Send {
    /// Given `is_safe_boundary`, a split may spread a long document over several chunks.
    fn next(&mut self, job: &Job, is_safe_boundary: Option<SafeBoundary<'_>>) -> Result<Option<Chunk>>;

    /// True only if `next` would give `None`. It spares a small file a second thread.
    fn has_ended(&self) -> bool {
        false
    }

    /// Whether only the job's own thread may read it: a user's iterator, or a pipe, whose wait Ctrl-C must end.
    fn needs_caller(&self) -> bool {
        false
    }
}

/// Texts, read once. Its methods run on the thread that made the job.
pub trait Source {
    fn next_split(&mut self) -> Result<Option<Box<dyn Split>>>;

    /// The total of what its splits report to `Job::advance`, where it is known.
    fn size(&self) -> Option<u64> {
        None
    }

    /// Whether `receive` needs the texts too, with each document whole.
    fn keeps_texts(&self) -> bool {
        false
    }

    /// Gets each batch back after the work on it, in order. That is how labels and ids come in the same pass.
    fn receive(&mut self, _batch: RecordBatch) -> Result<()> {
        Ok(())
    }

    /// Called after the last `receive`.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Runs `work` on every batch, on all threads, and gives the results to `collect` in order. Returns the
/// workers' states, as `Job::pipeline` does.
pub fn stream<S: Send, R: Send>(
    source: &mut dyn Source,
    is_safe_boundary: Option<SafeBoundary<'_>>,
    job: &Job,
    init: impl Fn(usize) -> S + Sync,
    work: impl Fn(&mut S, &mut RecordBatch) -> Result<R> + Sync,
    mut collect: impl FnMut(R) -> Result<()>,
) -> Result<Vec<S>> {
    let keeps_texts = source.keeps_texts();
    let is_safe_boundary = is_safe_boundary.filter(|_| !keeps_texts);
    let source = RefCell::new(source);
    let mut callers_split: Option<Box<dyn Split>> = None;
    let produce = || {
        loop {
            if let Some(split) = &mut callers_split
                && let Some(chunk) = split.next(job, is_safe_boundary)?
            {
                return Ok(Some(Work::Task(chunk)));
            }
            callers_split = None;
            let Some(mut split) = source.borrow_mut().next_split()? else { return Ok(None) };
            if split.needs_caller() {
                callers_split = Some(split);
                continue;
            }
            return Ok(Some(Work::Stream(Box::new(move || {
                let task = split.next(job, is_safe_boundary)?;
                let bytes = task.as_ref().map_or(0, Chunk::bytes);
                Ok(Step { is_last: task.is_none() || split.has_ended(), task, bytes })
            }))));
        }
    };
    let parse_and_work = |state: &mut S, chunk: Chunk| {
        let mut batch = chunk.parse(job)?;
        let result = work(state, &mut batch)?;
        Ok((
            result,
            if keeps_texts {
                batch
            } else {
                RecordBatch { records: batch.records, ..RecordBatch::default() }
            },
        ))
    };
    let states = job.pipeline_of_streams(produce, init, parse_and_work, |(result, batch)| {
        source.borrow_mut().receive(batch)?;
        collect(result)
    })?;
    source.into_inner().finish().map(|()| states)
}

/// Reads a source on this thread alone, a batch at a time.
#[derive(Default)]
pub struct Batches(Option<Box<dyn Split>>);

impl Batches {
    /// The source receives each batch's records.
    pub fn next(&mut self, source: &mut dyn Source, job: &Job) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(split) = &mut self.0
                && let Some(chunk) = split.next(job, None)?
            {
                let mut batch = chunk.parse(job)?;
                source.receive(RecordBatch {
                    records: std::mem::take(&mut batch.records),
                    ..RecordBatch::default()
                })?;
                return Ok(Some(batch));
            }
            self.0 = source.next_split()?;
            if self.0.is_none() {
                return source.finish().map(|()| None);
            }
        }
    }
}
