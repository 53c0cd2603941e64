//! What scoring needs of a model.

use super::LanguageModel;
use super::sweep::Sweep;
use crate::Result;
use crate::ngram::FIRST_WORD;
use crate::runtime::Job;
use crate::segmenter::AnySegmenter;
use crate::text::Sentences;
use crate::vocab::NO_ID;

pub trait Scorer: Sync {
    fn segmenter(&self) -> &AnySegmenter;

    fn sentences(&self) -> Sentences;

    fn order(&self) -> usize;

    /// The symbol for a word that the model does not have.
    fn unknown(&self) -> u32;

    /// Of a word that is spelled just so.
    fn exact_symbol(&self, word: &str) -> Option<u32>;

    /// Appends the symbols of a sentence that comes alone.
    fn read_once(&self, sentence: &str, job: &Job, symbols: &mut Vec<u32>) -> Result<()>;

    /// Fills the sweep's scores and depths. `reaches` says how many of the symbols before each are its context.
    fn sweep(&self, symbols: &[u32], reaches: &[u8], sweep: &mut Sweep);
}

impl Scorer for LanguageModel {
    fn segmenter(&self) -> &AnySegmenter {
        &self.segmenter
    }

    fn sentences(&self) -> Sentences {
        self.sentences
    }

    fn order(&self) -> usize {
        self.levels.len()
    }

    fn unknown(&self) -> u32 {
        self.unknown
    }

    fn exact_symbol(&self, word: &str) -> Option<u32> {
        Some(self.words.id(word)? + FIRST_WORD)
    }

    fn read_once(&self, sentence: &str, job: &Job, symbols: &mut Vec<u32>) -> Result<()> {
        let first = symbols.len();
        self.segmenter.push_ids(&self.words, sentence, job, symbols)?;
        for id in &mut symbols[first..] {
            *id = if *id == NO_ID { self.unknown } else { *id + FIRST_WORD };
        }
        Ok(())
    }

    fn sweep(&self, symbols: &[u32], reaches: &[u8], sweep: &mut Sweep) {
        sweep.run(self, symbols, reaches);
    }
}
