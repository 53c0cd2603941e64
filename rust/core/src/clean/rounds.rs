//! `clean` itself. The stream measures and sketches each batch; then a round of batches at a time goes through the
//! caller's filters and the search for duplicates, and is written out.

use std::any::Any;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::duplicates::{KeptDocuments, Likeness, ROUND_BYTES};
use super::sketch::{Sketcher, Sketches};
use super::verdicts::{FilteredBatch, Rejection, Selection, Verdict};
use super::write::{OutputFormat, RecordWriter, report_lines};
use crate::corpus::{Compression, RecordBatch, Source, printable, stream};
use crate::runtime::Job;
use crate::store::{BlockWriter, replace_file};
use crate::{Result, ensure};

/// Each block is compressed apart, so that all threads can. A larger one would gain little.
const BLOCK_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
pub struct Options {
    min_length: usize,
    max_length: usize,
    format: OutputFormat,
}

/// The steps that the caller's own code takes. They run on the job's own thread, in order.
pub trait Callbacks {
    fn filter_count(&self) -> usize;

    /// The texts that a filter drops, by their numbers among `texts`.
    fn filter(&mut self, number: usize, texts: Selection) -> Result<Vec<(usize, Rejection)>>;

    /// The output's next bytes, for these of the records in `Records::foreign`.
    fn write_foreign(&mut self, records: &(dyn Any + Send + Sync), kept: Vec<usize>) -> Result<Vec<u8>>;

    /// The output's last bytes. An error here still leaves the earlier file.
    fn finish(&mut self) -> Result<Vec<u8>>;
}

#[derive(Default)]
pub struct Summary {
    pub read: u64,
    /// How many documents were dropped for each reason.
    pub dropped: Vec<(String, u64)>,
}

pub fn clean(
    source: &mut dyn Source,
    options: &Options,
    likeness: Option<&Likeness>,
    callbacks: &mut dyn Callbacks,
    (output_path, report_path): (&Path, Option<&Path>),
    job: &Job,
) -> Result<Summary> {
    job.begin("cleaning", source.size());
    let mut summary = Summary::default();
    let mut run = |output: &File, report: Option<&File>| {
        let mut cleaner = Cleaner {
            callbacks: &mut *callbacks,
            kept: likeness.map(KeptDocuments::new),
            writer: RecordWriter::new(options.format.clone()),
            output: OutputFile::new(output, output_path),
            report: report.zip(report_path).map(|(file, path)| OutputFile::new(file, path)),
            paths: Vec::new(),
            round: Vec::new(),
            sketches: Vec::new(),
            round_bytes: 0,
            summary: &mut summary,
        };
        let init = |_| likeness.map(Likeness::sketcher);
        let measure = |sketcher: &mut Option<Sketcher<'_>>, batch: &mut RecordBatch| {
            measure(batch, options, sketcher, job)
        };
        stream(source, None, job, init, measure, |(batch, sketches)| cleaner.push(batch, sketches, job))?;
        cleaner.finish(job)
    };
    replace_file(output_path, |output| match report_path {
        Some(path) => replace_file(path, |report| run(output, Some(report))),
        None => run(output, None),
    })?;
    Ok(summary)
}

/// Takes the batch, checks its documents' lengths, and sketches those that pass.
fn measure(
    given: &mut RecordBatch,
    options: &Options,
    sketcher: &mut Option<Sketcher<'_>>,
    job: &Job,
) -> Result<(FilteredBatch, Sketches)> {
    ensure!(given.list_ends.is_none(), Input, "clean takes strings, not token lists");
    let mut batch = std::mem::take(given);
    given.records.skipped = std::mem::take(&mut batch.records.skipped);
    let by_length = |(text, _): (&str, _)| {
        // A character has from 1 to 4 bytes, which settles most texts.
        let is_plainly_within = text.len() / 4 >= options.min_length && text.len() <= options.max_length;
        match if is_plainly_within { options.min_length } else { text.chars().count() } {
            length if length < options.min_length => Verdict::TooShort(length),
            length if length > options.max_length => Verdict::TooLong(length),
            _ => Verdict::Kept,
        }
    };
    let verdicts = batch.documents().map(by_length).collect();
    let filtered = FilteredBatch { batch: Arc::new(batch), verdicts, first: [0, 0] };
    let texts = filtered.kept().map(|document| filtered.batch.text_of(document));
    let sketches = sketcher.as_mut().map(|sketcher| sketcher.sketch(texts, job)).transpose()?;
    Ok((filtered, sketches.unwrap_or_default()))
}

struct Cleaner<'a> {
    callbacks: &'a mut dyn Callbacks,
    kept: Option<KeptDocuments>,
    writer: RecordWriter,
    output: OutputFile<'a>,
    report: Option<OutputFile<'a>>,
    /// The files' paths, indexed by the file number in a `Place`; `None` for texts in memory.
    paths: Vec<Option<String>>,
    round: Vec<FilteredBatch>,
    /// For each batch of the round, the sketches of the documents that passed the length check.
    sketches: Vec<Sketches>,
    round_bytes: usize,
    summary: &'a mut Summary,
}

impl Cleaner<'_> {
    fn push(&mut self, mut filtered: FilteredBatch, sketches: Sketches, job: &Job) -> Result<()> {
        if filtered.verdicts.is_empty() && filtered.batch.records.foreign.is_none() {
            return Ok(());
        }
        let path = filtered.batch.records.path.as_ref().map(|path| printable(path.as_os_str()));
        if self.paths.last() != Some(&path) {
            self.paths.push(path);
        }
        filtered.first = [self.paths.len() as u64 - 1, self.summary.read];
        self.summary.read += filtered.verdicts.len() as u64;
        filtered.verdicts.iter().for_each(|verdict| self.summary.count(verdict));
        self.round_bytes += filtered.bytes();
        self.round.push(filtered);
        self.sketches.push(sketches);
        if self.round_bytes >= ROUND_BYTES { self.end_round(job) } else { Ok(()) }
    }

    fn end_round(&mut self, job: &Job) -> Result<()> {
        let sketched = self.kept_so_far();
        (0..self.callbacks.filter_count()).try_for_each(|number| self.filter(number))?;
        self.drop_duplicates(sketched, job)?;
        self.write(job)?;
        self.round_bytes = 0;
        Ok(())
    }

    /// The batch of each document of the round that is still kept, and its number in that.
    fn kept_so_far(&self) -> Vec<(usize, usize)> {
        self.round
            .iter()
            .enumerate()
            .flat_map(|(batch, filtered)| filtered.kept().map(move |document| (batch, document)))
            .collect()
    }

    fn decide(&mut self, (batch, document): (usize, usize), verdict: Verdict) {
        self.summary.count(&verdict);
        self.round[batch].verdicts[document] = verdict;
    }

    fn filter(&mut self, number: usize) -> Result<()> {
        let documents = self.kept_so_far();
        let texts = Selection(
            self.round.iter().map(|filtered| (filtered.batch.clone(), filtered.kept().collect())).collect(),
        );
        for (row, rejection) in self.callbacks.filter(number, texts)? {
            self.decide(documents[row], Verdict::Rejected(Box::new(rejection)));
        }
        Ok(())
    }

    fn drop_duplicates(&mut self, sketched: Vec<(usize, usize)>, job: &Job) -> Result<()> {
        let all_sketches = std::mem::take(&mut self.sketches);
        let Some(kept) = &mut self.kept else { return Ok(()) };
        let (documents, sketches): (Vec<_>, Vec<_>) = (sketched
            .into_iter()
            .zip(all_sketches.iter().flat_map(Sketches::iter)))
        .filter(|&((batch, document), _)| matches!(self.round[batch].verdicts[document], Verdict::Kept))
        .map(|((batch, document), sketch)| ((batch, document), (self.round[batch].place(document), sketch)))
        .unzip();
        for (document, original) in documents.into_iter().zip(kept.add(&sketches, job)?) {
            if let Some(original) = original {
                self.decide(document, Verdict::Duplicate(original));
            }
        }
        Ok(())
    }

    fn write(&mut self, job: &Job) -> Result<()> {
        // Each batch goes with the bytes that only this thread can make: a header, or the caller's own writing.
        let (mut blocks, mut block_bytes) = (Vec::<Vec<(FilteredBatch, Vec<u8>)>>::new(), BLOCK_BYTES);
        for filtered in self.round.drain(..) {
            let ready = match &filtered.batch.records.foreign {
                Some(records) => self.callbacks.write_foreign(&**records, filtered.kept().collect())?,
                None => self.writer.header_before(&filtered)?,
            };
            if block_bytes >= BLOCK_BYTES {
                blocks.push(Vec::new());
                block_bytes = 0;
            }
            block_bytes += filtered.bytes();
            blocks.last_mut().expect("the first batch starts a block").push((filtered, ready));
        }
        if let Some(report) = &mut self.report {
            report.append(&blocks, job, |block| {
                let mut lines = Vec::new();
                block.iter().for_each(|(filtered, _)| report_lines(filtered, &self.paths, &mut lines));
                Ok(lines)
            })?;
        }
        self.output.append(blocks, job, |block| {
            let mut bytes = Vec::new();
            for (filtered, ready) in block {
                bytes.extend(ready);
                if filtered.batch.records.foreign.is_none() {
                    self.writer.write(
                        &filtered,
                        self.paths[filtered.first[0] as usize].as_deref(),
                        &mut bytes,
                    )?;
                }
            }
            Ok(bytes)
        })
    }

    fn finish(mut self, job: &Job) -> Result<()> {
        self.end_round(job)?;
        self.output.finish(self.callbacks.finish()?, job)?;
        self.report.map_or(Ok(()), |report| report.finish(Vec::new(), job))
    }
}

impl Summary {
    fn count(&mut self, verdict: &Verdict) {
        let Some(reason) = verdict.reason() else { return };
        match self.dropped.iter_mut().find(|(known, _)| known == reason) {
            Some((_, count)) => *count += 1,
            None => self.dropped.push((reason.into(), 1)),
        }
    }
}

/// A file that is written, and compressed as its name says, a block at a time.
struct OutputFile<'a> {
    blocks: BlockWriter<'a>,
    path: &'a Path,
    is_empty: bool,
}

impl<'a> OutputFile<'a> {
    fn new(file: &'a File, path: &'a Path) -> Self {
        OutputFile { blocks: BlockWriter::new(file, path), path, is_empty: true }
    }

    fn append<T: Send>(
        &mut self,
        tasks: impl IntoIterator<Item = T>,
        job: &Job,
        make: impl Fn(T) -> Result<Vec<u8>> + Sync,
    ) -> Result<()> {
        let (path, compression) = (self.path, Compression::of(self.path));
        self.blocks.append(tasks.into_iter().inspect(|_| self.is_empty = false), job, |task| {
            let bytes = make(task)?;
            if compression == Compression::None {
                return Ok(bytes);
            }
            let mut compressed = Vec::new();
            compression.write(&mut compressed, path, |output| {
                bytes.chunks(BLOCK_BYTES).try_for_each(|some| output(some).and_then(|()| job.check()))
            })?;
            Ok(compressed)
        })
    }

    /// A compressed file with nothing in it still has a frame.
    fn finish(mut self, last: Vec<u8>, job: &Job) -> Result<()> {
        if last.is_empty() && !self.is_empty { Ok(()) } else { self.append([last], job, Ok) }
    }
}
