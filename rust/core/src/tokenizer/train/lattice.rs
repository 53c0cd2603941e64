//! The candidates for a unigram vocabulary, and every place where one occurs.
//!
//! Sorting the suffixes of the distinct words finds both at once: a repeated substring is a run of suffixes. Training
//! then only ever scans these lists, and never searches the text again.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use crate::runtime::{Grow, Job, collected, filled, with_capacity};
use crate::tokenizer::preprocess::METASPACE;
use crate::vocab::IdCorpus;
use crate::{Result, ensure};

/// In characters, as in SentencePiece.
const LONGEST_TOKEN: usize = 16;
/// Longer words are split, so that the product of their tokens' probabilities stays within `f64`.
pub const LONGEST_WORD: usize = 24;
const LENGTH_BITS: u32 = 5;

/// A candidate's number and its length.
#[derive(Clone, Copy)]
pub struct Edge(u32);

impl Edge {
    #[inline(always)]
    pub fn candidate(self) -> usize {
        (self.0 >> LENGTH_BITS) as usize
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        (self.0 & ((1 << LENGTH_BITS) - 1)) as usize
    }
}

pub struct Candidate {
    /// One of its occurrences in `Lattice::text`.
    pub place: Range<usize>,
    pub count: u64,
}

pub struct Lattice {
    /// The words, each followed by a 0. A character is its index in the alphabet, plus one.
    pub text: Vec<u32>,
    /// Where each word starts, and then the text's length.
    pub word_starts: Vec<usize>,
    pub weights: Vec<u64>,
    /// The alphabet comes first.
    pub candidates: Vec<Candidate>,
    /// For each position, where its edges start.
    edge_starts: Vec<usize>,
    edges: Vec<Edge>,
}

/// No token mixes letters with digits or punctuation, or has a character that is not in the alphabet.
fn distinct_words<'a>(
    pieces: &'a IdCorpus,
    symbols: &HashMap<char, u32>,
    job: &Job,
) -> Result<Vec<(&'a str, u64)>> {
    let is_letter = |character: char| {
        character.is_alphabetic() || unicode_normalization_alignments::char::is_combining_mark(character)
    };
    let mut words: HashMap<&str, u64> = HashMap::default();
    for (index, (piece, &count)) in pieces.words.iter().zip(&pieces.counts).enumerate() {
        for known in
            piece.split(|character| !symbols.contains_key(&character)).filter(|known| !known.is_empty())
        {
            let (mut start, mut length, mut before) = (0, 0, METASPACE);
            for (at, character) in known.char_indices() {
                if length == LONGEST_WORD || before != METASPACE && is_letter(before) != is_letter(character)
                {
                    *words.grown_for(1).entry(&known[start..at]).or_default() += count;
                    (start, length) = (at, 0);
                }
                (length, before) = (length + 1, character);
            }
            *words.grown_for(1).entry(&known[start..]).or_default() += count;
        }
        if index % 4096 == 0 {
            job.check()?;
        }
    }
    let mut words: Vec<_> = collected(words);
    job.sort_by(&mut words, Ord::cmp)?;
    Ok(words)
}

impl Lattice {
    /// Keeps the `most` substrings that cover the most text.
    pub fn new(pieces: &IdCorpus, alphabet: &[char], most: usize, job: &Job) -> Result<Lattice> {
        job.begin("finding candidates", None);
        let symbols: HashMap<char, u32> = alphabet.iter().copied().zip(1..).collect();
        let (mut text, mut word_starts, mut weights) = (Vec::new(), vec![0], Vec::new());
        let mut candidates: Vec<_> = alphabet.iter().map(|_| Candidate { place: 0..0, count: 0 }).collect();
        for (word, count) in distinct_words(pieces, &symbols, job)? {
            text.grown_for(word.len() + 1);
            for symbol in word.chars().map(|character| symbols[&character]) {
                let single = &mut candidates[symbol as usize - 1];
                *single = Candidate { place: text.len()..text.len() + 1, count: single.count + count };
                text.push(symbol);
            }
            text.push(0);
            word_starts.grown_for(1).push(text.len());
            weights.grown_for(1).push(count);
        }
        ensure!(
            text.len() < u32::MAX as usize,
            Input,
            "the corpus's distinct words exceed the limit of 4 Gi characters; train on a sample"
        );

        let suffixes = sorted_suffixes(&text, &word_starts, alphabet.len(), job)?;
        let mut repeats = repeats(&text, &suffixes, &weights, job)?;
        let rank = |repeat: &Repeat| {
            (Reverse(repeat.count.saturating_mul(repeat.length.into())), repeat.first, repeat.length)
        };
        job.sort_by(&mut repeats, |a, b| rank(a).cmp(&rank(b)))?;
        repeats.truncate(most.min((1 << (32 - LENGTH_BITS)) - alphabet.len()));

        let places = |repeat: &Repeat| {
            suffixes[repeat.first as usize..repeat.end as usize].iter().map(|suffix| suffix.at as usize)
        };
        // First each position's number of edges, then where they end, then by filling backwards where they start.
        let mut edge_starts: Vec<usize> =
            collected(text.iter().chain(&[0]).map(|&symbol| usize::from(symbol != 0)));
        repeats.iter().flat_map(places).for_each(|at| edge_starts[at] += 1);
        (1..edge_starts.len()).for_each(|at| edge_starts[at] += edge_starts[at - 1]);
        let mut edges = filled(Edge(0), edge_starts[text.len()]);
        let mut add = |at: usize, candidate: usize, length: u32| {
            edge_starts[at] -= 1;
            edges[edge_starts[at]] = Edge((candidate as u32) << LENGTH_BITS | length);
        };
        text.iter()
            .enumerate()
            .filter(|&(_, &symbol)| symbol != 0)
            .for_each(|(at, &symbol)| add(at, symbol as usize - 1, 1));
        candidates.grown_for(repeats.len());
        for repeat in &repeats {
            places(repeat).for_each(|at| add(at, candidates.len(), repeat.length));
            let at = suffixes[repeat.first as usize].at as usize;
            candidates.push(Candidate { place: at..at + repeat.length as usize, count: repeat.count });
            if candidates.len() % 1024 == 0 {
                job.check()?;
            }
        }
        Ok(Lattice { text, word_starts, weights, candidates, edge_starts, edges })
    }

    #[inline(always)]
    pub fn edges_from(&self, at: usize) -> &[Edge] {
        &self.edges[self.edge_starts[at]..self.edge_starts[at + 1]]
    }

    /// Keeps these candidates, which are in order, and numbers them anew.
    pub fn keep(&mut self, kept: &[usize]) {
        let mut numbers = vec![u32::MAX; self.candidates.len()];
        kept.iter().zip(0..).for_each(|(&old, new)| numbers[old] = new);
        let (mut start, mut written) = (0, 0);
        for end in &mut self.edge_starts {
            for at in start..*end {
                let edge = self.edges[at];
                let number = numbers[edge.candidate()];
                self.edges[written] = Edge(number << LENGTH_BITS | edge.length() as u32);
                written += usize::from(number != u32::MAX);
            }
            start = std::mem::replace(end, written);
        }
        self.edges.truncate(written);
        let mut numbers = numbers.into_iter();
        self.candidates.retain(|_| numbers.next() != Some(u32::MAX));
    }
}

#[derive(Clone, Copy)]
struct Suffix {
    /// As many of its first symbols as fit, which settle most comparisons.
    key: [u64; 2],
    at: u32,
    word: u32,
}

fn suffix_text(text: &[u32], suffix: &Suffix) -> impl Iterator<Item = u32> {
    text[suffix.at as usize..].iter().copied().take(LONGEST_TOKEN).take_while(|&symbol| symbol != 0)
}

fn sorted_suffixes(
    text: &[u32],
    word_starts: &[usize],
    alphabet_size: usize,
    job: &Job,
) -> Result<Vec<Suffix>> {
    let bits = (alphabet_size + 1).next_power_of_two().ilog2().max(8);
    let mut suffixes = with_capacity(text.len());
    for (bounds, word) in word_starts.windows(2).zip(0..) {
        let mut key = 0u128;
        for at in (bounds[0]..bounds[1] - 1).rev() {
            key = key >> bits | u128::from(text[at]) << (128 - bits);
            suffixes.push(Suffix { key: [(key >> 64) as u64, key as u64], at: at as u32, word });
        }
    }
    // A key with a whole empty symbol at its end holds all of its suffix.
    let is_complete = |suffix: &Suffix| suffix.key[1] & ((1 << (bits + 128 % bits)) - 1) == 0;
    let rest = |a: &Suffix, b: &Suffix| {
        if is_complete(a) {
            std::cmp::Ordering::Equal
        } else {
            suffix_text(text, a).cmp(suffix_text(text, b))
        }
    };
    job.sort_by(&mut suffixes, |a, b| a.key.cmp(&b.key).then_with(|| rest(a, b)))?;
    Ok(suffixes)
}

/// A substring that a run of the sorted suffixes starts with.
struct Repeat {
    first: u32,
    end: u32,
    length: u32,
    count: u64,
}

/// The substrings of two characters or more that occur twice or more, and not always with the same character next.
fn repeats(text: &[u32], suffixes: &[Suffix], weights: &[u64], job: &Job) -> Result<Vec<Repeat>> {
    let mut found = Vec::new();
    // The runs that are open, the longest last; `count` is for now the weight before each.
    let mut open: Vec<Repeat> = Vec::new();
    let mut total = 0;
    for (suffix, index) in suffixes.iter().zip(0u32..) {
        let length = suffix_text(text, suffix).count() as u32;
        if open.last().is_none_or(|run| run.length < length) {
            open.push(Repeat { first: index, end: 0, length, count: total });
        }
        total += weights[suffix.word as usize];
        let next = suffixes.get(index as usize + 1);
        let shared = next.map_or(0, |next| {
            suffix_text(text, suffix).zip(suffix_text(text, next)).take_while(|(a, b)| a == b).count() as u32
        });
        while let Some(run) = open.pop_if(|run| run.length > shared) {
            if open.last().map_or(0, |outer| outer.length) < shared {
                open.push(Repeat { length: shared, ..run });
            }
            let count = total - run.count;
            found.grown_for(1).extend((run.length > 1 && count > 1).then_some(Repeat {
                end: index + 1,
                count,
                ..run
            }));
        }
        job.check_at(index as usize)?;
    }
    Ok(found)
}
