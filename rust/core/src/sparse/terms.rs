//! A document's terms, in scikit-learn's order. Every n-gram is a slice of one buffer, so none is copied.

use super::Recipe;
use super::python_text::is_space;
use super::recipe::Unit;
use super::word_ngrams::word_ngrams;
use crate::corpus::{Document, MAX_DOCUMENT_BYTES, RecordBatch, Source};
use crate::runtime::Job;
use crate::text::{PieceBuffer, Pieces, Segmenter};
use crate::vocab::{IdCorpus, Rows, Sink, WordReader, WordsBuilder};
use crate::{Result, ensure};

/// Terms between two looks at Ctrl-C.
const STEP: usize = 1 << 14;
const MOST_SPELLINGS: usize = 1 << 20;

/// Finds the terms of documents. Each thread has its own, for the scratch space.
pub struct TermScanner<'a> {
    recipe: &'a Recipe,
    pub(super) reader: WordReader<'a>,
    spellings: WordsBuilder,
    /// The document's words; or where its characters start.
    numbers: Vec<u32>,
    text: String,
    buffer: PieceBuffer,
    has_read: bool,
}

impl Recipe {
    /// The terms of one text.
    pub fn each_term(&self, text: &str, job: &Job, visit: &mut dyn FnMut(&str)) -> Result<()> {
        if self.has_only_words() {
            // A scanner's cache would cost more to set up than it saves.
            return self.each_word(text, job, visit);
        }
        TermScanner::new(self).scan(Document::Text(text), job, &mut |some| some.texts().for_each(&mut *visit))
    }
}

impl<'a> TermScanner<'a> {
    pub fn new(recipe: &'a Recipe) -> Self {
        let (spellings, numbers, text, buffer) = Default::default();
        TermScanner {
            recipe,
            reader: WordReader::new(recipe),
            spellings,
            numbers,
            text,
            buffer,
            has_read: false,
        }
    }

    pub fn scan(
        &mut self,
        document: Document<'_>,
        job: &Job,
        visit: &mut dyn FnMut(Pieces<'_>),
    ) -> Result<()> {
        let options = &self.recipe.options;
        self.numbers.clear();
        self.text.clear();
        let (starts, ends): (&[u32], &[u32]) = match (options.unit, document) {
            (Unit::Word, _) => {
                self.spell_words(document, job)?;
                (&self.buffer.starts, &self.buffer.ends)
            }
            (Unit::Char, Document::Text(text)) => {
                self.spell_characters(text, job)?;
                (&self.numbers[..self.numbers.len() - 1], &self.numbers[1..])
            }
            (Unit::CharWb, Document::Text(text)) => return self.scan_within_words(text, job, visit),
            _ => {
                return Err(crate::Error::Input(
                    "n-grams of characters need strings, not token lists".into(),
                ));
            }
        };
        for size in options.shortest..=options.longest.min(starts.len()) {
            let terms = Pieces {
                bytes: self.buffer.text.with_padding(),
                starts: &starts[..=starts.len() - size],
                ends: &ends[size - 1..],
            };
            for some in terms.chunks(STEP) {
                visit(some);
                if some.len() == STEP {
                    job.check()?;
                }
            }
        }
        Ok(())
    }

    fn set_text(&mut self) -> Result<()> {
        ensure!(
            self.text.len() <= 3 * MAX_DOCUMENT_BYTES,
            Input,
            "a text grows past the limit of 3 GiB as it is prepared; break it into parts"
        );
        self.buffer.text.set(&self.text);
        Ok(())
    }

    fn spell_words(&mut self, document: Document<'_>, job: &Job) -> Result<()> {
        // Many calls bring one short text, for which the cache would cost more to fill than it saves.
        if let Document::Text(text) = document
            && !std::mem::replace(&mut self.has_read, true)
            && text.len() < STEP
        {
            self.buffer.clear();
            return self.recipe.each_word(text, job, &mut |word| self.buffer.push_word(word));
        }
        if self.spellings.len() > MOST_SPELLINGS {
            self.spellings = WordsBuilder::default();
            self.reader.forget();
        }
        self.reader.read(document, job, &mut self.numbers, &mut |word| self.spellings.push(word))?;
        self.buffer.clear_bounds();
        for (at, &number) in self.numbers.iter().enumerate() {
            job.check_at(at)?;
            let start = self.text.len();
            self.text.push_str(self.spellings.get(number));
            self.buffer.push_bounds(start, self.text.len());
            self.text.push(' ');
        }
        self.set_text()
    }

    /// Two or more spaces of any kind become one plain space.
    fn spell_characters(&mut self, text: &str, job: &Job) -> Result<()> {
        let mut after_space = false;
        for (at, character) in self.recipe.prepare(text).chars().enumerate() {
            job.check_at(at)?;
            if std::mem::replace(&mut after_space, is_space(character)) && after_space {
                self.text.pop();
                self.text.push(' ');
            } else {
                self.numbers.push(self.text.len() as u32);
                self.text.push(character);
            }
        }
        self.numbers.push(self.text.len() as u32);
        self.set_text()
    }

    fn scan_within_words(&mut self, text: &str, job: &Job, visit: &mut dyn FnMut(Pieces<'_>)) -> Result<()> {
        let options = &self.recipe.options;
        self.text.push(' ');
        for (at, word) in
            self.recipe.prepare(text).split(is_space).filter(|word| !word.is_empty()).enumerate()
        {
            job.check_at(at)?;
            self.text.push_str(word);
            self.text.push(' ');
        }
        self.set_text()?;
        self.buffer.clear_bounds();
        for (at, character) in self.text.char_indices() {
            self.numbers.push(at as u32);
            if character != ' ' || at == 0 {
                continue;
            }
            self.numbers.push(at as u32 + 1);
            let length = self.numbers.len() - 1;
            // A word that is too short is one term.
            for size in options.shortest.min(length)..=options.longest.min(length) {
                for (&start, &end) in self.numbers.iter().zip(&self.numbers[size..]) {
                    self.buffer.push_bounds(start as usize, end as usize);
                }
                if self.buffer.starts.len() >= STEP {
                    visit(self.buffer.pieces());
                    self.buffer.clear_bounds();
                    job.check()?;
                }
            }
            // The next word opens with the same space.
            self.numbers.clear();
            self.numbers.push(at as u32);
        }
        visit(self.buffer.pieces());
        Ok(())
    }
}

impl Recipe {
    pub fn has_only_words(&self) -> bool {
        self.options.unit == Unit::Word && self.options.longest == 1
    }

    /// The terms of every document, with a vocabulary of them all.
    pub fn read(&self, source: &mut dyn Source, job: &Job) -> Result<IdCorpus> {
        if self.has_only_words() {
            return IdCorpus::read(source, self, Rows::Documents, job);
        }
        if self.options.unit == Unit::Word {
            let words = IdCorpus::read(source, self, Rows::Documents, job)?;
            return word_ngrams(words, self.options.shortest..=self.options.longest, job);
        }
        job.begin("reading", source.size());
        let fill = |segmenter: &mut TermScanner<'_>, batch: &RecordBatch, sink: &mut Sink| {
            batch.whole_documents().try_for_each(|document| {
                segmenter.scan(document, job, &mut |terms| sink.push(terms))?;
                sink.end_row();
                Ok(())
            })
        };
        IdCorpus::gather(source, None, || TermScanner::new(self), fill, None, true, job)
    }
}
