//! Word vectors to and from a .bin file.
//!
//! The file does not hold a word's vector, but a row of its own: the vector is the mean of that row and its n-grams'.

use std::path::Path;

use bytemuck::{bytes_of, cast_slice};
use serde::Deserialize;

use super::dictionary::Dictionary;
use super::file::ModelFile;
use super::header::{Header, MAGIC};
use super::matrix::{Matrix, all_finite};
use super::subwords::Subwords;
use crate::corpus::{Contents, FileOptions, Output, write_file};
use crate::runtime::{Grow, Job, collected, copied};
use crate::vocab::Words;
use crate::{Error, Result, ensure};

const FLOATS_PER_TASK: usize = 1 << 18;
const FLOATS_PER_READ: usize = 1 << 15;

pub struct WordVectors {
    /// A word that is not UTF-8 is empty.
    pub words: Words,
    pub counts: Vec<u64>,
    pub vectors: Vec<f32>,
    pub subwords: Subwords,
}

/// Reads the first `limit` words, and all the n-grams.
pub fn read_vectors(
    contents: Contents,
    options: &FileOptions,
    limit: usize,
    job: &Job,
) -> Result<WordVectors> {
    let file = &mut ModelFile::over(contents, options, job);
    let Header { dimension: size, is_supervised, ngrams, .. } = Header::read(file)?;
    let (dictionary, mut extras) = Dictionary::read_fasttext(file, ngrams)?;
    let (word_count, row_count) = (dictionary.word_count(), dictionary.row_count());
    let kept_words = word_count.min(limit);

    let is_quantized = file.flag()?;
    let (mut vectors, (table, places)) = if is_quantized {
        let mut input = Matrix::read(file, true, row_count, size)?.scaled();
        input.reorder_last_rows(&extras.bucket_order);
        let vectors = copied(&input.values[..kept_words * size]);
        input.values.drain(..word_count * size);
        (vectors, (input.values, collected(0..(row_count - word_count) as u32)))
    } else {
        file.require(dictionary.pruned.is_none(), "it is pruned but not quantized")?;
        Matrix::expect_shape(file, row_count, size)?;
        let vectors = file.numbers(kept_words * size)?;
        file.skip((word_count - kept_words) * size * size_of::<f32>())?;
        (vectors, read_rows_in_use(file, row_count - word_count, size)?)
    };
    // The output matrix is not needed, but only its end shows that the file is whole.
    let output_rows = if is_supervised { dictionary.label_counts.len() } else { word_count };
    if file.flag()? && is_quantized {
        Matrix::read(file, true, output_rows, size)?;
    } else {
        Matrix::expect_shape(file, output_rows, size)?;
        file.skip(output_rows * size * size_of::<f32>())?;
    }
    file.finish()?;

    let rows = collected(0..places.len() as u32).into();
    let buckets = dictionary.pruned.as_ref().map_or(places.into(), |kept| kept.sorted.clone());
    let mut subwords =
        Subwords::new(ngrams, table.into(), size, [buckets, rows]).map_err(|cause| file.damaged(cause))?;
    subwords.is_pruned = dictionary.pruned.is_some();
    let words: Words = dictionary.entries.iter().take(kept_words).collect();
    average_with_subwords(&mut vectors, &words, &subwords, job)?;
    let parts = vectors.chunks(FLOATS_PER_TASK).chain(subwords.table().chunks(FLOATS_PER_TASK));
    let are_finite = job.map(parts, |part| Ok(all_finite(part)))?;
    file.require(!are_finite.contains(&false), "some of its weights are infinite or NaN")?;
    extras.word_counts.truncate(kept_words);
    Ok(WordVectors { words, counts: extras.word_counts, vectors, subwords })
}

/// The rows that are not all zeros, and their numbers. In a file that `write_vectors` made, most are zeros.
fn read_rows_in_use(file: &mut ModelFile<'_>, count: usize, size: usize) -> Result<(Vec<f32>, Vec<u32>)> {
    let (mut table, mut places, step) = (Vec::new(), Vec::new(), FLOATS_PER_READ.div_ceil(size));
    for first in (0..count).step_by(step) {
        let rows: Vec<f32> = file.numbers(step.min(count - first) * size)?;
        for (row, place) in rows.chunks(size).zip(first as u32..) {
            if row.iter().any(|&value| value != 0.0) {
                table.grown_for(size).extend_from_slice(row);
                places.grown_for(1).push(place);
            }
        }
    }
    table.shrink_to_fit();
    Ok((table, places))
}

/// Turns each word's own row into its vector.
fn average_with_subwords(rows: &mut [f32], words: &Words, subwords: &Subwords, job: &Job) -> Result<()> {
    let (size, step) = (subwords.size, FLOATS_PER_TASK.div_ceil(16 * subwords.size));
    job.begin("adding up n-grams", Some(words.len() as u64));
    let tasks = rows.chunks_mut(step * size).zip((0..).step_by(step));
    job.for_each(
        tasks,
        || (),
        |(), (rows, first)| {
            for (row, id) in rows.chunks_mut(size).zip(first..) {
                let count = (1 + subwords.add_to(words.get(id), row)) as f32;
                row.iter_mut().for_each(|value| *value /= count);
            }
            job.advance(step as u64);
            Ok(())
        },
    )
    .map(drop)
}

/// The header's arguments that do not change any vector, in fastText's codes.
#[derive(Deserialize)]
pub struct Training {
    window: u32,
    epochs: u32,
    min_count: u32,
    negative: u32,
    loss: u32,
    model: u32,
    sample: f64,
}

/// `outputs` are the first rows of the output matrix; the rest are written as zeros.
pub fn write_vectors(
    path: &Path,
    (words, counts, vectors): (&Words, &[u64], &[f32]),
    subwords: &Subwords,
    (training, outputs): (&Training, &[f32]),
    job: &Job,
) -> Result<()> {
    ensure!(!subwords.is_pruned, Input, "fastText takes pruned n-grams only in a quantized file; use save()");
    if let Some(word) = words.iter().find(|word| word.contains('\0')) {
        return Err(Error::Input(format!(
            "fastText's format cannot hold the word {word:?}, which has a NUL"
        )));
    }
    let (size, buckets) = (subwords.size, subwords.ngrams.buckets as usize);
    let input_row = |row: usize, values: &mut [f32]| match row.checked_sub(words.len()) {
        Some(bucket) => _ = subwords.vector_of_bucket(bucket as u32).map(|own| values.copy_from_slice(own)),
        None => {
            let count = (1 + subwords.add_to(words.get(row as u32), values)) as f32;
            values.iter_mut().zip(&vectors[row * size..]).for_each(|(own, mean)| *own = mean * count - *own);
        }
    };
    let output_row = |row: usize, values: &mut [f32]| {
        _ = outputs.get(row * size..(row + 1) * size).map(|own| values.copy_from_slice(own));
    };
    job.begin("saving", Some((2 * words.len() + buckets) as u64));
    write_file(path, |output| {
        output(&header_and_dictionary(words, counts, subwords, training))?;
        write_matrix(words.len() + buckets, size, input_row, output, job)?;
        write_matrix(words.len(), size, output_row, output, job)
    })
}

fn header_and_dictionary(words: &Words, counts: &[u64], subwords: &Subwords, training: &Training) -> Vec<u8> {
    const VERSION: u32 = 12;
    const UPDATE_RATE: u32 = 100;
    const NOT_PRUNED: i64 = -1;
    let Training { window, epochs, min_count, negative, loss, model, sample } = *training;
    let (ngrams, word_count) = (subwords.ngrams, words.len() as u32);
    let tokens = counts.iter().fold(0i64, |sum, &count| sum.saturating_add_unsigned(count));
    let mut bytes = [
        &MAGIC[..],
        cast_slice(&[VERSION, subwords.size as u32, window, epochs, min_count, negative]),
        cast_slice(&[
            ngrams.word_ngrams,
            loss,
            model,
            ngrams.buckets,
            ngrams.min_n,
            ngrams.max_n,
            UPDATE_RATE,
        ]),
        bytes_of(&sample),
        cast_slice(&[word_count, word_count, 0]),
        cast_slice(&[tokens, NOT_PRUNED]),
    ]
    .concat();
    for (word, &count) in words.iter().zip(counts) {
        // Readers make their noise distribution of the counts, so a word that was added later counts as seen once.
        for part in [word.as_bytes(), &[0], bytes_of(&count.max(1)), &[0]] {
            bytes.grown_for(part.len()).extend_from_slice(part);
        }
    }
    bytes
}

/// `fill` gets each row as zeros.
fn write_matrix(
    rows: usize,
    size: usize,
    fill: impl Fn(usize, &mut [f32]) + Sync,
    output: Output<'_>,
    job: &Job,
) -> Result<()> {
    let is_quantized = [0];
    output(&[&is_quantized, cast_slice(&[rows as u64, size as u64])].concat())?;
    let step = FLOATS_PER_TASK.div_ceil(size);
    let mut tasks = (0..rows).step_by(step);
    let work = |(): &mut (), first: usize| {
        let mut values = vec![0.0; step.min(rows - first) * size];
        values.chunks_mut(size).zip(first..).for_each(|(values, row)| fill(row, values));
        job.advance(step as u64);
        Ok(values)
    };
    job.pipeline(|| Ok(tasks.next()), |_| (), work, |values| output(cast_slice(&values))).map(drop)
}
