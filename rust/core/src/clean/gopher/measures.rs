//! Each document's measures, in the order of `textmill.filters.gopher.MEASURES`.

use foldhash::HashSet;
use memchr::{memchr_iter, memmem};

use super::repetition::Repetition;
use super::tokens::push_tokens;
use crate::corpus::{RecordBatch, Source, stream};
use crate::runtime::{Grow, Job};
use crate::{Result, ensure};

const BULLETS: [char; 2] = ['•', '-'];

pub fn gopher_measures(source: &mut dyn Source, stop_words: &[String], job: &Job) -> Result<Vec<f64>> {
    let stop_words: HashSet<&str> = stop_words.iter().map(String::as_str).collect();
    let of_batch = |repetition: &mut Repetition, batch: &mut RecordBatch| {
        ensure!(batch.list_ends.is_none(), Input, "Gopher's rules are for strings, not token lists");
        let (mut measures, mut tokens) = (Vec::new(), Vec::new());
        for (text, _) in batch.documents() {
            let characters = text.chars().count();
            tokens.clear();
            push_tokens(text, &mut tokens);
            measures.extend(of_tokens(text, &tokens, &stop_words));
            measures.extend(of_lines(text, characters));
            measures.extend(repetition.of(&tokens, job)?.map(|repeated| share(repeated, characters)));
        }
        Ok(measures)
    };
    let mut all = Vec::new();
    let collect = |some: Vec<f64>| {
        all.grown_for(some.len()).extend(some);
        Ok(())
    };
    stream(source, None, job, |_| Repetition::default(), of_batch, collect).map(|_| all)
}

fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// A word is a token that has a letter or a digit.
fn of_tokens(text: &str, tokens: &[&str], stop_words: &HashSet<&str>) -> [f64; 6] {
    let (mut words, mut letters, mut alphabetic, mut found) = (0, 0, 0, HashSet::default());
    for &token in tokens {
        let is_alphabetic = token.contains(char::is_alphabetic);
        alphabetic += usize::from(is_alphabetic);
        if is_alphabetic || token.contains(char::is_numeric) {
            words += 1;
            letters += if token.is_ascii() { token.len() } else { token.chars().count() };
        }
        if found.len() < stop_words.len() && stop_words.contains(token) {
            found.insert(token);
        }
    }
    let ellipses = ["...", "…"].map(|dots| memmem::find_iter(text.as_bytes(), dots).count());
    [
        words as f64,
        share(letters, words),
        share(memchr_iter(b'#', text.as_bytes()).count(), tokens.len()),
        share(ellipses.iter().sum(), tokens.len()),
        share(alphabetic, tokens.len()),
        found.len() as f64,
    ]
}

fn of_lines(text: &str, characters: usize) -> [f64; 6] {
    let lines = Vec::from_iter(text.lines());
    let count =
        |test: fn(&str) -> bool| share(lines.iter().filter(|line| test(line.trim())).count(), lines.len());
    let paragraphs = lines.split(|line| line.is_empty()).filter(|paragraph| !paragraph.is_empty());
    let [paragraphs, in_paragraphs] = repeated(paragraphs, characters);
    let [repeated_lines, in_lines] = repeated(lines.chunks(1).filter(|line| !line[0].is_empty()), characters);
    [
        count(|line| line.starts_with(BULLETS)),
        count(|line| line.ends_with("...") || line.ends_with('…')),
        paragraphs,
        in_paragraphs,
        repeated_lines,
        in_lines,
    ]
}

/// The share of these runs of lines that repeat an earlier one, and their share of all the `characters`.
fn repeated<'a>(runs: impl Iterator<Item = &'a [&'a str]>, characters: usize) -> [f64; 2] {
    let (mut seen, mut repeats, mut length) = (HashSet::default(), 0, 0);
    for run in runs.filter(|&run| !seen.insert(run)) {
        repeats += 1;
        length += run.iter().map(|line| line.chars().count() + 1).sum::<usize>() - 1;
    }
    [share(repeats, repeats + seen.len()), share(length, characters)]
}
