//! Decoding a token at a time.

use super::Decoding;
use crate::Result;
use crate::runtime::Job;
use crate::tokenizer::Tokenizer;

/// How many tokens a character can span. It has at most four bytes, and a silent token may follow each.
const SPANNING_TOKENS: usize = 8;
const REPLACEMENT: char = char::REPLACEMENT_CHARACTER;

/// What `step` and `finish` give joins to what `Tokenizer::decode` gives, except that a broken byte token does not
/// take back the characters before it. Each call takes the same tokenizer.
#[derive(Default)]
pub struct StreamDecoder {
    skip_special: bool,
    /// The context, and then the ids that wait. A token reads differently at the start of a text, which is why some
    /// that have been given out are kept.
    ids: Vec<u32>,
    /// How many of `ids` are the context.
    context: usize,
    /// How many characters of the ids' text have been given out.
    given: usize,
    after_silence: bool,
    /// The bytes of the byte tokens that wait, because they form no character so far.
    run: Vec<u8>,
    bytes: Vec<u8>,
    text: String,
}

impl StreamDecoder {
    pub fn new(skip_special: bool) -> StreamDecoder {
        StreamDecoder { skip_special, ..StreamDecoder::default() }
    }

    /// The text that this id completes.
    pub fn step(&mut self, tokenizer: &Tokenizer, id: u32, job: &Job) -> Result<&str> {
        tokenizer.decode(&[id], self.how(), &mut self.bytes, job)?;
        let alone = self.characters();
        // Of a run of special tokens that decode to nothing, such as padding, only the first can matter.
        let is_silent = alone == 0 && tokenizer.is_special(id);
        if std::mem::replace(&mut self.after_silence, is_silent) && is_silent {
            return Ok("");
        }
        self.ids.push(id);
        match tokenizer.fallback_byte(id) {
            Some(byte) => self.run.push(byte),
            None if is_silent => {}
            None => self.abandon_run(tokenizer),
        }
        let completes_character = !self.run.is_empty();
        if completes_character && str::from_utf8(&self.run).is_err() {
            return Ok("");
        }
        self.run.clear();
        if self.ids.len() > 1 {
            tokenizer.decode(&self.ids, self.how(), &mut self.bytes, job)?;
        }
        self.set_text();
        let waiting = self.ids.len() - self.context;
        if completes_character || !self.text.ends_with(REPLACEMENT) {
            self.release(tokenizer, (waiting == 1).then_some(alone), job)
        } else if waiting >= 2 * SPANNING_TOKENS {
            self.release_settled(tokenizer, job)
        } else {
            Ok("")
        }
    }

    /// Whatever is still held back.
    pub fn finish(&mut self, tokenizer: &Tokenizer, job: &Job) -> Result<&str> {
        self.abandon_run(tokenizer);
        tokenizer.decode(&self.ids, self.how(), &mut self.bytes, job)?;
        self.set_text();
        self.release(tokenizer, None, job)
    }

    /// Bytes that never formed a character would spoil those of the context too, which have been given out.
    #[inline]
    fn abandon_run(&mut self, tokenizer: &Tokenizer) {
        if !self.run.is_empty() && tokenizer.fallback_byte(self.ids[self.context]).is_some() {
            self.ids.drain(..std::mem::take(&mut self.context));
            self.given = 0;
        }
        self.run.clear();
    }

    fn how(&self) -> Decoding {
        Decoding { skip_special: self.skip_special, as_text: true }
    }

    /// The number of characters that the ids from `first` on decode to.
    fn count_from(&mut self, first: usize, tokenizer: &Tokenizer, job: &Job) -> Result<usize> {
        tokenizer.decode(&self.ids[first..], self.how(), &mut self.bytes, job)?;
        Ok(self.characters())
    }

    fn characters(&self) -> usize {
        if self.bytes.is_ascii() {
            self.bytes.len()
        } else {
            String::from_utf8_lossy(&self.bytes).chars().count()
        }
    }

    fn set_text(&mut self) {
        self.text.clear();
        self.text.push_str(&String::from_utf8_lossy(&self.bytes));
    }

    /// The ids that wait become the context. `alone` is the number of their own characters, where that is known.
    fn release(&mut self, tokenizer: &Tokenizer, alone: Option<usize>, job: &Job) -> Result<&str> {
        if tokenizer.decoder.is_context_free() {
            self.ids.clear();
            return Ok(self.give(0));
        }
        let alone = match alone {
            Some(known) => known,
            None => self.count_from(self.context, tokenizer, job)?,
        };
        if alone == 0 {
            return Ok(self.give(self.text.chars().count()));
        }
        self.ids.drain(..self.context);
        Ok(self.give(alone))
    }

    /// Of a run of U+FFFD, only the last can still become a character. Holding them all would be quadratic.
    fn release_settled(&mut self, tokenizer: &Tokenizer, job: &Job) -> Result<&str> {
        self.ids.drain(..self.ids.len() - SPANNING_TOKENS);
        let characters = self.count_from(0, tokenizer, job)?;
        self.text.pop();
        Ok(self.give(characters.saturating_sub(1)))
    }

    /// The new part of `text`. All the ids become the context, which has `given` characters.
    fn give(&mut self, given: usize) -> &str {
        self.context = self.ids.len();
        let start = self.text.char_indices().nth(std::mem::replace(&mut self.given, given));
        start.map_or("", |(at, _)| &self.text[at..])
    }
}
