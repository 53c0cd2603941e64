//! Other tools' vector files: word2vec's text and binary, GloVe's, and fastText's `.vec` and `.bin`.

mod binary;
mod text;
mod write;

use std::sync::Arc;

use serde::Deserialize;
pub use write::write;

use super::keyed_vectors::MAX_VECTOR_SIZE;
use super::{KeyedVectors, OtherKeys};
use crate::corpus::{Contents, FileOptions, TextReader, open_model_file};
use crate::fasttext::{self, WordVectors};
use crate::runtime::{Job, collected, zeroed};
use crate::segmenter::AnySegmenter;
use crate::vocab::{Words, WordsBuilder};
use crate::{Error, Result, ensure};

#[derive(Deserialize)]
pub struct ReadOptions {
    /// `None` where the file is to say.
    binary: Option<bool>,
    no_header: bool,
    limit: usize,
}

#[derive(Clone, Copy)]
struct Header {
    words: usize,
    size: usize,
}

impl Header {
    fn parse(line: &str) -> Option<Header> {
        let numbers: Vec<_> =
            line.split_ascii_whitespace().take(3).map(|number| number.parse().ok()).collect();
        if let [Some(words), Some(size)] = numbers[..] { Some(Header { words, size }) } else { None }
    }
}

/// What a file holds.
#[derive(Default)]
struct Rows {
    words: WordsBuilder,
    numbers: Vec<f32>,
    size: usize,
    warnings: Vec<String>,
}

/// Returns the vectors, and what the user should be warned of.
pub fn read(
    file: FileOptions,
    options: &ReadOptions,
    segmenter: AnySegmenter,
    job: &Job,
) -> Result<(KeyedVectors, Vec<String>)> {
    let name = file.name().display().to_string();
    job.begin("reading", None);
    let mut contents = open_model_file(&file, job).map_err(Error::in_model_file)?;
    let start = contents.peek(1 << 12, job).map_err(Error::in_model_file)?;
    let (mut table, mut warnings) = if start.starts_with(&fasttext::MAGIC) {
        read_fasttext(contents, &file, options, job)?
    } else {
        let Rows { words, numbers, size, warnings } =
            read_rows(contents, &start, file, options, job).map_err(Error::in_model_file)?;
        let (counts, other_keys) = (zeroed(words.len()), OtherKeys::default());
        (Table { words: words.finish(), counts, numbers, size, other_keys }, warnings)
    };
    let words = table.words.clone();
    let (kept, repeated): (Vec<u32>, Vec<u32>) =
        (0..words.len() as u32).partition(|&id| words.id(words.get(id)) == Some(id));
    if let Some(&first) = repeated.first() {
        let (count, example) = (repeated.len(), words.get(first));
        warnings.push(format!(
            "{name} repeats a word {count} times, starting with {example:?}; each word's first vector is kept"
        ));
        table.keep(&kept);
    }
    let Table { words, counts, mut numbers, size, other_keys } = table;
    numbers.shrink_to_fit();
    Ok((
        KeyedVectors::new(segmenter, words, counts.into(), numbers.into(), size)?.with(other_keys)?,
        warnings,
    ))
}

/// The parts of a `KeyedVectors`, while they can still change.
struct Table {
    words: Words,
    counts: Vec<u64>,
    numbers: Vec<f32>,
    size: usize,
    other_keys: OtherKeys,
}

impl Table {
    /// `rows` are sorted.
    fn keep(&mut self, rows: &[u32]) {
        let size = self.size;
        for (new, &old) in rows.iter().enumerate() {
            self.numbers.copy_within(old as usize * size..(old as usize + 1) * size, new * size);
        }
        self.numbers.truncate(rows.len() * size);
        self.counts = collected(rows.iter().map(|&row| self.counts[row as usize]));
        self.words = self.words.select(rows);
    }
}

fn read_fasttext(
    contents: Contents,
    file: &FileOptions,
    options: &ReadOptions,
    job: &Job,
) -> Result<(Table, Vec<String>)> {
    let name = file.name();
    ensure!(
        options.binary != Some(false) && !options.no_header && file.encoding()? == encoding_rs::UTF_8,
        Input,
        "{} is a fastText model, to which binary=False, no_header= and encoding= cannot apply",
        name.display()
    );
    let WordVectors { words, counts, vectors, subwords } =
        fasttext::read_vectors(contents, file, options.limit, job)?;
    let kept = collected((0..words.len() as u32).filter(|&id| !words.get(id).is_empty()));
    let (broken, size) = (words.len() - kept.len(), subwords.size);
    let other_keys = OtherKeys { subwords: Some(Arc::new(subwords)), are_integers: false };
    let (mut table, mut warnings) = (Table { words, counts, numbers: vectors, size, other_keys }, Vec::new());
    if broken > 0 {
        warnings.push(format!(
            "{} has {broken} words that are not valid UTF-8; they are left out",
            name.display()
        ));
        table.keep(&kept);
    }
    Ok((table, warnings))
}

fn read_rows(
    contents: Contents,
    start: &[u8],
    file: FileOptions,
    options: &ReadOptions,
    job: &Job,
) -> Result<Rows> {
    let convert = match start {
        [0x80, 2..=5, ..] => {
            "a pickle, as gensim's save writes, and opening one runs code; if you trust it, load it in gensim and call save_word2vec_format(new_path) on its vectors"
        }
        [b'P', b'K', 3, 4, ..] => "a zip archive; give it a name in .zip",
        _ => "",
    };
    ensure!(convert.is_empty(), Format, "{} is {convert}", file.name().display());
    let (first_line, rest) = start.split_at(memchr::memchr(b'\n', start).map_or(start.len(), |end| end + 1));
    let header = str::from_utf8(first_line).ok().and_then(Header::parse).filter(|_| !options.no_header);
    match (options.binary, header) {
        (Some(true), None) => {
            Err(file.error(1, "a binary vector file starts with its two sizes, and this one does not"))
        }
        (binary, Some(header)) if binary.unwrap_or_else(|| looks_binary(rest)) => {
            check_size(header.size, &file)?;
            binary::read(contents, &file, first_line.len(), header, options.limit, job)
        }
        (_, Some(_)) if has_control_bytes(rest) => Err(file.error(2, "the file is binary; pass binary=True")),
        _ => text::read(TextReader::over(contents, file, job)?, options, job),
    }
}

fn has_control_bytes(bytes: &[u8]) -> bool {
    // Some words have a stray control byte, but in binary floats about one byte in twelve is one.
    bytes.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count() * 100
        > bytes.len()
}

/// Text has a number at the end of its first line, or else is nothing but text.
fn looks_binary(rows: &[u8]) -> bool {
    let line = rows.split(|&byte| byte == b'\n' || byte == b'\r').next().unwrap_or_default().trim_ascii_end();
    let last = line.rsplit(u8::is_ascii_whitespace).next().unwrap_or_default();
    let ends_in_number = str::from_utf8(last).is_ok_and(|last| last.parse::<f32>().is_ok());
    let is_utf8 = str::from_utf8(rows).err().is_none_or(|error| error.error_len().is_none());
    has_control_bytes(rows)
        || !(is_utf8 || ends_in_number || line.len() == rows.len() && line.len() > 1 << 11)
}

fn check_size(size: usize, file: &FileOptions) -> Result<()> {
    match size {
        0 => Err(file.error(1, "there are no numbers here; this is not a file of word vectors")),
        1..=MAX_VECTOR_SIZE => Ok(()),
        _ => Err(file.error(1, format!("vectors of {size} numbers are past the limit of {MAX_VECTOR_SIZE}"))),
    }
}
