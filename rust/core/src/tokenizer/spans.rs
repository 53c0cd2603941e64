//! Encoding that notes where each token came from: its characters and its word.
//!
//! The exact pipeline does that by tracking every byte through normalizing and splitting, which is slow. So what it
//! finds for a chunk or a piece is remembered, relative to that chunk's start, and shifted into place the next time.

use std::ops::Range;

use super::Tokenizer;
use super::byte_chars;
use super::chunks::{self, Chunker};
use super::model::{Emit, Model, Scratch};
use super::preprocess::{Allowed, Fragment, Normalizer, PieceSink, Span};
use super::split::Splitter;
use crate::Result;
use crate::corpus::Edges;
use crate::runtime::{Grow, Job};
use crate::text::{PieceBuffer, slices};
use crate::vocab::{Key, PieceMap};

/// Longer texts seldom come again.
const LONGEST_REMEMBERED: usize = 64;
/// How many chunks ahead the memo is asked for, so that the waits for memory overlap.
const PREFETCHED: usize = 8;
/// A memo that has grown to this starts again.
const MOST_MEMO_BYTES: usize = 32 << 20;

/// Where a token came from.
#[derive(Clone, Copy)]
pub struct Place {
    pub span: Span,
    /// Counts the pieces that the text was split into, and its added tokens.
    pub word: u32,
    /// The spaces at each end of the token, for the templates that trim those from its span.
    pub spaces: [u16; 2],
}

/// Tokens, each with its place.
#[derive(Default)]
pub struct Located {
    pub ids: Vec<u32>,
    pub places: Vec<Place>,
}

impl Located {
    #[inline]
    fn append(&mut self, from: &Located, tokens: Range<usize>, moved: impl Fn(Place) -> Place) {
        let (ids, places) = (self.ids.grown_for(tokens.len()), self.places.grown_for(tokens.len()));
        // There are mostly one or two, for which this loop beats a call to copy them.
        for (&id, &place) in from.ids[tokens.clone()].iter().zip(&from.places[tokens]) {
            ids.push(id);
            places.push(moved(place));
        }
    }
}

/// How many words some text has.
#[derive(Clone, Copy, Default)]
struct WordCount {
    count: u32,
    /// Whether the last is a piece, and not an added token.
    ends_in_piece: bool,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    tokens: (u32, u32),
    words: WordCount,
    /// Where the text starts in `Memo::texts`, if it is too long for its key to hold.
    text: u32,
    length: u8,
}

/// The tokens of texts that have been seen.
struct Memo {
    entries: PieceMap<Entry>,
    texts: Vec<u8>,
    tokens: Located,
}

impl Default for Memo {
    fn default() -> Self {
        Memo { entries: PieceMap::with_capacity(0), texts: Vec::new(), tokens: Located::default() }
    }
}

impl Memo {
    /// Appends the tokens of `text` to `out`. If the text is new, `encode` finds them.
    #[inline]
    fn recall(
        &mut self,
        text: &str,
        job: &Job,
        encode: impl FnOnce(&mut Located) -> Result<WordCount>,
        out: &mut Located,
        moved: impl Fn(Place) -> Place,
    ) -> Result<WordCount> {
        let (text, key) = (text.as_bytes(), Key::of(text.as_bytes()));
        let is_same = |entry: &Entry| {
            self.texts[entry.text as usize..].starts_with(text) && usize::from(entry.length) == text.len()
        };
        let entry = match self.entries.get(key, is_same) {
            Some(&entry) => entry,
            None => self.add(key, text, job, encode)?,
        };
        out.append(&self.tokens, entry.tokens.0 as usize..entry.tokens.1 as usize, moved);
        Ok(entry.words)
    }

    #[inline(never)]
    fn add(
        &mut self,
        key: Key,
        text: &[u8],
        job: &Job,
        encode: impl FnOnce(&mut Located) -> Result<WordCount>,
    ) -> Result<Entry> {
        if self.bytes() > job.cache_bytes().min(MOST_MEMO_BYTES) {
            *self = Memo::default();
        }
        let first = self.tokens.ids.len() as u32;
        let words = encode(&mut self.tokens)?;
        let entry = Entry {
            tokens: (first, self.tokens.ids.len() as u32),
            words,
            text: self.texts.len() as u32,
            length: text.len() as u8,
        };
        if !key.is_short() {
            self.texts.extend_from_slice(text);
        }
        self.entries.insert(key, entry, |_| false);
        Ok(entry)
    }

    fn bytes(&self) -> usize {
        // The table has up to three slots for each entry.
        let entries = 3 * self.entries.len() * size_of::<(Key, Entry)>();
        entries + self.texts.len() + self.tokens.ids.len() * size_of::<(u32, Place)>()
    }
}

/// Takes a model's tokens for one piece.
struct PieceTokens<'a, F> {
    tokenizer: &'a Tokenizer,
    text: &'a str,
    out: &'a mut Located,
    word: u32,
    span_of: F,
}

impl<F: Fn(Range<usize>) -> Span> Emit for PieceTokens<'_, F> {
    fn token(&mut self, id: u32, span: Range<usize>) {
        let Tokenizer { model, vocabulary, .. } = self.tokenizer;
        // tokenizers spells Unigram's unknown token as the text that it stands for.
        let is_unknown = matches!(model, Model::Unigram(_)) && model.unknown() == Some(id);
        let spelling =
            self.text.get(span.clone()).filter(|_| is_unknown).unwrap_or(vocabulary.tokens.get(id));
        let spaces = self.tokenizer.trimmed_spaces(spelling);
        self.out.ids.grown_for(1).push(id);
        self.out.places.grown_for(1).push(Place { span: (self.span_of)(span), word: self.word, spaces });
    }
}

/// Takes tracked pieces from the preprocessor.
struct Tracking<'a> {
    tokenizer: &'a Tokenizer,
    scratch: &'a mut Scratch,
    memo: Option<&'a mut Memo>,
    out: &'a mut Located,
    words: WordCount,
    job: &'a Job,
}

impl PieceSink for Tracking<'_> {
    #[inline]
    fn piece(&mut self, piece: &Fragment<'_>) -> Result<()> {
        let Tracking { tokenizer, job, words: WordCount { count: word, .. }, .. } = *self;
        let (Tokenizer { model, vocabulary, .. }, text) = (tokenizer, &*piece.text);
        match &mut self.memo {
            Some(memo) if text.len() <= LONGEST_REMEMBERED => {
                let encode = |out: &mut Located| {
                    let span_of = |span: Range<usize>| (span.start as u32, span.end as u32);
                    let mut tokens = PieceTokens { tokenizer, text, out, word: 0, span_of };
                    model
                        .encode(vocabulary, text, self.scratch, &mut tokens, job)
                        .map(|()| WordCount::default())
                };
                let moved = |Place { span: (start, end), spaces, .. }| Place {
                    span: piece.original(start as usize..end as usize),
                    word,
                    spaces,
                };
                memo.recall(text, job, encode, self.out, moved)?;
            }
            _ => {
                let mut tokens = PieceTokens {
                    tokenizer,
                    text,
                    out: self.out,
                    word,
                    span_of: |span| piece.original(span),
                };
                model.encode(vocabulary, text, self.scratch, &mut tokens, job)?;
            }
        }
        self.words = WordCount { count: word + 1, ends_in_piece: true };
        job.check_at(word as usize)
    }

    fn added_token(&mut self, id: u32, text: &Fragment<'_>) -> Result<()> {
        let span = text.original(0..text.text.len());
        self.tokenizer.place_added_token(id, &text.text, span, &mut self.words, self.out);
        Ok(())
    }
}

/// One thread's memos and scratch space.
pub(super) struct Locator {
    /// For the pieces that the model sees, and for raw chunks.
    memos: [Memo; 2],
    splitters: Vec<Splitter>,
    scratch: Scratch,
    chunks: PieceBuffer,
    /// For each byte of the text, how many characters start before it.
    characters_before: Vec<u32>,
}

impl Locator {
    pub fn new(tokenizer: &Tokenizer) -> Locator {
        let (memos, scratch, chunks, characters_before) = Default::default();
        Locator { memos, splitters: tokenizer.preprocessor.splitters(), scratch, chunks, characters_before }
    }

    /// Appends the tokens of `text`, without the template's. Their spans count bytes.
    pub fn locate(
        &mut self,
        tokenizer: &Tokenizer,
        text: &str,
        allowed: &Allowed,
        out: &mut Located,
        job: &Job,
    ) -> Result<()> {
        let mut words = WordCount::default();
        if !tokenizer.goes_by_chunks(allowed) {
            let memo = Some(&mut self.memos[0]);
            let mut sink = Tracking { tokenizer, scratch: &mut self.scratch, memo, out, words, job };
            let text = Fragment::new(text, true).tracked();
            return tokenizer.preprocessor.run(&text, Edges::BOTH, allowed, &mut self.splitters, &mut sink);
        }
        allowed.raw.split(text, |span, id| match id {
            Some(id) => {
                let bytes = (span.start as u32, span.end as u32);
                tokenizer.place_added_token(id, &text[span], bytes, &mut words, out);
                Ok(())
            }
            None => {
                let section = Section { text: &text[span.clone()], start: span.start, allowed, job };
                self.locate_chunks(tokenizer, section, &mut words, out)
            }
        })
    }

    fn locate_chunks(
        &mut self,
        tokenizer: &Tokenizer,
        Section { text, start, allowed, job }: Section<'_>,
        words: &mut WordCount,
        out: &mut Located,
    ) -> Result<()> {
        let Locator { memos: [_, memo], splitters, scratch, chunks: buffer, .. } = self;
        let (preprocessor, chunker) = (&tokenizer.preprocessor, tokenizer.chunker());
        let section = Fragment::new(text, start == 0);
        let [first_is_odd, last_is_odd] = chunker.odd_ends(preprocessor, &section, Edges::BOTH);
        // Where nothing splits at spaces, as in Llama 2, a word goes on from one chunk into the next.
        let words_go_on = !chunks::splits_words(preprocessor);
        let mut encode = |chunk: Fragment<'_>, edges: Edges, out: &mut Located| {
            let mut sink = Tracking { tokenizer, scratch, memo: None, out, words: WordCount::default(), job };
            preprocessor.run_section(chunk.tracked(), edges, &allowed.normalized, splitters, &mut sink)?;
            Ok(sink.words)
        };
        // Where a charsmap erases a section's first character, tokenizers shifts all of the section's spans.
        let is_whole = preprocessor.normalizers.iter().filter_map(Normalizer::charsmap).any(|charsmap| {
            [text, text.trim_start()].iter().any(|text| charsmap.rules(text).any(|(_, new)| new.is_empty()))
        });
        let chunker = if is_whole { &Chunker::Whole } else { chunker };
        let mut done = 0;
        for slice in slices(text, |before, after| chunker.is_safe_boundary(before, after)) {
            chunker.scan(slice, buffer);
            let mut ahead = buffer.pieces().texts().skip(PREFETCHED);
            for span in buffer.pieces().spans() {
                ahead.next().inspect(|chunk| memo.entries.prefetch(Key::of(chunk.as_bytes())));
                let edges = Edges { start: done + span.start == 0, end: done + span.end == text.len() };
                let shift = (start + done + span.start) as u32;
                let first_word = words.count - u32::from(words_go_on && words.ends_in_piece);
                let moved = |Place { span, word, spaces }| Place {
                    span: (span.0 + shift, span.1 + shift),
                    word: first_word + word,
                    spaces,
                };
                let chunk = &slice[span];
                let is_odd = is_whole || edges.start && first_is_odd || edges.end && last_is_odd;
                let own = if is_odd || chunk.len() > LONGEST_REMEMBERED {
                    let first = out.places.len();
                    let own = encode(Fragment::new(chunk, edges.start && start == 0), edges, out)?;
                    out.places[first..].iter_mut().for_each(|place| *place = moved(*place));
                    own
                } else {
                    let as_usual = |out: &mut Located| {
                        let (chunk, edges) = chunks::as_cached(chunk);
                        encode(chunk, edges, out)
                    };
                    memo.recall(chunk, job, as_usual, out, moved)?
                };
                if own.count > 0 {
                    *words = WordCount { count: first_word + own.count, ..own };
                }
            }
            done += slice.len();
            if done < text.len() {
                job.check()?;
            }
        }
        Ok(())
    }

    /// Makes the spans of `text`'s tokens count characters, as Python does.
    pub fn count_characters(&mut self, text: &str, places: &mut [Place]) {
        if text.is_ascii() {
            return;
        }
        let (before, mut count) = (&mut self.characters_before, 0);
        before.clear();
        before.grown_for(text.len() + 1).extend(text.bytes().map(|byte| {
            let starts_character = byte & 0xC0 != 0x80;
            count += u32::from(starts_character);
            count - 1
        }));
        before.push(count);
        for Place { span, .. } in places {
            *span = (before[span.0 as usize], before[span.1 as usize]);
        }
    }
}

/// Text between the added tokens that are found before normalizing.
struct Section<'a> {
    text: &'a str,
    /// Its first byte in the whole text.
    start: usize,
    allowed: &'a Allowed,
    job: &'a Job,
}

impl Tokenizer {
    fn trimmed_spaces(&self, token: &str) -> [u16; 2] {
        if self.template.trims.is_empty() {
            return [0, 0];
        }
        let is_space =
            |character: &char| character.is_whitespace() || *character == byte_chars::to_char(b' ');
        let counts =
            [token.chars().take_while(is_space).count(), token.chars().rev().take_while(is_space).count()];
        counts.map(|count| count.try_into().unwrap_or(u16::MAX))
    }

    fn place_added_token(&self, id: u32, text: &str, span: Span, words: &mut WordCount, out: &mut Located) {
        out.ids.grown_for(1).push(id);
        out.places.grown_for(1).push(Place { span, word: words.count, spaces: self.trimmed_spaces(text) });
        *words = WordCount { count: words.count + 1, ends_in_piece: false };
    }

    /// The tokens of a key that a model is asked for; `None` if they leave some of it out, or unknown.
    pub fn tokens_of_key(&self, key: &str) -> Option<Vec<String>> {
        let mut found = Located::default();
        self.encoder().align(key, &self.ordinary, &mut found, &Job::new(1)).ok()?;
        let mut left_out: Vec<bool> = key.chars().map(|character| !character.is_whitespace()).collect();
        for Place { span: (start, end), .. } in found.places {
            left_out.get_mut(start as usize..end as usize)?.fill(false);
        }
        let is_lossy =
            left_out.contains(&true) || found.ids.iter().any(|&id| Some(id) == self.model.unknown());
        let tokens = found.ids.iter().map(|&id| self.vocabulary.tokens.get(id).to_owned());
        (!is_lossy && !found.ids.is_empty()).then(|| tokens.collect())
    }
}
