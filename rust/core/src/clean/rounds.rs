//! The part of cleaning that every way to do it shares. The stream measures and sketches each batch, and then a
//! round of batches at a time goes through the caller's filters.

use std::any::Any;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::duplicates::ROUND_BYTES;
use super::sketch::{Sketch, Sketcher, Sketches};
use super::verdicts::{FilteredBatch, Selection, Verdict};
use super::write::OutputFormat;
use crate::corpus::{RecordBatch, Source, printable, stream};
use crate::runtime::Job;
use crate::{Result, ensure};

#[derive(Deserialize)]
pub struct Options {
    min_length: usize,
    max_length: usize,
    pub(super) format: OutputFormat,
    /// For annotating, the fields that each record gains: one for each of `Verdict::scores`, and one for the reason.
    pub(super) annotations: Vec<String>,
}

impl Options {
    pub(super) fn annotates(&self) -> bool {
        !self.annotations.is_empty()
    }
}

/// The steps that the caller's own code takes. They run on the job's own thread, in order.
pub trait Callbacks {
    /// The verdicts of the caller's filters, by the texts' numbers. A text that is simply kept may be left out.
    fn filter(&mut self, texts: Selection) -> Result<Vec<(usize, Verdict)>>;

    /// The output's next bytes, for these of the records in `Records::foreign`. When annotating, each has a JSON
    /// array of the values that it gains.
    fn write_foreign(
        &mut self,
        records: &(dyn Any + Send + Sync),
        rows: Vec<usize>,
        annotations: Vec<String>,
    ) -> Result<Vec<u8>>;

    /// The output's last bytes. An error here still leaves the earlier file.
    fn finish(&mut self) -> Result<Vec<u8>>;
}

#[derive(Default, Serialize)]
pub struct Summary {
    read: u64,
    /// How many documents were dropped for each reason.
    dropped: Vec<(String, u64)>,
    /// The files' paths, indexed by the file number in a `Place`; `None` for texts in memory.
    pub(super) paths: Vec<Option<String>>,
}

impl Summary {
    fn count(&mut self, reason: &str) {
        match self.dropped.iter_mut().find(|(known, _)| known == reason) {
            Some((_, count)) => *count += 1,
            None => self.dropped.push((reason.into(), 1)),
        }
    }
}

/// A batch of a round, and a document's number in that.
pub(super) type At = (usize, usize);

#[derive(Default)]
pub(super) struct Round {
    pub batches: Vec<FilteredBatch>,
    /// For each batch, the sketches of the documents that passed the length check; and which those are.
    sketches: Vec<(Sketches, Vec<usize>)>,
    bytes: usize,
}

impl Round {
    pub fn filter(&mut self, options: &Options, callbacks: &mut dyn Callbacks) -> Result<()> {
        let remaining = |filtered: &FilteredBatch| {
            (filtered.batch.clone(), filtered.remaining(options.annotates()).collect())
        };
        let texts = Selection(self.batches.iter().map(remaining).collect());
        let numbered = texts.0.iter().enumerate();
        let places: Vec<At> = numbered
            .flat_map(|(batch, (_, documents))| documents.iter().map(move |&document| (batch, document)))
            .collect();
        for (row, new) in callbacks.filter(texts)? {
            match self.verdict(places[row]) {
                known if known.reason.is_some() => known.scores = new.scores,
                known => *known = new,
            }
        }
        Ok(())
    }

    pub fn verdict(&mut self, (batch, document): At) -> &mut Verdict {
        &mut self.batches[batch].verdicts[document]
    }

    /// The documents that are still kept, with their sketches.
    pub fn sketched(&self) -> impl Iterator<Item = (At, Sketch<'_>)> {
        let each = self.sketches.iter().enumerate().flat_map(|(batch, (sketches, documents))| {
            documents.iter().map(move |&document| (batch, document)).zip(sketches.iter())
        });
        each.filter(|&((batch, document), _)| self.batches[batch].verdicts[document].reason.is_none())
    }
}

/// Shows `visit` each round, with the paths so far, and then counts its verdicts.
pub(super) fn each_round<'a>(
    source: &mut dyn Source,
    options: &Options,
    sketcher: impl Fn() -> Option<Sketcher<'a>> + Sync,
    job: &Job,
    mut visit: impl FnMut(&mut Round, &[Option<String>]) -> Result<()>,
) -> Result<Summary> {
    job.begin("cleaning", source.size());
    let (mut summary, mut round) = (Summary::default(), Round::default());
    let mut end_round = |mut round: Round, summary: &mut Summary| {
        visit(&mut round, &summary.paths)?;
        let verdicts = round.batches.iter().flat_map(|filtered| &filtered.verdicts);
        verdicts.filter_map(|verdict| verdict.reason.as_ref()).for_each(|reason| summary.count(reason));
        Ok(())
    };
    let measure =
        |sketcher: &mut Option<Sketcher<'_>>, batch: &mut RecordBatch| measure(batch, options, sketcher, job);
    stream(
        source,
        None,
        job,
        |_| sketcher(),
        measure,
        |(mut filtered, sketches)| {
            if filtered.verdicts.is_empty() && filtered.batch.records.foreign.is_none() {
                return Ok(());
            }
            let path = filtered.batch.records.path.as_ref().map(|path| printable(path.as_os_str()));
            if summary.paths.last() != Some(&path) {
                summary.paths.push(path);
            }
            filtered.first = [summary.paths.len() as u64 - 1, summary.read];
            summary.read += filtered.verdicts.len() as u64;
            round.bytes += filtered.bytes();
            round.sketches.push(sketches);
            round.batches.push(filtered);
            if round.bytes >= ROUND_BYTES {
                end_round(std::mem::take(&mut round), &mut summary)
            } else {
                Ok(())
            }
        },
    )?;
    end_round(round, &mut summary).map(|()| summary)
}

/// Takes the batch, checks its documents' lengths, and sketches those that pass.
fn measure(
    given: &mut RecordBatch,
    options: &Options,
    sketcher: &mut Option<Sketcher<'_>>,
    job: &Job,
) -> Result<(FilteredBatch, (Sketches, Vec<usize>))> {
    ensure!(given.list_ends.is_none(), Input, "clean takes strings, not token lists");
    let mut batch = std::mem::take(given);
    given.records.skipped = std::mem::take(&mut batch.records.skipped);
    let by_length = |(text, _): (&str, _)| {
        // A character has from 1 to 4 bytes, which settles most texts.
        let is_plainly_within = text.len() / 4 >= options.min_length && text.len() <= options.max_length;
        let length = if is_plainly_within { options.min_length } else { text.chars().count() };
        let mut verdict = Verdict::default();
        if !(options.min_length..=options.max_length).contains(&length) {
            let reason = if length < options.min_length { "too short" } else { "too long" };
            verdict.drop_for(reason, format!("{{\"length\": {length}}}"));
        }
        verdict
    };
    let verdicts = batch.documents().map(by_length).collect();
    let filtered = FilteredBatch { batch: Arc::new(batch), verdicts, first: [0, 0] };
    let Some(sketcher) = sketcher else { return Ok((filtered, Default::default())) };
    let documents = Vec::from_iter(filtered.kept());
    let sketches =
        sketcher.sketch(documents.iter().map(|&document| filtered.batch.text_of(document)), job)?;
    Ok((filtered, (sketches, documents)))
}
