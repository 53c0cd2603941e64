//! A model's words and labels, and the rows of the input matrix that stand for a word or an n-gram.

use super::file::ModelFile;
use super::ngrams::Ngrams;
use super::pruning::KeptBuckets;
use crate::Result;
use crate::runtime::{Grow, Job, collected};
use crate::store::{Array, Reader, Stored, Writer};
use crate::vocab::{Words, WordsBuilder};

pub(super) const LABEL_PREFIX: &str = "__label__";

pub(super) struct Dictionary {
    /// The words, and then the labels. A word's id is its row.
    pub entries: Words,
    /// How often each label was seen in training.
    pub label_counts: Array<u64>,
    pub ngrams: Ngrams,
    pub pruned: Option<KeptBuckets>,
}

/// What a file has beside its dictionary, and no stored model needs.
pub(super) struct Extras {
    pub word_counts: Vec<u64>,
    /// For a pruned dictionary: where the file has the row of each kept bucket, among the buckets' rows. The caller
    /// must put the rows into that order.
    pub bucket_order: Vec<u32>,
}

/// What a token of a text is to the model.
pub(super) enum Token {
    Label,
    /// With its row, if it has one of its own.
    Word(Option<u32>),
}

impl Dictionary {
    pub fn read_fasttext(file: &mut ModelFile<'_>, ngrams: Ngrams) -> Result<(Dictionary, Extras)> {
        let [size, words, labels]: [i32; 3] = file.number()?;
        let [_tokens, kept_buckets]: [i64; 2] = file.number()?;
        let sizes_agree = words >= 0 && labels >= 0 && words.checked_add(labels) == Some(size);
        file.require(
            sizes_agree && kept_buckets <= ngrams.buckets.into(),
            "its dictionary's sizes disagree",
        )?;

        let (mut entries, mut word_counts, mut label_counts) =
            (WordsBuilder::default(), Vec::new(), Vec::new());
        for id in 0..size {
            let (bytes, is_label) = (file.string()?, id >= words);
            match str::from_utf8(bytes) {
                Ok(entry) => entries.push(entry),
                Err(_) if is_label => entries.push(&escaped(bytes)),
                // No text has a word that is not UTF-8. Nor has any the empty word, which keeps its place.
                Err(_) => entries.push(""),
            };
            let count: u64 = file.number()?;
            let is_marked_as_label = file.flag()?;
            file.require(is_marked_as_label == is_label, "its words and labels are out of order")?;
            if is_label { &mut label_counts } else { &mut word_counts }.grown_for(1).push(count);
        }
        // The count is -1 in a dictionary that was not pruned.
        let mut pairs: Vec<[u32; 2]> = file.numbers(kept_buckets.max(0) as usize)?;
        pairs.sort_unstable();
        let [buckets, places] = [0, 1].map(|half| collected(pairs.iter().map(|pair| pair[half])));
        file.require(
            places.iter().all(|&place| (place as usize) < places.len()),
            "a bucket's row is past the last",
        )?;
        let buckets = (kept_buckets >= 0).then(|| buckets.into());
        let dictionary = Dictionary::new(entries.finish(), label_counts.into(), ngrams, buckets);
        Ok((dictionary.map_err(|cause| file.damaged(cause))?, Extras { word_counts, bucket_order: places }))
    }

    fn new(
        entries: Words,
        label_counts: Array<u64>,
        ngrams: Ngrams,
        kept_buckets: Option<Array<u32>>,
    ) -> Result<Dictionary, &'static str> {
        ngrams.check()?;
        if label_counts.len() > entries.len() || ngrams.buckets > i32::MAX as u32 {
            return Err("its dictionary's sizes disagree");
        }
        entries.build_index();
        Ok(Dictionary {
            entries,
            label_counts,
            ngrams,
            pruned: kept_buckets.map(|kept| KeptBuckets::new(kept, ngrams.buckets)).transpose()?,
        })
    }

    pub fn word_count(&self) -> usize {
        self.entries.len() - self.label_counts.len()
    }

    /// How many rows the input matrix has.
    pub fn row_count(&self) -> usize {
        self.word_count()
            + self.pruned.as_ref().map_or(self.ngrams.buckets as usize, |kept| kept.sorted.len())
    }

    pub fn label(&self, label: u32) -> &str {
        self.entries.get(self.word_count() as u32 + label)
    }

    /// `id` is the token's among the entries.
    pub fn token(&self, token: &str, id: Option<u32>) -> Token {
        match id {
            Some(id) if id as usize >= self.word_count() => Token::Label,
            None if token.starts_with(LABEL_PREFIX) => Token::Label,
            row => Token::Word(row),
        }
    }

    /// Appends the row of each bucket that was not pruned.
    pub fn push_rows(&self, buckets: &[u32], rows: &mut Vec<u32>) {
        let first_row = self.word_count() as u32;
        match &self.pruned {
            Some(kept) => kept.push_rows(buckets, first_row, rows),
            None => rows.extend(buckets.iter().map(|bucket| first_row + bucket)),
        }
    }

    /// Starts loading what `push_rows` needs for these buckets.
    pub fn prefetch_buckets(&self, buckets: &[u32]) {
        if let Some(kept) = &self.pruned {
            kept.prefetch(buckets);
        }
    }
}

/// With `\xe9` for a byte that is not UTF-8, so that different labels stay different.
fn escaped(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

impl Stored for Dictionary {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        writer.setting("ngrams", &self.ngrams);
        self.entries.write(writer);
        writer.array("label_counts", &self.label_counts);
        if let Some(kept) = &self.pruned {
            writer.array("kept_buckets", &kept.sorted);
        }
    }

    fn read(reader: &Reader, job: &Job) -> Result<Dictionary> {
        let kept_buckets =
            reader.has::<u32>("kept_buckets").then(|| reader.array("kept_buckets")).transpose()?;
        Dictionary::new(
            Words::read(reader, job)?,
            reader.array("label_counts")?,
            reader.setting("ngrams")?,
            kept_buckets,
        )
        .map_err(|cause| reader.damaged(cause))
    }
}
