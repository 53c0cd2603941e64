//! A model's words and labels, and the rows of the input matrix that stand for a word or an n-gram.

use foldhash::{HashMap, HashMapExt};

use super::file::ModelFile;
use super::ngrams::Ngrams;
use crate::Result;
use crate::runtime::{Grow, Job, zeroed};
use crate::store::{Array, Reader, Stored, Writer};
use crate::vocab::{Words, WordsBuilder};

/// The word that ends every line.
pub(super) const END_OF_LINE: &str = "</s>";
pub(super) const LABEL_PREFIX: &str = "__label__";

pub(super) struct Dictionary {
    /// The words, and then the labels. A word's id is its row.
    entries: Words,
    /// How often each label was seen in training.
    pub label_counts: Array<u64>,
    pub ngrams: Ngrams,
    pruned: Option<KeptBuckets>,
}

/// What a token of a text is to the model.
pub(super) enum Token {
    Label,
    /// With its row, if it has one of its own.
    Word(Option<u32>),
}

impl Dictionary {
    pub fn read_fasttext(file: &mut ModelFile<'_>, ngrams: Ngrams) -> Result<Dictionary> {
        let [size, words, labels]: [i32; 3] = file.number()?;
        let [_tokens, kept_buckets]: [i64; 2] = file.number()?;
        let sizes_agree = words >= 0 && labels >= 0 && words.checked_add(labels) == Some(size);
        file.require(
            sizes_agree && kept_buckets <= ngrams.buckets.into(),
            "its dictionary's sizes disagree",
        )?;

        let (mut entries, mut label_counts) = (WordsBuilder::default(), Vec::new());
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
            if is_label {
                label_counts.grown_for(1).push(count);
            }
        }
        // The count is -1 in a dictionary that was not pruned.
        let pairs = match usize::try_from(kept_buckets) {
            Ok(count) => Some(file.numbers::<u32>(2 * count)?.into()),
            Err(_) => None,
        };
        Dictionary::new(entries.finish(), label_counts.into(), ngrams, pairs)
            .map_err(|cause| file.damaged(cause))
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
            pruned: kept_buckets.map(KeptBuckets::new).transpose()?,
        })
    }

    pub fn word_count(&self) -> usize {
        self.entries.len() - self.label_counts.len()
    }

    /// How many rows the input matrix has.
    pub fn row_count(&self) -> usize {
        self.word_count() + self.pruned.as_ref().map_or(self.ngrams.buckets as usize, KeptBuckets::len)
    }

    pub fn label(&self, label: u32) -> &str {
        self.entries.get(self.word_count() as u32 + label)
    }

    pub fn look_up(&self, token: &str) -> Token {
        match self.entries.id(token) {
            Some(id) if id as usize >= self.word_count() => Token::Label,
            None if token.starts_with(LABEL_PREFIX) => Token::Label,
            row => Token::Word(row),
        }
    }

    /// Replaces each bucket by its row, and drops those that were pruned.
    pub fn buckets_to_rows(&self, buckets: &mut Vec<u32>) {
        if let Some(kept) = &self.pruned {
            kept.renumber(buckets);
        }
        let first_row = self.word_count() as u32;
        buckets.iter_mut().for_each(|bucket| *bucket += first_row);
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
            writer.array("kept_buckets", &kept.pairs);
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

/// The buckets that are left after quantizing with a cutoff, numbered anew.
struct KeptBuckets {
    /// Each bucket, followed by its new number.
    pairs: Array<u32>,
    numbers: HashMap<u32, u32>,
    /// A Bloom filter of one hash, which is the bucket's low bits.
    filter: Vec<u64>,
}

impl KeptBuckets {
    fn new(pairs: Array<u32>) -> Result<KeptBuckets, &'static str> {
        let count = pairs.len() / 2;
        let mut filter: Vec<u64> = zeroed((count / 2).next_power_of_two());
        let mut numbers = HashMap::new();
        numbers.grown_for(count);
        for &[bucket, number] in pairs.as_chunks().0 {
            if number as usize >= count {
                return Err("a bucket's row is past the last");
            }
            numbers.insert(bucket, number);
            let word = Self::word_of(bucket, &filter);
            filter[word] |= 1 << (bucket % 64);
        }
        Ok(KeptBuckets { pairs, numbers, filter })
    }

    fn len(&self) -> usize {
        self.pairs.len() / 2
    }

    #[inline(always)]
    fn word_of(bucket: u32, filter: &[u64]) -> usize {
        (bucket as usize / 64) & (filter.len() - 1)
    }

    fn renumber(&self, buckets: &mut Vec<u32>) {
        // Whether a bucket was kept is a coin toss, so the filter drops most of the others without a branch.
        let mut passed = 0;
        for at in 0..buckets.len() {
            let bucket = buckets[at];
            buckets[passed] = bucket;
            passed += (self.filter[Self::word_of(bucket, &self.filter)] >> (bucket % 64) & 1) as usize;
        }
        buckets.truncate(passed);
        buckets.retain_mut(|bucket| self.numbers.get(bucket).map(|&number| *bucket = number).is_some());
    }
}
