//! Trains a unigram vocabulary (Kudo, 2018): estimate the candidates' probabilities by EM, drop the quarter that
//! is missed least, and repeat.

use std::ops::Range;

use super::Learned;
use super::lattice::{LONGEST_WORD, Lattice};
use crate::Result;
use crate::runtime::{Job, row_ranges};
use crate::vocab::IdCorpus;

const CANDIDATES_PER_TOKEN: usize = 20;
const STEPS_PER_ROUND: usize = 2;
/// Expected counts are summed as whole numbers of this fraction, so that their order changes nothing.
const UNIT: f64 = (1 << 20) as f64;
/// No count is taken as less, so that every character keeps a probability.
const LEAST_COUNT: f64 = 0.25;

pub fn train(
    pieces: &IdCorpus,
    alphabet: &[char],
    wanted: usize,
    reserved: &[String],
    job: &Job,
) -> Result<Learned> {
    let mut lattice = Lattice::new(pieces, alphabet, wanted.saturating_mul(CANDIDATES_PER_TOKEN), job)?;
    let spelling = |lattice: &Lattice, candidate: usize| -> String {
        if let Some(character) = alphabet.get(candidate) {
            return character.to_string();
        }
        lattice.text[lattice.candidates[candidate].place.clone()]
            .iter()
            .map(|&symbol| alphabet[symbol as usize - 1])
            .collect()
    };
    let reserved: foldhash::HashSet<_> = reserved.iter().collect();
    let allowed: Vec<usize> = (0..lattice.candidates.len())
        .filter(|&candidate| !reserved.contains(&spelling(&lattice, candidate)))
        .collect();
    lattice.keep(&allowed);

    let mut counts: Vec<f64> = lattice
        .candidates
        .iter()
        .map(|candidate| (candidate.count * candidate.place.len() as u64) as f64)
        .collect();
    job.begin("pruning", Some((counts.len() - alphabet.len()).saturating_sub(wanted) as u64));
    loop {
        for _ in 0..STEPS_PER_ROUND {
            counts = expected_counts(&lattice, &probabilities(&counts), job)?;
        }
        if counts.len() <= alphabet.len() + wanted {
            break;
        }
        let kept = prune(&lattice, &counts, alphabet.len(), wanted, job)?;
        job.advance((counts.len() - kept.len()) as u64);
        counts = kept.iter().map(|&candidate| counts[candidate]).collect();
        lattice.keep(&kept);
    }
    // Short numbers read the same in every JSON parser.
    let score = |probability: &f64| (probability.ln() * 1e6).round() / 1e6;
    let mut scored: Vec<_> = probabilities(&counts)
        .iter()
        .enumerate()
        .map(|(candidate, probability)| (spelling(&lattice, candidate), score(probability)))
        .collect();
    scored.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    let (tokens, scores) = scored.into_iter().unzip();
    Ok(Learned { tokens, scores, merges: Vec::new() })
}

/// Variational Bayes (Liang and Klein, 2007): about half a count is taken from each, which starves rare tokens.
fn probabilities(counts: &[f64]) -> Vec<f64> {
    let total = digamma(counts.iter().sum::<f64>().max(1.0));
    counts.iter().map(|count| (digamma(count.max(LEAST_COUNT)) - total).exp()).collect()
}

fn digamma(mut x: f64) -> f64 {
    let mut result = 0.0;
    while x < 10.0 {
        result -= x.recip();
        x += 1.0;
    }
    let square = (x * x).recip();
    result + x.ln() - 0.5 / x - square * (1.0 / 12.0 - square * (1.0 / 120.0 - square / 252.0))
}

/// How often each candidate is used, averaged over all ways to segment each word: the forward-backward algorithm.
fn expected_counts(lattice: &Lattice, probabilities: &[f64], job: &Job) -> Result<Vec<f64>> {
    let count_words = |counts: &mut Vec<u64>, words: Range<usize>| {
        for word in words {
            let (start, length) =
                (lattice.word_starts[word], lattice.word_starts[word + 1] - lattice.word_starts[word] - 1);
            let (mut before, mut after) = ([0.0; LONGEST_WORD + 1], [0.0; LONGEST_WORD + 1]);
            (before[0], after[length]) = (1.0, 1.0);
            for at in (0..length).rev() {
                after[at] = lattice
                    .edges_from(start + at)
                    .iter()
                    .map(|edge| probabilities[edge.candidate()] * after[at + edge.length()])
                    .sum();
            }
            let scale = lattice.weights[word] as f64 * UNIT;
            for at in 0..length {
                for edge in lattice.edges_from(start + at) {
                    let through = before[at] * probabilities[edge.candidate()];
                    before[at + edge.length()] += through;
                    let count = &mut counts[edge.candidate()];
                    *count = count.saturating_add(
                        (through * after[at + edge.length()] / after[0] * scale) as i64 as u64,
                    );
                }
            }
        }
        Ok(())
    };
    let tallies = job.for_each(
        row_ranges(&lattice.word_starts, 1 << 14),
        || vec![0; probabilities.len()],
        count_words,
    )?;
    let total =
        |candidate: usize| tallies.iter().fold(0u64, |total, counts| total.saturating_add(counts[candidate]));
    Ok((0..probabilities.len()).map(|candidate| total(candidate) as f64 / UNIT).collect())
}

/// The candidates to keep: every character, and those without which the corpus would lose the most likelihood.
fn prune(
    lattice: &Lattice,
    counts: &[f64],
    alphabet_size: usize,
    wanted: usize,
    job: &Job,
) -> Result<Vec<usize>> {
    let (total, scores): (f64, Vec<f64>) =
        (counts.iter().sum(), probabilities(counts).iter().map(|probability| probability.ln()).collect());
    let loss = |candidate: usize| {
        // Its uses would go to the best way of spelling it without it.
        let (count, others) = (counts[candidate].max(1.0 / UNIT), alternative(lattice, &scores, candidate));
        let new_total = total + count * (others.len() - 1) as f64;
        count
            * ((count / total).ln()
                - others.iter().map(|&other| ((counts[other] + count) / new_total).ln()).sum::<f64>())
    };
    let tasks = (alphabet_size..counts.len()).step_by(4096);
    let mut losses = job
        .map(tasks, |first| {
            Ok((first..counts.len().min(first + 4096))
                .map(|candidate| (loss(candidate), candidate))
                .collect::<Vec<_>>())
        })?
        .concat();
    job.sort_by(&mut losses, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)))?;
    let used = counts[alphabet_size..].iter().filter(|&&count| count >= 0.5).count();
    let mut kept: Vec<usize> = (0..alphabet_size)
        .chain(losses.iter().take(wanted.max(used * 3 / 4)).map(|&(_, candidate)| candidate))
        .collect();
    kept.sort_unstable();
    Ok(kept)
}

/// The most probable way to spell a candidate with shorter ones.
fn alternative(lattice: &Lattice, scores: &[f64], candidate: usize) -> Vec<usize> {
    let place = &lattice.candidates[candidate].place;
    let mut best = [(f64::NEG_INFINITY, 0, 0); LONGEST_WORD + 1];
    best[0].0 = 0.0;
    for at in 0..place.len() {
        for edge in lattice
            .edges_from(place.start + at)
            .iter()
            .filter(|edge| edge.candidate() != candidate && at + edge.length() <= place.len())
        {
            let score = best[at].0 + scores[edge.candidate()];
            if score > best[at + edge.length()].0 {
                best[at + edge.length()] = (score, edge.candidate(), at);
            }
        }
    }
    std::iter::successors(Some(place.len()), |&end| Some(best[end].2))
        .take_while(|&end| end > 0)
        .map(|end| best[end].1)
        .collect()
}
