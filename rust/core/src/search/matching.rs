//! Each string's nearest others by TF-IDF cosine, exactly.
//!
//! The product of the two matrices would spend nearly all its time on common n-grams such as `ing`, which weigh
//! little. So a string's terms are taken from the rarest on, and their lists are added up only until the terms that
//! are left could not lift an unseen string into the top k. By Cauchy and Schwarz, those can add at most the length
//! of what is left of one vector times that of the other (Anastasiu and Karypis, 2014). The few strings that pass
//! that bound are then scored in full.

use std::ops::Range;

use super::rank::{hit_of, rank_key, score_of};
use crate::corpus::Source;
use crate::runtime::{Best, Grow, Job, collected, zeroed};
use crate::simd::prefetch;
use crate::sparse::Bags;
use crate::text::Segmenter;
use crate::vocab::{IdCorpus, Rows};
use crate::{Result, ensure};

const SUMS_PER_CACHE_LINE: usize = 16;
const ENTRIES_PER_CACHE_LINE: usize = 8;
/// Enough for a name. For longer strings the CPU goes on by itself.
const LINES_TO_PREFETCH: usize = 3;
/// This many vectors are fetched from memory together.
const SCORED_AT_ONCE: usize = 32;
const ROWS_PER_TASK: usize = 256;
const ROWS_PER_BLOCK: usize = 1 << 13;
/// Adding lists may stop once the rest of the vector is shorter than the k-th best cosine. Going on until it is this
/// much shorter leaves far fewer strings to score in full.
const STOP_AT: f32 = 0.8;

/// Unit vectors. Terms are numbered from the rarest on, and a row has them in that order.
#[derive(Default)]
struct Vectors {
    entries: Vec<(u32, f32)>,
    ends: Vec<usize>,
}

impl Vectors {
    /// `terms` has each word's number and idf.
    fn new(corpus: &IdCorpus, terms: &[(u32, f64)], job: &Job) -> Result<Vectors> {
        let rows = corpus.rows as usize;
        let blocks = job.map((0..rows).step_by(ROWS_PER_BLOCK), |first| {
            let mut block = Vectors::default();
            corpus.rows_in(first..rows.min(first + ROWS_PER_BLOCK)).for_each(|row| block.push(row, terms));
            Ok(block)
        })?;
        let mut all = Vectors::default();
        for Vectors { entries, ends } in blocks {
            all.ends.grown_for(ends.len()).extend(ends.iter().map(|end| all.entries.len() + end));
            all.entries.grown_for(entries.len()).extend(entries);
        }
        Ok(all)
    }

    /// `row` is sorted.
    fn push(&mut self, row: &[u32], terms: &[(u32, f64)]) {
        let weighted = row.chunk_by(u32::eq).map(|run| {
            let (number, idf) = terms[run[0] as usize];
            (number, run.len() as f64 * idf)
        });
        let length = weighted.clone().map(|(_, weight)| weight * weight).sum::<f64>().sqrt();
        let start = self.entries.len();
        self.entries
            .grown_for(row.len())
            .extend(weighted.map(|(term, weight)| (term, (weight / length) as f32)));
        self.entries[start..].sort_unstable_by_key(|&(term, _)| term);
        self.ends.push(self.entries.len());
    }

    fn rows(&self) -> Range<usize> {
        0..self.ends.len()
    }

    #[inline]
    fn row(&self, row: usize) -> &[(u32, f32)] {
        &self.entries[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }
}

/// A row that has a term. Reading these is most of the work, so the numbers have 16 bits. They are rounded up, as
/// they serve only as bounds.
#[derive(Clone, Copy, Default)]
struct Posting {
    row: u32,
    weight: Bound,
    /// The length of that row's vector after this term.
    rest: Bound,
}

/// The upper half of a float's bits.
#[derive(Clone, Copy, Default)]
struct Bound(u16);

impl Bound {
    fn above(number: f32) -> Bound {
        Bound(number.to_bits().div_ceil(1 << 16) as u16)
    }

    #[inline(always)]
    fn get(self) -> f32 {
        f32::from_bits(u32::from(self.0) << 16)
    }
}

/// The vectors by term.
struct Lists {
    starts: Vec<usize>,
    postings: Vec<Posting>,
}

impl Lists {
    fn new(vectors: &Vectors, terms: usize, job: &Job) -> Result<Lists> {
        let mut starts = zeroed(terms + 1);
        vectors.entries.iter().for_each(|&(term, _)| starts[term as usize + 1] += 1);
        (1..starts.len()).for_each(|term| starts[term] += starts[term - 1]);
        let mut places: Vec<usize> = starts.clone();
        let mut postings = collected(vectors.entries.iter().map(|_| Posting::default()));
        for row in vectors.rows() {
            let mut squares = 0f32;
            for &(term, weight) in vectors.row(row).iter().rev() {
                postings[places[term as usize]] = Posting {
                    row: row as u32,
                    weight: Bound::above(weight),
                    rest: Bound::above(squares.sqrt()),
                };
                places[term as usize] += 1;
                squares += weight * weight;
            }
            job.check_at(row)?;
        }
        Ok(Lists { starts, postings })
    }

    #[inline]
    fn of(&self, term: u32) -> &[Posting] {
        &self.postings[self.starts[term as usize]..self.starts[term as usize + 1]]
    }
}

/// Adds a list to the sums, and appends the postings whose rows may yet reach the threshold.
#[inline(never)]
fn add_to_sums(
    list: &[Posting],
    weight: f32,
    threshold: f32,
    sums: &mut [f32],
    candidates: &mut Vec<Posting>,
) {
    // When adding stops at a threshold t, under `STOP_AT` t is left of the vector. So a string needs a sum of
    // t (1 - `STOP_AT` `rest`) in its last list; and t only rises, so today's threshold loses none.
    let last_rest = STOP_AT * threshold;
    let mut postings = list.iter();
    // With the push outside it, the inner loop keeps all that it needs in registers.
    while let Some(posting) = postings.find(|posting| {
        let sum = &mut sums[posting.row as usize];
        *sum += weight * posting.weight.get();
        *sum + last_rest * posting.rest.get() >= threshold
    }) {
        candidates.push(*posting);
    }
}

/// One thread's search among the others.
struct Matcher<'a> {
    others: &'a Vectors,
    lists: &'a Lists,
    k: usize,
    min_score: f32,
    /// For each other string: its sum so far, or minus infinity once it is scored. Zeros between uses.
    sums: Vec<f32>,
    /// For each term, the string's weight. Zeros between uses.
    weights: Vec<f32>,
    /// For each of the string's terms, the length of its vector from there on; and then 0.
    rests: Vec<f32>,
    candidates: Vec<Posting>,
    finalists: Vec<u32>,
}

impl Matcher<'_> {
    /// `itself` is the string's own row among the others.
    fn nearest(&mut self, vector: &[(u32, f32)], itself: Option<usize>) -> Vec<(u32, f32)> {
        vector.iter().for_each(|&(term, weight)| self.weights[term as usize] = weight);
        self.rests.clear();
        self.rests.resize(vector.len() + 1, 0.0);
        let mut squares = 0f32;
        for (rest, (_, weight)) in self.rests.iter_mut().zip(vector).rev() {
            squares += weight * weight;
            *rest = squares.sqrt();
        }
        if let Some(row) = itself.filter(|_| !vector.is_empty()) {
            self.sums[row] = f32::NEG_INFINITY;
        }
        // The slack covers the rounding of the sums.
        let (min_score, slack) = (self.min_score, 1.0 - 8.0 * f32::EPSILON * (vector.len() + 8) as f32);
        let threshold = |best: &Best<u64, ()>| score_of(best.threshold()).max(min_score) * slack;
        let (mut best, mut added) = (Best::new(self.k), 0);
        self.candidates.clear();
        while added < vector.len() && self.rests[added] >= STOP_AT * threshold(&best) {
            self.add_list(vector[added], threshold(&best), &mut best);
            added += 1;
        }
        // Going backwards meets each string first in its last list, where the least of its vector is left.
        let (rest, least) = (self.rests[added], threshold(&best));
        self.finalists.clear();
        for &Posting { row, rest: other_rest, .. } in self.candidates.iter().rev() {
            let sum = std::mem::replace(&mut self.sums[row as usize], f32::NEG_INFINITY);
            self.finalists.extend((sum + rest * other_rest.get() >= least).then_some(row));
        }
        self.score_finalists(&mut best);
        self.clear_sums(&vector[..added]);
        itself.inspect(|&row| self.sums[row] = 0.0);
        vector.iter().for_each(|&(term, _)| self.weights[term as usize] = 0.0);
        best.finish().into_iter().map(|((), key)| hit_of(key)).collect()
    }

    /// Adds a term's list to the sums, and notes the strings that may yet reach the threshold. Those that lead among
    /// them are scored at once, which raises it.
    fn add_list(&mut self, (term, weight): (u32, f32), threshold: f32, best: &mut Best<u64, ()>) {
        let known = self.candidates.len();
        add_to_sums(self.lists.of(term), weight, threshold, &mut self.sums, &mut self.candidates);
        let mut leaders = Best::<f32>::new(self.k);
        self.candidates[known..]
            .iter()
            .for_each(|each| leaders.offer(each.row, self.sums[each.row as usize]));
        self.finalists.clear();
        for (row, _) in leaders.finish() {
            self.sums[row as usize] = f32::NEG_INFINITY;
            self.finalists.push(row);
        }
        self.score_finalists(best);
    }

    fn score_finalists(&self, best: &mut Best<u64, ()>) {
        for some in self.finalists.chunks(SCORED_AT_ONCE) {
            for vector in some.iter().map(|&row| self.others.row(row as usize)) {
                for line in 0..LINES_TO_PREFETCH {
                    prefetch(vector.as_ptr().wrapping_add(line * ENTRIES_PER_CACHE_LINE));
                }
            }
            some.iter().for_each(|&row| self.score(row, best));
        }
    }

    fn clear_sums(&mut self, added: &[(u32, f32)]) {
        let lists = added.iter().map(|&(term, _)| self.lists.of(term));
        if lists.clone().map(<[Posting]>::len).sum::<usize>() * SUMS_PER_CACHE_LINE > self.sums.len() {
            self.sums.fill(0.0);
        } else {
            lists.flatten().for_each(|posting| self.sums[posting.row as usize] = 0.0);
        }
    }

    #[inline]
    fn score(&self, row: u32, best: &mut Best<u64, ()>) {
        let products =
            self.others.row(row as usize).iter().map(|&(term, weight)| weight * self.weights[term as usize]);
        let sum = products.map(f64::from).sum::<f64>() as f32;
        // Equal strings get 1, although their weights are rounded.
        let cosine = if sum >= 1.0 - 2.0 * f32::EPSILON { 1.0 } else { sum };
        if cosine >= self.min_score {
            best.offer((), rank_key(cosine, row as usize));
        }
    }
}

/// For each text of the first source: the rows and cosines of its `k` nearest in the last. With one source, a text
/// does not match itself. The idf is scikit-learn's, over all the texts.
pub fn nearest_texts(
    sources: &mut [impl Source],
    segmenter: &dyn Segmenter,
    k: usize,
    min_score: f32,
    job: &Job,
) -> Result<Vec<Vec<(u32, f32)>>> {
    let corpora = sources.iter_mut().map(|source| IdCorpus::read(source, segmenter, Rows::Documents, job));
    let mut corpora = corpora.collect::<Result<Vec<_>>>()?;
    IdCorpus::share_words(&mut corpora, job)?;
    let bags = corpora.into_iter().map(|corpus| Bags::new(corpus, job)).collect::<Result<Vec<_>>>()?;
    let terms = numbered_by_rarity(&bags);
    let vectors =
        bags.into_iter().map(|bags| Vectors::new(&bags.corpus, &terms, job)).collect::<Result<Vec<_>>>()?;
    let (texts, others) = (&vectors[0], &vectors[vectors.len() - 1]);
    ensure!(others.ends.len() < u32::MAX as usize, Input, "there are more than the limit of 2^32 others");
    let lists = Lists::new(others, terms.len(), job)?;

    job.begin("matching", Some(texts.ends.len() as u64));
    let mut found = collected(texts.rows().map(|_| Vec::new()));
    let k = k.min(others.ends.len());
    if k == 0 {
        return Ok(found);
    }
    let init = || Matcher {
        others,
        lists: &lists,
        k,
        min_score,
        sums: zeroed(others.ends.len()),
        weights: zeroed(terms.len()),
        rests: Vec::new(),
        candidates: Vec::new(),
        finalists: Vec::new(),
    };
    let tasks = found.chunks_mut(ROWS_PER_TASK).zip((0..).step_by(ROWS_PER_TASK));
    job.for_each(tasks, init, |matcher, (some, first)| {
        for (hits, row) in some.iter_mut().zip(first..) {
            *hits = matcher.nearest(texts.row(row), (vectors.len() == 1).then_some(row));
            job.check()?;
        }
        job.advance(some.len() as u64);
        Ok(())
    })?;
    Ok(found)
}

/// For each word, its number among all from the rarest on, and its idf.
fn numbered_by_rarity(bags: &[Bags]) -> Vec<(u32, f64)> {
    let (texts, words) = (bags.iter().map(|bags| bags.corpus.rows).sum::<u64>(), bags[0].frequencies.len());
    let frequency = |word: usize| bags.iter().map(|bags| bags.frequencies[word]).sum::<u64>();
    let mut by_rarity = collected((0..words).map(|word| (frequency(word), word)));
    by_rarity.sort_unstable();
    let mut terms = collected((0..words).map(|_| (0, 0.0)));
    for (&(frequency, word), number) in by_rarity.iter().zip(0..) {
        terms[word] = (number, ((texts + 1) as f64 / (frequency + 1) as f64).ln() + 1.0);
    }
    terms
}
