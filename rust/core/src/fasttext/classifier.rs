//! A supervised model: reading it, storing it, and running it over texts.

use std::sync::Mutex;

use super::dictionary::{Dictionary, LABEL_PREFIX};
use super::file::ModelFile;
use super::header::{Header, Loss};
use super::hidden::Averager;
use super::input::InputLayer;
use super::loss::{OutputLayer, Scratch};
use super::matrix::{Matrix, all_finite};
use crate::corpus::{Document, FileOptions, RecordBatch, Source, stream};
use crate::runtime::{Grow, Job, collected, zeroed};
use crate::store::{Array, Reader, Stored, Writer};
use crate::vocab::Words;
use crate::{Result, ensure};

/// With more labels than this, folding the output into the input would make loading slow.
const MOST_FOLDED_LABELS: usize = 16;

pub struct Classifier {
    input: InputLayer,
    output: OutputLayer,
    /// The labels without their prefix, sorted.
    classes: Words,
    /// Each label's place among the classes.
    class_ids: Vec<u32>,
    /// Kept from the last call, so that small calls find a warm cache.
    idle: Mutex<Option<Box<Worker>>>,
}

struct Worker {
    averager: Averager,
    scratch: Scratch,
}

impl Classifier {
    /// Reads a .bin or .ftz file.
    pub fn read_fasttext(options: &FileOptions, job: &Job) -> Result<Classifier> {
        job.begin("reading", None);
        let file = &mut ModelFile::open(options, job)?;
        let Header { dimension, loss, is_supervised, ngrams } = Header::read(file)?;
        ensure!(
            is_supervised,
            Format,
            "{} is an unsupervised fastText model, which has word vectors and no labels; KeyedVectors.load reads it",
            file.name
        );
        let (dictionary, extras) = Dictionary::read_fasttext(file, ngrams)?;
        let labels = dictionary.label_counts.len();
        ensure!(
            labels > 0,
            Format,
            "{} has no labels: no word that it was trained on began with {LABEL_PREFIX}",
            file.name
        );
        let is_quantized = file.flag()?;
        let mut input = Matrix::read(file, is_quantized, dictionary.row_count(), dimension)?.scaled();
        input.reorder_last_rows(&extras.bucket_order);
        // This flag only repeats an argument, which a model that was never quantized may have been given too.
        let is_output_quantized = file.flag()? && is_quantized;
        let mut output = Matrix::read(file, is_output_quantized, labels, dimension)?;
        file.finish()?;

        // The scores are linear in the rows, so each row can be replaced by its scores. With two labels and 100
        // dimensions, that makes the table 50 times smaller.
        if labels <= MOST_FOLDED_LABELS.min(dimension / 2) && !loss.has_steps() {
            input = input.times_transposed(&output.scaled(), job)?;
            output = Matrix::identity(labels);
        }
        let (weights, norms) = output.into_values_and_norms();
        let arrays = [input.values, weights, norms].map(Array::from);
        file.require(are_finite(&arrays, job)?, "some of its weights are infinite or NaN")?;
        Classifier::new(dictionary, loss, arrays).map_err(|cause| file.damaged(cause))
    }

    fn new(dictionary: Dictionary, loss: Loss, arrays: [Array<f32>; 3]) -> Result<Classifier, &'static str> {
        let [table, weights, norms] = arrays;
        let labels = dictionary.label_counts.len();
        let dimension = weights.len().checked_div(labels).unwrap_or(0);
        let sizes_agree = dimension > 0
            && weights.len() == labels * dimension
            && norms.len() == labels
            && dictionary.row_count().checked_mul(dimension) == Some(table.len());
        if !sizes_agree {
            return Err("its matrices do not fit its dictionary");
        }
        let (classes, class_ids) = sorted_classes(&dictionary);
        let output = OutputLayer::new(loss, weights, norms, &dictionary.label_counts);
        let input = InputLayer { dictionary, table, dimension };
        Ok(Classifier { input, output, classes, class_ids, idle: Mutex::default() })
    }

    pub fn classes(&self) -> &Words {
        &self.classes
    }

    pub fn word_count(&self) -> usize {
        self.input.dictionary.word_count()
    }

    /// Each text's likeliest class.
    pub fn predict(&self, source: &mut dyn Source, job: &Job) -> Result<Vec<isize>> {
        self.for_each_text(source, job, |hidden, scratch, out| {
            // Scores that overflow leave no label with a probability.
            let label = self.output.top(hidden, 1, 0.0, scratch).first().map_or(0, |&(label, _)| label);
            out.grown_for(1).push(self.class_ids[label as usize] as isize);
        })
    }

    /// A row for each text, and a column for each class.
    pub fn probabilities(&self, source: &mut dyn Source, job: &Job) -> Result<Vec<f32>> {
        self.for_each_text(source, job, |hidden, scratch, out| {
            let start = out.len();
            out.grown_for(self.classes.len()).resize(start + self.classes.len(), 0.0);
            self.output.visit_labels(hidden, scratch, |label, probability| {
                out[start + self.class_ids[label as usize] as usize] = probability;
                0.0
            });
        })
    }

    /// For each text, the `k` likeliest classes whose probability is at least `threshold`, the likeliest first.
    pub fn top(
        &self,
        source: &mut dyn Source,
        k: usize,
        threshold: f64,
        job: &Job,
    ) -> Result<Vec<Vec<(u32, f32)>>> {
        self.for_each_text(source, job, |hidden, scratch, out| {
            let mut best = self.output.top(hidden, k, threshold, scratch);
            best.iter_mut().for_each(|(label, _)| *label = self.class_ids[*label as usize]);
            out.grown_for(1).push(best);
        })
    }

    /// Gathers, in order, what `answer` appends for each text's hidden vector.
    fn for_each_text<T: Send>(
        &self,
        source: &mut dyn Source,
        job: &Job,
        answer: impl Fn(&[f32], &mut Scratch, &mut Vec<T>) + Sync,
    ) -> Result<Vec<T>> {
        let work = |worker: &mut Box<Worker>, batch: &mut RecordBatch| {
            let mut answers = Vec::new();
            for document in batch.whole_documents() {
                let hidden = match document {
                    Document::Text(text) => worker.averager.mean(&self.input, std::iter::once(text), job)?,
                    Document::Tokens(text, spans) => worker.averager.mean(
                        &self.input,
                        spans.iter().map(|span| &text[span.clone()]),
                        job,
                    )?,
                };
                answer(hidden, &mut worker.scratch, &mut answers);
                job.check()?;
            }
            Ok(answers)
        };
        let mut all = Vec::new();
        let collect = |answers: Vec<T>| {
            all.grown_for(answers.len()).extend(answers);
            Ok(())
        };
        job.begin("classifying", source.size());
        let workers = stream(source, None, job, |_| self.worker(), work, collect)?;
        if let Ok(mut idle) = self.idle.try_lock() {
            *idle = workers.into_iter().find(|worker| !worker.averager.is_bloated());
        }
        Ok(all)
    }

    fn worker(&self) -> Box<Worker> {
        let warm = self.idle.try_lock().ok().and_then(|mut idle| idle.take());
        warm.unwrap_or_else(|| {
            Box::new(Worker {
                averager: Averager::new(&self.input, self.output.loss.has_steps()),
                scratch: Scratch::default(),
            })
        })
    }
}

/// The classes, and each label's place among them.
fn sorted_classes(dictionary: &Dictionary) -> (Words, Vec<u32>) {
    let name =
        |label: u32| dictionary.label(label).strip_prefix(LABEL_PREFIX).unwrap_or(dictionary.label(label));
    let mut labels = collected(0..dictionary.label_counts.len() as u32);
    labels.sort_unstable_by_key(|&label| (name(label), label));
    let mut class_ids = zeroed(labels.len());
    labels.iter().zip(0..).for_each(|(&label, class_id)| class_ids[label as usize] = class_id);
    (labels.into_iter().map(name).collect(), class_ids)
}

fn are_finite(arrays: &[Array<f32>], job: &Job) -> Result<bool> {
    let mut are_finite = true;
    for array in arrays {
        job.in_parts(array, |part| are_finite &= all_finite(part))?;
    }
    Ok(are_finite)
}

impl Stored for Classifier {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        self.input.dictionary.write(writer);
        writer.setting("loss", &self.output.loss);
        writer.matrix("input", &self.input.table, self.input.dimension);
        writer.matrix("output", &self.output.weights, self.input.dimension);
        writer.array("output.norms", &self.output.norms);
    }

    fn read(reader: &Reader, job: &Job) -> Result<Classifier> {
        let arrays = [reader.array("input")?, reader.array("output")?, reader.array("output.norms")?];
        reader.require(are_finite(&arrays, job)?, "finite weights")?;
        Classifier::new(Dictionary::read(reader, job)?, reader.setting("loss")?, arrays)
            .map_err(|cause| reader.damaged(cause))
    }
}
