//! Steers a language model's text by word vectors.

use fearless_simd::dispatch;

use super::KeyedVectors;
use crate::lm::{Context, Guide, LanguageModel};
use crate::ngram::FIRST_WORD;
use crate::simd::{self, dot};

/// How many of the last words that have vectors make the topic.
const RECENT: usize = 10;
/// The probability at which a word's weight in the topic halves.
const RARITY: f32 = 1e-3;

/// What one model's words are to one set of vectors.
pub struct Pairing {
    /// For each symbol with a vector: its row, and its weight in a topic.
    rows: Vec<Option<(u32, f32)>>,
    /// The direction of an average word. All vectors lean that way, so it says nothing of a topic.
    centre: Vec<f32>,
}

impl Pairing {
    /// `None` if they have no word in common.
    pub fn new(model: &LanguageModel, vectors: &KeyedVectors) -> Option<Pairing> {
        let (mut rows, mut centre, mut total) =
            (vec![None; FIRST_WORD as usize], vec![0f64; vectors.size()], 0.0);
        for (word, symbol) in model.words().iter().zip(FIRST_WORD..) {
            let row =
                vectors.segmenter().look_up(vectors.words(), word).filter(|_| symbol != model.unknown());
            rows.push(row.map(|row| {
                let (chance, scale) = (
                    10f32.powf(model.score(&Context::EMPTY, symbol)),
                    vectors.inverse_lengths()[row as usize],
                );
                centre
                    .iter_mut()
                    .zip(vectors.row(row as usize))
                    .for_each(|(sum, value)| *sum += f64::from(chance * scale * value));
                total += f64::from(chance);
                (row, RARITY / (RARITY + chance))
            }));
        }
        (total > 0.0)
            .then(|| Pairing { rows, centre: centre.into_iter().map(|sum| (sum / total) as f32).collect() })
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
        let Pairing { rows, centre } = self.pairing;
        self.topic.fill(0.0);
        for (row, weight) in
            text.iter().rev().take(64 * RECENT).filter_map(|&symbol| rows[symbol as usize]).take(RECENT)
        {
            let (vector, scale) =
                (self.vectors.row(row as usize), self.vectors.inverse_lengths()[row as usize]);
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
            let product =
                dispatch!(simd::level(), simd => dot(simd, self.vectors.row(row as usize), &self.topic));
            self.strength * (product * self.vectors.inverse_lengths()[row as usize] - self.average)
        })
    }
}
