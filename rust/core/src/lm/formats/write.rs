//! Writes ARPA as KenLM reads it.

use std::ops::Range;
use std::path::Path;

use super::note::{Note, Prose};
use super::{IMPOSSIBLE, SEPARATORS};
use crate::corpus::{Compression, write_file};
use crate::lm::{LanguageModel, Smoothing};
use crate::ngram::Level;
use crate::runtime::{Grow, Job, collected, with_capacity, zeroed};
use crate::simd::prefetch;
use crate::store::{BlockWriter, replace_file};
use crate::{Error, Result, ensure};

const LINES_PER_TASK: usize = 1 << 14;

pub fn write(model: &LanguageModel, path: &Path, job: &Job) -> Result<()> {
    ensure!(
        !matches!(model.smoothing, Smoothing::AddK | Smoothing::StupidBackoff) || model.order() == 1,
        Input,
        "ARPA cannot say what add-k or stupid backoff does after an unseen context; use save(), or Kneser-Ney"
    );
    let is_misread = |word: &&str| {
        matches!(*word, "" | "<s>" | "</s>" | "<UNK>")
            || word.bytes().any(|byte| byte == 0 || SEPARATORS.contains(&byte))
    };
    if let Some(word) = model.words.iter().find(is_misread) {
        return Err(Error::Input(format!(
            "ARPA cannot hold the word {word:?}; use save(), or tokenize the text another way"
        )));
    }
    let sizes = model.sizes();
    job.begin("saving", Some(sizes.iter().sum::<usize>() as u64));
    let spellings =
        collected((0..model.levels[0].size() as u32).map(|symbol| Slot::of(model.spelling(symbol), b' ')));
    let blocks = blocks(model, &sizes);
    let bytes_of = |block| match block {
        Block::Text(text) => Ok(String::into_bytes(text)),
        Block::Lines { depth, ngrams } => {
            job.advance(Range::len(&ngrams) as u64);
            Ok(lines(model, &spellings, depth, ngrams))
        }
    };
    if Compression::of(path) == Compression::None {
        return replace_file(path, |file| {
            BlockWriter::new(file, path).uncached().append(blocks, job, bytes_of)
        });
    }
    let mut blocks = blocks.into_iter();
    write_file(path, |output| {
        job.pipeline(|| Ok(blocks.next()), |_| (), |(), block| bytes_of(block), |bytes| output(&bytes))
            .map(drop)
    })
}

/// One task's part of the file.
enum Block {
    Text(String),
    Lines { depth: usize, ngrams: Range<usize> },
}

fn blocks(model: &LanguageModel, sizes: &[usize]) -> Vec<Block> {
    let mut header = Note::of(&model.segmenter).map_or(String::new(), |note| note.line());
    header += &Prose::line(model.sentences, model.spacing.as_ref());
    header += "\\data\\\n";
    header.extend(sizes.iter().zip(1..).map(|(size, length)| format!("ngram {length}={size}\n")));
    let mut blocks = vec![Block::Text(header)];
    for (depth, level) in model.levels.iter().enumerate() {
        blocks.push(Block::Text(format!("\n\\{}-grams:\n", depth + 1)));
        for first in (level.size() - sizes[depth]..level.size()).step_by(LINES_PER_TASK) {
            blocks.push(Block::Lines { depth, ngrams: first..level.size().min(first + LINES_PER_TASK) });
        }
    }
    blocks.push(Block::Text("\n\\end\\\n".into()));
    blocks
}

/// A short text that is copied whole, with one instruction. The last byte is its length, or 0 if it did not fit.
#[derive(Clone, Copy, Default)]
struct Slot([u8; 16]);

impl Slot {
    /// `text` and then `end`.
    fn of(text: &str, end: u8) -> Slot {
        let mut slot = [0; 16];
        if text.len() < 15 {
            slot[..text.len()].copy_from_slice(text.as_bytes());
            (slot[text.len()], slot[15]) = (end, text.len() as u8 + 1);
        }
        Slot(slot)
    }

    /// False if the text did not fit.
    #[inline(always)]
    fn append_to(&self, text: &mut Vec<u8>) -> bool {
        let end = text.len() + usize::from(self.0[15]);
        text.extend_from_slice(&self.0);
        text.truncate(end);
        self.0[15] > 0
    }
}

/// Writes backoffs, each with its line's end. It remembers recent ones, as most n-grams share a few.
struct BackoffWriter {
    digits: zmij::Buffer,
    /// A number's bits and its text, at a place that those bits pick.
    recent: Vec<(u32, Slot)>,
}

impl BackoffWriter {
    const PLACE_BITS: u32 = 10;

    fn new() -> BackoffWriter {
        BackoffWriter { digits: zmij::Buffer::new(), recent: vec![Default::default(); 1 << Self::PLACE_BITS] }
    }

    #[inline(always)]
    fn append(&mut self, number: f32, text: &mut Vec<u8>) {
        let place = number.to_bits().wrapping_mul(0x9E37_79B9) >> (32 - Self::PLACE_BITS);
        let (bits, slot) = &mut self.recent[place as usize];
        if *bits != number.to_bits() || !slot.append_to(text) {
            let digits = self.digits.format_finite(number);
            text.extend_from_slice(digits.as_bytes());
            text.push(b'\n');
            (*bits, *slot) = (number.to_bits(), Slot::of(digits, b'\n'));
        }
    }
}

/// The parent of each of `nodes`, which never fall. A search for each would mispredict a branch for each.
fn parents_of(level: &Level, nodes: &mut [u32]) {
    let (first, last) = (nodes[0] as usize, nodes[nodes.len() - 1] as usize);
    let (first_parent, last_parent) = (level.parent(first), level.parent(last));
    // Each parent marks where its children start. One without children is overwritten by the next.
    let mut parents: Vec<u32> = zeroed(last - first + 1);
    for (parent, &start) in (first_parent + 1..).zip(&level.starts[first_parent + 1..last_parent + 1]) {
        parents[start as usize - first] = parent as u32;
    }
    let mut latest = first_parent as u32;
    for parent in &mut parents {
        latest = latest.max(*parent);
        *parent = latest;
    }
    nodes.iter_mut().for_each(|node| *node = parents[*node as usize - first]);
}

fn lines(model: &LanguageModel, spellings: &[Slot], depth: usize, ngrams: Range<usize>) -> Vec<u8> {
    /// How many words ahead a spelling is fetched into the cache.
    const AHEAD: usize = 48;
    let length = depth + 1;
    // The n-grams' words, one n-gram after another. They are found from the last word back, a level at a time.
    let mut symbols = vec![0; ngrams.len() * length];
    let mut nodes: Vec<u32> = (ngrams.start as u32..ngrams.end as u32).collect();
    for (place, level) in model.levels[..length].iter().enumerate().rev() {
        let own = &level.symbols[..];
        symbols
            .chunks_exact_mut(length)
            .zip(&nodes)
            .for_each(|(words, &node)| words[place] = own[node as usize]);
        if place > 0 {
            parents_of(level, &mut nodes);
        }
    }
    let probabilities = &model.probabilities[depth][ngrams.clone()];
    let backoffs = model.backoffs.get(depth).map(|backoffs| &backoffs[ngrams]);
    let (mut text, mut digits) =
        (with_capacity(probabilities.len() * (26 + 8 * length)), zmij::Buffer::new());
    let mut backoff_writer = BackoffWriter::new();
    for (line, &probability) in probabilities.iter().enumerate() {
        // Rounding can leave a certain word just above zero, which KenLM refuses.
        text.extend_from_slice(digits.format_finite(finite(probability).min(0.0)).as_bytes());
        text.push(b'\t');
        for at in line * length..(line + 1) * length {
            symbols
                .get(at + AHEAD)
                .inspect(|&&later| prefetch(spellings.as_ptr().wrapping_add(later as usize)));
            if !spellings[symbols[at] as usize].append_to(&mut text) {
                let word = model.spelling(symbols[at]);
                text.grown_for(word.len() + 1).extend_from_slice(word.as_bytes());
                text.push(b' ');
            }
        }
        text.pop();
        text.push(if backoffs.is_some() { b'\t' } else { b'\n' });
        if let Some(backoffs) = backoffs {
            backoff_writer.append(finite(backoffs[line]), &mut text);
        }
    }
    text
}

fn finite(weight: f32) -> f32 {
    if weight.is_finite() { weight } else { IMPOSSIBLE }
}
