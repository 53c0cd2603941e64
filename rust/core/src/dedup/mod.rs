//! Finds the documents that repeat an earlier one, exactly or nearly.
//!
//! MinHash (Broder, 1997) names candidates; the Jaccard similarity of their word 5-grams decides.

mod buckets;
mod sketch;

use self::buckets::Buckets;
use self::sketch::{Bands, Sketch, Sketcher, Sketches};
use crate::corpus::{Chunk, Source};
use crate::cut::Cut;
use crate::runtime::{Buffer, Grow, Job};
use crate::{Result, ensure};

/// A kept document that a later one repeats.
#[derive(Clone, Copy)]
pub struct Original {
    /// Among all that the Deduplicator has been given.
    pub row: u64,
    pub similarity: f64,
}

pub struct Deduplicator {
    cut: Cut,
    /// `None` finds exact copies only.
    bands: Option<Bands>,
    kept: Kept,
}

#[derive(Default)]
struct Kept {
    rows_seen: u64,
    buckets: Buckets,
    /// For each: its row, where its shingles end, and the two halves of its digest.
    documents: Buffer<[u64; 4]>,
    shingles: Buffer<u64>,
    candidates: Vec<u32>,
}

impl Deduplicator {
    pub fn new(cut: Cut, threshold: Option<f64>, permutations: usize, seed: u64) -> Deduplicator {
        let bands = threshold.map(|threshold| Bands::new(threshold, permutations, seed));
        Deduplicator { cut, bands, kept: Kept::default() }
    }

    /// For each document in turn, the first kept one that it repeats. One that repeats none is kept.
    pub fn add(&mut self, source: &mut dyn Source, job: &Job) -> Result<Vec<Option<Original>>> {
        job.begin("finding duplicates", source.size());
        let (Deduplicator { cut, bands, kept }, mut found) = (self, Vec::new());
        let threshold = bands.as_ref().map_or(1.0, |bands| bands.threshold);
        job.pipeline(
            || source.next(job, None),
            |_| Sketcher::new(cut.cutter(), bands.as_ref()),
            |sketcher, chunk: Chunk| sketcher.sketch(&chunk.parse()?, job),
            |sketches: Sketches| {
                let mut ahead = sketches.iter().skip(1);
                for sketch in sketches.iter() {
                    ahead.next().inspect(|next| kept.buckets.prefetch(next.keys));
                    found.grown_for(1).push(kept.add(sketch, threshold, job)?);
                }
                Ok(())
            },
        )?;
        Ok(found)
    }
}

impl Kept {
    fn add(&mut self, sketch: Sketch<'_>, threshold: f64, job: &Job) -> Result<Option<Original>> {
        self.rows_seen += 1;
        self.buckets.find(sketch.keys, &mut self.candidates);
        for &candidate in &self.candidates {
            let [row, end, digest @ ..] = self.documents[candidate as usize];
            let start = candidate.checked_sub(1).map_or(0, |before| self.documents[before as usize][1]);
            let shingles = &self.shingles[start as usize..end as usize];
            let similarity =
                if digest == sketch.digest { 1.0 } else { jaccard(shingles, sketch.shingles, threshold) };
            if similarity >= threshold {
                return Ok(Some(Original { row, similarity }));
            }
            if shingles.len() > 1 << 16 {
                job.check()?;
            }
        }
        let number = self.documents.len();
        ensure!(
            number < u32::MAX as usize,
            Input,
            "there are more than the limit of 2^32 distinct documents"
        );
        self.buckets.insert(sketch.keys, number as u32, job)?;
        self.shingles.extend(sketch.shingles)?;
        let [low, high] = sketch.digest;
        self.documents.push([self.rows_seen - 1, self.shingles.len() as u64, low, high]).map(|()| None)
    }
}

/// Of two sorted sets; or 0 as soon as it is plain that it is below `least`.
fn jaccard(first: &[u64], second: &[u64], least: f64) -> f64 {
    let total = first.len() + second.len();
    // Rounded down, so that only the last line decides a close case.
    let needed = ((total as f64 * least / (1.0 + least)) as usize).max(1);
    let (mut left, mut right, mut shared) = (0, 0, 0);
    while left < first.len() && right < second.len() {
        if shared + (first.len() - left).min(second.len() - right) < needed {
            return 0.0;
        }
        let (a, b) = (first[left], second[right]);
        shared += usize::from(a == b);
        (left, right) = (left + usize::from(a <= b), right + usize::from(b <= a));
    }
    shared as f64 / (total - shared).max(1) as f64
}
