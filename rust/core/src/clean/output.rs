//! The files that cleaning writes: the documents, and the report of those that are dropped.

use std::fs::File;
use std::path::Path;

use super::rounds::{Callbacks, Options, Round, Summary};
use super::write::{RecordWriter, annotation, report_lines};
use crate::Result;
use crate::corpus::Compression;
use crate::runtime::Job;
use crate::store::{BlockWriter, replace_file};

/// Each block is compressed apart, so that all threads can. A larger one would gain little.
const BLOCK_BYTES: usize = 1 << 20;

/// The output's, and the report's.
pub type Paths<'a> = (&'a Path, Option<&'a Path>);

pub(super) struct Output<'a> {
    pub callbacks: &'a mut dyn Callbacks,
    options: &'a Options,
    writer: RecordWriter<'a>,
    documents: OutputFile<'a>,
    report: Option<OutputFile<'a>>,
}

/// Lets `fill` write the rounds. The files are replaced only if it succeeds.
pub(super) fn with_output(
    (path, report_path): Paths<'_>,
    options: &Options,
    callbacks: &mut dyn Callbacks,
    job: &Job,
    fill: impl FnOnce(&mut Output<'_>) -> Result<Summary>,
) -> Result<Summary> {
    let mut summary = Summary::default();
    let run = |file: &File, report: Option<&File>| {
        let mut output = Output {
            callbacks,
            options,
            writer: RecordWriter::new(&options.format, &options.annotations),
            documents: OutputFile::new(file, path),
            report: report.zip(report_path).map(|(file, path)| OutputFile::new(file, path)),
        };
        summary = fill(&mut output)?;
        output.documents.finish(output.callbacks.finish()?, job)?;
        output.report.map_or(Ok(()), |report| report.finish(Vec::new(), job))
    };
    replace_file(path, |file| match report_path {
        Some(path) => replace_file(path, |report| run(file, Some(report))),
        None => run(file, None),
    })?;
    Ok(summary)
}

impl Output<'_> {
    pub fn has_report(&self) -> bool {
        self.report.is_some()
    }

    /// `paths` are those of the `Summary`.
    pub fn write(&mut self, round: &Round, paths: &[Option<String>], job: &Job) -> Result<()> {
        // Each batch goes with the bytes that only this thread can make: a header, or the caller's own writing.
        let (mut blocks, mut block_bytes) = (Vec::<Vec<_>>::new(), BLOCK_BYTES);
        for filtered in &round.batches {
            let annotates = self.options.annotates();
            let ready = match &filtered.batch.records.foreign {
                Some(records) => {
                    let annotations =
                        filtered.verdicts.iter().filter(|_| annotates).map(annotation).collect();
                    self.callbacks.write_foreign(
                        &**records,
                        filtered.remaining(annotates).collect(),
                        annotations,
                    )?
                }
                None => self.writer.header_before(filtered)?,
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
                block.iter().for_each(|(filtered, _)| report_lines(filtered, paths, &mut lines));
                Ok(lines)
            })?;
        }
        self.documents.append(blocks, job, |block| {
            let mut bytes = Vec::new();
            for (filtered, ready) in block {
                bytes.extend(ready);
                if filtered.batch.records.foreign.is_none() {
                    self.writer.write(filtered, paths[filtered.first[0] as usize].as_deref(), &mut bytes)?;
                }
            }
            Ok(bytes)
        })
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
