//! Reads ARPA. Each section's lines are parsed on all threads, hung under their prefixes, and sorted.

use super::note::Prose;
use super::sections::Sections;
use super::{IMPOSSIBLE, SEPARATORS, SegmenterChoice};
use crate::corpus::{FileOptions, Part, numbered_lines};
use crate::lm::{LanguageModel, Smoothing};
use crate::ngram::{END, FIRST_WORD, Level, START};
use crate::runtime::{Grow, Job, collected};
use crate::text::{PieceBuffer, Sentences};
use crate::vocab::{Keys, NO_ID, Words, WordsBuilder, pair_key};
use crate::{Error, Result};

/// KenLM's score for an unknown word, where the file has none.
const MISSING: f32 = -100.0;
const SPECIAL: [(&str, u32); 4] = [("<unk>", 0), ("<UNK>", 0), ("<s>", START), ("</s>", END)];

#[derive(Clone, Copy)]
struct Entry {
    key: u64,
    probability: f32,
    backoff: f32,
}

fn fields_of(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let start = line.bytes().position(|byte| !SEPARATORS.contains(&byte))?;
        let length = line.bytes().skip(start).position(|byte| SEPARATORS.contains(&byte));
        let end = length.map_or(line.len(), |length| start + length);
        let field = &line[start..end];
        line = &line[end..];
        Some(field)
    })
}

/// Some lines of one section.
#[derive(Default)]
struct Lines {
    /// Their words, line after line.
    words: PieceBuffer,
    numbers: Vec<u64>,
    weights: Vec<[f32; 2]>,
    keys: Keys,
}

impl Lines {
    fn parse(&mut self, part: &Part, length: usize, file: &FileOptions) -> Result<()> {
        self.words.text.set(&part.text);
        self.words.clear_bounds();
        self.numbers.clear();
        self.weights.clear();
        for (line, text) in numbered_lines(&part.text, part.line) {
            let offset = |field: &str| field.as_ptr().addr() - part.text.as_ptr().addr();
            let mut fields = fields_of(text);
            let (probability, before) = (fields.next(), self.words.starts.len());
            fields
                .by_ref()
                .take(length)
                .for_each(|word| self.words.push_bounds(offset(word), offset(word) + word.len()));
            let weights = [probability, fields.next()]
                .map(|field| field.map_or(0.0, |field| field.parse().unwrap_or(f32::NAN)));
            let is_whole = self.words.starts.len() - before == length && fields.next().is_none();
            if !(is_whole && weights[0] <= 0.0 && weights[1] < f32::INFINITY) {
                return Err(file.error(
                    line,
                    format!(
                        "expected a log10 probability of at most 0, {length} words, and perhaps a backoff"
                    ),
                ));
            }
            self.numbers.push(line);
            self.weights.push(weights);
        }
        Ok(())
    }
}

struct Trie {
    /// The words, and then the special ones.
    spellings: Words,
    levels: Vec<Level>,
}

impl Trie {
    fn symbol(&self, id: u32) -> u32 {
        let words = (self.spellings.len() - SPECIAL.len()) as u32;
        id.checked_sub(words).map_or(id + FIRST_WORD, |special| SPECIAL[special as usize].1)
    }

    fn entries(&self, lines: &mut Lines, file: &FileOptions) -> Result<Vec<Entry>> {
        let (length, mut ids) = (self.levels.len() + 1, Vec::new());
        self.spellings.find_all(lines.words.pieces(), &mut lines.keys, &mut ids);
        if let Some(at) = ids.iter().position(|&id| id == NO_ID) {
            let word = String::from_utf8_lossy(lines.words.pieces().get(at));
            return Err(file
                .error(lines.numbers[at / length], format!("the word {word:?} is not among the unigrams")));
        }
        let column =
            |place: usize| Vec::from_iter(ids.chunks_exact(length).map(|ids| self.symbol(ids[place])));
        let mut parents = column(0);
        self.levels
            .iter()
            .enumerate()
            .skip(1)
            .for_each(|(place, level)| level.descend(&mut parents, &column(place)));
        if let Some(at) = parents.iter().position(|&parent| parent == NO_ID) {
            return Err(file.error(
                lines.numbers[at],
                format!("this n-gram's first {} words are not listed as an n-gram", length - 1),
            ));
        }
        let keys =
            parents.into_iter().zip(column(length - 1)).map(|(parent, symbol)| pair_key(parent, symbol));
        Ok(keys
            .zip(&lines.weights)
            .map(|(key, &[probability, backoff])| Entry { key, probability, backoff })
            .collect())
    }
}

/// `sentences` overrules what the file says.
pub fn read(
    file: FileOptions,
    segmenter: SegmenterChoice,
    sentences: Option<Sentences>,
    job: &Job,
) -> Result<LanguageModel> {
    job.begin("reading", None);
    let model = read_sections(file, segmenter, job).map_err(Error::in_model_file)?;
    Ok(LanguageModel { sentences: sentences.unwrap_or(model.sentences), ..model }.ready())
}

fn read_sections(file: FileOptions, segmenter: SegmenterChoice, job: &Job) -> Result<LanguageModel> {
    let (mut sections, promised) = Sections::open(file, job)?;
    let (file, mut heading) = (sections.reader.options.clone(), sections.heading());
    let origin = file.name().display().to_string();
    let segmenter = segmenter.settle(sections.note.as_deref(), &origin)?;
    let (sentences, spacing) = Prose::parse(sections.prose.as_deref(), &origin)?;
    // KenLM reads `IMPOSSIBLE` as an ordinary log probability, and so do we in another tool's file.
    let is_ours = sections.note.is_some();
    let exact = |weight: f32| if is_ours && weight == IMPOSSIBLE { f32::NEG_INFINITY } else { weight };
    let mut trie = Trie { spellings: Words::from_iter([""; 0]), levels: Vec::new() };
    let (mut probabilities, mut backoffs) = (Vec::new(), Vec::new());
    for (length, &count) in (1..).zip(&promised) {
        let (mut entries, mut found, mut line) = (Vec::new(), 0, 0);
        // An order with no n-grams may have no heading either.
        let is_here = |(_, heading): &mut (u64, String)| *heading == format!(r"\{length}-grams:");
        if let Some((at, _)) = heading.take_if(is_here) {
            line = at;
            if length == 1 {
                (trie.spellings, entries, found) = read_unigrams(&mut sections, job)?;
            } else {
                let parse = |lines: &mut Lines, part: Part| {
                    lines.parse(&part, length, &file).and_then(|()| trie.entries(lines, &file))
                };
                job.pipeline(
                    || sections.next_lines(job),
                    |_| Lines::default(),
                    parse,
                    |some| {
                        entries.grown_for(some.len()).extend(some);
                        Ok(())
                    },
                )?;
                found = entries.len();
            }
            heading = sections.heading();
        } else if count > 0 || length == 1 {
            return Err(
                sections.error(&format!(r"the \{length}-grams: section is missing; the file may be cut off"))
            );
        }
        if found != count {
            let hint = if heading.is_none() { "; the file is cut off" } else { "" };
            return Err(file.error(
                line,
                format!("the header says {count} {length}-grams, but there are {found}{hint}"),
            ));
        }
        if !entries.is_sorted_by_key(|entry| entry.key) {
            job.sort_by(&mut entries, |a, b| a.key.cmp(&b.key))?;
        }
        if let Some(pair) = entries.windows(2).find(|pair| pair[0].key == pair[1].key) {
            let word = (0..trie.spellings.len() as u32)
                .find(|&id| trie.symbol(id) == pair[0].key as u32)
                .map(|id| trie.spellings.get(id));
            return Err(file.error(
                line,
                format!("this section has a {length}-gram twice, which ends in {:?}", word.unwrap_or("")),
            ));
        }
        trie.levels.push(Level::of_keys(
            entries.iter().map(|entry| entry.key),
            trie.levels.last().map_or(1, Level::size),
        )?);
        probabilities.push(collected(entries.iter().map(|entry| exact(entry.probability))).into());
        backoffs.extend(
            (length < promised.len())
                .then(|| collected(entries.iter().map(|entry| exact(entry.backoff))).into()),
        );
    }
    match heading {
        Some((_, heading)) if heading == r"\end\" => {}
        Some((line, heading)) => {
            return Err(file.error(
                line,
                format!(r"expected \end\ after the header's {} orders, not {heading:.40}", promised.len()),
            ));
        }
        None => return Err(sections.error(r"there is no \end\ line; the file is cut off")),
    }
    // Read on to the end, where a compressed file has its checksum.
    while !sections.reader.take_lines(job)?.text.is_empty() {}
    let Trie { spellings, levels } = trie;
    let words = spellings.iter().take(spellings.len() - SPECIAL.len()).collect();
    Ok(LanguageModel {
        segmenter,
        sentences,
        spacing,
        words,
        smoothing: Smoothing::Arpa,
        levels,
        probabilities,
        backoffs,
        constant: 0.0,
        unknown: 0,
        cache: Default::default(),
    })
}

/// Also returns the number of lines.
fn read_unigrams(sections: &mut Sections, job: &Job) -> Result<(Words, Vec<Entry>, usize)> {
    let (mut lines, mut words, mut entries) = (Lines::default(), WordsBuilder::default(), Vec::new());
    let file = sections.reader.options.clone();
    while let Some(part) = sections.next_lines(job)? {
        lines.parse(&part, 1, &file)?;
        for (word, &[probability, backoff]) in lines.words.pieces().texts().zip(&lines.weights) {
            let special = SPECIAL.iter().find(|(spelling, _)| *spelling == word);
            let symbol = special.map_or_else(|| words.push(word) + FIRST_WORD, |&(_, symbol)| symbol);
            entries.grown_for(1).push(Entry { key: symbol.into(), probability, backoff });
        }
    }
    let found = entries.len();
    for key in 0..FIRST_WORD.into() {
        if !entries.iter().any(|entry| entry.key == key) {
            entries.push(Entry { key, probability: MISSING, backoff: 0.0 });
        }
    }
    SPECIAL.iter().for_each(|(spelling, _)| _ = words.push(spelling));
    let words = words.finish();
    match words.iter().zip(0..).find(|&(word, id)| words.id(word) != Some(id)) {
        Some((word, _)) => Err(sections.error(&format!("the unigrams above have {word:?} twice"))),
        None => Ok((words.clone(), entries, found)),
    }
}
