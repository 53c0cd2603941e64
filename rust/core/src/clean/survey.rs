//! Cleaning in steps that each leave files, so that they can run on many machines and be resumed.
//!
//! `survey` filters one shard. The caller then finds the documents that share a key, and `settle` compares those.
//! `write_surveyed` reads the shard again, and writes what is left. A survey has these files, in the machine's byte order:
//!
//! | ending | holds |
//! |---|---|
//! | `verdicts` | a line for each document: its `Verdict` as JSON, or nothing if it is simply kept |
//! | `documents` | a `Row` for each kept document |
//! | `words` | the hashes of those documents' words |
//! | `keys` | pairs of a key and the number of a row that has it, sorted |

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::duplicates::{KeptDocuments, Likeness, ROUND_BYTES};
use super::output::{Paths, with_output};
use super::rounds::{Callbacks, Options, Summary, each_round};
use super::sketch::Sketches;
use super::verdicts::{DUPLICATE, Verdict};
use super::write::duplicate_evidence;
use crate::corpus::Source;
use crate::runtime::{Buffer, Grow, Job, zeroed};
use crate::store::write_atomically;
use crate::{Error, Result, ensure};

/// The two halves of the digest; where the words start and end; and the document's number, file and line.
type Row = [u64; 7];

/// A document's shard and its number there; its original's shard, file and line; and the bits of their similarity.
pub type Duplicate = [u64; 6];

/// `stem` is the files' path without its ending.
pub fn survey(
    source: &mut dyn Source,
    options: &Options,
    likeness: Option<&Likeness>,
    callbacks: &mut dyn Callbacks,
    stem: &Path,
    job: &Job,
) -> Result<Summary> {
    let (mut rows, mut keys) = (Buffer::<Row>::default(), Buffer::<[u64; 2]>::default());
    let (mut summary, mut word_count) = (Summary::default(), 0);
    let [verdicts_path, words_path] = ["verdicts", "words"].map(|ending| stem.with_extension(ending));
    let mut fill = |verdicts: &mut dyn Write, words: &mut dyn Write| {
        summary = each_round(
            source,
            options,
            || likeness.map(Likeness::surveyor),
            job,
            |round, _| {
                round.filter(options, callbacks)?;
                for verdict in round.batches.iter().flat_map(|filtered| &filtered.verdicts) {
                    let is_plain = *verdict == Verdict::default();
                    let line = if is_plain {
                        String::new()
                    } else {
                        serde_json::to_string(verdict).expect("plain data")
                    };
                    writeln!(verdicts, "{line}").map_err(Error::io(&verdicts_path))?;
                }
                for ((batch, document), sketch) in round.sketched() {
                    let (filtered, end) = (&round.batches[batch], word_count + sketch.words.len() as u64);
                    let ([low, high], [file, line]) = (sketch.digest, filtered.place(document));
                    ensure!(
                        rows.len() < u32::MAX as usize,
                        Input,
                        "a file has more than the limit of 2^32 documents"
                    );
                    sketch.keys.iter().try_for_each(|&key| keys.push([key, rows.len() as u64]))?;
                    rows.push([low, high, word_count, end, filtered.first[1] + document as u64, file, line])?;
                    words.write_all(cast_slice(sketch.words)).map_err(Error::io(&words_path))?;
                    word_count = end;
                }
                Ok(())
            },
        )?;
        Ok(())
    };
    write_atomically(&verdicts_path, |verdicts| {
        write_atomically(&words_path, |words| fill(verdicts, words))
    })?;
    job.sort_by(&mut keys, Ord::cmp)?;
    for (ending, bytes) in [("documents", cast_slice(&rows)), ("keys", cast_slice(&keys))] {
        let path = stem.with_extension(ending);
        write_atomically(&path, |file| file.write_all(bytes).map_err(Error::io(&path)))?;
    }
    Ok(summary)
}

/// A survey's file of items of one size.
struct Table(File, PathBuf);

impl Table {
    fn open(stem: &Path, ending: &str) -> Result<Table> {
        let path = stem.with_extension(ending);
        let file = File::open(&path).map_err(Error::io(&path))?;
        Ok(Table(file, path))
    }

    fn read<T: Pod>(&mut self, start: u64, end: u64) -> Result<Vec<T>> {
        let (Table(file, path), size) = (self, size_of::<T>() as u64);
        let length = file.metadata().map_err(Error::io(path))?.len() / size;
        ensure!(
            start <= end && end <= length,
            Format,
            "{} is damaged; clean again without resume",
            path.display()
        );
        let mut items: Vec<T> = zeroed((end - start) as usize);
        let sought = file.seek(SeekFrom::Start(start * size));
        sought.and_then(|_| file.read_exact(cast_slice_mut(&mut items))).map_err(Error::io(path))?;
        Ok(items)
    }
}

/// Finds the duplicates among some documents, of which none shares a key with any document that is not among them.
/// Each is given as its shard's number in the high half, and its row in the low half. They are in order.
pub fn settle(
    stems: &[PathBuf],
    documents: &[u64],
    likeness: &Likeness,
    job: &Job,
) -> Result<Vec<Duplicate>> {
    let (mut kept, mut sketcher, mut found) = (KeptDocuments::new(likeness), likeness.sketcher(), Vec::new());
    // For each document so far: its shard, and its number, file and line there.
    let mut places: Vec<[u64; 4]> = Vec::new();
    let mut end_round = |sketches: Sketches, places: &[[u64; 4]]| {
        let first = places.len() - sketches.iter().count();
        let round = Vec::from_iter((first as u64..).map(|number| [0, number]).zip(sketches.iter()));
        for (&[shard, number, ..], original) in places[first..].iter().zip(kept.add(&round, job)?) {
            let Some(original) = original else { continue };
            let [its_shard, _, file, line] = places[original.place[1] as usize];
            found.grown_for(1).push([shard, number, its_shard, file, line, original.similarity.to_bits()]);
        }
        Ok(())
    };
    let mut sketches = Sketches::default();
    for some in documents.chunk_by(|a, b| a >> 32 == b >> 32) {
        let shard = some[0] >> 32;
        let stem = &stems[shard as usize];
        let (mut rows, mut words) = (Table::open(stem, "documents")?, Table::open(stem, "words")?);
        for row in some.iter().map(|document| document & u64::from(u32::MAX)) {
            let [low, high, start, end, number, file, line] = rows.read::<Row>(row, row + 1)?[0];
            sketcher.push([low, high], &words.read(start, end)?, &mut sketches, job)?;
            places.grown_for(1).push([shard, number, file, line]);
            job.check()?;
            if sketches.bytes() >= ROUND_BYTES {
                end_round(std::mem::take(&mut sketches), &places)?;
            }
        }
    }
    end_round(sketches, &places).map(|()| found)
}

/// A duplicate's number in the source; its similarity; and the path and line of its original.
pub type Found = (u64, f64, Option<String>, u64);

/// Writes a source, whose shards' surveys have the `stems`. `duplicates` come in order.
pub fn write_surveyed(
    source: &mut dyn Source,
    options: &Options,
    (stems, duplicates): (&[PathBuf], impl Iterator<Item = Result<Found>>),
    callbacks: &mut dyn Callbacks,
    files: Paths<'_>,
    job: &Job,
) -> Result<Summary> {
    let mut verdicts = stems.iter().flat_map(|stem| verdicts_in(stem.with_extension("verdicts")));
    let mut duplicates = duplicates.peekable();
    let changed = || Error::Input("the corpus has changed while it was being cleaned; clean it again".into());
    with_output(files, options, callbacks, job, |output| {
        let summary = each_round(
            source,
            options,
            || None,
            job,
            |round, paths| {
                for filtered in &mut round.batches {
                    for (verdict, number) in filtered.verdicts.iter_mut().zip(filtered.first[1]..) {
                        *verdict = verdicts.next().ok_or_else(changed)??;
                        let is_due =
                            |next: &Result<Found>| next.as_ref().map_or(true, |found| found.0 == number);
                        if let Some((_, similarity, path, line)) = duplicates.next_if(is_due).transpose()? {
                            verdict
                                .drop_for(DUPLICATE, duplicate_evidence(similarity, path.as_deref(), line));
                        }
                    }
                }
                output.write(round, paths, job)
            },
        )?;
        if verdicts.next().is_some() { Err(changed()) } else { Ok(summary) }
    })
}

fn verdicts_in(path: PathBuf) -> Box<dyn Iterator<Item = Result<Verdict>>> {
    let file = match File::open(&path) {
        Ok(file) => file,
        Err(error) => return Box::new(std::iter::once(Err(Error::io(&path)(error)))),
    };
    Box::new(BufReader::new(file).lines().map(move |line| match line.map_err(Error::io(&path))? {
        line if line.is_empty() => Ok(Verdict::default()),
        line => {
            serde_json::from_str(&line).map_err(|_| {
                Error::Format(format!("{} is damaged; clean again without resume", path.display()))
            })
        }
    }))
}
