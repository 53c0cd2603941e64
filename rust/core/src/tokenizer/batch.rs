//! A corpus to ids, on all threads: into memory, into a file, or only counted.

use std::path::Path;

use super::encode::Encoder;
use super::model::Rows;
use super::sequences::Row;
use super::spans::Located;
use super::{Allowed, Tokenizer};
use crate::corpus::{RecordBatch, Source, stream};
use crate::runtime::{Grow, Job, Pending, with_capacity};
use crate::store::write_atomically;
use crate::{Error, Result, ensure};

/// Text `i` has the ids `ids[offsets[i]..offsets[i + 1]]`.
pub struct Encodings {
    pub ids: Vec<u32>,
    pub offsets: Vec<i64>,
}

impl Default for Encodings {
    fn default() -> Self {
        Encodings { ids: vec![], offsets: vec![0] }
    }
}

impl Encodings {
    pub fn rows(&self) -> Vec<Row<'_>> {
        let row =
            |bounds: &[i64]| Row { ids: &self.ids[bounds[0] as usize..bounds[1] as usize], places: &[] };
        self.offsets.windows(2).map(row).collect()
    }
}

/// Each batch's tokens with their places, and where each of its texts ends. Joining them would only cost a copy.
pub struct LocatedTexts(Vec<(Located, Vec<usize>)>);

impl LocatedTexts {
    pub fn rows(&self) -> Vec<Row<'_>> {
        let mut rows = Vec::new();
        for (Located { ids, places }, ends) in &self.0 {
            let spans = [0].iter().chain(ends).zip(ends).map(|(&start, &end)| start..end);
            rows.grown_for(ends.len())
                .extend(spans.map(|span| Row { ids: &ids[span.clone()], places: &places[span] }));
        }
        rows
    }
}

const NOT_STRINGS: &str = "a tokenizer takes strings, not token lists; give second texts as pairs=, or for words pass is_split_into_words=True";

/// What is the same for every text of a call.
pub struct Call<'a> {
    pub allowed: &'a Allowed,
    /// The ids that go before and after each text.
    pub around: [Vec<u32>; 2],
    pub job: &'a Job,
}

impl Tokenizer {
    pub fn call<'a>(&self, allowed: &'a Allowed, add_special_tokens: bool, job: &'a Job) -> Call<'a> {
        Call {
            allowed,
            around: if add_special_tokens { self.template.around() } else { Default::default() },
            job,
        }
    }

    /// Whether a text may be split between these characters without changing its ids.
    pub fn is_safe_boundary_with(&self, allowed: &Allowed, before: char, after: char) -> bool {
        self.chunker().is_safe_boundary_with(&self.preprocessor, allowed, before, after)
    }

    /// Gives `collect` what `pack` makes of a batch's ids, and the totals at which documents end among them.
    fn stream<P: Send>(
        &self,
        source: &mut dyn Source,
        Call { allowed, around, job }: &Call<'_>,
        pack: impl Fn(&RecordBatch, Vec<u32>) -> P + Sync,
        mut collect: impl FnMut(P, &[i64]) -> Result<()>,
    ) -> Result<()> {
        job.begin("encoding", source.size());
        let is_safe_boundary = |before, after| self.is_safe_boundary_with(allowed, before, after);
        let mut total = 0;
        stream(
            source,
            Some(&is_safe_boundary),
            job,
            |_| self.encoder(),
            |encoder, batch| {
                ensure!(batch.list_ends.is_none(), Input, "{NOT_STRINGS}");
                let Rows { ids, ends } = encoder.encode_batch(batch, allowed, around, job)?;
                Ok((ids.len() as i64, pack(batch, ids), ends))
            },
            |(count, packed, ends)| {
                let ends: Vec<i64> = ends.into_iter().map(|end| end as i64 + total).collect();
                total += count;
                collect(packed, &ends)
            },
        )
        .map(drop)
    }

    /// Without `keep_ids`, only the offsets are filled.
    pub fn encode_all(&self, source: &mut dyn Source, call: &Call<'_>, keep_ids: bool) -> Result<Encodings> {
        let (mut all, mut pending, job) = (Encodings::default(), Pending::default(), call.job);
        self.stream(
            source,
            call,
            |_, ids| if keep_ids { ids } else { Vec::new() },
            |ids, ends| {
                all.offsets.grown_for(ends.len()).extend(ends);
                job.append_all(&mut all.ids, &pending.push(ids, job))
            },
        )?;
        job.append_all(&mut all.ids, &pending.take())?;
        Ok(all)
    }

    /// Writes the ids, in 2 or 4 bytes each, and the offsets in 8. Both are little-endian.
    pub fn encode_to_files(
        &self,
        source: &mut dyn Source,
        call: &Call<'_>,
        narrow: bool,
        [ids_path, offsets_path]: [&Path; 2],
    ) -> Result<()> {
        let pack = |_: &RecordBatch, ids: Vec<u32>| -> Vec<u8> {
            if narrow {
                ids.iter().flat_map(|&id| (id as u16).to_le_bytes()).collect()
            } else {
                bytemuck::cast_slice(&ids).to_vec()
            }
        };
        write_atomically(offsets_path, |offsets_file| {
            let mut write_offsets = |ends: &[i64]| {
                offsets_file.write_all(bytemuck::cast_slice(ends)).map_err(Error::io(offsets_path))
            };
            write_offsets(&[0])?;
            write_atomically(ids_path, |ids_file| {
                self.stream(source, call, pack, |bytes, ends| {
                    ids_file.write_all(&bytes).map_err(Error::io(ids_path)).and_then(|()| write_offsets(ends))
                })
            })
        })
    }

    /// The numbers of the texts' bytes, of their tokens, and of the unknown tokens among those.
    pub fn measure(&self, source: &mut dyn Source, job: &Job) -> Result<[u64; 3]> {
        let (unknown, mut totals) = (self.model.unknown(), [0; 3]);
        let count = |batch: &RecordBatch, ids: Vec<u32>| {
            let bytes = batch.spans.iter().map(|span| span.len()).sum();
            [bytes, ids.len(), ids.iter().filter(|&&id| Some(id) == unknown).count()]
        };
        self.stream(source, &self.call(&self.ordinary, false, job), count, |counts: [usize; 3], _| {
            totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count as u64);
            Ok(())
        })?;
        Ok(totals)
    }

    /// As `encode_all`, without the template, and with each token's place. With `as_words`, each document is a list
    /// of words, which are encoded one by one; a span then counts from its word's start.
    pub fn align_all(
        &self,
        source: &mut dyn Source,
        allowed: &Allowed,
        as_words: bool,
        job: &Job,
    ) -> Result<LocatedTexts> {
        job.begin("encoding", source.size());
        let work = |encoder: &mut Encoder<'_>, batch: &mut RecordBatch| {
            let room = batch.text.len() / 3;
            let (mut out, mut ends) =
                (Located { ids: with_capacity(room), places: with_capacity(room) }, Vec::new());
            let Some(list_ends) = &batch.list_ends else {
                ensure!(
                    !as_words || batch.spans.is_empty(),
                    Input,
                    "is_split_into_words=True takes a list of words for each text"
                );
                for (text, _) in batch.documents() {
                    encoder.align(text, allowed, &mut out, job)?;
                    ends.push(out.ids.len());
                }
                return Ok((out, ends));
            };
            ensure!(as_words, Input, "{NOT_STRINGS}");
            let mut start = 0;
            for &end in list_ends {
                for (span, word) in batch.spans[std::mem::replace(&mut start, end)..end].iter().zip(0..) {
                    let first = out.places.len();
                    encoder.align(&batch.text[span.clone()], allowed, &mut out, job)?;
                    out.places[first..].iter_mut().for_each(|place| place.word = word);
                }
                ends.push(out.ids.len());
            }
            Ok((out, ends))
        };
        let mut parts = Vec::new();
        let collect = |part| {
            parts.push(part);
            Ok(())
        };
        stream(source, None, job, |_| self.encoder(), work, collect)?;
        Ok(LocatedTexts(parts))
    }
}
