//! A corpus as word ids: the first step of every model that counts words.

use std::ops::Range;

use super::merge::{Merged, merge};
use super::{NO_ID, WordTable, Words};
use crate::Result;
use crate::corpus::{Batch, Chunk, Source, lines};
use crate::runtime::{Buffer, Job, collected, filled, split_lengths, zeroed};
use crate::text::{Cutter, Knife, PieceBuffer, Pieces, slices};

/// What makes one row of an `IdCorpus`.
#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    Documents,
    /// Each line of a document that is not blank.
    Sentences,
}

pub struct IdCorpus {
    /// In code point order, when just read.
    pub words: Words,
    pub counts: Vec<u64>,
    pub rows: u64,
    /// The texts came as token lists.
    pub already_cut: bool,
    /// Row `i` is `ids[offsets[i]..offsets[i + 1]]`. Only counting leaves both without rows.
    pub ids: Buffer<u32>,
    pub offsets: Buffer<usize>,
}

/// Where one thread puts the pieces that it finds.
#[derive(Default)]
pub struct Sink {
    table: WordTable,
    keep_ids: bool,
    ids: Vec<u32>,
    row_ends: Vec<usize>,
    already_cut: bool,
}

impl Sink {
    pub fn push(&mut self, pieces: Pieces<'_>) {
        self.table.count(pieces, &mut self.ids);
        if !self.keep_ids {
            self.ids.clear();
        }
    }

    pub fn end_row(&mut self) {
        self.row_ends.push(self.ids.len());
    }
}

impl IdCorpus {
    pub fn read(source: &mut dyn Source, cutter: &dyn Cutter, rows: Rows, job: &Job) -> Result<IdCorpus> {
        IdCorpus::from_source(source, cutter, rows, true, job)
    }

    /// The words and their counts only, in memory that grows with the corpus only if phrases are joined.
    pub fn count(source: &mut dyn Source, cutter: &dyn Cutter, rows: Rows, job: &Job) -> Result<IdCorpus> {
        IdCorpus::from_source(source, cutter, rows, false, job)
    }

    fn from_source(
        source: &mut dyn Source,
        cutter: &dyn Cutter,
        rows: Rows,
        keep_ids: bool,
        job: &Job,
    ) -> Result<Self> {
        job.begin("reading", source.size());
        let can_part = |before, after| cutter.can_part(before, after);
        let produce = || source.next(job, (rows == Rows::Documents).then_some(&can_part));
        let cut = |knife: &mut Box<dyn Knife + '_>, chunk: Chunk, sink: &mut Sink| {
            let batch = chunk.parse()?;
            if let Some(list_ends) = &batch.list_ends {
                push_token_lists(&batch, list_ends, rows, sink);
                return Ok(());
            }
            let mut push_row = |text, ends_here| {
                for (index, slice) in slices(text, can_part).enumerate() {
                    sink.push(knife.cut(slice, job)?);
                    if index > 0 {
                        job.check()?;
                    }
                }
                if ends_here {
                    sink.end_row();
                }
                Ok(())
            };
            batch.documents().try_for_each(|(document, edges)| match rows {
                Rows::Documents => push_row(document, edges.end),
                Rows::Sentences => lines(document).try_for_each(|line| push_row(line, true)),
            })
        };
        let keep_ids = keep_ids || !cutter.phrases().is_empty();
        let mut corpus = IdCorpus::gather(produce, || cutter.knife(), cut, Some(cutter), keep_ids, job)?;
        cutter.phrases().iter().try_for_each(|pass| corpus.join_phrases(pass, job))?;
        Ok(corpus)
    }

    /// Runs `fill` on every task, on all threads, and merges what it puts into the sinks.
    pub fn gather<T: Send, S: Send>(
        produce: impl FnMut() -> Result<Option<T>>,
        init: impl Fn() -> S + Sync,
        fill: impl Fn(&mut S, T, &mut Sink) -> Result<()> + Sync,
        cutter: Option<&dyn Cutter>,
        keep_ids: bool,
        job: &Job,
    ) -> Result<IdCorpus> {
        let (mut ids, mut offsets, mut rows) = (Buffer::default(), Buffer::from(vec![0]), 0);
        // Each task's ids are those of the worker that ran it.
        let mut stretches: Vec<(usize, usize)> = Vec::new();
        let workers = job.pipeline(
            produce,
            |worker| (worker, init(), Sink { keep_ids, ..Sink::default() }),
            |(worker, state, sink), task| {
                fill(state, task, sink)?;
                let room = Vec::with_capacity(sink.ids.len().min(1 << 20) * 9 / 8);
                Ok((*worker, std::mem::replace(&mut sink.ids, room), std::mem::take(&mut sink.row_ends)))
            },
            |(worker, new_ids, row_ends): (usize, Vec<u32>, Vec<usize>)| {
                rows += row_ends.len() as u64;
                if keep_ids {
                    row_ends.iter().try_for_each(|end| offsets.push(ids.len() + end))?;
                    stretches.push((worker, new_ids.len()));
                    ids.extend(&new_ids)?;
                }
                Ok(())
            },
        )?;

        let already_cut = workers.iter().any(|(_, _, sink)| sink.already_cut);
        let tables = workers.into_iter().map(|(_, _, sink)| sink.table).collect();
        let Merged { words, counts, new_ids } = merge(tables, cutter.filter(|_| !already_cut), job)?;
        let mut corpus = IdCorpus { words, counts, rows, already_cut, ids, offsets };
        corpus.rename(stretches.iter().map(|&(worker, length)| (&new_ids[worker][..], length)), job)?;
        Ok(corpus)
    }

    /// As `count` would give them.
    pub fn counted(words: Words, counts: Vec<u64>) -> IdCorpus {
        IdCorpus {
            words,
            counts,
            rows: 0,
            already_cut: false,
            ids: Buffer::default(),
            offsets: vec![0].into(),
        }
    }

    pub fn row(&self, row: usize) -> &[u32] {
        &self.ids[self.offsets[row]..self.offsets[row + 1]]
    }

    pub fn rows_in(&self, rows: Range<usize>) -> impl DoubleEndedIterator<Item = &[u32]> {
        rows.map(|row| self.row(row))
    }

    /// Keeps only the words `kept`, numbered in that order. The others vanish from the rows.
    pub fn keep(&mut self, kept: &[u32], job: &Job) -> Result<()> {
        let mut new_ids = filled(NO_ID, self.words.len());
        kept.iter().zip(0..).for_each(|(&old, new)| new_ids[old as usize] = new);
        self.words = self.words.select(kept);
        self.counts = collected(kept.iter().map(|&old| self.counts[old as usize]));
        self.rename_all(&new_ids, job)
    }

    /// Takes on another vocabulary. The words that it lacks vanish from the rows.
    pub fn adopt(&mut self, vocabulary: &Words, job: &Job) -> Result<()> {
        let new_ids = vocabulary.ids_of(&self.words, job)?;
        let mut counts = zeroed(vocabulary.len());
        for (&id, &count) in new_ids.iter().zip(&self.counts).filter(|&(&id, _)| id != NO_ID) {
            counts[id as usize] = count;
        }
        (self.words, self.counts) = (vocabulary.clone(), counts);
        self.rename_all(&new_ids, job)
    }

    /// Differs between any two corpora, in practice.
    pub fn digest(&self) -> u64 {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        hasher.update(bytemuck::cast_slice(&self.ids));
        hasher.update(bytemuck::cast_slice(&self.offsets));
        self.words
            .iter()
            .for_each(|word| [word.as_bytes(), &[0xFF]].iter().for_each(|part| hasher.update(part)));
        hasher.digest()
    }

    /// The words and counts are already the new ones.
    pub(super) fn rename_all(&mut self, new_ids: &[u32], job: &Job) -> Result<()> {
        const STRETCH: usize = 1 << 18;
        let total = self.ids.len();
        self.rename((0..total).step_by(STRETCH).map(|start| (new_ids, STRETCH.min(total - start))), job)
    }

    /// Maps each stretch of the ids through its own table, then closes the gaps that `NO_ID` leaves.
    fn rename<'a>(&mut self, stretches: impl Iterator<Item = (&'a [u32], usize)>, job: &Job) -> Result<()> {
        let (tables, lengths): (Vec<_>, Vec<_>) = stretches.unzip();
        let tasks = split_lengths(&mut self.ids, lengths).into_iter().zip(tables);
        job.for_each(
            tasks,
            || (),
            |(), (ids, new_ids)| {
                ids.iter_mut().for_each(|id| *id = new_ids[*id as usize]);
                Ok(())
            },
        )?;
        if self.counts.iter().sum::<u64>() >= self.ids.len() as u64 {
            return Ok(());
        }
        let ids = &mut self.ids[..];
        let (mut start, mut kept) = (0, 0);
        for (row, end) in self.offsets.iter_mut().enumerate() {
            for at in start..*end {
                let id = ids[at];
                ids[kept] = id;
                kept += usize::from(id != NO_ID);
            }
            start = std::mem::replace(end, kept);
            if row % 4096 == 4095 {
                job.check()?;
            }
        }
        self.ids.truncate(kept);
        Ok(())
    }
}

fn push_token_lists(batch: &Batch, list_ends: &[usize], rows: Rows, sink: &mut Sink) {
    sink.already_cut = true;
    let mut buffer = PieceBuffer::default();
    buffer.text.set(&batch.text);
    let mut start = 0;
    for &end in list_ends {
        // An empty list is to sentences what a blank line is.
        if end > start || rows == Rows::Documents {
            buffer.set_bounds(batch.spans[start..end].iter().cloned());
            sink.push(buffer.pieces());
            sink.end_row();
        }
        start = end;
    }
}
