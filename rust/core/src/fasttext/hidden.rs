//! A text's hidden vector: the mean of the input rows of its words, their character n-grams, and its word n-grams.

use std::ops::{ControlFlow, Range};

use fearless_simd::dispatch;

use super::cache::{Cached, Kind, WordCache};
use super::dictionary::Token;
use super::input::InputLayer;
use super::matrix::add_rows;
use super::ngrams::{END_OF_LINE, hash};
use crate::Result;
use crate::runtime::{Grow, Job, Lazy};
use crate::simd::{self, AsciiSet};
use crate::text::{CLASSES, ClassTable, PieceBuffer, Pieces, slices};
use crate::vocab::BLOCK;

/// The n-grams that begin at this many places are added up together.
const STARTS_AT_ONCE: usize = 256;
/// A buffer that has grown to more items than this is not worth keeping between calls.
const LARGEST_KEPT_BUFFER: usize = 1 << 20;

fn is_separator(character: char) -> bool {
    matches!(character, '\0' | '\t'..='\r' | ' ')
}

fn find_words<'a>(text: &str, buffer: &'a mut PieceBuffer) -> Pieces<'a> {
    const WORD: usize = 0;
    const SEPARATORS: [AsciiSet; CLASSES] = {
        let mut sets = [AsciiSet::EMPTY; CLASSES];
        sets[1] = AsciiSet::of(&[(0, 0), (b'\t', b'\r'), (b' ', b' ')]);
        sets
    };
    static NO_OTHERS: Lazy<ClassTable> = Lazy::new();
    buffer.text.set(text);
    dispatch!(simd::level(), simd => buffer.find_runs(simd, WORD, NO_OTHERS.get(ClassTable::default), &SEPARATORS));
    buffer.pieces()
}

/// Places from 0 to `length`, a few at a time, with a look for Ctrl-C between them.
fn in_parts(length: usize, job: &Job, mut visit: impl FnMut(Range<usize>)) -> Result<()> {
    for first in (0..length).step_by(STARTS_AT_ONCE) {
        if first > 0 {
            job.check()?;
        }
        visit(first..length.min(first + STARTS_AT_ONCE));
    }
    Ok(())
}

/// The sum of a text's rows so far.
#[derive(Default)]
struct Line {
    sum: Vec<f32>,
    row_count: usize,
    /// Of its words, if the model has word n-grams.
    hashes: Vec<u32>,
    /// Scratch space.
    marked: Vec<u8>,
    buckets: Vec<u32>,
    rows: Vec<u32>,
}

impl Line {
    fn restart(&mut self, model: &InputLayer) {
        self.sum.clear();
        self.sum.resize(model.dimension, 0.0);
        self.hashes.clear();
        self.row_count = 0;
    }

    /// Adds the words up to the first that is not `Kind::Summed`, and returns their number.
    fn add_summed(&mut self, model: &InputLayer, words: &[Cached], sums: &[f32]) -> usize {
        let words = &words[..words.iter().take_while(|word| word.kind == Kind::Summed).count()];
        self.rows.extend(words.iter().map(|word| word.sum_id));
        add_rows(sums, &self.rows, &mut self.sum);
        self.rows.clear();
        self.row_count += words.iter().map(|word| usize::from(word.row_count)).sum::<usize>();
        if model.dictionary.ngrams.has_word_ngrams() {
            self.hashes.grown_for(words.len()).extend(words.iter().map(|word| word.hash));
        }
        words.len()
    }

    /// Adds a word's rows one by one.
    fn add_word(&mut self, model: &InputLayer, word: &str, job: &Job) -> Result<()> {
        let dictionary = &model.dictionary;
        let Token::Word(own_row) = dictionary.token(word, dictionary.entries.id(word)) else { return Ok(()) };
        if dictionary.ngrams.has_word_ngrams() {
            self.hashes.grown_for(1).push(hash(word));
        }
        if let Some(row) = own_row {
            model.add_rows(&[row], &mut self.sum);
            self.row_count += 1;
        }
        model.dictionary.ngrams.mark(word, &mut self.marked);
        in_parts(self.marked.len(), job, |starts| {
            model.push_subwords(&self.marked, starts, &mut self.buckets);
            self.add_buckets(model);
        })
    }

    fn add_word_ngrams(&mut self, model: &InputLayer, job: &Job) -> Result<()> {
        in_parts(self.hashes.len(), job, |starts| {
            model.dictionary.ngrams.push_word_ngrams(&self.hashes, starts, &mut self.buckets);
            self.add_buckets(model);
        })
    }

    /// Adds the rows of `buckets`, and empties it.
    fn add_buckets(&mut self, model: &InputLayer) {
        model.dictionary.push_rows(&self.buckets, &mut self.rows);
        model.add_rows(&self.rows, &mut self.sum);
        self.row_count += self.rows.len();
        self.buckets.clear();
        self.rows.clear();
    }
}

/// Makes the hidden vectors of one thread's texts, always for the same model. After an error it must be dropped.
pub(super) struct Averager {
    pieces: PieceBuffer,
    cache: WordCache,
    may_sum_words: bool,
    line: Line,
}

impl Averager {
    /// If it `keeps_order`, rows are added in fastText's order, which gives fastText's very bits.
    pub fn new(model: &InputLayer, keeps_order: bool) -> Averager {
        // Without character n-grams, a word's sum is its one row.
        let may_sum_words = !(keeps_order && model.dictionary.ngrams.has_subwords());
        Averager {
            pieces: PieceBuffer::default(),
            cache: WordCache::new(model),
            may_sum_words,
            line: Line::default(),
        }
    }

    /// Whether a long text or word has left large buffers behind.
    pub fn is_bloated(&self) -> bool {
        let sizes =
            [self.line.marked.capacity(), self.line.hashes.capacity(), self.pieces.text.with_padding().len()];
        sizes.iter().any(|&size| size > LARGEST_KEPT_BUFFER)
    }

    /// The hidden vector of the text that `parts` make with spaces between them. It is zeros if the text has no rows.
    pub fn mean<'a>(
        &mut self,
        model: &InputLayer,
        parts: impl Iterator<Item = &'a str>,
        job: &Job,
    ) -> Result<&[f32]> {
        self.line.restart(model);
        for (index, slice) in
            parts.flat_map(|part| slices(part, |before, _| is_separator(before))).enumerate()
        {
            if index > 0 {
                job.check()?;
            }
            if self.add_words(model, slice, job)?.is_break() {
                break;
            }
        }
        let line = &mut self.line;
        line.add_word(model, END_OF_LINE, job)?;
        line.add_word_ngrams(model, job)?;
        let share = (1.0 / line.row_count.max(1) as f64) as f32;
        line.sum.iter_mut().for_each(|total| *total *= share);
        Ok(&line.sum)
    }

    /// Breaks at the word `</s>`, where fastText stops reading a line.
    fn add_words(&mut self, model: &InputLayer, text: &str, job: &Job) -> Result<ControlFlow<()>> {
        let Averager { pieces, cache, may_sum_words, line } = self;
        for block in find_words(text, pieces).chunks(BLOCK) {
            cache.clear_if_full(model, job);
            cache.look_up(model, text, block, *may_sum_words);
            let mut at = 0;
            while at < block.len() {
                at += match cache.found[at].kind {
                    Kind::Summed => line.add_summed(model, &cache.found[at..], &cache.sums),
                    Kind::NotSummed => {
                        line.add_word(model, &text[block.starts[at] as usize..block.ends[at] as usize], job)?;
                        1
                    }
                    Kind::Label => 1,
                    Kind::EndOfLine => return Ok(ControlFlow::Break(())),
                };
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
