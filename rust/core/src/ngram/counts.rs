//! How often each n-gram occurs, for every length up to an order.

use std::cmp::Reverse;

use super::{END, FIRST_WORD, Level, Lexicon, MAX_ORDER, Numbers, START, build};
use crate::corpus::Source;
use crate::runtime::{Grow, Job, collected, zeroed};
use crate::segmenter::AnySegmenter;
use crate::store::{Reader, Stored, Writer};
use crate::text::Sentences;
use crate::text::spacing::SpacingCounts;
use crate::vocab::{IdCorpus, Rows, Words};
use crate::{Result, ensure};

pub struct NgramCounts {
    pub(super) segmenter: AnySegmenter,
    pub(super) words: Words,
    /// Unigrams first, with an entry for every symbol.
    pub levels: Vec<Level>,
    pub counts: Vec<Numbers>,
    pub sentences: Sentences,
    pub spacing: Option<SpacingCounts>,
}

impl NgramCounts {
    /// `None` if the texts have no words. If they turn out to be token lists, the counts keep `for_token_lists` as
    /// their way to read texts later.
    pub fn count(
        source: &mut dyn Source,
        for_strings: (AnySegmenter, Sentences),
        for_token_lists: (AnySegmenter, Sentences),
        order: usize,
        job: &Job,
    ) -> Result<Option<NgramCounts>> {
        ensure!((1..=MAX_ORDER).contains(&order), Input, "order must be from 1 to {MAX_ORDER}, not {order}");
        let read = if order == 1 { IdCorpus::count } else { IdCorpus::read };
        let corpus = read(source, for_strings.0.as_dyn(), Rows::Sentences(for_strings.1), job)?;
        if corpus.words.is_empty() {
            return Ok(None);
        }
        let (levels, counts) = build::levels(&corpus, order, job)?.into_iter().unzip();
        let (segmenter, sentences) = if corpus.is_tokenized { for_token_lists } else { for_strings };
        Ok(Some(NgramCounts {
            segmenter,
            words: corpus.words,
            levels,
            counts,
            sentences,
            spacing: corpus.spacing,
        }))
    }

    pub fn segmenter(&self) -> &AnySegmenter {
        &self.segmenter
    }

    pub fn order(&self) -> usize {
        self.levels.len()
    }

    pub fn words(&self) -> &Words {
        &self.words
    }

    /// An unknown word is symbol 0, which no n-gram has.
    #[inline]
    pub fn lexicon(&self) -> Lexicon<'_> {
        Lexicon { segmenter: &self.segmenter, words: &self.words, unknown: 0 }
    }

    #[inline]
    fn find(&self, symbols: &[u32]) -> Option<usize> {
        let Some((&first, rest)) = symbols.split_first() else { return Some(0) };
        // A unigram's index is its symbol.
        let unigram = Some(first as usize).filter(|&index| index < self.levels[0].size())?;
        let levels = self.levels.get(1..symbols.len())?;
        levels.iter().zip(rest).try_fold(unigram, |parent, (level, &symbol)| level.child(parent, symbol))
    }

    #[inline]
    pub fn get(&self, symbols: &[u32]) -> u64 {
        self.find(symbols)
            .filter(|_| !symbols.is_empty())
            .map_or(0, |index| self.counts[symbols.len() - 1].get(index))
    }

    /// The `limit` symbols that most often follow `context`, with their counts. Ties go by the words.
    pub fn successors(&self, context: &[u32], limit: usize) -> Vec<(u32, u64)> {
        let Some((parent, level)) = self.find(context).zip(self.levels.get(context.len())) else {
            return Vec::new();
        };
        let counted =
            level.children(parent).map(|at| (level.symbols[at], self.counts[context.len()].get(at)));
        let mut found: Vec<_> = counted.filter(|&(symbol, _)| symbol >= END).collect();
        found.sort_by_key(|&(_, count)| Reverse(count));
        found.truncate(limit);
        found
    }

    /// The index and count of each n-gram that has no sentence boundary in it, in the order of its words.
    pub fn plain(&self, length: usize) -> Result<impl Iterator<Item = (usize, u64)>> {
        let order = self.order();
        ensure!((1..=order).contains(&length), Input, "n must be from 1 to the order, {order}, not {length}");
        // The n-grams that open with `START` come first, and `END` can only be last.
        const { assert!(START < FIRST_WORD && END < FIRST_WORD) };
        let first = self.levels[1..length]
            .iter()
            .fold(FIRST_WORD as usize, |first, level| level.starts[first] as usize);
        let level = &self.levels[length - 1];
        let indices = (first..).zip(&level.symbols[first..]).filter(|&(_, &symbol)| symbol >= FIRST_WORD);
        Ok(indices.map(move |(index, _)| (index, self.counts[length - 1].get(index))))
    }

    /// The most frequent plain n-grams, as word ids, `length` after `length`, and their counts. Ties go by
    /// the words.
    pub fn most_common(&self, limit: usize, length: usize, job: &Job) -> Result<(Vec<u32>, Vec<u64>)> {
        let mut best = Vec::new();
        let mut lowest = 0;
        for (index, count) in self.plain(length)? {
            if count > lowest {
                best.grown_for(1).push((Reverse(count), index));
            }
            if best.len() > limit.saturating_mul(2).max(1 << 12) {
                lowest = best.select_nth_unstable(limit).1.0.0;
                best.truncate(limit);
            }
        }
        // Most n-grams occur once. Those come last, and are in order already unless some were dropped.
        let ones = collected(best.iter().copied().filter(|&(Reverse(count), _)| count == 1 && lowest == 0));
        best.retain(|&(Reverse(count), _)| count > 1 || lowest > 0);
        job.sort_by(&mut best, Ord::cmp)?;
        best.extend(ones);
        best.truncate(limit);
        let counts = collected(best.iter().map(|&(Reverse(count), _)| count));
        let indices = collected(best.iter().map(|&(_, index)| index));
        Ok((self.spell(&indices, length, job)?, counts))
    }

    /// As `most_common`, for all that occur at least `min_count` times, in the order of their words.
    pub fn at_least(&self, min_count: u64, length: usize, job: &Job) -> Result<(Vec<u32>, Vec<u64>)> {
        let (mut indices, mut counts) = (Vec::new(), Vec::new());
        for (index, count) in self.plain(length)?.filter(|&(_, count)| count >= min_count) {
            indices.grown_for(1).push(index);
            counts.grown_for(1).push(count);
        }
        Ok((self.spell(&indices, length, job)?, counts))
    }

    fn spell(&self, indices: &[usize], length: usize, job: &Job) -> Result<Vec<u32>> {
        let mut ids = zeroed(indices.len() * length);
        job.map(ids.chunks_mut(length << 12).zip(indices.chunks(1 << 12)), |(ids, indices)| {
            let mut parents = [0; MAX_ORDER];
            for (ids, &(mut index)) in ids.chunks_mut(length).zip(indices) {
                for ((id, level), parent) in ids.iter_mut().zip(&self.levels).zip(&mut parents).rev() {
                    *id = level.symbols[index].saturating_sub(FIRST_WORD);
                    *parent = level.parent_near(index, *parent);
                    index = *parent;
                }
            }
            Ok(())
        })?;
        Ok(ids)
    }
}

impl Stored for NgramCounts {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        self.segmenter.write(writer);
        self.words.write(writer);
        self.sentences.write(writer);
        self.spacing.iter().for_each(|spacing| spacing.write(writer));
        Level::write_all(&self.levels, writer);
        self.counts
            .iter()
            .zip(1..)
            .for_each(|(counts, length)| counts.write(&format!("{length}.counts"), writer));
    }

    fn read(reader: &Reader, job: &Job) -> Result<NgramCounts> {
        let words = Words::read(reader, job)?;
        let levels = Level::read_all(words.len() + FIRST_WORD as usize, reader, job)?;
        let counts = (1..=levels.len())
            .map(|length| Numbers::read(&format!("{length}.counts"), reader))
            .collect::<Result<Vec<_>>>()?;
        let fit = !words.is_empty()
            && levels.iter().zip(&counts).all(|(level, counts)| level.size() == counts.len());
        reader.require(fit, "a count for every n-gram")?;
        reader.require(words.iter().is_sorted_by(|a, b| a < b), "its words in order")?;
        reader.require(
            (0..words.len()).all(|id| counts[0].get(id + FIRST_WORD as usize) > 0),
            "only words that occur",
        )?;
        let (sentences, spacing) = (Sentences::read(reader)?, SpacingCounts::read(reader)?);
        Ok(NgramCounts {
            segmenter: AnySegmenter::read(reader, job)?,
            words,
            levels,
            counts,
            sentences,
            spacing,
        })
    }
}
