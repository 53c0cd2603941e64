//! A numbered list of words in two flat arrays.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::sync::Arc;

use super::NO_ID;
use super::key::Key;
use super::map::{BLOCK, Keys, PieceMap};
use crate::Result;
use crate::runtime::{Grow, Job, Lazy, filled, split_lengths, with_capacity, zeroed};
use crate::store::{Array, Reader, Stored, Writer};
use crate::text::Pieces;

/// Words as bytes that nobody has checked yet, such as those of `Pieces`. Only `finish` makes text of them.
pub(super) struct WordBytes {
    text: Vec<u8>,
    offsets: Vec<u64>,
}

impl Default for WordBytes {
    fn default() -> Self {
        WordBytes { text: Vec::new(), offsets: vec![0] }
    }
}

impl WordBytes {
    /// Returns the word's id.
    #[inline]
    pub fn push(&mut self, word: &[u8]) -> u32 {
        let id = self.len();
        assert!(id < i32::MAX as usize, "more than 2^31 distinct words");
        self.text.grown_for(word.len()).extend_from_slice(word);
        self.offsets.grown_for(1).push(self.text.len() as u64);
        id as u32
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn get(&self, id: u32) -> &[u8] {
        &self.text[self.offsets[id as usize] as usize..self.offsets[id as usize + 1] as usize]
    }

    pub fn append(&mut self, other: &WordBytes) {
        assert!(self.len() + other.len() <= i32::MAX as usize, "more than 2^31 distinct words");
        let base = self.text.len() as u64;
        self.text.grown_for(other.text.len()).extend_from_slice(&other.text);
        self.offsets.grown_for(other.len()).extend(other.offsets[1..].iter().map(|offset| base + offset));
    }

    /// The words of all the parts in turn, copied on all threads.
    pub fn joined(parts: &[&WordBytes], job: &Job) -> Result<WordBytes> {
        let (sizes, lengths) =
            (parts.iter().map(|part| part.text.len()), parts.iter().map(|part| part.len()));
        let count: usize = lengths.clone().sum();
        assert!(count <= i32::MAX as usize, "more than 2^31 distinct words");
        let mut all = WordBytes { text: zeroed(sizes.clone().sum()), offsets: zeroed(count + 1) };
        let bases = sizes.clone().scan(0, |total, size| Some(std::mem::replace(total, *total + size as u64)));
        let places = split_lengths(&mut all.text, sizes)
            .into_iter()
            .zip(split_lengths(&mut all.offsets[1..], lengths));
        job.map(parts.iter().zip(bases).zip(places), |((part, base), (text, ends))| {
            text.copy_from_slice(&part.text);
            ends.iter_mut().zip(&part.offsets[1..]).for_each(|(end, own)| *end = base + own);
            Ok(())
        })?;
        Ok(all)
    }

    pub fn finish(self) -> Words {
        Words::checked(self.text.into(), self.offsets.into()).expect("words are whole characters")
    }
}

/// A list of words that is still growing. It takes only strings, so it can give them back unchecked.
#[derive(Default)]
pub struct WordsBuilder(WordBytes);

impl WordsBuilder {
    /// Returns the word's id.
    #[inline]
    pub fn push(&mut self, word: &str) -> u32 {
        self.0.push(word.as_bytes())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn bytes(&self, id: u32) -> &[u8] {
        self.0.get(id)
    }

    #[inline]
    pub fn get(&self, id: u32) -> &str {
        // SAFETY: each word was pushed as a str.
        unsafe { str::from_utf8_unchecked(self.bytes(id)) }
    }

    pub fn append(&mut self, other: &WordsBuilder) {
        self.0.append(&other.0);
    }

    /// The words of all the parts in turn, copied on all threads.
    pub fn joined(parts: &[WordsBuilder], job: &Job) -> Result<WordsBuilder> {
        WordBytes::joined(&Vec::from_iter(parts.iter().map(|part| &part.0)), job).map(WordsBuilder)
    }

    pub fn finish(self) -> Words {
        self.0.finish()
    }
}

/// Clones share everything.
#[derive(Clone)]
pub struct Words {
    text: Array<u8>,
    offsets: Array<u64>,
    index: Arc<Lazy<PieceMap<u32>>>,
}

impl Words {
    fn checked(text: Array<u8>, offsets: Array<u64>) -> Option<Words> {
        let whole = simdutf8::basic::from_utf8(&text).ok()?;
        let valid = offsets.first() == Some(&0)
            && offsets.len() <= i32::MAX as usize
            && offsets.is_sorted()
            && offsets
                .iter()
                .all(|&offset| usize::try_from(offset).is_ok_and(|at| whole.is_char_boundary(at)));
        valid.then(|| Words { text, offsets, index: Arc::default() })
    }

    /// `None` unless every word is UTF-8.
    pub fn from_utf8<'a>(words: impl Iterator<Item = &'a [u8]>) -> Option<Words> {
        let mut all = WordBytes::default();
        words.for_each(|word| _ = all.push(word));
        Words::checked(all.text.into(), all.offsets.into())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, id: u32) -> &str {
        let offsets = &*self.offsets;
        let bytes = &self.text[offsets[id as usize] as usize..offsets[id as usize + 1] as usize];
        // SAFETY: `checked` found the text valid and every offset on a character boundary.
        unsafe { str::from_utf8_unchecked(bytes) }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len() as u32).map(|id| self.get(id))
    }

    /// The first id of `word`. The index is built on the first call.
    pub fn id(&self, word: &str) -> Option<u32> {
        self.index().get(Key::of(word.as_bytes()), |&id| self.get(id) == word).copied()
    }

    /// The ids of up to `N` words, or `NO_ID`. Asking for all before reading any lets the waits for memory overlap.
    pub fn ids_of_some<const N: usize>(&self, words: &[&str]) -> [u32; N] {
        let (index, mut keys, mut ids) = (self.index(), [Key::default(); N], [NO_ID; N]);
        keys.iter_mut().zip(words).for_each(|(key, word)| *key = Key::of(word.as_bytes()));
        keys[..words.len()].iter().for_each(|&key| index.prefetch(key));
        for ((id, key), &word) in ids.iter_mut().zip(keys).zip(words) {
            *id = index.get(key, |&id| self.get(id) == word).copied().unwrap_or(NO_ID);
        }
        ids
    }

    /// Appends each piece's id, or `NO_ID`.
    pub fn find_all(&self, pieces: Pieces<'_>, keys: &mut Keys, out: &mut Vec<u32>) {
        let (index, made_for) = (self.index(), |&id: &u32, piece: &[u8]| self.get(id).as_bytes() == piece);
        for block in pieces.chunks(BLOCK) {
            index.get_all(block, keys, made_for, |id| out.push(id.copied().unwrap_or(NO_ID)));
        }
    }

    /// Whether any word is there twice.
    pub fn has_repeats(&self) -> bool {
        self.index().len() < self.len()
    }

    /// To be called before threads look words up. Otherwise each of them would build the index for itself.
    pub fn build_index(&self) {
        self.index();
    }

    fn index(&self) -> &PieceMap<u32> {
        self.index.get(|| {
            let mut index = PieceMap::with_capacity(self.len());
            let mut keys = [Key::default(); BLOCK];
            for first in (0..self.len() as u32).step_by(BLOCK) {
                let ids = first..(self.len() as u32).min(first + BLOCK as u32);
                for (key, id) in keys.iter_mut().zip(ids.clone()) {
                    *key = Key::of(self.get(id).as_bytes());
                    index.prefetch(*key);
                }
                for (&key, id) in keys.iter().zip(ids) {
                    index.insert(key, id, |&other| self.get(other) == self.get(id));
                }
            }
            index
        })
    }

    /// The words of all these sorted lists, sorted, and the new id of each list's words.
    pub fn merged(lists: &[&Words]) -> (Words, Vec<Vec<u32>>) {
        let (mut words, mut new_ids) =
            (WordsBuilder::default(), Vec::from_iter(lists.iter().map(|list| with_capacity(list.len()))));
        let mut heads: BinaryHeap<_> = (0..lists.len())
            .filter(|&list| !lists[list].is_empty())
            .map(|list| Reverse((lists[list].get(0), list)))
            .collect();
        let mut last = None;
        while let Some(mut head) = heads.peek_mut() {
            let Reverse((word, list)) = *head;
            if last.replace(word) != Some(word) {
                words.push(word);
            }
            new_ids[list].push(words.len() as u32 - 1);
            match new_ids[list].len() {
                next if next < lists[list].len() => head.0.0 = lists[list].get(next as u32),
                _ => _ = PeekMut::pop(head),
            }
        }
        (words.finish(), new_ids)
    }

    /// The id of each of `others`, or `NO_ID`.
    pub fn ids_of(&self, others: &Words, job: &Job) -> Result<Vec<u32>> {
        const WORDS_PER_TASK: usize = 1 << 15;
        self.build_index();
        let mut ids = filled(NO_ID, others.len());
        job.map(ids.chunks_mut(WORDS_PER_TASK).zip((0..).step_by(WORDS_PER_TASK)), |(ids, first)| {
            ids.iter_mut()
                .zip(first..)
                .for_each(|(id, other)| *id = self.id(others.get(other)).unwrap_or(NO_ID));
            Ok(())
        })?;
        Ok(ids)
    }

    pub fn select(&self, ids: &[u32]) -> Words {
        ids.iter().map(|&id| self.get(id)).collect()
    }
}

impl Words {
    pub fn write_as<'a>(&'a self, name: &str, writer: &mut Writer<'a>) {
        writer.array(&format!("{name}.text"), &self.text);
        writer.array(&format!("{name}.offsets"), &self.offsets);
    }

    pub fn read_as(name: &str, reader: &Reader) -> Result<Words> {
        Words::checked(reader.array(&format!("{name}.text"))?, reader.array(&format!("{name}.offsets"))?)
            .ok_or_else(|| reader.damaged(format!("its {name} are not valid text")))
    }
}

impl Stored for Words {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        self.write_as("words", writer);
    }

    fn read(reader: &Reader, _: &Job) -> Result<Words> {
        Words::read_as("words", reader)
    }
}

impl<W: AsRef<str>> FromIterator<W> for Words {
    fn from_iter<I: IntoIterator<Item = W>>(words: I) -> Words {
        let mut builder = WordsBuilder::default();
        for word in words {
            builder.push(word.as_ref());
        }
        builder.finish()
    }
}
