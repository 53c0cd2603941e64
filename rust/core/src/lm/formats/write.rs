//! Writes ARPA as KenLM reads it.

use std::ops::Range;
use std::path::Path;

use super::note::Note;
use super::{IMPOSSIBLE, SEPARATORS};
use crate::corpus::write_file;
use crate::lm::{LanguageModel, Smoothing};
use crate::runtime::Job;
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
    write_file(path, |output| {
        if let Some(note) = Note::of(&model.segmenter) {
            output(note.line().as_bytes())?;
        }
        output(b"\\data\\\n")?;
        sizes
            .iter()
            .zip(1..)
            .try_for_each(|(size, length)| output(format!("ngram {length}={size}\n").as_bytes()))?;
        for (depth, level) in model.levels.iter().enumerate() {
            output(format!("\n\\{}-grams:\n", depth + 1).as_bytes())?;
            let mut tasks = (level.size() - sizes[depth]..level.size()).step_by(LINES_PER_TASK);
            let format = |(): &mut (), first: usize| {
                job.advance(LINES_PER_TASK as u64);
                Ok(lines(model, depth, first..level.size().min(first + LINES_PER_TASK)))
            };
            job.pipeline(|| Ok(tasks.next()), |_| (), format, |text| output(text.as_bytes()))?;
        }
        output(b"\n\\end\\\n")
    })
}

fn lines(model: &LanguageModel, depth: usize, ngrams: Range<usize>) -> String {
    let (levels, mut text, mut digits) = (&model.levels[..=depth], String::new(), ryu::Buffer::new());
    // The n-gram's prefix at each level.
    let mut path = vec![ngrams.start; depth + 1];
    (0..depth).rev().for_each(|level| path[level] = levels[level + 1].parent(path[level + 1]));
    for at in ngrams {
        path[depth] = at;
        for level in (0..depth).rev() {
            while levels[level + 1].children(path[level]).end <= path[level + 1] {
                path[level] += 1;
            }
        }
        // Rounding can leave a certain word just above zero, which KenLM refuses.
        text.push_str(digits.format(finite(model.probabilities[depth][at]).min(0.0)));
        for (place, (level, &node)) in levels.iter().zip(&path).enumerate() {
            text.push(if place == 0 { '\t' } else { ' ' });
            text.push_str(model.spelling(level.symbols[node]));
        }
        if let Some(backoffs) = model.backoffs.get(depth) {
            text.push('\t');
            text.push_str(digits.format(finite(backoffs[at])));
        }
        text.push('\n');
    }
    text
}

fn finite(weight: f32) -> f32 {
    if weight.is_finite() { weight } else { IMPOSSIBLE }
}
