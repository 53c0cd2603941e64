//! Texts to rows in one pass, when the columns are already known.

use fearless_simd::dispatch;

use super::weighting::Row;
use super::{Csr, Recipe, TermScanner, Value, Weighting, hashing};
use crate::Result;
use crate::corpus::{RecordBatch, Source, stream};
use crate::runtime::Job;
use crate::simd::{self, sort_ids};
use crate::text::Pieces;
use crate::vocab::{Keys, NO_ID, Words};

pub enum Columns {
    Vocabulary(Words),
    /// From 1 to `i32::MAX` of them.
    Hashed {
        count: u32,
        alternate_sign: bool,
    },
}

#[derive(Default)]
struct Scratch {
    ids: Vec<u32>,
    spare: Vec<u32>,
    keys: Keys,
    row: Row,
}

impl Columns {
    pub fn width(&self) -> usize {
        match self {
            Columns::Vocabulary(words) => words.len(),
            Columns::Hashed { count, .. } => *count as usize,
        }
    }

    #[inline]
    fn id(&self, term: &str) -> u32 {
        match *self {
            Columns::Vocabulary(ref words) => words.id(term).unwrap_or(NO_ID),
            Columns::Hashed { count, alternate_sign } => hashing::id(term.as_bytes(), count, alternate_sign),
        }
    }

    fn push_ids(&self, terms: Pieces<'_>, Scratch { ids, keys, .. }: &mut Scratch) {
        match *self {
            Columns::Vocabulary(ref words) => words.find_all(terms, keys, ids),
            Columns::Hashed { count, alternate_sign } => {
                ids.extend((0..terms.len()).map(|at| hashing::id(terms.get(at), count, alternate_sign)))
            }
        }
    }

    fn push_row<V: Value>(
        &self,
        Scratch { ids, spare, row, .. }: &mut Scratch,
        weighting: &Weighting<'_>,
        csr: &mut Csr<V>,
        job: &Job,
    ) -> Result<()> {
        let is_hashed = matches!(self, Columns::Hashed { .. });
        dispatch!(simd::level(), simd => {
            sort_ids(simd, ids, spare, job)?;
            let (start, distinct) = (csr.values.len(), if is_hashed { row.count::<true>(ids) } else { row.count::<false>(ids) });
            csr.columns.resize(start + distinct, 0);
            csr.values.resize(start + distinct, V::default());
            row.weigh(weighting, &mut csr.columns[start..], &mut csr.values[start..]);
            csr.end_row();
            ids.clear();
            Ok(())
        })
    }
}

impl Recipe {
    /// Runs `work` on each batch's rows, on the thread that made them, and gives the results to `collect` in order.
    pub fn transform<V: Value, R: Send>(
        &self,
        source: &mut dyn Source,
        (columns, weighting): (&Columns, &Weighting<'_>),
        job: &Job,
        work: impl Fn(Csr<V>) -> Result<R> + Sync,
        collect: impl FnMut(R) -> Result<()>,
    ) -> Result<()> {
        weighting.check(columns.width())?;
        if let Columns::Vocabulary(words) = columns {
            words.build_index();
        }
        job.begin("reading", source.size());
        let rows = |(segmenter, scratch): &mut (TermScanner<'_>, Scratch), batch: &mut RecordBatch| {
            let mut csr = Csr::default();
            for document in batch.whole_documents() {
                if self.has_only_words() {
                    // The reader's cache then goes straight from a piece to its id.
                    segmenter.reader.read(document, job, &mut scratch.ids, &mut |word| columns.id(word))?;
                } else {
                    segmenter.scan(document, job, &mut |terms| columns.push_ids(terms, scratch))?;
                    scratch.ids.retain(|&id| id != NO_ID);
                }
                columns.push_row(scratch, weighting, &mut csr, job)?;
            }
            work(csr)
        };
        stream(source, None, job, |_| (TermScanner::new(self), Scratch::default()), rows, collect).map(drop)
    }
}
