//! Steers a language model's text by word vectors.

use fearless_simd::dispatch;

use super::{KeyedVectors, normalize};
use crate::lm::{Context, Guide, LanguageModel};
use crate::ngram::FIRST_WORD;
use crate::runtime::Grow;
use crate::simd::{self, dot};

/// How many of the last words that have vectors make the topic.
const RECENT: usize = 10;
/// The probability at which a word's weight in the topic halves.
const RARITY: f32 = 1e-3;

/// What one model's words are to one set of vectors.
pub struct Pairing {
    /// For each symbol with a vector: its row, and its weight in a topic.
    rows: Vec<Option<(u32, f32)>>,
    /// Unit vectors from n-grams, for the words that the table lacks. Their rows follow the table's.
    unseen: Vec<f32>,
    /// The direction of an average word. All vectors lean that way, so it says nothing of a topic.
    centre: Vec<f32>,
}

impl Pairing {
    /// `None` if they have no word in common.
    pub fn new(model: &LanguageModel, vectors: &KeyedVectors) -> Option<Pairing> {
        let rows = vec![None; FIRST_WORD as usize];
        let mut pairing = Pairing { rows, unseen: Vec::new(), centre: Vec::new() };
        let (mut sums, mut total) = (vec![0f64; vectors.size()], 0.0);
        for (word, symbol) in model.words().iter().zip(FIRST_WORD..) {
            let row = if symbol == model.unknown() { None } else { pairing.row_for(vectors, word) };
            let weighted = row.map(|row| {
                let probability = 10f32.powf(model.score(&Context::EMPTY, symbol));
                let (vector, scale) = pairing.vector(vectors, row);
                sums.iter_mut()
                    .zip(vector)
                    .for_each(|(sum, value)| *sum += f64::from(probability * scale * value));
                total += f64::from(probability);
                (row, RARITY / (RARITY + probability))
            });
            pairing.rows.grown_for(1).push(weighted);
        }
        pairing.centre = sums.into_iter().map(|sum| (sum / total) as f32).collect();
        (total > 0.0).then_some(pairing)
    }

    fn row_for(&mut self, vectors: &KeyedVectors, word: &str) -> Option<u32> {
        vectors.segmenter().look_up(vectors.words(), word).or_else(|| {
            let mut vector =
                vectors.subword_vector(word).filter(|vector| vector.iter().any(|&value| value != 0.0))?;
            normalize(&mut vector);
            let row = vectors.words().len() + self.unseen.len() / vectors.size();
            self.unseen.grown_for(vector.len()).extend(vector);
            Some(row as u32)
        })
    }

    /// A row's vector, and what scales it to length 1.
    fn vector<'a>(&'a self, vectors: &'a KeyedVectors, row: u32) -> (&'a [f32], f32) {
        match (row as usize).checked_sub(vectors.words().len()) {
            Some(number) => (&self.unseen[number * vectors.size()..][..vectors.size()], 1.0),
            None => (vectors.row(row as usize), vectors.inverse_lengths()[row as usize]),
        }
    }

    /// For the model and the vectors that were paired.
    pub fn guide<'a>(&'a self, vectors: &'a KeyedVectors, strength: f32) -> impl Guide + 'a {
        Steering { pairing: self, vectors, strength, topic: vec![0.0; vectors.size()], average: 0.0 }
    }
}

struct Steering<'a> {
    pairing: &'a Pairing,
    vectors: &'a KeyedVectors,
    strength: f32,
    /// The direction of the recent words: a unit vector, or zeros.
    topic: Vec<f32>,
    /// An average word's cosine to it, which is also what a word without a vector gets.
    average: f32,
}

impl Guide for Steering<'_> {
    fn follow(&mut self, text: &[u32]) -> f32 {
        let Pairing { rows, centre, .. } = self.pairing;
        self.topic.fill(0.0);
        for (row, weight) in
            text.iter().rev().take(64 * RECENT).filter_map(|&symbol| rows[symbol as usize]).take(RECENT)
        {
            let (vector, scale) = self.pairing.vector(self.vectors, row);
            self.topic
                .iter_mut()
                .zip(vector)
                .zip(centre)
                .for_each(|((sum, value), centre)| *sum += weight * (value * scale - centre));
        }
        let length = self.topic.iter().map(|value| value * value).sum::<f32>().sqrt();
        self.topic.iter_mut().for_each(|value| *value /= length.max(f32::MIN_POSITIVE));
        self.average = self.topic.iter().zip(centre).map(|(a, b)| a * b).sum();
        if length > 0.0 { self.strength * (1.0 - self.average) } else { 0.0 }
    }

    fn pull(&self, symbol: u32) -> f32 {
        self.pairing.rows[symbol as usize].map_or(0.0, |(row, _)| {
            let (vector, scale) = self.pairing.vector(self.vectors, row);
            let product = dispatch!(simd::level(), simd => dot(simd, vector, &self.topic));
            self.strength * (product * scale - self.average)
        })
    }
}
