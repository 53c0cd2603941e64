//! A language model: a trie of n-grams, each with its probability and its weight as a context.

use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::sums::Tables;
use crate::Result;
use crate::ngram::{FIRST_WORD, Level, Lexicon, MAX_ORDER, UNKNOWN_WORD};
use crate::runtime::{Job, Lazy};
use crate::segmenter::AnySegmenter;
use crate::simd::prefetch;
use crate::store::{Array, Reader, Stored, Writer};
use crate::text::Sentences;
use crate::text::spacing::Spacing;
use crate::vocab::{NO_ID, Words};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Smoothing {
    KneserNey,
    Mle,
    AddK,
    StupidBackoff,
    /// Whatever the file's maker used.
    Arpa,
    /// An interpolation of other models.
    Mix,
}

impl Smoothing {
    /// Whether a model that has an n-gram is certain to have its suffix. Another tool's need not.
    pub(super) fn has_all_suffixes(self) -> bool {
        !matches!(self, Smoothing::Arpa | Smoothing::Mix)
    }
}

pub struct LanguageModel {
    pub(super) segmenter: AnySegmenter,
    pub(super) sentences: Sentences,
    /// Without it, generated text is spaced by fixed rules.
    pub(super) spacing: Option<Spacing>,
    pub(super) words: Words,
    pub(super) smoothing: Smoothing,
    pub(super) levels: Vec<Level>,
    /// By level, as log10, like every weight here.
    pub(super) probabilities: Vec<Array<f32>>,
    /// For every level but the last. With add-k, this is the whole probability of a word that never followed.
    pub(super) backoffs: Vec<Array<f32>>,
    /// For stupid backoff, the cost of each step back; for add-k, every word's probability after an unseen context.
    pub(super) constant: f32,
    /// The symbol of the word `<unk>`; without that word, 0.
    pub(super) unknown: u32,
    pub(super) cache: Cache,
}

#[derive(Default)]
pub(super) struct Cache {
    pub likeliest_first: Lazy<Vec<u32>>,
    /// This lock is only ever tried, since a forked child could inherit it held and wait for ever.
    pub tables: Mutex<Tables>,
}

/// The words so far, as far as the model remembers them.
#[derive(Clone, Copy)]
pub struct Context {
    /// For each length, the node of the last that many words, or `NO_ID`. The empty context is node 0.
    pub(super) nodes: [u32; MAX_ORDER],
    pub(super) length: usize,
}

impl Context {
    pub const EMPTY: Context = Context { nodes: [0; MAX_ORDER], length: 0 };
}

pub(super) fn unknown_symbol(words: &Words) -> u32 {
    words.iter().position(|word| word == UNKNOWN_WORD).map_or(0, |id| id as u32 + FIRST_WORD)
}

impl LanguageModel {
    pub fn segmenter(&self) -> &AnySegmenter {
        &self.segmenter
    }

    pub fn words(&self) -> &Words {
        &self.words
    }

    pub fn smoothing(&self) -> Smoothing {
        self.smoothing
    }

    #[inline]
    pub fn order(&self) -> usize {
        self.levels.len()
    }

    pub fn unknown(&self) -> u32 {
        self.unknown
    }

    /// The number of n-grams of each length. When `<unk>` is a word, symbol 0 is unused and is not counted.
    pub fn sizes(&self) -> Vec<usize> {
        self.levels
            .iter()
            .enumerate()
            .map(|(depth, level)| level.size() - usize::from(depth == 0 && self.unknown != 0))
            .collect()
    }

    pub fn symbol(&self, word: &str) -> Option<u32> {
        Some(self.segmenter.look_up(&self.words, word)? + FIRST_WORD)
    }

    #[inline]
    pub fn lexicon(&self) -> Lexicon<'_> {
        Lexicon { segmenter: &self.segmenter, words: &self.words, unknown: self.unknown }
    }

    pub fn spelling(&self, symbol: u32) -> &str {
        symbol
            .checked_sub(FIRST_WORD)
            .map_or_else(|| [UNKNOWN_WORD, "<s>", "</s>"][symbol as usize], |id| self.words.get(id))
    }

    /// The context after `symbols`, all of which must be in the model's vocabulary.
    pub fn context(&self, symbols: &[u32]) -> Context {
        let mut context = Context::EMPTY;
        symbols[symbols.len().saturating_sub(self.order() - 1)..]
            .iter()
            .for_each(|&symbol| self.push(&mut context, symbol));
        context
    }

    /// The n-gram of the last `length` words and `symbol`.
    #[inline]
    pub(super) fn extended(&self, context: &Context, length: usize, symbol: u32) -> u32 {
        match context.nodes[length] {
            _ if length == 0 => symbol,
            NO_ID => NO_ID,
            node => self.levels[length].child(node as usize, symbol).map_or(NO_ID, |child| child as u32),
        }
    }

    pub fn push(&self, context: &mut Context, symbol: u32) {
        self.push_with(context, |context, length| self.extended(context, length, symbol));
    }

    #[inline(always)]
    pub(super) fn push_with(&self, context: &mut Context, extended: impl Fn(&Context, usize) -> u32) {
        context.length = (context.length + 1).min(self.order() - 1);
        for length in (0..context.length).rev() {
            context.nodes[length + 1] = extended(context, length);
        }
    }

    /// A decoder's state: the context's nodes, for as many of the last words as can still matter.
    #[inline]
    pub fn state<'a>(&self, context: &'a Context) -> &'a [u32] {
        let counts_all = matches!(self.smoothing, Smoothing::AddK | Smoothing::StupidBackoff);
        let memory = (1..=context.length).rfind(|&length| counts_all || context.nodes[length] != NO_ID);
        &context.nodes[1..=memory.unwrap_or(0)]
    }

    /// Adds the next node of a `state` to the context that is being rebuilt from it. False if it cannot be ours.
    #[inline]
    pub fn restore(&self, context: &mut Context, node: u32) -> bool {
        let is_ours = context.length + 1 < self.order()
            && (node == NO_ID || (node as usize) < self.levels[context.length].size());
        if is_ours {
            context.length += 1;
            context.nodes[context.length] = node;
            if node != NO_ID {
                let level = &self.levels[context.length];
                level.prefetch_children(&level.children(node as usize));
            }
        }
        is_ours
    }

    /// Starts loading what the next word will need of the context of this length and node.
    #[inline(always)]
    pub(super) fn prefetch_context(&self, length: usize, node: u32) {
        if length < self.order() {
            // Node 0 stands in for a missing one, which spares a branch.
            let node = std::hint::select_unpredictable(node == NO_ID, 0, node);
            self.levels[length].prefetch_parent(node);
            prefetch(self.backoffs[length - 1].as_ptr().wrapping_add(node as usize));
        }
    }

    /// `score` and then `push`, with each n-gram looked up once.
    #[inline]
    pub fn advance(&self, context: &mut Context, symbol: u32) -> f32 {
        let (mut score, mut shorter) = (self.probabilities[0][symbol as usize], symbol);
        self.prefetch_context(1, symbol);
        for length in 1..=context.length {
            let is_possible = shorter != NO_ID || !self.smoothing.has_all_suffixes();
            let node = if is_possible { self.extended(context, length, symbol) } else { NO_ID };
            self.prefetch_context(length + 1, node);
            score = match node {
                NO_ID => self.after_miss(score, self.step_back(length, context.nodes[length])),
                node => self.probabilities[length][node as usize],
            };
            context.nodes[length] = std::mem::replace(&mut shorter, node);
        }
        if context.length + 1 < self.order() {
            context.length += 1;
            context.nodes[context.length] = shorter;
        }
        score
    }

    /// A word's log10 probability.
    pub fn score(&self, context: &Context, symbol: u32) -> f32 {
        (1..=context.length).fold(self.probabilities[0][symbol as usize], |score, length| {
            match self.extended(context, length, symbol) {
                NO_ID => self.after_miss(score, self.step_back(length, context.nodes[length])),
                node => self.probabilities[length][node as usize],
            }
        })
    }

    /// The score of a word that has not followed a context, given its score after the next shorter one.
    #[inline(always)]
    pub(super) fn after_miss(&self, shorter: f32, cost: f32) -> f32 {
        if self.smoothing == Smoothing::AddK { cost } else { shorter + cost }
    }

    /// The log10 backoff weight that a word pays for never having followed this context.
    #[inline(always)]
    pub(super) fn step_back(&self, length: usize, node: u32) -> f32 {
        if node == NO_ID {
            self.constant
        } else {
            self.cost_of_context(self.backoffs[length - 1][node as usize])
        }
    }

    #[inline(always)]
    pub(super) fn cost_of_context(&self, backoff: f32) -> f32 {
        if self.smoothing == Smoothing::StupidBackoff { self.constant } else { backoff }
    }

    /// Builds the word index now, so that the first query is as quick as the rest.
    pub(super) fn ready(self) -> Self {
        self.words.build_index();
        self
    }
}

impl Stored for LanguageModel {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        self.segmenter.write(writer);
        self.words.write(writer);
        self.sentences.write(writer);
        self.spacing.iter().for_each(|spacing| spacing.write(writer));
        writer.setting("smoothing", &self.smoothing);
        writer.array("constant", std::slice::from_ref(&self.constant));
        Level::write_all(&self.levels, writer);
        for (name, arrays) in [("probabilities", &self.probabilities), ("backoffs", &self.backoffs)] {
            arrays
                .iter()
                .zip(1..)
                .for_each(|(array, length)| writer.array(&format!("{length}.{name}"), array));
        }
    }

    fn read(reader: &Reader, job: &Job) -> Result<LanguageModel> {
        let words = Words::read(reader, job)?;
        let levels = Level::read_all(words.len() + FIRST_WORD as usize, reader, job)?;
        let weights = |name: &str, levels: &[Level]| -> Result<Vec<Array<f32>>> {
            let of_level = |(level, length): (&Level, usize)| {
                let array: Array<f32> = reader.array(&format!("{length}.{name}"))?;
                reader.require(array.len() == level.size(), "weights for every n-gram").map(|()| array)
            };
            levels.iter().zip(1..).map(of_level).collect()
        };
        Ok(LanguageModel {
            segmenter: AnySegmenter::read(reader, job)?,
            sentences: Sentences::read(reader)?,
            spacing: Spacing::read(reader)?,
            smoothing: reader.setting("smoothing")?,
            probabilities: weights("probabilities", &levels)?,
            backoffs: weights("backoffs", &levels[..levels.len() - 1])?,
            constant: *reader
                .slice("constant")?
                .first()
                .ok_or_else(|| reader.damaged("its constant is missing"))?,
            unknown: unknown_symbol(&words),
            cache: Cache::default(),
            words,
            levels,
        }
        .ready())
    }
}
