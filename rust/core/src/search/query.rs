//! A query's terms and weights. A document's score is the sum of each weight times its `Similarity` to that term.

use std::borrow::Cow;

use super::Index;
use super::index::Scoring;
use super::segment::List;
use super::spellings::GroupKey;
use crate::Result;
use crate::runtime::Job;
use crate::text::unaccented;
use crate::vocab::{NO_ID, WordsBuilder};

/// How much a word counts with other accents than were typed.
const OTHER_SPELLING_WEIGHT: f64 = 0.8;
/// A spelling is common if one document in this many has it, and at least `FEWEST_IF_COMMON` do.
const COMMON: usize = 100;
const FEWEST_IF_COMMON: usize = 500;
const SHORT_WORD: usize = 3;
/// A short, common spelling does not stand for one that is this many times rarer. Whoever types `a` does not mean `ă`.
const MUCH_RARER: usize = 20;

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

    pub fn terms(&self) -> impl Iterator<Item = (&str, f64)> {
        self.words().zip(self.amounts.iter().copied())
    }

    /// The runs of its words, spelled as a document's are.
    pub(super) fn ngrams(&self, [shortest, longest]: [usize; 2]) -> Query {
        let (words, mut ngrams) = (Vec::from_iter(self.words()), Query::default());
        for run in (shortest..=longest).flat_map(|length| words.windows(length)) {
            ngrams.push(&run.join(" "), 1.0);
        }
        ngrams
    }

    pub fn push(&mut self, word: &str, amount: f64) {
        self.words.push(word);
        self.amounts.push(amount);
    }
}

pub(super) struct Term<'a> {
    pub word: &'a str,
    pub weight: f32,
    /// What its weight would be with an idf of its own. A rare spelling of a common word is then dealt with early.
    priority: f32,
    pub frequency: usize,
    /// Where its ids start in `Weighed::ids`.
    pub first_id: usize,
}

/// The terms that live documents have. Scores are summed in this order, that of falling priority.
#[derive(Default)]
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

impl Index {
    pub(super) fn has_term(&self, word: &str) -> bool {
        self.parts.iter().any(|part| part.segment.terms.id(word).is_some())
    }

    /// The share of a term's weight that belongs to the document's vector.
    pub(super) fn document_factor(&self, frequency: usize) -> f64 {
        if self.options.scoring == Scoring::Tfidf { self.idf(frequency) } else { 1.0 }
    }

    /// Appends a term for each of the word's spellings, with no weight yet. `plain` is the word without accents.
    fn look_up<'a>(&'a self, word: &'a str, plain: &str, Weighed { terms, ids }: &mut Weighed<'a>) {
        let (first_term, key) = (terms.len(), self.keeping_accents.as_ref().map(|_| GroupKey::of(plain)));
        for (number, part) in self.parts.iter().enumerate() {
            let mut note = |spelling: &'a str, id: u32| {
                let known = terms[first_term..].iter().position(|term| term.word == spelling);
                let at = known.map_or(terms.len(), |known| first_term + known);
                if known.is_none() {
                    terms.push(Term {
                        word: spelling,
                        weight: 0.0,
                        priority: 0.0,
                        frequency: 0,
                        first_id: ids.len(),
                    });
                    ids.resize(ids.len() + self.parts.len(), NO_ID);
                }
                ids[terms[at].first_id + number] = id;
                terms[at].frequency += part.frequency(id);
            };
            let own = &part.segment.terms;
            // Without a group, this segment has the word at most without accents.
            match key.map_or(&[][..], |key| part.segment.without_accents().of(key)) {
                [] if word == plain => own.id(word).into_iter().for_each(|id| note(word, id)),
                [] => own.id(plain).into_iter().for_each(|id| note(own.get(id), id)),
                group => group.iter().for_each(|&id| note(own.get(id), id)),
            }
        }
        terms[first_term..].sort_unstable_by_key(|term| term.word);
    }

    /// What a word has in common with its other spellings.
    fn plain<'a>(&self, word: &'a str) -> Cow<'a, str> {
        self.keeping_accents.as_ref().and_then(|_| unaccented(word)).map_or(word.into(), Cow::Owned)
    }

    /// A word's spellings share one idf, or a misspelling would count for most.
    fn shared_idf(&self, spellings: &[Term<'_>]) -> f64 {
        self.idf(spellings.iter().map(|term| term.frequency).sum::<usize>().min(self.documents))
    }

    pub fn idf_of(&self, word: &str) -> f64 {
        let mut found = Weighed::default();
        self.look_up(word, &self.plain(word), &mut found);
        self.shared_idf(&found.terms)
    }

    /// `typed` has the query's own spellings of one word, with their amounts. Returns the sum of the weights' squares.
    /// A spelling that is too rare keeps the weight 0.
    fn weigh_spellings<'a>(
        &self,
        typed: impl Iterator<Item = (&'a str, f64)> + Clone,
        spellings: &mut [Term<'_>],
    ) -> f64 {
        let frequency_of =
            |word| spellings.iter().find(|term| term.word == word).map_or(0, |term| term.frequency);
        let typed_frequency = typed.clone().map(|(word, _)| frequency_of(word)).min().unwrap_or(0);
        let is_short = typed.clone().all(|(word, _)| word.chars().count() <= SHORT_WORD);
        let is_common = is_short && typed_frequency >= FEWEST_IF_COMMON.max(self.documents / COMMON);
        let too_rare = if is_common { typed_frequency / MUCH_RARER } else { 0 };
        let (idf, is_shared, mut squares) = (self.shared_idf(spellings), spellings.len() > 1, 0.0);
        for term in spellings.iter_mut().filter(|term| term.frequency > too_rare) {
            let likeness = |word| if word == term.word { 1.0 } else { OTHER_SPELLING_WEIGHT };
            let weight = idf * typed.clone().map(|(word, amount)| amount * likeness(word)).sum::<f64>();
            squares += weight * weight;
            term.weight = (weight * self.document_factor(term.frequency)) as f32;
            term.priority =
                term.weight * if is_shared { (self.idf(term.frequency) / idf) as f32 } else { 1.0 };
        }
        squares
    }

    pub(super) fn weigh<'a>(&'a self, query: &'a Query) -> Weighed<'a> {
        let mut words: Vec<_> =
            query.terms().map(|(word, amount)| (self.plain(word), word, amount)).collect();
        words.sort_by(|a, b| a.0.cmp(&b.0));
        let (terms, ids) =
            (Vec::with_capacity(words.len()), Vec::with_capacity(words.len() * self.parts.len()));
        let (mut weighed, mut squares) = (Weighed { terms, ids }, 0.0);
        for same in words.chunk_by(|a, b| a.0 == b.0) {
            let first = weighed.terms.len();
            self.look_up(same[0].1, &same[0].0, &mut weighed);
            let typed = same.iter().map(|&(_, word, amount)| (word, amount));
            squares += self.weigh_spellings(typed, &mut weighed.terms[first..]);
        }
        let Weighed { mut terms, ids } = weighed;
        terms.retain(|term| term.weight > 0.0);
        if self.options.scoring == Scoring::Tfidf {
            terms.iter_mut().for_each(|term| term.weight /= squares.sqrt() as f32);
        }
        terms.sort_by(|a, b| b.priority.total_cmp(&a.priority));
        Weighed { terms, ids }
    }

    pub(super) fn list(&self, query: &Weighed<'_>, term: &Term<'_>, part: usize) -> Option<(u32, List<'_>)> {
        let id = Some(query.ids[term.first_id + part]).filter(|&id| id != NO_ID)?;
        Some((id, self.parts[part].segment.list(id)))
    }

    /// What each term adds to one document's score.
    pub fn shares<'a>(&'a self, query: &'a Query, position: u32, job: &Job) -> Result<Vec<(&'a str, f32)>> {
        let (query, (part, document)) = (self.weigh(query), self.locate(position));
        let similarity = self.similarity(part, job)?;
        let share = |term: &Term<'a>| {
            let (_, list) = self.list(&query, term, part)?;
            Some((term.word, term.weight * similarity.of(list, list.place_of(document)?)))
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
