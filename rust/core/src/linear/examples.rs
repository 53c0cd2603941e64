//! The training texts as rows of features, with their labels.

use super::features::{Features, Part};
use crate::runtime::{Grow, Job, collected, filled, row_ranges, split_lengths, zeroed};
use crate::sparse::{Bags, Csr, Weighting};
use crate::{Result, ensure};

const TERMS_PER_TASK: usize = 1 << 14;

/// Text `i` has the classes `ids[starts[i]..starts[i + 1]]`.
pub struct Labels<'a> {
    pub classes: usize,
    pub ids: &'a [u32],
    pub starts: &'a [u64],
    /// How much each text counts.
    pub weights: &'a [f64],
    /// The fold in which each text is held out.
    pub folds: &'a [u8],
}

impl Labels<'_> {
    pub(super) fn check(&self, texts: usize) -> Result<()> {
        let fits = [self.weights.len(), self.folds.len()] == [texts; 2]
            && self.starts.len() == texts + 1
            && self.starts.is_sorted()
            && self.starts[texts] == self.ids.len() as u64
            && self.ids.iter().all(|&class| (class as usize) < self.classes);
        ensure!(fits, Input, "there must be labels, a weight and a fold for each text");
        Ok(())
    }

    #[inline(always)]
    pub(super) fn of(&self, text: usize) -> &[u32] {
        &self.ids[self.starts[text] as usize..self.starts[text + 1] as usize]
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    /// The sum of a text's features.
    pub mass: f32,
    /// The sum of their squares.
    pub squares: f32,
}

/// A feature of one of a text's terms. An n-gram that several of its words have occurs once for each.
#[derive(Clone, Copy)]
pub(super) struct Occurrence {
    pub feature: u32,
    /// That of the term.
    pub multiple: f32,
    /// The multiple times the square of the feature's value.
    pub times_square: f32,
}

pub(super) struct Examples {
    pub features: Features,
    /// See `Features::lengths`.
    pub lengths: Vec<f32>,
    /// For each text, the multiple of each term's vector that it has.
    rows: Csr<f32>,
    pub sizes: Vec<Size>,
}

impl Examples {
    pub fn of(bags: &mut Bags, job: &Job) -> Result<Examples> {
        let features = Features::of(bags, job)?;
        let (lengths, texts) = (features.lengths(), bags.corpus.rows as usize);
        let mut rows: Csr<f32> =
            bags.matrix(0..texts, &Weighting { sublinear: true, ..Weighting::default() }, job)?;
        let mut sizes = filled(Size::default(), texts);

        let (starts, columns) = (&rows.row_starts, &rows.columns);
        let tasks = row_ranges(starts, TERMS_PER_TASK);
        let entries = tasks.iter().map(|texts| (starts[texts.end] - starts[texts.start]) as usize);
        let parts = split_lengths(&mut rows.values, entries)
            .into_iter()
            .zip(split_lengths(&mut sizes, tasks.iter().map(|texts| texts.len())));
        job.for_each(
            tasks.iter().zip(parts),
            || zeroed::<f32>(features.count()),
            |dense, (texts, (mut multiples, sizes))| {
                for (text, size) in texts.clone().zip(sizes) {
                    let terms = &columns[starts[text] as usize..starts[text + 1] as usize];
                    let multiples = multiples.split_off_mut(..terms.len()).expect("each term has a multiple");
                    normalize(terms, multiples, &lengths);
                    *size = size_of_text(terms, multiples, &features, dense);
                }
                Ok(())
            },
        )?;
        Ok(Examples { features, lengths, rows, sizes })
    }

    pub fn count(&self) -> usize {
        self.sizes.len()
    }

    /// Each of a text's terms, and its multiple.
    #[inline(always)]
    pub fn terms_of(&self, text: usize) -> impl ExactSizeIterator<Item = (usize, f32)> {
        let entries = self.rows.row_starts[text] as usize..self.rows.row_starts[text + 1] as usize;
        let terms = self.rows.columns[entries.clone()].iter().map(|&term| term as usize);
        terms.zip(self.rows.values[entries].iter().copied())
    }

    /// The features of all of a text's terms. In one flat list, they can be prefetched and summed in a tight loop.
    #[inline(always)]
    pub fn spell_out<'a>(&self, text: usize, out: &'a mut Vec<Occurrence>) -> &'a [Occurrence] {
        out.clear();
        self.terms_of(text).for_each(|(term, _)| self.features.prefetch_parts(term));
        for (term, multiple) in self.terms_of(text) {
            let occurrence = |part: Part| Occurrence {
                feature: part.feature,
                multiple,
                times_square: multiple * part.square,
            };
            let grams = self.features.grams_of(term);
            out.grown_for(1 + grams.len()).push(occurrence(self.features.own_part(term)));
            out.extend(grams.iter().copied().map(occurrence));
        }
        out
    }

    /// For each class, what makes its texts' mass equal to the mean class's, when `fold` is held out.
    pub fn class_scales(&self, labels: &Labels<'_>, fold: Option<u8>) -> Vec<f32> {
        let mut masses = vec![0.0; labels.classes];
        for text in (0..self.count()).filter(|&text| Some(labels.folds[text]) != fold) {
            let mass = labels.weights[text] * f64::from(self.sizes[text].mass);
            labels.of(text).iter().for_each(|&class| masses[class as usize] += mass);
        }
        let mean = masses.iter().sum::<f64>() / masses.len() as f64;
        collected(masses.iter().map(|&mass| if mass > 0.0 { (mean / mass) as f32 } else { 0.0 }))
    }
}

fn normalize(terms: &[i32], multiples: &mut [f32], lengths: &[f32]) {
    let squares =
        terms.iter().zip(&*multiples).map(|(&term, multiple)| (multiple * lengths[term as usize]).powi(2));
    let length = squares.sum::<f32>().sqrt();
    multiples.iter_mut().for_each(|multiple| *multiple /= length);
}

/// Words share n-grams, so the text is added up in `dense`, which is all zeros before and after.
fn size_of_text(terms: &[i32], multiples: &[f32], features: &Features, dense: &mut [f32]) -> Size {
    for (&term, multiple) in terms.iter().zip(multiples) {
        features.parts_of(term as usize).for_each(|part| dense[part.feature as usize] += multiple);
    }
    let mut size = Size::default();
    for &term in terms {
        features.parts_of(term as usize).for_each(|Part { feature, square }| {
            let multiple = std::mem::take(&mut dense[feature as usize]);
            size.mass += multiple * square.sqrt();
            size.squares += multiple * multiple * square;
        });
    }
    size
}
