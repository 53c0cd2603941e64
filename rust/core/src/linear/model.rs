//! The trained linear classifier.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::dispatch;

use super::TEXTS_PER_CHECK;
use super::answers::{Answers, Wanted};
use super::features::{GRAM_WEIGHT, Grams, is_one_word};
use super::weights::Weights;
use crate::Result;
use crate::corpus::{Document, RecordBatch, Source, stream};
use crate::runtime::{Grow, Job};
use crate::simd::{self, sort_ids};
use crate::sparse::{Recipe, TermScanner};
use crate::store::{Array, Reader, Stored, Writer};
use crate::vocab::{Keys, NO_ID, Words};

pub struct Calibration {
    /// Each class's logit before any feature.
    pub biases: Vec<f64>,
    /// Its logit for a text with no known feature.
    pub priors: Vec<f64>,
    pub is_multilabel: bool,
}

impl Calibration {
    pub(super) fn fits(&self, classes: usize) -> bool {
        classes > 0 && self.biases.len() == classes && self.priors.len() == classes
    }
}

pub struct LinearModel {
    pub(super) terms: Words,
    pub(super) grams: Words,
    /// See `Features::lengths`.
    pub(super) lengths: Array<f32>,
    /// The idf of what no training text had.
    pub(super) unseen_idf: f32,
    /// A term's row includes its n-grams, whose own rows serve unknown words.
    pub(super) weights: Weights,
    pub(super) calibration: Calibration,
}

/// One text's terms, and the scratch space to score them.
#[derive(Default)]
struct Terms {
    /// Sorted, with repeats.
    known: Vec<u32>,
    /// The unknown words, as sorted spans of `spellings`.
    unknown: Vec<Range<usize>>,
    spellings: String,
    grams: Grams,
    keys: Keys,
    ids: Vec<u32>,
}

thread_local! {
    /// What the last call left, so that a call on one short text allocates little.
    static SPARE: Cell<Option<Box<Terms>>> = const { Cell::new(None) };
}
/// Scratch space that has grown to more items than this is not kept.
const MOST_SPARE: usize = 1 << 14;

impl Terms {
    fn read(
        &mut self,
        model: &LinearModel,
        scanner: &mut TermScanner<'_>,
        document: Document<'_>,
        job: &Job,
    ) -> Result<()> {
        self.known.clear();
        self.unknown.clear();
        self.spellings.clear();
        scanner.scan(document, job, &mut |terms| {
            self.ids.clear();
            model.terms.find_all(terms, &mut self.keys, &mut self.ids);
            self.known.grown_for(terms.len()).extend(self.ids.iter().filter(|&&id| id != NO_ID));
            for (at, _) in self.ids.iter().enumerate().filter(|&(_, &id)| id == NO_ID) {
                let term = str::from_utf8(terms.get(at)).expect("terms are whole characters");
                if is_one_word(term) {
                    self.unknown.grown_for(1).push(self.spellings.len()..self.spellings.len() + term.len());
                    self.spellings.grown_for(term.len()).push_str(term);
                }
            }
        })?;
        dispatch!(simd::level(), simd => sort_ids(simd, &mut self.known, &mut self.ids, job))?;
        job.sort_here_by(&mut self.unknown, |a, b| self.spellings[a.clone()].cmp(&self.spellings[b.clone()]))
    }

    /// Shows `visit` each known feature and its multiple, with the unknown word that it is an n-gram of, if any.
    /// Returns what their sum must be divided by, or `None` if there was none.
    #[inline(always)]
    fn each_feature(
        &mut self,
        model: &LinearModel,
        job: &Job,
        mut visit: impl FnMut(usize, f32, Option<&str>),
    ) -> Result<Option<f32>> {
        let sublinear = |count: usize| if count == 1 { 1.0 } else { 1.0 + (count as f32).ln() };
        let (mut squares, mut has_features) = (0.0, !self.known.is_empty());
        self.known.iter().for_each(|&term| model.weights.prefetch(term as usize));
        for (step, repeats) in self.known.chunk_by(u32::eq).enumerate() {
            let (term, multiple) = (repeats[0] as usize, sublinear(repeats.len()));
            squares += (multiple * model.lengths[term]).powi(2);
            visit(term, multiple, None);
            job.check_at(step)?;
        }
        let spelling = |span: &Range<usize>| &self.spellings[span.clone()];
        for (step, repeats) in self.unknown.chunk_by(|a, b| spelling(a) == spelling(b)).enumerate() {
            let (word, multiple) = (spelling(&repeats[0]), sublinear(repeats.len()));
            self.ids.clear();
            model.grams.find_all(self.grams.of(word), &mut self.keys, &mut self.ids);
            let features =
                self.ids.iter().filter(|&&id| id != NO_ID).map(|&id| model.terms.len() + id as usize);
            features.clone().for_each(|feature| model.weights.prefetch(feature));
            let unseen_grams = self.ids.len() - features.clone().count();
            let mut own_squares =
                model.unseen_idf.powi(2) * (1.0 + unseen_grams as f32 * GRAM_WEIGHT.powi(2));
            for feature in features {
                own_squares += model.lengths[feature].powi(2);
                has_features = true;
                visit(feature, multiple, Some(word));
            }
            squares += multiple.powi(2) * own_squares;
            job.check_at(step)?;
        }
        Ok(has_features.then(|| squares.sqrt()))
    }

    #[inline(always)]
    fn logits(
        &mut self,
        model: &LinearModel,
        scores: &mut [f32],
        logits: &mut [f64],
        job: &Job,
    ) -> Result<()> {
        let LinearModel { weights, calibration, .. } = model;
        scores.fill(0.0);
        let length = self.each_feature(
            model,
            job,
            #[inline(always)]
            |feature, multiple, _| weights.add_to(scores, feature, multiple),
        )?;
        let Some(length) = length else {
            logits.copy_from_slice(&calibration.priors);
            return Ok(());
        };
        for ((logit, score), bias) in logits.iter_mut().zip(&*scores).zip(&calibration.biases) {
            *logit = f64::from(score / length) + bias;
        }
        Ok(())
    }
}

impl LinearModel {
    pub fn classes(&self) -> usize {
        self.calibration.biases.len()
    }

    pub fn term_count(&self) -> usize {
        self.terms.len()
    }

    pub fn calibration(&self) -> &Calibration {
        &self.calibration
    }

    pub fn answer(
        &self,
        source: &mut dyn Source,
        recipe: &Recipe,
        wanted: Wanted,
        job: &Job,
    ) -> Result<Answers> {
        self.terms.build_index();
        self.grams.build_index();
        job.begin("reading", source.size());
        let answer = |(scanner, terms): &mut (TermScanner<'_>, Box<Terms>), batch: &mut RecordBatch| {
            let (mut scores, mut logits) = (vec![0.0; self.classes()], vec![0.0; self.classes()]);
            let mut answers = Answers::default();
            for (row, document) in batch.whole_documents().enumerate() {
                terms.read(self, scanner, document, job)?;
                dispatch!(simd::level(), _ => terms.logits(self, &mut scores, &mut logits, job))?;
                answers.push(&mut logits, wanted, self.calibration.is_multilabel);
                if row % TEXTS_PER_CHECK == TEXTS_PER_CHECK - 1 {
                    job.check()?;
                }
            }
            Ok(answers)
        };
        let mut all = Answers::default();
        let collect = |some| {
            all.append(some);
            Ok(())
        };
        let start = |_| (TermScanner::new(recipe), SPARE.take().unwrap_or_default());
        let workers = stream(source, None, job, start, answer, collect)?;
        let is_small = |terms: &Terms| terms.known.capacity() + terms.spellings.capacity() <= MOST_SPARE;
        SPARE.set(workers.into_iter().map(|(_, terms)| terms).find(|terms| is_small(terms)));
        Ok(all)
    }

    /// What each feature of the text adds to the logit of `class`, less that of `rival`. An n-gram goes by the name
    /// of its word.
    pub fn explain(
        &self,
        text: &str,
        recipe: &Recipe,
        class: usize,
        rival: Option<usize>,
        job: &Job,
    ) -> Result<Vec<(String, f32)>> {
        let (mut terms, mut scores, mut found) = (Terms::default(), vec![0.0; self.classes()], Vec::new());
        terms.read(self, &mut TermScanner::new(recipe), Document::Text(text), job)?;
        let length = terms.each_feature(self, job, |feature, multiple, word| {
            scores.fill(0.0);
            self.weights.add_to(&mut scores, feature, multiple);
            let term = word.unwrap_or_else(|| self.terms.get(feature as u32));
            found
                .grown_for(1)
                .push((term.to_owned(), scores[class] - rival.map_or(0.0, |rival| scores[rival])));
        })?;
        found.iter_mut().for_each(|(_, effect)| *effect /= length.unwrap_or(1.0));
        Ok(found)
    }
}

impl Stored for LinearModel {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        self.terms.write_as("terms", writer);
        self.grams.write_as("grams", writer);
        self.weights.write(writer);
        writer.array("lengths", &self.lengths);
        writer.array("unseen_idf", std::slice::from_ref(&self.unseen_idf));
        writer.array("biases", &self.calibration.biases);
        writer.array("priors", &self.calibration.priors);
        writer.setting("multilabel", &self.calibration.is_multilabel);
    }

    fn read(reader: &Reader, job: &Job) -> Result<LinearModel> {
        let (terms, grams) = (Words::read_as("terms", reader)?, Words::read_as("grams", reader)?);
        let calibration = Calibration {
            biases: reader.slice("biases")?.to_vec(),
            priors: reader.slice("priors")?.to_vec(),
            is_multilabel: reader.setting("multilabel")?,
        };
        let (lengths, unseen_idf) = (reader.array("lengths")?, reader.slice("unseen_idf")?);
        let classes = calibration.biases.len();
        let fits =
            calibration.fits(classes) && lengths.len() == terms.len() + grams.len() && unseen_idf.len() == 1;
        reader.require(fits, "numbers that fit its classes and features")?;
        let weights = Weights::read(reader, lengths.len(), classes, job)?;
        Ok(LinearModel { terms, grams, lengths, unseen_idf: unseen_idf[0], weights, calibration })
    }
}
