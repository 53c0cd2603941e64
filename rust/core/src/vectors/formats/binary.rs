//! After the header: a word, a space and little-endian floats, which some writers follow with a newline.

use super::{Header, Rows};
use crate::corpus::{BATCH_BYTES, Contents, Errors, FileOptions};
use crate::runtime::{Grow, Job};
use crate::{Error, Result};

const LONGEST_WORD: usize = 1 << 16;

pub(super) fn read(
    mut contents: Contents,
    file: &FileOptions,
    header_length: usize,
    Header { words, size }: Header,
    limit: usize,
    job: &Job,
) -> Result<Rows> {
    let (name, encoding) = (file.name().display().to_string(), file.encoding()?);
    let error = |row: usize, cause: &str| Error::Format(format!("{name}, word {}: {cause}", row + 1));
    let (mut rows, mut broken) = (Rows { size, ..Rows::default() }, 0);
    let (mut bytes, mut at, longest) = (Vec::new(), header_length, LONGEST_WORD + 4 * size);
    let mut may_have_more = true;
    for row in 0..limit {
        if may_have_more && bytes.len() < at + longest {
            contents.fill(&mut bytes, at + longest + BATCH_BYTES, job)?;
            may_have_more = bytes.len() >= at + longest + BATCH_BYTES;
            bytes.drain(..std::mem::take(&mut at));
        }
        if row == words {
            if bytes[at..].trim_ascii().is_empty() {
                break;
            }
            return Err(error(row, &format!("the header says {words} words, but there are more")));
        }
        at += usize::from(bytes.get(at) == Some(&b'\n'));
        let record = &bytes[at..bytes.len().min(at + longest)];
        let Some(space) = memchr::memchr(b' ', record).filter(|space| space + 4 * size < record.len()) else {
            return Err(error(
                row,
                &format!("the file is cut off or damaged here, though its header says {words} words"),
            ));
        };
        let (word, is_broken) = encoding.decode_without_bom_handling(&record[..space]);
        broken += usize::from(is_broken && file.errors == Errors::Strict);
        if is_broken && file.errors == Errors::Ignore {
            rows.words.push(&word.replace(char::REPLACEMENT_CHARACTER, ""));
        } else {
            rows.words.push(&word);
        }
        let floats =
            record[space + 1..][..4 * size].as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        rows.numbers.grown_for(size).extend(floats);
        if !rows.numbers[row * size..].iter().fold(true, |finite, number| finite & number.is_finite()) {
            return Err(error(row, "its vector has a number that is not finite"));
        }
        at += space + 1 + 4 * size;
    }
    if broken > 0 {
        // word2vec truncates long words at a byte, which may be within a character.
        rows.warnings.push(format!(
            "{name} has {broken} words that are not valid {}; U+FFFD stands for their broken characters",
            encoding.name()
        ));
    }
    Ok(rows)
}
