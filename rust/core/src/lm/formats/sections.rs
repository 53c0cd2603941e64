//! An ARPA file as sections of lines, each under a heading that starts with a backslash.

use super::note::{Note, Prose};
use crate::corpus::{FileOptions, Part, TextReader, numbered_lines, open_model_file};
use crate::ngram::MAX_ORDER;
use crate::runtime::Job;
use crate::{Result, ensure};

pub(super) struct Sections {
    pub reader: TextReader,
    /// The JSON of our own comment, if the file has one.
    pub note: Option<String>,
    /// That of our second comment.
    pub prose: Option<String>,
    /// Read, but not yet given out.
    rest: Part,
}

impl Sections {
    /// Reads up to the first n-grams, and returns how many the header promises of each length.
    pub fn open(file: FileOptions, job: &Job) -> Result<(Sections, Vec<usize>)> {
        let (name, mut contents) = (file.name(), open_model_file(&file, job)?);
        let is_binary = contents.peek(16, job)?.starts_with(b"mmap lm ");
        ensure!(
            !is_binary,
            Format,
            "{} is a KenLM binary, which is used in place; give it as a plain file, and not compressed or piped",
            name.display()
        );
        let reader = TextReader::over(contents, file, job)?;
        let first_line = reader.pending().text.trim_start().lines().next().unwrap_or("").trim_end();
        ensure!(
            !matches!(first_line, "iARPA" | "qARPA"),
            Format,
            "{} is IRSTLM's {first_line}, which is not ARPA; convert it with compile-lm --text=yes",
            name.display()
        );
        let mut sections =
            Sections { reader, note: None, prose: None, rest: Part { text: String::new(), line: 1 } };
        loop {
            while let Some(preamble) = sections.next_lines(job)? {
                if let Some(json) = preamble.text.lines().find_map(Note::json_in) {
                    sections.note = Some(json.to_owned());
                }
                if let Some(json) = preamble.text.lines().find_map(Prose::json_in) {
                    sections.prose = Some(json.to_owned());
                }
            }
            match sections.heading() {
                Some((_, heading)) if heading == r"\data\" => break,
                Some(_) => {}
                None => {
                    return Err(sections.error(
                        r"there is no \data\ line; this is neither an ARPA file nor a textmill model",
                    ));
                }
            }
        }
        let mut counts = Vec::new();
        while let Some(part) = sections.next_lines(job)? {
            for (line, text) in numbered_lines(&part.text, part.line) {
                let expected = format!("ngram{}=", counts.len() + 1);
                let count = text
                    .replace([' ', '\t'], "")
                    .strip_prefix(&expected)
                    .and_then(|count| count.parse().ok());
                let cause = || {
                    format!(
                        "expected `ngram {}=` and a count, for an order of at most {MAX_ORDER}",
                        counts.len() + 1
                    )
                };
                counts.push(
                    count
                        .filter(|_| counts.len() < MAX_ORDER)
                        .ok_or_else(|| sections.reader.options.error(line, cause()))?,
                );
            }
        }
        if counts.is_empty() {
            Err(sections.error("the header has no counts"))
        } else {
            Ok((sections, counts))
        }
    }

    /// An error at the line that reading has reached.
    pub fn error(&self, cause: &str) -> crate::Error {
        self.reader.options.error(self.rest.line, cause)
    }

    /// More lines of this section; `None` at a heading or at the end.
    pub fn next_lines(&mut self, job: &Job) -> Result<Option<Part>> {
        if self.rest.text.is_empty() {
            self.rest = self.reader.take_lines(job)?;
        }
        let text = &self.rest.text;
        let line_start = |at: usize| {
            Some(text[..at].trim_end_matches([' ', '\t']))
                .filter(|before| before.is_empty() || before.ends_with('\n'))
        };
        let end =
            memchr::memchr_iter(b'\\', text.as_bytes()).find_map(line_start).map_or(text.len(), str::len);
        Ok((end > 0).then(|| self.rest.take(end)))
    }

    /// The heading that `next_lines` has stopped at, with its line.
    pub fn heading(&mut self) -> Option<(u64, String)> {
        let end = self.rest.text.find('\n').map_or(self.rest.text.len(), |end| end + 1);
        let Part { text, line } = self.rest.take(end);
        (end > 0).then(|| (line, text.trim().into()))
    }
}
