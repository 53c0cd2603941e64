//! Writes word2vec's text and binary formats.

use std::path::Path;

use crate::corpus::write_file;
use crate::runtime::Job;
use crate::vectors::KeyedVectors;
use crate::{Error, Result};

const FLOATS_PER_TASK: usize = 1 << 16;

pub fn write(vectors: &KeyedVectors, path: &Path, binary: bool, with_header: bool, job: &Job) -> Result<()> {
    let (words, size) = (vectors.words(), vectors.size());
    if let Some(word) = words.iter().find(|word| word.contains([' ', '\n', '\r'])) {
        return Err(Error::Input(format!(
            "word2vec's formats cannot hold the word {word:?}, which has a space or a line break; use save()"
        )));
    }
    if let Some(word) = words.iter().next().filter(|word| !with_header && word.contains('\t')) {
        return Err(Error::Input(format!(
            "the tab in the first word, {word:?}, would hide the vectors' size; write the header"
        )));
    }
    let rows = FLOATS_PER_TASK.div_ceil(size);
    let format = |(): &mut (), first: usize| {
        let (mut bytes, mut digits) = (Vec::new(), ryu::Buffer::new());
        for id in first..words.len().min(first + rows) {
            bytes.extend_from_slice(words.get(id as u32).as_bytes());
            if binary {
                bytes.push(b' ');
                bytes.extend_from_slice(bytemuck::cast_slice(vectors.row(id)));
            } else {
                for &number in vectors.row(id) {
                    bytes.push(b' ');
                    bytes.extend_from_slice(digits.format(number).as_bytes());
                }
            }
            bytes.push(b'\n');
        }
        job.advance(rows as u64);
        Ok(bytes)
    };
    job.begin("saving", Some(words.len() as u64));
    write_file(path, |output| {
        if with_header {
            output(format!("{} {size}\n", words.len()).as_bytes())?;
        }
        let mut tasks = (0..words.len()).step_by(rows);
        job.pipeline(|| Ok(tasks.next()), |_| (), format, |bytes| output(&bytes)).map(drop)
    })
}
