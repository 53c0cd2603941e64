//! The formulas of BM25, BM25F and the cosine: what a term's count in a document adds, before the term's weight.

use super::Index;
use super::derived::Cosine;
use super::index::Scoring;
use super::segment::{Fields, List};
use crate::Result;
use crate::runtime::Job;

/// Scores one part's documents for a term, from the term's count in each.
#[derive(Clone, Copy)]
pub(super) enum Similarity<'a> {
    Bm25 {
        base: f32,
        per_word: f32,
        lengths: &'a [u32],
    },
    /// `norms` are `Index::field_norms`.
    Bm25F {
        k1: f32,
        norms: &'a [[f32; 2]],
        fields: &'a Fields,
    },
    Cosine {
        inverse_norms: &'a [f32],
        bounds: &'a [f32],
    },
}

impl Similarity<'_> {
    /// Of one of a list's postings.
    #[inline(always)]
    pub fn of(self, list: List<'_>, at: usize) -> f32 {
        self.given(self.norm(list.documents[at]), self.count(list, at))
    }

    /// With fields, it is the sum of each one's count, times its weight, over its relative length.
    #[inline(always)]
    pub fn count(self, list: List<'_>, at: usize) -> f32 {
        let Similarity::Bm25F { norms, fields, .. } = self else { return list.count(at) as i32 as f32 };
        let (first_count, first_length) =
            ((list.first + at) * norms.len(), usize::from(list.documents[at]) * norms.len());
        let mut sum = 0.0;
        for (field, (&[base, per_word], &length)) in
            norms.iter().zip(&fields.lengths[first_length..]).enumerate()
        {
            let count = fields.counts.get(first_count + field) as i32 as f32;
            sum += count / (base + per_word * length.max(1) as i32 as f32);
        }
        sum
    }

    #[inline(always)]
    pub fn has_fields(self) -> bool {
        matches!(self, Similarity::Bm25F { .. })
    }

    /// The length normalization: the only part of the score that depends on the document alone.
    #[inline(always)]
    pub fn norm(self, document: u16) -> f32 {
        match self {
            Similarity::Bm25 { base, per_word, lengths } => {
                base + per_word * lengths[usize::from(document)] as i32 as f32
            }
            Similarity::Bm25F { k1, .. } => k1,
            Similarity::Cosine { inverse_norms, .. } => inverse_norms[usize::from(document)],
        }
    }

    #[inline(always)]
    pub fn given(self, norm: f32, count: f32) -> f32 {
        match self {
            // `MIN_POSITIVE` avoids 0 / 0 when the count is 0 and so is k1.
            Similarity::Bm25 { .. } | Similarity::Bm25F { .. } => count / (count + norm + f32::MIN_POSITIVE),
            Similarity::Cosine { .. } => count * norm,
        }
    }

    pub fn bound(self, term: u32) -> f32 {
        if let Similarity::Cosine { bounds, .. } = self { bounds[term as usize] } else { 1.0 }
    }
}

impl Index {
    pub(super) fn similarity(&self, part: usize, job: &Job) -> Result<Similarity<'_>> {
        let (k1, b) = (self.options.k1, self.options.b);
        if let Some(fields) = &self.parts[part].segment.fields {
            return Ok(Similarity::Bm25F { k1, norms: &self.field_norms, fields });
        }
        Ok(match self.options.scoring {
            Scoring::Bm25 => {
                let per_word = (f64::from(k1 * b) / self.mean_length) as f32;
                Similarity::Bm25 {
                    base: k1 * (1.0 - b),
                    per_word,
                    lengths: &self.parts[part].segment.lengths,
                }
            }
            Scoring::Tfidf => {
                let Cosine { inverse_norms, bounds } = &self.cosines(job)?[part];
                Similarity::Cosine { inverse_norms, bounds }
            }
        })
    }
}
