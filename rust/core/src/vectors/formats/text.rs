//! A word and its numbers on each line, with or without a header.

use super::{Header, ReadOptions, Rows, check_size};
use crate::Result;
use crate::corpus::{Part, TextReader, numbered_lines};
use crate::runtime::{Grow, Job};

const SEPARATORS: [char; 2] = [' ', '\t'];

/// What stands before the last field, with its separator, and the field. Only ASCII separates, since words
/// have other spaces in them.
#[inline(always)]
fn last_field(text: &str) -> (&str, &str) {
    let is_separator = |&byte: &u8| byte == b' ' || byte == b'\t';
    let end = text.as_bytes().iter().rposition(|byte| !is_separator(byte)).map_or(0, |last| last + 1);
    let start = text.as_bytes()[..end].iter().rposition(is_separator).map_or(0, |before| before + 1);
    (&text[..start], &text[start..end])
}

/// Reads from the right, as GloVe has words such as `. . .`.
fn parse_row<'a>(line: &'a str, numbers: &mut [f32]) -> Result<&'a str, String> {
    let (size, mut rest) = (numbers.len(), line);
    for (found, number) in numbers.iter_mut().rev().enumerate() {
        let field;
        (rest, field) = last_field(rest);
        *number = match field.parse::<f32>() {
            _ if rest.is_empty() => return Err(format!("the row has {found} numbers, not {size}")),
            Ok(number) if number.is_finite() => number,
            _ => {
                return Err(format!(
                    "{:?} is not a finite number",
                    field.chars().take(40).collect::<String>()
                ));
            }
        };
    }
    let (word, separator) = rest.split_at(rest.len() - 1);
    let word = Some(word.trim_end_matches(' ')).filter(|trimmed| !trimmed.is_empty()).unwrap_or(word);
    match word.rsplit_once(separator) {
        Some((_, last)) if is_number(last) => Err(format!("the row has more than {size} numbers")),
        _ => Ok(word),
    }
}

fn is_number(field: &str) -> bool {
    field.parse::<f32>().is_ok_and(f32::is_finite)
}

pub(super) fn read(mut reader: TextReader, options: &ReadOptions, job: &Job) -> Result<Rows> {
    let file = reader.options.clone();
    let mut first = reader.take_lines(job)?;
    let Some((line, text)) = numbered_lines(&first.text, first.line).next() else {
        return Err(file.error(1, "the file is empty"));
    };
    let header = Header::parse(text).filter(|_| !options.no_header);
    let fields = text.split(SEPARATORS).skip(1).filter(|field| !field.is_empty());
    let size = header.map_or_else(
        || fields.skip_while(|field| field.parse::<f32>().is_err()).count(),
        |header| header.size,
    );
    check_size(size, &file)?;
    if header.is_some() {
        let end = text.as_ptr().addr() - first.text.as_ptr().addr() + text.len();
        first.take(end);
    }

    let most = header.map_or(usize::MAX, |header| header.words);
    let (mut first, mut taken, mut last_line) = (Some(first), 0, line);
    let produce = || {
        if taken == options.limit || first.is_none() && reader.at_end() {
            return Ok(None);
        }
        let part = first.take().map_or_else(|| reader.take_lines(job), Ok)?;
        let before = taken;
        for (line, _) in numbered_lines(&part.text, part.line).take(options.limit - taken) {
            if taken == most {
                return Err(
                    file.error(line, format!("the header says {most} words, but there are more; correct it"))
                );
            }
            (taken, last_line) = (taken + 1, line);
        }
        Ok(Some((part, taken - before)))
    };
    let parse = |(): &mut (), (part, count): (Part, usize)| {
        let mut rows = Rows::default();
        rows.numbers.reserve(part.text.len().min(count * size));
        for (line, text) in numbered_lines(&part.text, part.line).take(count) {
            let start = rows.numbers.len();
            rows.numbers.resize(start + size, 0.0);
            rows.words
                .push(parse_row(text, &mut rows.numbers[start..]).map_err(|cause| file.error(line, cause))?);
        }
        Ok(rows)
    };
    let mut all = Rows { size, ..Rows::default() };
    job.pipeline(
        produce,
        |_| (),
        parse,
        |rows| {
            all.words.append(&rows.words);
            all.numbers.grown_for(rows.numbers.len()).extend(rows.numbers);
            Ok(())
        },
    )?;
    if header.is_some() && taken < most.min(options.limit) {
        let cause = format!(
            "the file ends after {taken} words, but its header says {most}; fetch it again, or pass limit={taken}"
        );
        return Err(file.error(last_line, cause));
    }
    Ok(all)
}
