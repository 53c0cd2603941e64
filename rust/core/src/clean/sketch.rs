//! What is kept of a document to compare it: a digest, its shingles, and the keys of its MinHash bands.

use fearless_simd::{dispatch, prelude::*};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

use crate::Result;
use crate::corpus::Document;
use crate::runtime::{Job, Random};
use crate::simd;
use crate::text::Segmenter;
use crate::vocab::{NO_ID, WordReader};

const WORDS_PER_SHINGLE: usize = 5;
/// How often a pair right at the threshold must become a candidate. Needless candidates cost only time.
const RECALL: f64 = 0.99;
/// The vectors of minima that stay in registers while the shingles go by.
const VECTORS: usize = 4;
/// The permutations in that many of the widest vectors.
const AT_ONCE: usize = VECTORS * 16;

/// Two documents are candidates if all the minima of any one band agree.
pub(super) struct Bands {
    pub threshold: f64,
    count: usize,
    width: usize,
    /// Each permutes the 32-bit numbers by multiplying.
    odd_factors: Vec<u32>,
}

impl Bands {
    pub fn new(threshold: f64, permutations: usize, seed: u64) -> Bands {
        let recall =
            |width: usize| 1.0 - (1.0 - threshold.powi(width as i32)).powi((permutations / width) as i32);
        let width = (1..=permutations).rfind(|&width| recall(width) >= RECALL).unwrap_or(1);
        let mut random = Random::new(seed);
        let odd_factors =
            (0..permutations.next_multiple_of(AT_ONCE)).map(|_| random.bits() as u32 | 1).collect();
        Bands { threshold, count: permutations / width, width, odd_factors }
    }

    #[inline(always)]
    fn lower<S: Simd>(&self, simd: S, minima: &mut [u32], shingles: &[u64]) {
        let lanes = S::u32s::LEN;
        for (minima, factors) in
            minima.chunks_exact_mut(VECTORS * lanes).zip(self.odd_factors.chunks_exact(VECTORS * lanes))
        {
            let load = |items: &[u32]| -> [S::u32s; VECTORS] {
                std::array::from_fn(|at| S::u32s::from_slice(simd, &items[at * lanes..][..lanes]))
            };
            let (mut least, factors) = (load(minima), load(factors));
            for &shingle in shingles {
                let shingle = S::u32s::splat(simd, shingle as u32);
                (0..least.len()).for_each(|at| least[at] = least[at].min(factors[at] * shingle));
            }
            for (minima, least) in minima.chunks_exact_mut(lanes).zip(least) {
                minima.copy_from_slice(least.as_slice());
            }
        }
    }
}

/// Texts with equal digests are taken to be identical.
pub(super) fn digest(text: &str) -> [u64; 2] {
    let hash = xxh3_128(text.as_bytes());
    [hash as u64, (hash >> 64) as u64]
}

#[derive(Clone, Copy)]
pub(super) struct Sketch<'a> {
    pub digest: [u64; 2],
    /// Sorted, each once. A text that is too short to have any is compared by its digest.
    pub shingles: &'a [u64],
    pub keys: &'a [u64],
    /// A survey has the words' hashes in place of the shingles, which take twice the room.
    pub words: &'a [u32],
}

impl Sketch<'_> {
    /// Half of each key is enough for one machine's tables.
    pub fn short_keys(&self) -> impl Iterator<Item = u32> {
        self.keys.iter().map(|&key| key as u32)
    }
}

#[derive(Default)]
pub(super) struct Sketches {
    /// Each digest, with where the document's shingles, keys and words end.
    documents: Vec<([u64; 2], [usize; 3])>,
    shingles: Vec<u64>,
    keys: Vec<u64>,
    words: Vec<u32>,
}

impl Sketches {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.documents[..]) + size_of_val(&self.shingles[..]) + size_of_val(&self.keys[..])
    }

    pub fn iter(&self) -> impl Iterator<Item = Sketch<'_>> {
        self.documents.iter().scan([0; 3], |starts, &(digest, ends)| {
            let [shingles, keys, words] = std::mem::replace(starts, ends);
            Some(Sketch {
                digest,
                shingles: &self.shingles[shingles..ends[0]],
                keys: &self.keys[keys..ends[1]],
                words: &self.words[words..ends[2]],
            })
        })
    }
}

/// What stands for a word.
pub(super) fn word_hash(word: &str) -> u32 {
    (xxh3_64(word.as_bytes()) as u32).min(NO_ID - 1)
}

/// Makes the sketches of texts. Each thread has its own, for the scratch space.
pub(super) struct Sketcher<'a> {
    reader: WordReader<'a>,
    bands: Option<&'a Bands>,
    is_for_survey: bool,
    shingles: Vec<u64>,
    minima: Vec<u32>,
}

impl<'a> Sketcher<'a> {
    pub fn new(segmenter: &'a dyn Segmenter, bands: Option<&'a Bands>, is_for_survey: bool) -> Self {
        Sketcher {
            reader: WordReader::new(segmenter),
            bands,
            is_for_survey,
            shingles: vec![],
            minima: vec![],
        }
    }

    pub fn sketch<'t>(&mut self, texts: impl Iterator<Item = &'t str>, job: &Job) -> Result<Sketches> {
        let (mut all, mut words) = (Sketches::default(), Vec::new());
        for text in texts {
            words.clear();
            if self.bands.is_some() {
                self.reader.read(Document::Text(text), job, &mut words, &mut word_hash)?;
            }
            self.push(digest(text), &words, &mut all, job)?;
        }
        Ok(all)
    }

    /// Adds the sketch of a document that has these hashes of words.
    #[inline]
    pub fn push(&mut self, digest: [u64; 2], words: &[u32], all: &mut Sketches, job: &Job) -> Result<()> {
        all.keys.push(digest[0]);
        if let Some(bands) = self.bands {
            self.shingles.clear();
            for (at, words) in words.windows(WORDS_PER_SHINGLE).enumerate() {
                self.shingles.push(xxh3_64(bytemuck::cast_slice(&words[..WORDS_PER_SHINGLE])));
                job.check_at(at)?;
            }
            if self.is_for_survey {
                all.words.extend_from_slice(words);
            } else {
                job.sort_here(&mut self.shingles)?;
                self.shingles.dedup();
                all.shingles.extend_from_slice(&self.shingles);
            }
            self.push_keys(bands, &mut all.keys, job)?;
        }
        all.documents.push((digest, [all.shingles.len(), all.keys.len(), all.words.len()]));
        Ok(())
    }

    fn push_keys(&mut self, bands: &Bands, keys: &mut Vec<u64>, job: &Job) -> Result<()> {
        self.minima.clear();
        self.minima.resize(bands.odd_factors.len(), u32::MAX);
        job.in_parts(&self.shingles, |some| {
            dispatch!(simd::level(), simd => bands.lower(simd, &mut self.minima, some));
        })?;
        let count = if self.shingles.is_empty() { 0 } else { bands.count };
        let numbered = self.minima.chunks(bands.width).take(count).zip(0..);
        keys.extend(numbered.map(|(band, number)| xxh3_64_with_seed(bytemuck::cast_slice(band), number)));
        Ok(())
    }
}
