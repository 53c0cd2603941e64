//! A query's terms and weights. A document's score is the sum of each weight times its `Similarity` to that term.

use super::Index;
use super::derived::Cosine;
use super::index::Scoring;
use super::segment::List;
use crate::Result;
use crate::corpus::Document;
use crate::runtime::Job;
use crate::segmenter::AnySegmenter;
use crate::vocab::{NO_ID, WordsBuilder};

/// Words, each with how much it counts. One may come several times.
#[derive(Default)]
pub struct Query {
    words: WordsBuilder,
    amounts: Vec<f64>,
}

impl Query {
    pub fn words(&self) -> impl Iterator<Item = &str> {
        (0..self.amounts.len() as u32).map(|id| self.words.get(id))
    }

    pub fn push(&mut self, word: &str, amount: f64) {
        self.words.push(word);
        self.amounts.push(amount);
    }
}

pub(super) struct Term<'a> {
    pub word: &'a str,
    pub weight: f32,
    pub frequency: usize,
    /// Where its ids start in `Weighed::ids`.
    pub first_id: usize,
}

/// The terms that live documents have. Scores are summed in this order, the weightiest first.
pub(super) struct Weighed<'a> {
    pub terms: Vec<Term<'a>>,
    /// For each term, its id in each part, or `NO_ID`.
    pub ids: Vec<u32>,
}

impl Weighed<'_> {
    /// The length of all the terms' lists together.
    pub fn postings(&self) -> usize {
        self.terms.iter().map(|term| term.frequency).sum()
    }
}

/// Scores one part's documents for a term, from the term's count in each.
#[derive(Clone, Copy)]
pub(super) enum Similarity<'a> {
    Bm25 { base: f32, per_word: f32, lengths: &'a [u32] },
    Cosine { inverse_norms: &'a [f32], bounds: &'a [f32] },
}

impl Similarity<'_> {
    #[inline(always)]
    pub fn of(self, document: u16, count: u32) -> f32 {
        self.given(self.norm(document), count as i32 as f32)
    }

    /// The length normalization: the only part of the score that depends on the document alone.
    #[inline(always)]
    pub fn norm(self, document: u16) -> f32 {
        match self {
            Similarity::Bm25 { base, per_word, lengths } => {
                base + per_word * lengths[usize::from(document)] as i32 as f32
            }
            Similarity::Cosine { inverse_norms, .. } => inverse_norms[usize::from(document)],
        }
    }

    #[inline(always)]
    pub fn given(self, norm: f32, count: f32) -> f32 {
        match self {
            // `MIN_POSITIVE` avoids 0 / 0 when the count is 0 and so is k1.
            Similarity::Bm25 { .. } => count / (count + norm + f32::MIN_POSITIVE),
            Similarity::Cosine { .. } => count * norm,
        }
    }

    pub fn bound(self, term: u32) -> f32 {
        if let Similarity::Cosine { bounds, .. } = self { bounds[term as usize] } else { 1.0 }
    }
}

impl Index {
    pub fn query(&self, document: Document<'_>, job: &Job) -> Result<Query> {
        let (mut query, segmenter) = (Query::default(), self.segmenter.as_dyn());
        match document {
            Document::Text(text) => {
                segmenter.each_word(text, job, &mut |word| query.push(word, 1.0))?;
                if let (true, AnySegmenter::Analyzer(analyzer)) = (self.has_token_lists, &self.segmenter) {
                    self.add_tokens(text, analyzer, &mut query);
                }
            }
            Document::Tokens(text, spans) => segmenter.each_token(text, spans, &mut |word| {
                if self.has_term(word) {
                    return query.push(word, 1.0);
                }
                let known = self.segmenter.other_spellings(word).find(|spelling| self.has_term(spelling));
                query.push(known.as_deref().unwrap_or(word), 1.0);
            }),
        }
        Ok(query)
    }

    pub(super) fn has_term(&self, word: &str) -> bool {
        self.parts.iter().any(|part| part.segment.terms.id(word).is_some())
    }

    pub(super) fn similarity(&self, part: usize, job: &Job) -> Result<Similarity<'_>> {
        let (k1, b) = (self.options.k1, self.options.b);
        Ok(match self.options.scoring {
            Scoring::Bm25 => {
                let per_word = (f64::from(k1 * b) / self.mean_length) as f32;
                Similarity::Bm25 {
                    base: k1 * (1.0 - b),
                    per_word,
                    lengths: &self.parts[part].segment.lengths,
                }
            }
            Scoring::Tfidf => {
                let Cosine { inverse_norms, bounds } = &self.cosines(job)?[part];
                Similarity::Cosine { inverse_norms, bounds }
            }
        })
    }

    /// The share of a term's weight that belongs to the document's vector.
    pub(super) fn document_factor(&self, frequency: usize) -> f64 {
        if self.options.scoring == Scoring::Tfidf { self.idf(frequency) } else { 1.0 }
    }

    /// Appends the word's id in each part, and returns the number of documents that have it.
    fn look_up(&self, word: &str, ids: &mut Vec<u32>) -> usize {
        let first = ids.len();
        ids.extend(self.parts.iter().map(|part| part.segment.terms.id(word).unwrap_or(NO_ID)));
        let found = self.parts.iter().zip(&ids[first..]).filter(|&(_, &id)| id != NO_ID);
        found.map(|(part, &id)| part.frequency(part.segment.list(id))).sum()
    }

    pub fn idf_of(&self, word: &str) -> f64 {
        self.idf(self.look_up(word, &mut Vec::new()))
    }

    pub(super) fn weigh<'a>(&self, query: &'a Query) -> Weighed<'a> {
        let mut words: Vec<(&str, f64)> = query.words().zip(query.amounts.iter().copied()).collect();
        words.sort_by_key(|&(word, _)| word);
        let (mut terms, mut ids, mut squares) =
            (Vec::with_capacity(words.len()), Vec::with_capacity(words.len() * self.parts.len()), 0.0);
        for same in words.chunk_by(|a, b| a.0 == b.0) {
            let (word, first_id) = (same[0].0, ids.len());
            let frequency = self.look_up(word, &mut ids);
            let weight = same.iter().map(|&(_, amount)| amount).sum::<f64>() * self.idf(frequency);
            if frequency > 0 && weight > 0.0 {
                squares += weight * weight;
                terms.push(Term {
                    word,
                    weight: (weight * self.document_factor(frequency)) as f32,
                    frequency,
                    first_id,
                });
            }
        }
        if self.options.scoring == Scoring::Tfidf {
            terms.iter_mut().for_each(|term| term.weight /= squares.sqrt() as f32);
        }
        terms.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        Weighed { terms, ids }
    }

    pub(super) fn list(&self, query: &Weighed<'_>, term: &Term<'_>, part: usize) -> Option<(u32, List<'_>)> {
        let id = Some(query.ids[term.first_id + part]).filter(|&id| id != NO_ID)?;
        Some((id, self.parts[part].segment.list(id)))
    }

    /// What each term adds to one document's score.
    pub fn shares<'a>(&self, query: &'a Query, position: u32, job: &Job) -> Result<Vec<(&'a str, f32)>> {
        let (query, (part, document)) = (self.weigh(query), self.locate(position));
        let similarity = self.similarity(part, job)?;
        let share = |term: &Term<'a>| {
            let count = self.list(&query, term, part)?.1.find(document)?;
            Some((term.word, term.weight * similarity.of(document, count)))
        };
        Ok(query.terms.iter().filter_map(share).collect())
    }

    /// The query's row beside `document_vectors`: columns and values.
    pub fn query_vector(&self, query: &Query) -> Vec<(u32, f32)> {
        let entry = |term: &Term<'_>| {
            Some((self.terms().id(term.word)?, term.weight / self.document_factor(term.frequency) as f32))
        };
        let mut entries: Vec<_> = self.weigh(query).terms.iter().filter_map(entry).collect();
        entries.sort_by_key(|&(column, _)| column);
        entries
    }
}
