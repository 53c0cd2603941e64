//! A text's hidden vector: the mean of the input rows of its words, their character n-grams, and its word n-grams.
//!
//! A word stands for the same rows wherever it occurs, often for dozens. So each thread caches the sum of each
//! distinct word's rows, and a word that has been seen costs one look-up and one addition.

use std::ops::{ControlFlow, Range};

use fearless_simd::dispatch;

use super::dictionary::{Dictionary, END_OF_LINE, Token};
use super::matrix::add_rows;
use super::ngrams::hash;
use crate::Result;
use crate::runtime::{Grow, Job, Lazy};
use crate::simd::{self, AsciiSet};
use crate::store::Array;
use crate::text::{CLASSES, ClassTable, PieceBuffer, Pieces, slices};
use crate::vocab::{BLOCK, Key, Keys, NO_ID, PieceMap, Visitor, WordsBuilder};

/// A larger cache gains little.
const MOST_CACHE_BYTES: usize = 64 << 20;
/// What a word takes in the cache besides its sum.
const BYTES_PER_WORD: usize = 96;
/// In bytes. A longer word, such as a sentence of Chinese, seldom comes again.
const LONGEST_CACHED: usize = 64;
/// The n-grams that begin at this many places are added up together.
const STARTS_AT_ONCE: usize = 256;

/// The input side of a model.
pub(super) struct Embeddings {
    pub dictionary: Dictionary,
    pub table: Array<f32>,
    pub dimension: usize,
    /// Whether rows must be added one by one in fastText's order, which gives its very bits.
    pub keeps_order: bool,
}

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

/// Scratch space for adding up rows straight from the model.
#[derive(Default)]
struct RowAdder {
    marked: Vec<u8>,
    rows: Vec<u32>,
}

impl RowAdder {
    /// Adds a word's rows to `sum`, and returns their number. A label is no word, and gives `None`.
    fn add_word(
        &mut self,
        model: &Embeddings,
        word: &str,
        sum: &mut [f32],
        job: &Job,
    ) -> Result<Option<usize>> {
        let ngrams = &model.dictionary.ngrams;
        let Token::Word(own_row) = model.dictionary.look_up(word) else { return Ok(None) };
        let mut count = 0;
        if let Some(row) = own_row {
            add_rows(&model.table, &[row], sum);
            count += 1;
        }
        if ngrams.has_subwords() && word != END_OF_LINE {
            self.marked.clear();
            self.marked.grown_for(word.len() + 2).push(b'<');
            self.marked.extend_from_slice(word.as_bytes());
            self.marked.push(b'>');
            in_parts(self.marked.len(), job, |starts| {
                ngrams.push_subwords(&self.marked, starts, &mut self.rows);
                count += self.add_buckets(model, sum);
            })?;
        }
        Ok(Some(count))
    }

    /// Adds the rows of a text's word n-grams to `sum`, and returns their number.
    fn add_word_ngrams(
        &mut self,
        model: &Embeddings,
        hashes: &[u32],
        sum: &mut [f32],
        job: &Job,
    ) -> Result<usize> {
        let mut count = 0;
        in_parts(hashes.len(), job, |starts| {
            model.dictionary.ngrams.push_word_ngrams(hashes, starts, &mut self.rows);
            count += self.add_buckets(model, sum);
        })?;
        Ok(count)
    }

    /// Uses up the buckets that have been pushed on `rows`.
    fn add_buckets(&mut self, model: &Embeddings, sum: &mut [f32]) -> usize {
        model.dictionary.buckets_to_rows(&mut self.rows);
        add_rows(&model.table, &self.rows, sum);
        self.rows.drain(..).len()
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    Summed,
    /// A word whose rows are added each time that it occurs.
    #[default]
    NotSummed,
    Label,
    EndOfLine,
}

#[derive(Clone, Copy, Default)]
struct Cached {
    kind: Kind,
    /// How many rows went into its sum, which is row `sum_id` of `Sums::table`.
    row_count: u16,
    sum_id: u32,
    hash: u32,
    /// The word's id in `Sums::long_words`, or `NO_ID` for a short one.
    long_id: u32,
}

/// What the cache's entries refer to.
struct Sums {
    /// Its first row is zeros, and serves every word that has no rows.
    table: Vec<f32>,
    long_words: WordsBuilder,
}

impl Sums {
    fn new(dimension: usize) -> Sums {
        Sums { table: vec![0.0; dimension], long_words: WordsBuilder::default() }
    }
}

/// Looks up a block of words, and sums the rows of those that are new.
struct Summing<'a> {
    model: &'a Embeddings,
    job: &'a Job,
    adder: &'a mut RowAdder,
    sums: &'a mut Sums,
    found: &'a mut [Cached; BLOCK],
}

impl Visitor<Cached> for Summing<'_> {
    #[inline(never)]
    fn make(&mut self, key: Key, piece: &[u8]) -> Cached {
        let (model, table) = (self.model, &mut self.sums.table);
        if piece == END_OF_LINE.as_bytes() {
            return Cached { kind: Kind::EndOfLine, ..Cached::default() };
        }
        if piece.len() > LONGEST_CACHED || (model.keeps_order && model.dictionary.ngrams.has_subwords()) {
            return Cached { kind: Kind::NotSummed, ..Cached::default() };
        }
        let word = str::from_utf8(piece).expect("pieces are whole characters");
        let start = table.len();
        table.grown_for(model.dimension).resize(start + model.dimension, 0.0);
        let added = self.adder.add_word(model, word, &mut table[start..], self.job);
        let added = added.expect("only a long word looks for Ctrl-C");
        let row_count = added.unwrap_or(0) as u16;
        if row_count == 0 {
            table.truncate(start);
        }
        Cached {
            kind: if added.is_some() { Kind::Summed } else { Kind::Label },
            row_count,
            sum_id: if row_count == 0 { 0 } else { (start / model.dimension) as u32 },
            hash: if model.dictionary.ngrams.has_word_ngrams() { hash(word) } else { 0 },
            long_id: if key.is_short() { NO_ID } else { self.sums.long_words.push(word) },
        }
    }

    #[inline(always)]
    fn made_for(&self, cached: &Cached, piece: &[u8]) -> bool {
        // Equal keys have equal lengths, so if one of two such words is not summed, neither is the other.
        cached.kind == Kind::NotSummed || self.sums.long_words.bytes(cached.long_id) == piece
    }

    #[inline(always)]
    fn visit(&mut self, index: usize, cached: &mut Cached) {
        self.found[index] = *cached;
    }
}

/// The text that is being read.
struct Line {
    sum: Vec<f32>,
    row_count: usize,
    /// Of its words, if the model has word n-grams.
    hashes: Vec<u32>,
}

impl Line {
    fn add_word(&mut self, model: &Embeddings, word: &str, adder: &mut RowAdder, job: &Job) -> Result<()> {
        if let Some(row_count) = adder.add_word(model, word, &mut self.sum, job)? {
            self.row_count += row_count;
            if model.dictionary.ngrams.has_word_ngrams() {
                self.hashes.grown_for(1).push(hash(word));
            }
        }
        Ok(())
    }

    /// Adds the words up to the first that is not `Kind::Summed`, and returns their number.
    fn add_summed(&mut self, model: &Embeddings, words: &[Cached], sums: &Sums) -> usize {
        let (mut sum_ids, mut count) = ([0; BLOCK], 0);
        for (sum_id, word) in sum_ids.iter_mut().zip(words).take_while(|(_, word)| word.kind == Kind::Summed)
        {
            *sum_id = word.sum_id;
            self.row_count += usize::from(word.row_count);
            count += 1;
        }
        add_rows(&sums.table, &sum_ids[..count], &mut self.sum);
        if model.dictionary.ngrams.has_word_ngrams() {
            self.hashes.grown_for(count).extend(words[..count].iter().map(|word| word.hash));
        }
        count
    }
}

/// Makes the hidden vectors of one thread's texts, always for the same model. After an error it must be dropped.
pub(super) struct Averager {
    pieces: PieceBuffer,
    keys: Keys,
    cache: PieceMap<Cached>,
    sums: Sums,
    found: [Cached; BLOCK],
    adder: RowAdder,
    line: Line,
}

impl Averager {
    pub fn new(model: &Embeddings) -> Averager {
        let (pieces, keys, adder) = Default::default();
        Averager {
            pieces,
            keys,
            cache: PieceMap::with_capacity(0),
            sums: Sums::new(model.dimension),
            found: [Cached::default(); BLOCK],
            adder,
            line: Line { sum: vec![0.0; model.dimension], row_count: 0, hashes: Vec::new() },
        }
    }

    /// Whether a long text has left large buffers behind.
    pub fn is_bloated(&self) -> bool {
        self.pieces
            .text
            .with_padding()
            .len()
            .max(self.adder.marked.capacity())
            .max(self.line.hashes.capacity())
            > 1 << 20
    }

    /// The hidden vector of the text that `parts` make with spaces between them. It is zeros if the text has no rows.
    pub fn mean<'a>(
        &mut self,
        model: &Embeddings,
        parts: impl Iterator<Item = &'a str>,
        job: &Job,
    ) -> Result<&[f32]> {
        self.line.sum.fill(0.0);
        self.line.hashes.clear();
        self.line.row_count = 0;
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
        line.add_word(model, END_OF_LINE, &mut self.adder, job)?;
        line.row_count += self.adder.add_word_ngrams(model, &line.hashes, &mut line.sum, job)?;
        let share = (1.0 / line.row_count.max(1) as f64) as f32;
        line.sum.iter_mut().for_each(|total| *total *= share);
        Ok(&line.sum)
    }

    /// Breaks at the word `</s>`, where fastText stops reading a line.
    fn add_words(&mut self, model: &Embeddings, text: &str, job: &Job) -> Result<ControlFlow<()>> {
        let Averager { pieces, keys, cache, sums, found, adder, line } = self;
        if cache.len() * BYTES_PER_WORD + size_of_val(&sums.table[..])
            > MOST_CACHE_BYTES.min(job.cache_bytes())
        {
            cache.clear();
            *sums = Sums::new(model.dimension);
        }
        for block in find_words(text, pieces).chunks(BLOCK) {
            cache.visit_all(block, keys, &mut Summing { model, job, adder, sums, found });
            let mut at = 0;
            while at < block.len() {
                match found[at].kind {
                    Kind::Summed => {
                        at += line.add_summed(model, &found[at..block.len()], sums);
                        continue;
                    }
                    Kind::NotSummed => {
                        line.add_word(
                            model,
                            &text[block.starts[at] as usize..block.ends[at] as usize],
                            adder,
                            job,
                        )?;
                    }
                    Kind::Label => {}
                    Kind::EndOfLine => return Ok(ControlFlow::Break(())),
                }
                at += 1;
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
