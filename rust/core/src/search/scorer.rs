//! Scores the documents that some of a query's terms find in one segment.
//!
//! Those terms' lists give the candidates. Each lighter term is then only looked up, and after each, the
//! candidates that can no longer reach the threshold are dropped.

use std::ops::Range;

use fearless_simd::dispatch;

use super::query::Similarity;
use super::segment::{CAPACITY, LARGE, List, Segment};
use crate::simd::{self, blocks, matching};

/// A binary search costs about as much as reading this many postings.
const SEARCH_COST: usize = 12;

/// One term in one segment.
pub(super) struct Cursor<'a> {
    pub list: List<'a>,
    pub term: u32,
    /// Its place among the query's terms.
    pub rank: usize,
    pub weight: f32,
    /// The most that this term and those after it can add.
    pub rest: f32,
}

/// One thread's scratch space for scoring.
pub(super) struct Scratch {
    /// Indexed by document, as is `spread`. Both hold zeros between uses.
    sums: Box<[f32; CAPACITY]>,
    spread: Box<[u8; CAPACITY]>,
    /// Indexed by candidate, as are the fields below.
    documents: Vec<u16>,
    scores: Vec<f32>,
    norms: Vec<f32>,
    counts: Vec<f32>,
}

impl Default for Scratch {
    fn default() -> Self {
        let (documents, [scores, norms, counts]) = (Vec::new(), [(); 3].map(|()| vec![0.0; CAPACITY]));
        Scratch {
            sums: bytemuck::zeroed_box(),
            spread: bytemuck::zeroed_box(),
            documents,
            scores,
            norms,
            counts,
        }
    }
}

pub(super) struct SegmentScorer<'a> {
    pub segment: &'a Segment,
    pub similarity: Similarity<'a>,
    pub cursors: Vec<Cursor<'a>>,
}

impl SegmentScorer<'_> {
    /// Scores the documents in the lists of the cursors `group`, by those cursors and all later ones. Yields the ones
    /// that reach `threshold`, with their scores.
    pub fn run<'s>(
        &self,
        scratch: &'s mut Scratch,
        group: Range<usize>,
        threshold: f32,
    ) -> impl Iterator<Item = (u16, f32)> + use<'s> {
        // The arms are alike on purpose: each inlined copy is compiled for one formula.
        let left = dispatch!(simd::level(), _ => match self.similarity {
            similarity @ Similarity::Bm25 { .. } => self.run_with(similarity, scratch, group, threshold),
            similarity @ Similarity::Cosine { .. } => self.run_with(similarity, scratch, group, threshold),
        });
        scratch.documents[..left].iter().copied().zip(scratch.scores.iter().copied())
    }

    #[inline(always)]
    fn run_with(
        &self,
        similarity: Similarity<'_>,
        scratch: &mut Scratch,
        group: Range<usize>,
        threshold: f32,
    ) -> usize {
        let Scratch { sums, spread, documents, scores, norms, counts } = scratch;
        let (scores, norms, counts) = (&mut scores[..], &mut norms[..], &mut counts[..]);
        documents.clear();
        for &Cursor { list, weight, .. } in &self.cursors[group.clone()] {
            let (shares, norms) = (&mut scores[..list.documents.len()], &mut norms[..list.documents.len()]);
            norms
                .iter_mut()
                .zip(list.documents)
                .for_each(|(norm, &document)| *norm = similarity.norm(document));
            shares
                .iter_mut()
                .zip(&*norms)
                .zip(list.counts)
                .for_each(|((share, &norm), &count)| *share = weight * similarity.given(norm, count.into()));
            memchr::memchr_iter(LARGE, list.counts)
                .for_each(|at| shares[at] = weight * similarity.given(norms[at], list.count(at) as f32));
            if group.len() == 1 {
                documents.extend_from_slice(list.documents);
                break;
            }
            for block in blocks(shares.len()) {
                let new = matching(block, |at| {
                    let sum = &mut sums[usize::from(list.documents[at])];
                    let old = *sum;
                    // A sum of zero means "not seen yet", so each share is kept above zero, or a document could be
                    // listed twice.
                    *sum += shares[at].max(f32::MIN_POSITIVE);
                    old.to_bits() == 0
                });
                documents.extend(new.map(|at| list.documents[at]));
            }
        }
        let documents = &mut documents[..];
        if group.len() > 1 {
            for ((&document, score), norm) in documents.iter().zip(&mut *scores).zip(&mut *norms) {
                (*score, *norm) =
                    (std::mem::take(&mut sums[usize::from(document)]), similarity.norm(document));
            }
        }

        let mut left = documents.len();
        for next in group.end..=self.cursors.len() {
            let least = threshold - self.cursors.get(next).map_or(0.0, |cursor| cursor.rest);
            if least > 0.0 {
                for block in blocks(std::mem::take(&mut left)) {
                    let is_high = scores[block.clone()]
                        .iter()
                        .rfold(0, |mask, &score| mask << 1 | u64::from(score >= least));
                    for at in simd::set_bits(is_high, block.start) {
                        (documents[left], scores[left], norms[left]) = (documents[at], scores[at], norms[at]);
                        left += 1;
                    }
                }
            }
            let Some(cursor) = self.cursors.get(next).filter(|_| left > 0) else { break };
            self.look_up(cursor, &documents[..left], &mut counts[..left], spread);
            let each = scores[..left].iter_mut().zip(&*norms).zip(&*counts);
            each.for_each(|((score, &norm), &count)| *score += cursor.weight * similarity.given(norm, count));
        }
        left
    }

    /// Sets each document's count of the term.
    #[inline(always)]
    fn look_up(
        &self,
        &Cursor { list, term, .. }: &Cursor<'_>,
        documents: &[u16],
        counts: &mut [f32],
        spread: &mut [u8; CAPACITY],
    ) {
        let searched = |document| list.find(document).unwrap_or(0) as f32;
        let exact = |document, count: u8| if count == LARGE { searched(document) } else { count.into() };
        let wanted = counts.iter_mut().zip(documents);
        if let Some(bitmap) = self.segment.bitmap(term) {
            for (count, &document) in wanted {
                let ([bits, before], bit) = (bitmap[usize::from(document) / 32], document % 32);
                let at = (before + (bits & ((1 << bit) - 1)).count_ones()) as usize;
                let is_there = (bits >> bit & 1) as usize;
                *count = exact(document, list.counts[at * is_there] * is_there as u8);
            }
        } else if documents.len() * SEARCH_COST < list.documents.len() {
            wanted.for_each(|(count, &document)| *count = searched(document));
        } else {
            list.documents
                .iter()
                .zip(list.counts)
                .for_each(|(&document, &count)| spread[usize::from(document)] = count);
            wanted.for_each(|(count, &document)| *count = exact(document, spread[usize::from(document)]));
            list.documents.iter().for_each(|&document| spread[usize::from(document)] = 0);
        }
    }
}
