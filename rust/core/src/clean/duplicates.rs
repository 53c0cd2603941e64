//! Finds the documents that repeat an earlier one, exactly or nearly.
//!
//! MinHash (Broder, 1997) names candidates; the Jaccard similarity of their word 5-grams decides. The result is
//! that of taking the documents one by one, but the work is done a round of them at a time, on all threads:
//!
//! 1. Each document is compared with the kept ones of earlier rounds, whose tables nothing changes meanwhile.
//! 2. Among those that are left, the few that share a key are found, and these are settled in order.
//! 3. The kept documents are indexed. Each shard of the keys has a table of its own, which one thread fills.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::buckets::{Buckets, MOST_PER_KEY};
use super::sketch::{Bands, Sketch, Sketcher, Sketches};
use crate::corpus::{RecordBatch, Source, stream};
use crate::runtime::{Buffer, Grow, Job};
use crate::segmenter::AnySegmenter;
use crate::{Result, ensure};

/// The size of a round, large enough for every thread to have work.
pub(super) const ROUND_BYTES: usize = 16 << 20;
const SHARDS: usize = 32;
const KEYS_PER_TASK: usize = 1 << 14;

/// Where a document stands: the number of its file, and its line or row.
pub type Place = [u64; 2];

/// A kept document that a later one repeats.
#[derive(Clone, Copy)]
pub struct Original {
    pub place: Place,
    pub similarity: f64,
}

/// What makes two documents duplicates.
pub struct Likeness {
    segmenter: AnySegmenter,
    /// `None` for exact copies only.
    bands: Option<Bands>,
}

impl Likeness {
    pub fn new(segmenter: AnySegmenter, threshold: Option<f64>, permutations: usize, seed: u64) -> Likeness {
        Likeness { segmenter, bands: threshold.map(|threshold| Bands::new(threshold, permutations, seed)) }
    }

    pub fn is_exact(&self) -> bool {
        self.bands.is_none()
    }

    pub(super) fn sketcher(&self) -> Sketcher<'_> {
        Sketcher::new(self.segmenter.as_dyn(), self.bands.as_ref(), false)
    }

    pub(super) fn surveyor(&self) -> Sketcher<'_> {
        Sketcher::new(self.segmenter.as_dyn(), self.bands.as_ref(), true)
    }
}

/// For each document in turn, the first kept one that it repeats. One that repeats none is kept.
pub fn find_duplicates(
    source: &mut dyn Source,
    likeness: &Likeness,
    job: &Job,
) -> Result<Vec<Option<Original>>> {
    job.begin("finding duplicates", source.size());
    let (mut kept, mut found) = (KeptDocuments::new(likeness), Vec::new());
    let mut settle = |round: &mut Vec<Sketches>| {
        let places = (found.len() as u64..).map(|row| [0, row]);
        let originals = kept.add(&Vec::from_iter(places.zip(round.iter().flat_map(Sketches::iter))), job)?;
        found.grown_for(originals.len()).extend(originals);
        round.clear();
        Ok(())
    };
    let (mut round, mut round_bytes) = (Vec::new(), 0);
    let sketch = |sketcher: &mut Sketcher<'_>, batch: &mut RecordBatch| {
        ensure!(batch.list_ends.is_none(), Input, "duplicates are found among strings, not token lists");
        sketcher.sketch(batch.documents().map(|(text, _)| text), job)
    };
    stream(
        source,
        None,
        job,
        |_| likeness.sketcher(),
        sketch,
        |sketches| {
            round_bytes += sketches.bytes();
            round.push(sketches);
            if round_bytes < ROUND_BYTES {
                return Ok(());
            }
            round_bytes = 0;
            settle(&mut round)
        },
    )?;
    settle(&mut round).map(|()| found)
}

pub(super) struct KeptDocuments {
    threshold: f64,
    shards: Vec<Buckets>,
    /// For each kept document: where its shingles end, the two halves of its digest, and its place.
    documents: Buffer<[u64; 5]>,
    shingles: Buffer<u64>,
}

/// For each shard, pairs of a key and the number in the round of a document that has it.
type ShardedKeys = [Vec<[u32; 2]>; SHARDS];

fn shard_of(key: u32) -> usize {
    key as usize % SHARDS
}

impl KeptDocuments {
    pub fn new(likeness: &Likeness) -> KeptDocuments {
        KeptDocuments {
            threshold: likeness.bands.as_ref().map_or(1.0, |bands| bands.threshold),
            shards: (0..SHARDS).map(|_| Buckets::default()).collect(),
            documents: Buffer::default(),
            shingles: Buffer::default(),
        }
    }

    /// Takes one round of documents, and gives the original of each that is not kept.
    pub fn add(&mut self, round: &[(Place, Sketch<'_>)], job: &Job) -> Result<Vec<Option<Original>>> {
        let key_count: usize = round.iter().map(|(_, sketch)| sketch.keys.len()).sum();
        let tasks = key_count.div_ceil(KEYS_PER_TASK).max(1);
        let (task_size, shards_per_task) = (round.len().div_ceil(tasks).max(1), SHARDS.div_ceil(tasks));
        let compared = job.map(round.chunks(task_size).zip((0..).step_by(task_size)), |(some, first)| {
            self.compare_with_earlier_rounds(some, first, job)
        })?;
        let (originals, keys): (Vec<_>, Vec<ShardedKeys>) = compared.into_iter().unzip();
        let mut originals = originals.concat();
        let keys_in = |shard: usize| keys.iter().flat_map(move |keys| &keys[shard]);

        let shards: Vec<usize> = (0..SHARDS).collect();
        let shared = job.map(shards.chunks(shards_per_task), |some| {
            Ok(Vec::from_iter(some.iter().flat_map(|&shard| shared_keys(keys_in(shard)))))
        })?;
        self.settle_within_round(round, shared.concat(), &mut originals, job)?;

        let (mut numbers, mut kept_shingles, mut end) =
            (vec![0; round.len()], Vec::new(), self.shingles.len());
        for (at, &([file, line], sketch)) in
            round.iter().enumerate().filter(|&(at, _)| originals[at].is_none())
        {
            ensure!(
                self.documents.len() < u32::MAX as usize,
                Input,
                "there are more than the limit of 2^32 distinct documents"
            );
            numbers[at] = self.documents.len() as u32;
            kept_shingles.push(sketch.shingles);
            end += sketch.shingles.len();
            self.documents.push([end as u64, sketch.digest[0], sketch.digest[1], file, line])?;
        }
        self.shingles.append_all(&kept_shingles, job)?;
        job.map(
            self.shards.chunks_mut(shards_per_task).zip(shards.chunks(shards_per_task)),
            |(tables, shards)| {
                tables.iter_mut().zip(shards).try_for_each(|(table, &shard)| {
                    let kept = keys_in(shard).filter(|&&[_, at]| originals[at as usize].is_none());
                    table.insert(&Vec::from_iter(kept.map(|&[key, at]| [key, numbers[at as usize]])), job)
                })
            },
        )?;
        Ok(originals)
    }

    /// Also gives the keys of the documents that have no original so far. `first` is the number of the first.
    fn compare_with_earlier_rounds(
        &self,
        some: &[(Place, Sketch<'_>)],
        first: usize,
        job: &Job,
    ) -> Result<(Vec<Option<Original>>, ShardedKeys)> {
        let (mut originals, mut keys, mut candidates) = (Vec::new(), ShardedKeys::default(), Vec::new());
        for (at, (_, sketch)) in some.iter().enumerate() {
            for key in some.get(at + 1).into_iter().flat_map(|(_, next)| next.short_keys()) {
                self.shards[shard_of(key)].prefetch(key);
            }
            candidates.clear();
            sketch
                .short_keys()
                .for_each(|key| self.shards[shard_of(key)].find(key, |number| candidates.push(number)));
            candidates.sort_unstable();
            candidates.dedup();
            let original =
                self.first_match(sketch, candidates.iter().map(|&number| self.kept(number as usize)), job)?;
            if original.is_none() {
                sketch.short_keys().for_each(|key| keys[shard_of(key)].push([key, (first + at) as u32]));
            }
            originals.push(original);
        }
        Ok((originals, keys))
    }

    /// `shared` has a document, one of its keys, and the first document of the round that has that key too.
    fn settle_within_round(
        &self,
        round: &[(Place, Sketch<'_>)],
        mut shared: Vec<[u32; 3]>,
        originals: &mut [Option<Original>],
        job: &Job,
    ) -> Result<()> {
        job.sort_by(&mut shared, Ord::cmp)?;
        let documents: Vec<&[[u32; 3]]> = shared.chunk_by(|a, b| a[0] == b[0]).collect();
        // The earliest document that shares a key is nearly always the original, so it is compared on all threads.
        let earliest =
            |keys: &[[u32; 3]]| keys.iter().map(|&[_, _, first]| first).min().expect("it has a key") as usize;
        let compare =
            |keys: &&[[u32; 3]]| self.similarity(&round[earliest(keys)].1, &round[keys[0][0] as usize].1);
        let similarities =
            job.map(documents.chunks(1 << 10), |some| Ok(Vec::from_iter(some.iter().map(compare))))?.concat();

        // For each shared key: how many more documents it can take, and the kept ones of this round that it has.
        let mut filed: HashMap<u32, (usize, Vec<usize>)> = HashMap::default();
        let mut candidates = Vec::new();
        for (step, (keys, similarity)) in documents.into_iter().zip(similarities).enumerate() {
            let (document, earliest) = (keys[0][0] as usize, earliest(keys));
            candidates.clear();
            for &[_, key, first] in keys {
                let (_, holders) = filed.entry(key).or_insert_with(|| {
                    let mut room = MOST_PER_KEY;
                    self.shards[shard_of(key)].find(key, |_| room -= 1);
                    (
                        room,
                        Vec::from_iter(
                            (room > 0 && originals[first as usize].is_none()).then_some(first as usize),
                        ),
                    )
                });
                candidates.extend_from_slice(holders);
            }
            candidates.sort_unstable();
            candidates.dedup();
            originals[document] = if candidates.first() == Some(&earliest) && similarity >= self.threshold {
                Some(Original { place: round[earliest].0, similarity })
            } else {
                let others = candidates.iter().filter(|&&other| other != earliest);
                self.first_match(&round[document].1, others.map(|&other| round[other]), job)?
            };
            if originals[document].is_none() {
                for [_, key, _] in keys {
                    let (room, holders) = filed.get_mut(key).expect("the loop above inserted every key");
                    holders.extend((holders.len() < *room).then_some(document));
                }
            }
            if step % 1024 == 1023 {
                job.check()?;
            }
        }
        Ok(())
    }

    fn kept(&self, number: usize) -> (Place, Sketch<'_>) {
        let [end, low, high, file, line] = self.documents[number];
        let start = number.checked_sub(1).map_or(0, |before| self.documents[before][0]);
        (
            [file, line],
            Sketch {
                digest: [low, high],
                shingles: &self.shingles[start as usize..end as usize],
                keys: &[],
                words: &[],
            },
        )
    }

    fn similarity(&self, earlier: &Sketch<'_>, later: &Sketch<'_>) -> f64 {
        if earlier.digest == later.digest {
            1.0
        } else {
            jaccard(earlier.shingles, later.shingles, self.threshold)
        }
    }

    fn first_match<'a>(
        &self,
        sketch: &Sketch<'_>,
        candidates: impl Iterator<Item = (Place, Sketch<'a>)>,
        job: &Job,
    ) -> Result<Option<Original>> {
        for (place, candidate) in candidates {
            let similarity = self.similarity(&candidate, sketch);
            if similarity >= self.threshold {
                return Ok(Some(Original { place, similarity }));
            }
            if candidate.shingles.len() > 1 << 16 {
                job.check()?;
            }
        }
        Ok(None)
    }
}

/// Finds each document that has an earlier one's key, as `[document, key, first document with that key]`. `keys` are
/// pairs of a key and a document, in the documents' order.
fn shared_keys<'a>(keys: impl Iterator<Item = &'a [u32; 2]> + Clone) -> Vec<[u32; 3]> {
    let (mut firsts, mut shared) = (HashMap::<u32, u32>::default(), Vec::new());
    firsts.grown_for(keys.clone().count());
    for &[key, document] in keys {
        match firsts.entry(key) {
            Entry::Vacant(vacant) => _ = vacant.insert(document),
            Entry::Occupied(first) if *first.get() != document => shared.push([document, key, *first.get()]),
            Entry::Occupied(_) => {}
        }
    }
    shared
}

/// The Jaccard similarity of two sorted sets, or 0 as soon as it cannot reach `least`.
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
