//! A corpus as word ids: the first step of every model that counts words.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::merge::{Merged, merge};
use super::totals::Totals;
use super::{NO_ID, WordTable, Words};
use crate::Result;
use crate::corpus::{RecordBatch, SafeBoundary, Source, stream};
use crate::runtime::{Buffer, Job, Pending, Relay, collected, filled, split_lengths, zeroed};
use crate::text::spacing::{SpacingCounts, Tally};
use crate::text::{PieceBuffer, Pieces, Scanner, Segmenter, Sentences, slices};

/// What makes one row of an `IdCorpus`.
#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    Documents,
    Sentences(Sentences),
}

pub struct IdCorpus {
    /// In code point order, when just read.
    pub words: Words,
    pub counts: Vec<u64>,
    pub rows: u64,
    /// The texts came as token lists.
    pub is_tokenized: bool,
    /// Row `i` is `ids[offsets[i]..offsets[i + 1]]`. After `count`, neither holds any row.
    pub ids: Buffer<u32>,
    pub offsets: Buffer<usize>,
    /// Only for sentences whose ids are kept, if the segmenter shows their spacing.
    pub spacing: Option<SpacingCounts>,
}

/// Where one thread puts the pieces that it finds.
#[derive(Default)]
pub struct Sink {
    table: WordTable,
    /// Only where no ids are kept, since those are the table's own.
    totals: Option<Arc<Totals>>,
    keep_ids: bool,
    ids: Vec<u32>,
    row_ends: Vec<usize>,
    is_tokenized: bool,
    spacing: Option<Tally>,
}

impl Sink {
    pub fn push(&mut self, pieces: Pieces<'_>) {
        self.table.count(pieces, &mut self.ids);
        if !self.keep_ids {
            self.ids.clear();
        }
        if let Some(totals) = &self.totals {
            totals.drain_if_full(&mut self.table);
        }
    }

    pub fn end_row(&mut self) {
        self.row_ends.push(self.ids.len());
    }
}

impl IdCorpus {
    pub fn read(
        source: &mut dyn Source,
        segmenter: &dyn Segmenter,
        rows: Rows,
        job: &Job,
    ) -> Result<IdCorpus> {
        IdCorpus::from_source(source, segmenter, rows, true, job)
    }

    /// The words and their counts only, in memory that grows with the corpus only if phrases are joined.
    pub fn count(
        source: &mut dyn Source,
        segmenter: &dyn Segmenter,
        rows: Rows,
        job: &Job,
    ) -> Result<IdCorpus> {
        IdCorpus::from_source(source, segmenter, rows, false, job)
    }

    fn from_source(
        source: &mut dyn Source,
        segmenter: &dyn Segmenter,
        rows: Rows,
        keep_ids: bool,
        job: &Job,
    ) -> Result<Self> {
        job.begin("reading", source.size());
        let is_safe_boundary = |before, after| segmenter.is_safe_boundary(before, after);
        let learns_spacing = keep_ids && rows != Rows::Documents && segmenter.shows_spacing();
        let scan = |scanner: &mut Box<dyn Scanner + '_>, batch: &RecordBatch, sink: &mut Sink| {
            if let Some(list_ends) = &batch.list_ends {
                push_token_lists(batch, list_ends, rows, sink);
                return Ok(());
            }
            let mut push_row = |text: &str, ends_here| {
                for (index, slice) in slices(text, is_safe_boundary).enumerate() {
                    let pieces = scanner.scan(slice, job)?;
                    sink.push(pieces);
                    if learns_spacing {
                        sink.spacing.get_or_insert_default().add_sentence(pieces);
                    }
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
                Rows::Sentences(sentences) => {
                    sentences.each(document, segmenter, |sentence| push_row(sentence, true))
                }
            })
        };
        let keep_ids = keep_ids || !segmenter.phrases().is_empty();
        let within_documents = (rows == Rows::Documents).then_some::<SafeBoundary<'_>>(&is_safe_boundary);
        let mut corpus = IdCorpus::gather(
            source,
            within_documents,
            || segmenter.scanner(),
            scan,
            Some(segmenter),
            keep_ids,
            job,
        )?;
        segmenter.phrases().iter().try_for_each(|pass| corpus.join_phrases(pass, job))?;
        Ok(corpus)
    }

    /// Runs `fill` on every batch, on all threads, and merges what it puts into the sinks.
    pub fn gather<S: Send>(
        source: &mut dyn Source,
        is_safe_boundary: Option<SafeBoundary<'_>>,
        init: impl Fn() -> S + Sync,
        fill: impl Fn(&mut S, &RecordBatch, &mut Sink) -> Result<()> + Sync,
        segmenter: Option<&dyn Segmenter>,
        keep_ids: bool,
        job: &Job,
    ) -> Result<IdCorpus> {
        let (mut ids, mut offsets, mut rows) = (Buffer::default(), Buffer::from(vec![0]), 0);
        // Each task's ids are those of the worker that ran it.
        let mut stretches: Vec<(usize, usize)> = Vec::new();
        let (mut pending, mut total) = (Pending::default(), 0);
        let totals = if keep_ids { None } else { Totals::for_job(job).map(Arc::new) };
        let mut workers = stream(
            source,
            is_safe_boundary,
            job,
            |worker| (worker, init(), Sink { keep_ids, totals: totals.clone(), ..Sink::default() }),
            |(worker, state, sink), batch| {
                fill(state, batch, sink)?;
                let room = Vec::with_capacity(sink.ids.len().min(1 << 20) * 9 / 8);
                Ok((*worker, std::mem::replace(&mut sink.ids, room), std::mem::take(&mut sink.row_ends)))
            },
            |(worker, new_ids, row_ends): (usize, Vec<u32>, Vec<usize>)| {
                rows += row_ends.len() as u64;
                if keep_ids {
                    row_ends.iter().try_for_each(|end| offsets.push(total + end))?;
                    total += new_ids.len();
                    stretches.push((worker, new_ids.len()));
                    ids.append_all(&pending.push(new_ids, job), job)?;
                }
                Ok(())
            },
        )?;

        ids.append_all(&pending.take(), job)?;

        let is_tokenized = workers.iter().any(|(_, _, sink)| sink.is_tokenized);
        let tallies = Vec::from_iter(workers.iter_mut().filter_map(|(_, _, sink)| sink.spacing.take()));
        let tallies = job.map(tallies, |tally| Ok(tally.finish()))?;
        let spacing = (!tallies.is_empty()).then(|| SpacingCounts::merged(tallies.iter()));
        let mut tables = workers.into_iter().map(|(_, _, sink)| sink.table).collect();
        if let Some(totals) = totals {
            tables = totals.finish(tables, job)?;
        }
        let Merged { words, counts, new_ids } = merge(tables, segmenter.filter(|_| !is_tokenized), job)?;
        let mut corpus = IdCorpus { words, counts, rows, is_tokenized, ids, offsets, spacing };
        corpus.rename(stretches.iter().map(|&(worker, length)| (&new_ids[worker][..], length)), job)?;
        Ok(corpus)
    }

    /// A corpus of only words and their counts, as `count` would give it.
    pub fn counted(words: Words, counts: Vec<u64>) -> IdCorpus {
        IdCorpus {
            words,
            counts,
            rows: 0,
            is_tokenized: false,
            ids: Buffer::default(),
            offsets: vec![0].into(),
            spacing: None,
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

    /// A hash of the ids, rows and words, which in practice differs between any two corpora.
    pub fn digest(&self) -> u64 {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        hasher.update(bytemuck::cast_slice(&self.ids));
        hasher.update(bytemuck::cast_slice(&self.offsets));
        self.words
            .iter()
            .for_each(|word| [word.as_bytes(), &[0xFF]].iter().for_each(|part| hasher.update(part)));
        hasher.digest()
    }

    /// Maps every id through `new_ids`. The words and counts must already be the new ones.
    pub(super) fn rename_all(&mut self, new_ids: &[u32], job: &Job) -> Result<()> {
        self.rename(std::iter::once((new_ids, self.ids.len())), job)
    }

    /// Maps each stretch of the ids through its own table, and closes the gaps that `NO_ID` leaves.
    fn rename<'a>(&mut self, stretches: impl Iterator<Item = (&'a [u32], usize)>, job: &Job) -> Result<()> {
        const IDS_PER_TASK: usize = 1 << 16;
        let in_chunks = |(new_ids, length): (&'a [u32], usize)| {
            (0..length).step_by(IDS_PER_TASK).map(move |start| (new_ids, IDS_PER_TASK.min(length - start)))
        };
        let (tables, lengths): (Vec<_>, Vec<_>) = stretches.flat_map(in_chunks).unzip();
        if self.counts.iter().sum::<u64>() < self.ids.len() as u64 {
            return self.rename_with_gaps(&tables, &lengths, job);
        }
        let tasks = split_lengths(&mut self.ids, lengths).into_iter().zip(tables);
        let rename = |(): &mut (), (ids, new_ids): (&mut [u32], &[u32])| {
            ids.iter_mut().for_each(|id| *id = new_ids[*id as usize]);
            Ok(())
        };
        job.for_each(tasks, || (), rename).map(drop)
    }

    /// Each task reads its chunk, learns from the task before it how many ids are kept so far, and writes its own
    /// after those. That overwrites only its own chunk and earlier ones, all of which have been read by then.
    fn rename_with_gaps(&mut self, tables: &[&[u32]], lengths: &[usize], job: &Job) -> Result<()> {
        // A chunk has the row ends that come after its start, up to and including its own end.
        let (mut chunks, mut row_counts, mut start, mut first_row) = (Vec::new(), Vec::new(), 0, 1);
        for length in lengths {
            let rows_end = self.offsets.partition_point(|&offset| offset <= start + length);
            chunks.push(start..start + length);
            row_counts.push(rows_end - first_row);
            (start, first_row) = (start + length, rows_end);
        }
        let (ids, mut kept_so_far) = (self.ids.as_atomic(), Relay::new(0));
        let row_ends = split_lengths(&mut self.offsets[1..], row_counts);
        let tasks = chunks.into_iter().zip(tables).zip(row_ends).map(|task| (task, kept_so_far.next_leg()));
        job.for_each(tasks, Vec::new, |scratch, (((chunk, new_ids), row_ends), leg)| {
            row_ends.iter_mut().for_each(|end| *end -= chunk.start);
            let kept = renamed_without_gaps(&ids[chunk], new_ids, row_ends, scratch);
            let start = leg.run(job, |total| Ok(std::mem::replace(total, *total + kept.len())))?;
            ids[start..].iter().zip(kept).for_each(|(slot, &id)| slot.store(id, Relaxed));
            row_ends.iter_mut().for_each(|end| *end += start);
            Ok(())
        })?;
        let total = kept_so_far.next_leg().run(job, |total| Ok(*total))?;
        self.ids.truncate(total);
        Ok(())
    }
}

/// The new ids of a chunk, less `NO_ID`. `row_ends` count from the chunk's start, and come to count in the result.
fn renamed_without_gaps<'a>(
    ids: &[AtomicU32],
    new_ids: &[u32],
    row_ends: &mut [usize],
    scratch: &'a mut Vec<u32>,
) -> &'a [u32] {
    scratch.resize(scratch.len().max(ids.len()), 0);
    let (out, mut read, mut kept) = (&mut scratch[..], 0, 0);
    for end in row_ends.iter_mut().chain([&mut ids.len()]) {
        for old_id in &ids[read..*end] {
            let id = new_ids[old_id.load(Relaxed) as usize];
            out[kept] = id;
            kept += usize::from(id != NO_ID);
        }
        read = std::mem::replace(end, kept);
    }
    &out[..kept]
}

fn push_token_lists(batch: &RecordBatch, list_ends: &[usize], rows: Rows, sink: &mut Sink) {
    sink.is_tokenized = true;
    let mut buffer = PieceBuffer::default();
    buffer.text.set(&batch.text);
    let mut start = 0;
    for &end in list_ends {
        // When rows are sentences, an empty list is skipped, as a blank line is.
        if end > start || rows == Rows::Documents {
            buffer.set_bounds(batch.spans[start..end].iter().cloned());
            sink.push(buffer.pieces());
            sink.end_row();
        }
        start = end;
    }
}
