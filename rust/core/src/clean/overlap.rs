//! Finds the documents that share a run of words with a benchmark's texts, which a model must not be trained on.

use foldhash::HashMap;

use super::sketch::word_hash;
use crate::Result;
use crate::corpus::{RecordBatch, Source, stream};
use crate::runtime::{Grow, Job};
use crate::segmenter::AnySegmenter;
use crate::vocab::WordReader;

/// A run's hash is a polynomial in this odd number, so it follows from the hashes of two prefixes.
const BASE: u64 = 0x9E37_79B9_7F4A_7C15;

pub struct Benchmark {
    segmenter: AnySegmenter,
    run_length: usize,
    /// From the hash of a run to the first text that has it. A shorter text is one run.
    runs: HashMap<u64, u32>,
    /// For the first word of each shorter text, those texts' lengths.
    short_lengths: HashMap<u32, Vec<usize>>,
    /// `BASE` to the power of each length.
    powers: Vec<u64>,
}

/// A text's words, and the hash of each of its prefixes.
#[derive(Default)]
struct Hashed {
    words: Vec<u32>,
    prefixes: Vec<u64>,
}

impl Hashed {
    fn hash_prefixes(&mut self) {
        let mut hash = 0u64;
        self.prefixes.clear();
        self.prefixes.grown_for(self.words.len() + 1).push(hash);
        self.prefixes.extend(self.words.iter().map(|&word| {
            hash = hash.wrapping_mul(BASE).wrapping_add(u64::from(word) + 1);
            hash
        }));
    }

    #[inline]
    fn run(&self, start: usize, length: usize, powers: &[u64]) -> u64 {
        self.prefixes[start + length].wrapping_sub(self.prefixes[start].wrapping_mul(powers[length]))
    }
}

/// Runs `work` on each of the source's texts, on all threads, and gives `collect` the results in order.
fn each_hashed<R: Send>(
    source: &mut dyn Source,
    segmenter: &AnySegmenter,
    job: &Job,
    work: impl Fn(&Hashed) -> Result<R> + Sync,
    collect: impl FnMut(Vec<R>) -> Result<()>,
) -> Result<()> {
    let init = |_| (WordReader::new(segmenter.as_dyn()), Hashed::default());
    let of_batch = |(reader, hashed): &mut (WordReader<'_>, Hashed), batch: &mut RecordBatch| {
        let of_document = |document| {
            hashed.words.clear();
            reader.read(document, job, &mut hashed.words, &mut word_hash)?;
            hashed.hash_prefixes();
            work(hashed)
        };
        batch.whole_documents().map(of_document).collect()
    };
    stream(source, None, job, init, of_batch, collect).map(drop)
}

impl Benchmark {
    pub fn new(
        source: &mut dyn Source,
        segmenter: AnySegmenter,
        run_length: usize,
        job: &Job,
    ) -> Result<Benchmark> {
        let powers = std::iter::successors(Some(1u64), |power| Some(power.wrapping_mul(BASE)));
        let powers: Vec<u64> = powers.take(run_length + 1).collect();
        let (mut runs, mut short_lengths) = (HashMap::default(), HashMap::<u32, Vec<usize>>::default());
        let runs_of = |text: &Hashed| {
            let length = text.words.len().min(run_length);
            let starts = 0..if length == 0 { 0 } else { text.words.len() - length + 1 };
            Ok((
                text.words.first().copied(),
                length,
                Vec::from_iter(starts.map(|at| text.run(at, length, &powers))),
            ))
        };
        let mut numbers = 0u32..;
        each_hashed(source, &segmenter, job, runs_of, |texts| {
            for ((first_word, length, hashes), number) in texts.into_iter().zip(&mut numbers) {
                runs.grown_for(hashes.len());
                hashes.into_iter().for_each(|hash| _ = runs.entry(hash).or_insert(number));
                if let Some(word) = first_word.filter(|_| length < run_length) {
                    let lengths = short_lengths.entry(word).or_default();
                    lengths.extend(Some(length).filter(|length| !lengths.contains(length)));
                }
            }
            Ok(())
        })?;
        Ok(Benchmark { segmenter, run_length, runs, short_lengths, powers })
    }

    /// For each document, the first benchmark text that has one of its runs, or -1.
    pub fn overlaps(&self, source: &mut dyn Source, job: &Job) -> Result<Vec<i64>> {
        let first_text = |text: &Hashed| {
            let mut first = u32::MAX;
            for (start, word) in text.words.iter().enumerate() {
                let short = self.short_lengths.get(word).into_iter().flatten().copied();
                for length in
                    short.chain([self.run_length]).filter(|length| start + length <= text.words.len())
                {
                    first = self
                        .runs
                        .get(&text.run(start, length, &self.powers))
                        .map_or(first, |&found| found.min(first));
                }
                job.check_at(start)?;
            }
            Ok(if first == u32::MAX { -1 } else { first.into() })
        };
        let mut found = Vec::new();
        each_hashed(source, &self.segmenter, job, first_text, |some| {
            found.grown_for(some.len()).extend(some);
            Ok(())
        })?;
        Ok(found)
    }
}
