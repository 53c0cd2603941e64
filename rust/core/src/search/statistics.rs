//! What depends on the whole index, and so is worked out when a snapshot first needs it.

use super::Index;
use super::derived::{Cosine, Vocabulary};
use super::index::Scoring;
use super::part::Part;
use crate::Result;
use crate::runtime::{Grow, Job, collected, filled, zeroed};
use crate::sparse::Csr;
use crate::vocab::{NO_ID, Words};

impl Index {
    pub(super) fn idf(&self, frequency: usize) -> f64 {
        let (documents, frequency) = (self.documents as f64, frequency as f64);
        match self.options.scoring {
            Scoring::Bm25 => ((documents - frequency + 0.5) / (frequency + 0.5)).ln_1p(),
            Scoring::Tfidf => ((documents + 1.0) / (frequency + 1.0)).ln() + 1.0,
        }
    }

    fn whole_vocabulary(&self) -> &Vocabulary {
        self.vocabulary.get(|| {
            let (words, mut ids) =
                Words::merged(&Vec::from_iter(self.parts.iter().map(|part| &part.segment.terms)));
            let mut frequencies: Vec<usize> = zeroed(words.len());
            for (part, ids) in self.parts.iter().zip(&ids) {
                ids.iter().zip(0..).for_each(|(&id, term)| frequencies[id as usize] += part.frequency(term));
            }
            let kept: Vec<u32> =
                collected((0..words.len() as u32).filter(|&id| frequencies[id as usize] > 0));
            let mut new_ids = filled(NO_ID, words.len());
            kept.iter().zip(0..).for_each(|(&old, new)| new_ids[old as usize] = new);
            ids.iter_mut().flatten().for_each(|id| *id = new_ids[*id as usize]);
            frequencies.retain(|&frequency| frequency > 0);
            Vocabulary { words: words.select(&kept), frequencies, ids }
        })
    }

    /// The columns of the sparse vectors.
    pub fn terms(&self) -> &Words {
        &self.whole_vocabulary().words
    }

    pub(super) fn cosines(&self, job: &Job) -> Result<&Vec<Cosine>> {
        self.cosine.try_get(|| {
            let Vocabulary { frequencies, ids, .. } = self.whole_vocabulary();
            let of_part = |(Part { segment, .. }, ids): (&Part, &Vec<u32>)| {
                let mut squares = vec![0.0; segment.size()];
                for (&id, term) in ids.iter().zip(0..).filter(|&(&id, _)| id != NO_ID) {
                    let idf = self.idf(frequencies[id as usize]);
                    segment.list(term).for_each(|document, count| {
                        squares[usize::from(document)] += (f64::from(count) * idf).powi(2)
                    });
                }
                let inverse = |square: f64| if square > 0.0 { square.sqrt().recip() as f32 } else { 0.0 };
                let inverse_norms: Vec<f32> = squares.into_iter().map(inverse).collect();
                let bound = |term| {
                    let mut bound = 0f32;
                    segment.list(term).for_each(|document, count| {
                        bound = bound.max(count as f32 * inverse_norms[usize::from(document)])
                    });
                    bound
                };
                Ok(Cosine { bounds: (0..ids.len() as u32).map(bound).collect(), inverse_norms })
            };
            job.map(self.parts.iter().zip(ids), of_part)
        })
    }

    /// A row for each document, whose dot product with a query's vector is its score.
    pub fn document_vectors(&self, job: &Job) -> Result<Csr<f32>> {
        let (Vocabulary { frequencies, ids, .. }, mut csr) = (self.whole_vocabulary(), Csr::default());
        for (number, (part, ids)) in self.parts.iter().zip(ids).enumerate() {
            let (mut rows, similarity) =
                (vec![Vec::new(); part.segment.size()], self.similarity(number, job)?);
            for (&id, term) in ids.iter().zip(0..).filter(|&(&id, _)| id != NO_ID) {
                let factor = self.document_factor(frequencies[id as usize]) as f32;
                let list = part.segment.list(term);
                for (at, &document) in list.documents.iter().enumerate() {
                    rows[usize::from(document)].push((id as i32, factor * similarity.of(list, at)));
                }
                if term % 1024 == 0 {
                    job.check()?;
                }
            }
            for document in part.alive(part.all()) {
                csr.columns
                    .grown_for(rows[document].len())
                    .extend(rows[document].iter().map(|entry| entry.0));
                csr.values.grown_for(rows[document].len()).extend(rows[document].iter().map(|entry| entry.1));
                csr.end_row();
            }
        }
        Ok(csr)
    }
}
