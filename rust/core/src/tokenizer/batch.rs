//! A corpus to ids, on all threads: into memory, into a file, or only counted.

use std::path::Path;

use super::model::Rows;
use super::template::{Layout, Part};
use super::{Allowed, Tokenizer};
use crate::corpus::{RecordBatch, Source, stream};
use crate::runtime::{Grow, Job, Pending, with_capacity};
use crate::store::write_atomically;
use crate::{Error, Result, ensure};

/// Text `i` has the ids `ids[offsets[i]..offsets[i + 1]]`.
pub struct Encodings {
    pub ids: Vec<u32>,
    pub offsets: Vec<i64>,
    /// A type id for each id; only `assemble` fills them.
    pub type_ids: Vec<u32>,
}

impl Default for Encodings {
    fn default() -> Self {
        Encodings { ids: vec![], offsets: vec![0], type_ids: vec![] }
    }
}

impl Encodings {
    fn rows(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.offsets.windows(2).map(|bounds| &self.ids[bounds[0] as usize..bounds[1] as usize])
    }
}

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
                ensure!(batch.list_ends.is_none(), Input, "a tokenizer takes strings, not token lists");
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

    /// Truncates texts that were encoded without the template, pairs them up, and applies it.
    pub fn assemble(
        &self,
        firsts: &Encodings,
        seconds: Option<&Encodings>,
        layout: Layout,
        job: &Job,
    ) -> Result<Encodings> {
        let (count, mut seconds) = (firsts.rows().len(), seconds.map(Encodings::rows));
        let pairs = seconds.as_ref().map_or(count, ExactSizeIterator::len);
        ensure!(pairs == count, Input, "there are {count} texts but {pairs} in pairs; give one for each");
        let mut all = Encodings::default();
        // Enough for a small batch, whose growing would cost more than its copying.
        let room = (firsts.ids.len() + 4 * count).min(1 << 16);
        (all.ids, all.type_ids) = (with_capacity(room), with_capacity(room));
        all.offsets.grown_for(count);
        // Type ids are written a run at a time.
        let mut current_type = 0;
        let end_run = |all: &mut Encodings, type_id: u32| {
            let added = all.ids.len() - all.type_ids.len();
            all.type_ids.grown_for(added).resize(all.ids.len(), type_id);
        };
        for (row, first) in firsts.rows().enumerate() {
            job.check_at(row)?;
            let second = seconds.as_mut().and_then(Iterator::next);
            self.template.lay_out(first.len(), second.map(<[u32]>::len), layout, |part, type_id| {
                if type_id != current_type {
                    end_run(&mut all, std::mem::replace(&mut current_type, type_id));
                }
                match part {
                    Part::Token(id) => all.ids.grown_for(1).push(id),
                    Part::Text(which, kept) => {
                        let ids = &[first, second.unwrap_or(&[])][which][kept];
                        all.ids.grown_for(ids.len()).extend_from_slice(ids)
                    }
                }
            })?;
            all.offsets.push(all.ids.len() as i64);
        }
        end_run(&mut all, current_type);
        Ok(all)
    }

    /// As `assemble`, for one text or pair with an item for each token. `added` makes the item for a template's token.
    pub fn assemble_one<T: Copy>(
        &self,
        first: &[T],
        second: Option<&[T]>,
        layout: Layout,
        added: impl Fn(u32) -> T,
    ) -> Result<Vec<T>> {
        let mut items = Vec::with_capacity(first.len() + 4);
        self.template.lay_out(first.len(), second.map(<[T]>::len), layout, |part, _| match part {
            Part::Token(id) => items.push(added(id)),
            Part::Text(which, kept) => items.extend_from_slice(&[first, second.unwrap_or(&[])][which][kept]),
        })?;
        Ok(items)
    }
}
