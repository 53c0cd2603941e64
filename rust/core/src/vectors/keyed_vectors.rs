//! Words with their vectors.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use fearless_simd::dispatch;

use super::screen::Screen;
use crate::fasttext::Subwords;
use crate::runtime::{Job, Lazy, zeroed};
use crate::segmenter::AnySegmenter;
use crate::simd::{self, dot};
use crate::store::{Array, Reader, Stored, Writer};
use crate::vocab::Words;
use crate::{Result, ensure};

pub(super) const MAX_VECTOR_SIZE: usize = 1 << 20;

/// Which keys a table takes beside its words.
#[derive(Clone, Default)]
pub struct OtherKeys {
    /// They give a vector to any word.
    pub subwords: Option<Arc<Subwords>>,
    /// The words are whole numbers in decimal, and a number as a key is that word and not a row.
    pub are_integers: bool,
}

pub struct KeyedVectors {
    other_keys: OtherKeys,
    segmenter: AnySegmenter,
    words: Words,
    /// Zero where it is not known.
    counts: Array<u64>,
    vectors: Array<f32>,
    size: usize,
    inverse_lengths: Lazy<Vec<f32>>,
    pub(super) screen: Lazy<Screen>,
    /// How many cosines the searches so far would have taken without the screen.
    pub(super) cosines_wanted: AtomicUsize,
}

impl KeyedVectors {
    pub fn new(
        segmenter: AnySegmenter,
        words: Words,
        counts: Array<u64>,
        vectors: Array<f32>,
        size: usize,
    ) -> Result<Self> {
        let fits = (1..=MAX_VECTOR_SIZE).contains(&size)
            && counts.len() == words.len()
            && words.len().checked_mul(size) == Some(vectors.len());
        ensure!(fits, Input, "it does not have a count and a vector for every word");
        let (other_keys, inverse_lengths, screen, cosines_wanted) = Default::default();
        Ok(KeyedVectors {
            other_keys,
            segmenter,
            words,
            counts,
            vectors,
            size,
            inverse_lengths,
            screen,
            cosines_wanted,
        })
    }

    pub fn with(self, other_keys: OtherKeys) -> Result<Self> {
        let fits = other_keys.subwords.as_ref().is_none_or(|subwords| subwords.size == self.size);
        ensure!(fits, Input, "its n-grams' vectors are not as long as its words'");
        Ok(KeyedVectors { other_keys, ..self })
    }

    pub fn other_keys(&self) -> &OtherKeys {
        &self.other_keys
    }

    pub fn subwords(&self) -> Option<&Subwords> {
        self.other_keys.subwords.as_deref()
    }

    /// For a word that has no row: the vector of its n-grams, in the spelling that training would have seen.
    pub fn subword_vector(&self, word: &str) -> Option<Vec<f32>> {
        let subwords = self.subwords()?;
        let is_as_given = self.segmenter.has_one_spelling(word);
        let spelling = if is_as_given { None } else { self.segmenter.other_spellings(word).last() };
        Some(subwords.vector(spelling.as_deref().unwrap_or(word)))
    }

    pub fn segmenter(&self) -> &AnySegmenter {
        &self.segmenter
    }

    pub fn words(&self) -> &Words {
        &self.words
    }

    pub fn counts(&self) -> &[u64] {
        &self.counts
    }

    pub fn vectors(&self) -> &[f32] {
        &self.vectors
    }

    pub fn size(&self) -> usize {
        self.size
    }

    #[inline(always)]
    pub fn row(&self, id: usize) -> &[f32] {
        &self.vectors[id * self.size..][..self.size]
    }

    /// A copy of the vectors, each at length 1.
    pub fn unit_vectors(&self, job: &Job) -> Result<Vec<f32>> {
        let (inverse_lengths, mut units) = (self.inverse_lengths(), zeroed(self.vectors.len()));
        let step = (1usize << 20).div_ceil(self.size);
        job.map(units.chunks_mut(step * self.size).zip((0..).step_by(step)), |(units, first)| {
            for (unit, id) in units.chunks_mut(self.size).zip(first..) {
                unit.iter_mut()
                    .zip(self.row(id))
                    .for_each(|(unit, value)| *unit = value * inverse_lengths[id]);
            }
            Ok(())
        })?;
        Ok(units)
    }

    /// Zero for a vector of zeros.
    #[inline]
    pub fn inverse_lengths(&self) -> &[f32] {
        self.inverse_lengths.get(|| {
            let length = |row| dispatch!(simd::level(), simd => dot(simd, row, row)).sqrt();
            self.vectors
                .chunks(self.size)
                .map(length)
                .map(|length| if length > 0.0 { length.recip() } else { 0.0 })
                .collect()
        })
    }
}

impl Stored for KeyedVectors {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        self.segmenter.write(writer);
        self.words.write(writer);
        writer.setting("vector_size", &self.size);
        writer.array("counts", &self.counts);
        writer.matrix("vectors", &self.vectors, self.size);
        self.subwords().inspect(|subwords| subwords.write(writer));
        if self.other_keys.are_integers {
            writer.setting("integer_keys", &true);
        }
    }

    fn read(reader: &Reader, job: &Job) -> Result<KeyedVectors> {
        let (words, size) = (Words::read(reader, job)?, reader.setting::<usize>("vector_size")?);
        let other_keys = OtherKeys {
            subwords: Subwords::is_in(reader)
                .then(|| Subwords::read(reader, job).map(Arc::new))
                .transpose()?,
            are_integers: reader.setting::<Option<bool>>("integer_keys")?.unwrap_or(false),
        };
        KeyedVectors::new(
            AnySegmenter::read(reader, job)?,
            words,
            reader.array("counts")?,
            reader.array("vectors")?,
            size,
        )
        .and_then(|vectors| vectors.with(other_keys))
        .map_err(|error| reader.damaged(error))
    }
}
