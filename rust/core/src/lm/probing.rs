//! Scores with KenLM's "probing" binary, in place.
//!
//! After a header, the file has a hash table from words' hashes to their ids, an array of the unigrams' weights, and a
//! hash table for each higher order. An n-gram's key is made from its last word backwards. No table holds a word.

use std::path::Path;

use super::Scorer;
use super::sweep::Sweep;
use crate::ngram::{END, FIRST_WORD, MAX_ORDER, START, boundary};
use crate::runtime::Job;
use crate::segmenter::AnySegmenter;
use crate::simd::prefetch;
use crate::store::Array;
use crate::text::Sentences;
use crate::{Error, Result, ensure};

const SIGNATURE: &[u8] = b"mmap lm http://kheafield.com/code format version 5\n";
/// The numbers 0, 1, -0.5, 1, the largest id, 0 and 1, by which a file from another kind of machine is noticed.
const TEST_VALUES: [u32; 8] = [0, 0x3F80_0000, 0xBF00_0000, 1, u32::MAX, 0, 1, 0];
/// Where those are, and then the parameters, and the count of each order.
const TEST_VALUES_AT: usize = 56;
const PARAMETERS_AT: usize = 88;
const COUNTS_AT: usize = 108;
/// An entry is a key and then its value. That is a word's id, or else weights: a probability and perhaps a backoff.
const KEY_SIZE: usize = size_of::<u64>();
const WEIGHT_SIZE: usize = size_of::<f32>();
/// A bucket is prefetched this many lookups before it is needed.
const AHEAD: usize = 24;

/// Open addressing with linear probing. An entry starts with its key, and 0 marks an empty one.
#[derive(Clone, Copy)]
struct Table {
    start: usize,
    buckets: usize,
    entry_size: usize,
}

pub struct ProbingModel {
    segmenter: AnySegmenter,
    sentences: Sentences,
    bytes: Array<u8>,
    sizes: Vec<usize>,
    vocabulary: Table,
    /// A plain array by id, of probabilities and backoffs.
    unigrams: Table,
    /// From the bigrams on. The last has no backoffs.
    tables: Vec<Table>,
    /// The ids of our symbols below `FIRST_WORD`. Any other symbol is an id plus that.
    special_ids: [u32; FIRST_WORD as usize],
}

#[inline(always)]
fn number<T: bytemuck::Pod>(bytes: &[u8], at: usize) -> T {
    bytemuck::pod_read_unaligned(&bytes[at..at + size_of::<T>()])
}

/// Austin Appleby's MurmurHash64A, with the seed 0.
fn hash_of_word(word: &[u8]) -> u64 {
    const FACTOR: u64 = 0xC6A4_A793_5BD1_E995;
    let mixed = |value: u64| (value ^ value >> 47).wrapping_mul(FACTOR);
    let (blocks, rest) = word.as_chunks::<8>();
    let mut hash = (word.len() as u64).wrapping_mul(FACTOR);
    for &block in blocks {
        hash = (hash ^ mixed(u64::from_le_bytes(block).wrapping_mul(FACTOR))).wrapping_mul(FACTOR);
    }
    if !rest.is_empty() {
        hash = (hash ^ rest.iter().rfold(0, |tail, &byte| tail << 8 | u64::from(byte))).wrapping_mul(FACTOR);
    }
    hash = mixed(hash);
    hash ^ hash >> 47
}

/// The key of an n-gram, from that of its suffix and its first word's id.
#[inline(always)]
fn extended(key: u64, id: u32) -> u64 {
    key.wrapping_mul(8_978_948_897_894_561_157) ^ (u64::from(id) + 1).wrapping_mul(17_894_857_484_156_487_943)
}

impl Table {
    #[inline(always)]
    fn bucket(&self, key: u64) -> usize {
        (key % self.buckets as u64) as usize
    }

    #[inline(always)]
    fn place(&self, bucket: usize) -> usize {
        self.start + bucket * self.entry_size
    }

    /// Where the key's value is. A damaged table may have no empty entry, so the search is bounded.
    #[inline(always)]
    fn find(&self, bytes: &[u8], key: u64, mut bucket: usize) -> Option<usize> {
        for _ in 0..self.buckets {
            match number::<u64>(bytes, self.place(bucket)) {
                found if found == key => return Some(self.place(bucket) + KEY_SIZE),
                0 => return None,
                _ => bucket = if bucket + 1 == self.buckets { 0 } else { bucket + 1 },
            }
        }
        None
    }
}

impl ProbingModel {
    pub fn open(
        path: &Path,
        segmenter: AnySegmenter,
        sentences: Sentences,
        job: &Job,
    ) -> Result<ProbingModel> {
        let (bytes, name) = (Array::of_file(path, job)?, path.display());
        let damaged =
            |cause: &str| Error::Format(format!("{name} is damaged: {cause}; fetch or build it again"));
        if bytes.len() < COUNTS_AT || bytes.starts_with(b"mmap lm http://kheafield.com/code incomplete") {
            return Err(damaged("it is cut off"));
        }
        ensure!(
            bytes.starts_with(SIGNATURE) && number::<[u32; 8]>(&bytes, TEST_VALUES_AT) == TEST_VALUES,
            Format,
            "{name} is a KenLM binary of another version than 5, or for another kind of machine; build it again"
        );
        let (order, multiplier): (usize, f32) =
            (bytes[PARAMETERS_AT].into(), number(&bytes, PARAMETERS_AT + 4));
        let weights_size = match number::<u32>(&bytes, PARAMETERS_AT + 8) {
            0 => 2 * WEIGHT_SIZE,
            // This kind has a third weight, which only decoders of phrases use.
            1 => 3 * WEIGHT_SIZE,
            2..=5 => {
                return Err(Error::Format(format!(
                    "{name} is a KenLM trie, and only probing binaries are read; load the ARPA file that it was built \
                     from, or run build_binary probing on that"
                )));
            }
            _ => return Err(damaged("it is of no known kind")),
        };
        let header_size = (COUNTS_AT + 8 * order).next_multiple_of(8);
        if !(2..=MAX_ORDER).contains(&order)
            || !(1.0..1e6).contains(&multiplier)
            || bytes.len() < header_size + 8
        {
            return Err(damaged("its header is cut off, or has an impossible order or size"));
        }
        let sizes = Vec::from_iter((0..order).map(|at| number::<u64>(&bytes, COUNTS_AT + 8 * at) as usize));
        // The vocabulary starts with its own version and size.
        let mut end = header_size + 8;
        let mut next_table = |buckets: usize, entry_size: usize| {
            let table = Table { start: end, buckets, entry_size };
            end = end.saturating_add(buckets.saturating_mul(entry_size));
            table
        };
        let buckets = |count: usize| count.saturating_add(1).max((multiplier * count as f32) as usize);
        let vocabulary = next_table(buckets(sizes[0]), KEY_SIZE + size_of::<u32>());
        // There is room for `<unk>`, which an ARPA file need not have had.
        let unigrams = next_table(sizes[0].saturating_add(1), weights_size);
        let entry_size = |depth| KEY_SIZE + if depth + 1 == order { WEIGHT_SIZE } else { weights_size };
        let tables =
            Vec::from_iter((1..order).map(|depth| next_table(buckets(sizes[depth]), entry_size(depth))));
        if end > bytes.len() || sizes[0] >= (u32::MAX - FIRST_WORD - 1) as usize {
            return Err(damaged("it is cut off"));
        }
        let mut model = ProbingModel {
            segmenter,
            sentences,
            bytes,
            sizes,
            vocabulary,
            unigrams,
            tables,
            special_ids: [0; _],
        };
        for (symbol, word) in [(START, "<s>"), (END, "</s>")] {
            model.special_ids[symbol as usize] =
                model.id(word).ok_or_else(|| damaged("it lacks <s> or </s>"))?;
        }
        Ok(model)
    }

    /// The number of n-grams of each length.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// `None` for the unknown word too, whose id is 0.
    fn id(&self, word: &str) -> Option<u32> {
        let key = hash_of_word(word.as_bytes());
        let id: u32 =
            number(&self.bytes, self.vocabulary.find(&self.bytes, key, self.vocabulary.bucket(key))?);
        (1..self.unigrams.buckets).contains(&(id as usize)).then_some(id)
    }

    pub fn has_symbol(&self, symbol: u32) -> bool {
        (symbol as usize) < self.unigrams.buckets + FIRST_WORD as usize
    }

    /// The symbols of a key: one for a word, and several for one that the segmenter splits.
    pub fn symbols_of_key(&self, key: &str) -> Vec<u32> {
        if let Some(symbol) = boundary(key) {
            return vec![symbol];
        }
        let symbols = self.segmenter.find_ngram(key, |word| self.exact_symbol(word));
        symbols.into_iter().map(|symbol| symbol.unwrap_or(0)).collect()
    }

    /// Adds a symbol to a history, of which only what can still matter is kept. Returns the symbol's score.
    pub fn advance(&self, history: &mut Vec<u32>, symbol: u32) -> f32 {
        let bytes = &self.bytes[..];
        let id = |back: usize| self.id_of(history[history.len() - 1 - back]);
        let (own, reach) = (self.id_of(symbol), history.len().min(self.tables.len()));
        let (mut score, mut key, mut depth) =
            (probability(bytes, self.unigrams.place(own as usize)), own.into(), 0);
        // Each step looks one word further back. A longer n-gram that is found replaces the score. From the first that
        // is missing, each context that the model has adds its backoff.
        let mut context = None;
        for (back, table) in self.tables.iter().enumerate().take(reach) {
            let (context_key, weights) = match context {
                None => (id(0).into(), Some(self.unigrams.place(id(0) as usize))),
                Some(shorter) => {
                    let (key, table) = (extended(shorter, id(back)), &self.tables[back - 1]);
                    (key, table.find(bytes, key, table.bucket(key)))
                }
            };
            let Some(weights) = weights else { break };
            (context, key) = (Some(context_key), extended(key, id(back)));
            match (depth == back).then(|| table.find(bytes, key, table.bucket(key))).flatten() {
                Some(place) => (score, depth) = (probability(bytes, place), back + 1),
                None => score += backoff(bytes, weights),
            }
        }
        history.push(symbol);
        history.drain(..history.len() - (depth + 1).min(self.tables.len()));
        score
    }

    #[inline(always)]
    fn id_of(&self, symbol: u32) -> u32 {
        symbol.checked_sub(FIRST_WORD).unwrap_or_else(|| self.special_ids[symbol as usize])
    }
}

/// KenLM keeps a flag of its own in the sign.
#[inline(always)]
fn probability(bytes: &[u8], place: usize) -> f32 {
    -number::<f32>(bytes, place).abs()
}

#[inline(always)]
fn backoff(bytes: &[u8], place: usize) -> f32 {
    number(bytes, place + WEIGHT_SIZE)
}

impl Scorer for ProbingModel {
    fn segmenter(&self) -> &AnySegmenter {
        &self.segmenter
    }

    fn sentences(&self) -> Sentences {
        self.sentences
    }

    fn order(&self) -> usize {
        self.sizes.len()
    }

    fn unknown(&self) -> u32 {
        0
    }

    fn exact_symbol(&self, word: &str) -> Option<u32> {
        Some(self.id(word)? + FIRST_WORD)
    }

    fn read_once(&self, sentence: &str, job: &Job, symbols: &mut Vec<u32>) -> Result<()> {
        let mut push = |word: &str| symbols.push(self.exact_symbol(word).unwrap_or(0));
        match &self.segmenter {
            AnySegmenter::Analyzer(analyzer)
                if analyzer.keeps_pieces_of(sentence) && self.segmenter.as_dyn().phrases().is_empty() =>
            {
                analyzer.with_pieces(sentence, |pieces| pieces.texts().for_each(push));
                Ok(())
            }
            segmenter => segmenter.as_dyn().each_word(sentence, job, &mut push),
        }
    }

    /// An order at a time, so that the lookups of different positions can wait for memory together.
    fn sweep(&self, symbols: &[u32], reaches: &[u8], sweep: &mut Sweep) {
        let (Sweep { scores, depths, ends, nodes: ids, hashes, backoffs, buckets, .. }, bytes) =
            (sweep, &self.bytes[..]);
        refill(ids, symbols.iter().map(|&symbol| self.id_of(symbol)));
        let unigrams = ids.iter().map(|&id| self.unigrams.place(id as usize));
        refill(scores, unigrams.clone().map(|place| probability(bytes, place)));
        refill(backoffs, unigrams.map(|place| backoff(bytes, place)));
        refill(hashes, ids.iter().map(|&id| id.into()));
        refill(depths, ids.iter().map(|_| 0));
        for (table, depth) in self.tables.iter().zip(1u8..) {
            ends.resize(symbols.len(), 0);
            let mut count = 0;
            for at in usize::from(depth)..symbols.len() {
                let has_context = (reaches[at] >= depth) & (depths[at - 1] == depth - 1);
                // The backoff is paid now, and the score is replaced if the n-gram is found.
                scores[at] += std::hint::select_unpredictable(has_context, backoffs[at - 1], 0.0);
                ends[count] = at as u32;
                count += usize::from(has_context & (depths[at] == depth - 1));
            }
            let ends = ends[..count].iter().map(|&at| at as usize);
            ends.clone().for_each(|at| hashes[at] = extended(hashes[at], ids[at - usize::from(depth)]));
            refill(buckets, ends.clone().map(|at| table.bucket(hashes[at])));
            let load = |&bucket: &usize| {
                let first = bytes.as_ptr().wrapping_add(table.place(bucket));
                prefetch(first);
                // Probing often runs on into the next cache line.
                prefetch(first.wrapping_add(48));
            };
            buckets.iter().take(AHEAD).for_each(load);
            for (index, at) in ends.enumerate() {
                buckets.get(index + AHEAD).into_iter().for_each(load);
                if let Some(place) = table.find(bytes, hashes[at], buckets[index]) {
                    (scores[at], depths[at]) = (probability(bytes, place), depth);
                    if usize::from(depth) < self.tables.len() {
                        backoffs[at] = backoff(bytes, place);
                    }
                }
            }
        }
    }
}

fn refill<T>(buffer: &mut Vec<T>, items: impl Iterator<Item = T>) {
    buffer.clear();
    buffer.extend(items);
}
