//! Scores some of one segment's documents for a query.
//!
//! First the candidates are found, in one of the ways of `Candidates`. Each lighter term is then only looked up,
//! and after each, the candidates that can no longer reach the threshold are dropped.

use std::ops::Range;

use fearless_simd::dispatch;

use super::counts::LARGE;
use super::segment::{Bits, CAPACITY, List, Segment};
use super::similarity::Similarity;
use crate::simd::{self, blocks, matching};

/// A binary search costs about as much as reading this many postings.
const SEARCH_COST: usize = 12;

/// Looking a candidate up in the lighter terms costs about as much as adding this many postings.
const CANDIDATE_COST: usize = 4;

/// Which documents are scored.
pub(super) enum Candidates<'a> {
    /// Those in the lists of these cursors, by those cursors and all later ones.
    Of(Range<usize>),
    /// The documents that this appends, each once.
    Given(&'a dyn Fn(&mut Vec<u16>)),
    /// Those that may be among the best `k`. `exclude` sets the scores of the unwanted ones to minus infinity.
    Best { k: usize, slack: f32, exclude: &'a dyn Fn(&mut [f32]) },
}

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
    maxima: Vec<i32>,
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
            maxima: Vec::new(),
        }
    }
}

pub(super) struct SegmentScorer<'a> {
    pub segment: &'a Segment,
    pub similarity: Similarity<'a>,
    pub cursors: Vec<Cursor<'a>>,
}

impl SegmentScorer<'_> {
    /// Yields the candidates that reach `threshold`, with their scores. `Candidates::Best` also raises it.
    pub fn run<'s>(
        &self,
        scratch: &'s mut Scratch,
        candidates: Candidates<'_>,
        threshold: &mut f32,
    ) -> impl Iterator<Item = (u16, f32)> + use<'s> {
        // The arms are alike on purpose: each inlined copy is compiled for one formula.
        let left = dispatch!(simd::level(), _ => match self.similarity {
            similarity @ Similarity::Bm25 { .. } => self.run_with(similarity, scratch, candidates, threshold),
            similarity @ Similarity::Bm25F { .. } => self.run_with(similarity, scratch, candidates, threshold),
            similarity @ Similarity::Cosine { .. } => self.run_with(similarity, scratch, candidates, threshold),
        });
        scratch.documents[..left].iter().copied().zip(scratch.scores.iter().copied())
    }

    #[inline(always)]
    fn run_with(
        &self,
        similarity: Similarity<'_>,
        scratch: &mut Scratch,
        candidates: Candidates<'_>,
        threshold: &mut f32,
    ) -> usize {
        scratch.documents.clear();
        let summed = match candidates {
            Candidates::Of(group) => {
                unite(similarity, &self.cursors[group.clone()], scratch);
                group.end
            }
            Candidates::Given(push) => {
                push(&mut scratch.documents);
                take_sums(similarity, scratch);
                0
            }
            Candidates::Best { k, slack, exclude } => {
                exclude(&mut scratch.sums[..self.segment.size()]);
                self.accumulate(similarity, scratch, k, slack, threshold)
            }
        };
        self.complete(similarity, scratch, summed, *threshold)
    }

    /// Adds whole lists to a sum for every document, until so few documents can still be among the best `k` that
    /// looking those up is cheaper. They are the candidates. Returns how many cursors were added.
    #[inline(always)]
    fn accumulate(
        &self,
        similarity: Similarity<'_>,
        scratch: &mut Scratch,
        k: usize,
        slack: f32,
        threshold: &mut f32,
    ) -> usize {
        let Scratch { sums, documents, scores, norms, maxima, .. } = scratch;
        let (size, mut summed, mut unchecked) = (self.segment.size(), 0, 0);
        for cursor in &self.cursors {
            let postings = cursor.list.documents.len();
            unchecked += postings;
            // A check reads every sum, so it must be able to save about as much.
            let highest_sum = self.cursors[0].rest - cursor.rest;
            if postings >= size / 16 && unchecked >= size / 3 && threshold.max(highest_sum) > cursor.rest {
                unchecked = 0;
                *threshold = threshold.max(reached_by(k, &sums[..size], maxima) * slack);
                let least = *threshold - cursor.rest;
                let count = || sums[..size].iter().map(|&sum| u32::from(sum >= least)).sum::<u32>() as usize;
                if least > 0.0 && count() * CANDIDATE_COST < postings {
                    break;
                }
            }
            let shares = shares_of(similarity, cursor, scores, norms);
            cursor
                .list
                .documents
                .iter()
                .zip(shares)
                .for_each(|(&document, share)| sums[usize::from(document)] += share);
            summed += 1;
        }
        let sums = &mut sums[..size];
        if summed == self.cursors.len() {
            *threshold = threshold.max(reached_by(k, sums, maxima) * slack);
        }
        let least = (*threshold - self.rest_from(summed)).max(f32::MIN_POSITIVE);
        for block in blocks(size) {
            documents.extend(reaching(sums, block, least).map(|document| document as u16));
        }
        take_sums(similarity, scratch);
        scratch.sums[..size].fill(0.0);
        summed
    }

    /// The most that the cursors from this one on can add.
    #[inline(always)]
    fn rest_from(&self, cursor: usize) -> f32 {
        self.cursors.get(cursor).map_or(0.0, |cursor| cursor.rest)
    }

    /// Adds the cursors after the first `summed` to the candidates' scores. Returns how many candidates are left.
    #[inline(always)]
    fn complete(
        &self,
        similarity: Similarity<'_>,
        scratch: &mut Scratch,
        summed: usize,
        threshold: f32,
    ) -> usize {
        let Scratch { spread, documents, scores, norms, counts, .. } = scratch;
        let (documents, scores, norms, counts) =
            (&mut documents[..], &mut scores[..], &mut norms[..], &mut counts[..]);
        let mut left = documents.len();
        for next in summed..=self.cursors.len() {
            let least = threshold - self.rest_from(next);
            if least > 0.0 {
                for block in blocks(std::mem::take(&mut left)) {
                    for at in reaching(scores, block, least) {
                        (documents[left], scores[left], norms[left]) = (documents[at], scores[at], norms[at]);
                        left += 1;
                    }
                }
            }
            let Some(cursor) = self.cursors.get(next).filter(|_| left > 0) else { break };
            if similarity.has_fields() {
                self.look_up_in_fields(similarity, cursor, &documents[..left], &mut counts[..left]);
            } else {
                self.look_up(cursor, &documents[..left], &mut counts[..left], spread);
            }
            let each = scores[..left].iter_mut().zip(&*norms).zip(&*counts);
            each.for_each(|((score, &norm), &count)| *score += cursor.weight * similarity.given(norm, count));
        }
        left
    }

    /// As `look_up`. Here a count follows from its posting's place.
    #[inline(always)]
    fn look_up_in_fields(
        &self,
        similarity: Similarity<'_>,
        cursor: &Cursor<'_>,
        documents: &[u16],
        counts: &mut [f32],
    ) {
        let bitmap = self.segment.bitmap(cursor.term);
        for (count, &document) in counts.iter_mut().zip(documents) {
            let place = match bitmap.map(|bitmap| place_in(bitmap, document)) {
                Some((at, is_there)) => (is_there == 1).then_some(at),
                None => cursor.list.place_of(document),
            };
            *count = place.map_or(0.0, |at| similarity.count(cursor.list, at));
        }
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
                let (at, is_there) = place_in(bitmap, document);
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

/// How many of a list's documents come before this one; and 1 if it is in the list, or else 0.
#[inline(always)]
fn place_in(bitmap: &[Bits], document: u16) -> (usize, usize) {
    let ([bits, before], bit) = (bitmap[usize::from(document) / 32], document % 32);
    ((before + (bits & ((1 << bit) - 1)).count_ones()) as usize, (bits >> bit & 1) as usize)
}

/// What a term adds to each document in its list. Those documents' norms are left in `norms`.
#[inline(always)]
fn shares_of<'s>(
    similarity: Similarity<'_>,
    &Cursor { list, weight, .. }: &Cursor<'_>,
    shares: &'s mut [f32],
    norms: &mut [f32],
) -> &'s [f32] {
    let (shares, norms) = (&mut shares[..list.documents.len()], &mut norms[..list.documents.len()]);
    norms.iter_mut().zip(list.documents).for_each(|(norm, &document)| *norm = similarity.norm(document));
    if similarity.has_fields() {
        shares.iter_mut().enumerate().for_each(|(at, share)| *share = weight * similarity.of(list, at));
        return shares;
    }
    shares
        .iter_mut()
        .zip(&*norms)
        .zip(list.counts)
        .for_each(|((share, &norm), &count)| *share = weight * similarity.given(norm, count.into()));
    memchr::memchr_iter(LARGE, list.counts)
        .for_each(|at| shares[at] = weight * similarity.given(norms[at], list.count(at) as f32));
    shares
}

/// Makes the documents in the cursors' lists the candidates, with those cursors' scores.
#[inline(always)]
fn unite(similarity: Similarity<'_>, cursors: &[Cursor<'_>], scratch: &mut Scratch) {
    let Scratch { sums, documents, scores, norms, .. } = scratch;
    for cursor in cursors {
        let (shares, list) = (shares_of(similarity, cursor, scores, norms), cursor.list);
        if cursors.len() == 1 {
            return documents.extend_from_slice(list.documents);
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
    take_sums(similarity, scratch);
}

/// Moves each candidate's sum to its score, and notes its norm.
#[inline(always)]
fn take_sums(similarity: Similarity<'_>, Scratch { sums, documents, scores, norms, .. }: &mut Scratch) {
    for ((&document, score), norm) in documents.iter().zip(scores).zip(norms) {
        (*score, *norm) = (std::mem::take(&mut sums[usize::from(document)]), similarity.norm(document));
    }
}

/// The places in a block whose scores are at least `least`.
#[inline(always)]
fn reaching(scores: &[f32], block: Range<usize>, least: f32) -> impl Iterator<Item = usize> + use<> {
    let mut is_high = [0u8; 64];
    is_high
        .iter_mut()
        .zip(&scores[block.clone()])
        .for_each(|(flag, &score)| *flag = u8::from(score >= least));
    // The product gathers the lowest bit of each of eight bytes in its highest byte.
    let gathered = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let mask = is_high.as_chunks().0.iter().rfold(0, |mask, flags| mask << 8 | gathered(flags));
    simd::set_bits(mask, block.start)
}

/// A score that at least `k` of the sums reach, and not many more; or 0.
///
/// The sums are laid out in rows. The columns' maxima belong to distinct documents, so the kth highest of those will
/// do, and vector instructions find them without a branch.
#[inline(always)]
fn reached_by(k: usize, sums: &[f32], maxima: &mut Vec<i32>) -> f32 {
    if k > sums.len() {
        return 0.0;
    }
    maxima.clear();
    maxima.resize((3 * k).next_multiple_of(64).min(sums.len()), 0);
    for row in sums.chunks(maxima.len()) {
        // Floats above zero are in the order of their bits.
        maxima.iter_mut().zip(row).for_each(|(highest, sum)| *highest = (*highest).max(sum.to_bits() as i32));
    }
    let place = maxima.len() - k;
    f32::from_bits(*maxima.select_nth_unstable(place).1 as u32)
}
