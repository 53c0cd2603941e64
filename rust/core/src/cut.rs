//! The cutter that a model carries, so that text is cut the same way in training and in use.

use std::sync::Arc;

use crate::Result;
use crate::runtime::Job;
use crate::store::{Reader, Stored, Writer};
use crate::text::{Analyzer, Cutter};
use crate::tokenizer::Tokenizer;
use crate::vocab::Words;

#[derive(Clone)]
pub enum Cut {
    Analyzer(Arc<Analyzer>),
    Tokenizer(Arc<Tokenizer>),
}

impl Cut {
    pub fn cutter(&self) -> &dyn Cutter {
        match self {
            Cut::Analyzer(analyzer) => &**analyzer,
            Cut::Tokenizer(tokenizer) => &**tokenizer,
        }
    }

    /// Looks `word` up as given, then as this cut would write it, if that is one word.
    pub fn look_up(&self, words: &Words, word: &str) -> Option<u32> {
        words.id(word).or_else(|| words.id(&self.written(word)?))
    }

    pub fn written(&self, word: &str) -> Option<String> {
        let mut written = Vec::new();
        self.cutter().each_word(word, &Job::new(1), &mut |word| written.push(word.to_owned())).ok()?;
        written.pop().filter(|_| written.is_empty())
    }
}

impl Stored for Cut {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        match self {
            Cut::Analyzer(analyzer) => analyzer.write(writer),
            Cut::Tokenizer(tokenizer) => tokenizer.write(writer),
        }
    }

    fn read(reader: &Reader, job: &Job) -> Result<Cut> {
        Ok(match Tokenizer::is_in(reader) {
            true => Cut::Tokenizer(Arc::new(Tokenizer::read(reader, job)?)),
            false => Cut::Analyzer(Arc::new(Analyzer::read(reader, job)?)),
        })
    }
}
