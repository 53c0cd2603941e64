//! Text to ids, for one text or for a corpus on all threads.

use std::borrow::Cow;
use std::sync::Mutex;

use super::bpe::Cache;
use super::split::Splitter;
use super::{Allowed, Tokenizer};
use crate::corpus::{Chunk, Source};
use crate::runtime::Job;
use crate::text::{Cutter, Knife, PieceBuffer, Pieces, slices};
use crate::{Result, ensure};

/// A splitter that has met a longer slice has large buffers, which are not worth keeping.
const MAX_KEPT_SLICE: usize = 1 << 20;

struct Tools {
    splitter: Splitter,
    cache: Cache,
}

/// Warm caches, kept between calls. The lock is only ever tried: after a `fork` it may be held for good.
#[derive(Default)]
pub(super) struct Idle(Mutex<Vec<Box<Tools>>>);

/// One thread's use of a tokenizer.
pub struct Encoder<'a> {
    tokenizer: &'a Tokenizer,
    /// `None` only while dropping.
    tools: Option<Box<Tools>>,
}

/// Text `i` has the ids `ids[offsets[i]..offsets[i + 1]]`.
pub struct Encodings {
    pub ids: Vec<u32>,
    pub offsets: Vec<i64>,
}

impl Encoder<'_> {
    pub fn encode(&mut self, text: &str, allowed: &Allowed, out: &mut Vec<u32>, job: &Job) -> Result<()> {
        let split = self.tokenizer.split;
        for (ordinary, special) in allowed.sections(text) {
            for (index, slice) in slices(ordinary, |before, after| split.can_part(before, after)).enumerate()
            {
                self.encode_slice(slice, out);
                if index > 0 {
                    job.check()?;
                }
            }
            out.extend(special);
        }
        Ok(())
    }

    fn encode_slice(&mut self, slice: &str, out: &mut Vec<u32>) {
        let Tools { splitter, cache } = &mut **self.tools.as_mut().expect("not yet dropped");
        cache.encode(&self.tokenizer.merges, splitter.cut(slice), out);
        if slice.len() > MAX_KEPT_SLICE {
            *splitter = Splitter::new(self.tokenizer.split);
        }
    }
}

impl Drop for Encoder<'_> {
    fn drop(&mut self) {
        if let Ok(mut idle) = self.tokenizer.idle.0.try_lock()
            && !std::thread::panicking()
        {
            idle.extend(self.tools.take());
        }
    }
}

impl Tokenizer {
    pub fn encoder(&self) -> Encoder<'_> {
        let warm = self.idle.0.try_lock().ok().and_then(|mut idle| idle.pop());
        let fresh = || Box::new(Tools { splitter: Splitter::new(self.split), cache: Cache::default() });
        Encoder { tokenizer: self, tools: Some(warm.unwrap_or_else(fresh)) }
    }

    /// The named special tokens, or all for `None`.
    pub fn allow(&self, names: Option<&[String]>) -> Result<Cow<'_, Allowed>> {
        self.specials.allow(names)
    }

    pub fn encode_all(&self, source: &mut dyn Source, allowed: &Allowed, job: &Job) -> Result<Encodings> {
        job.begin("encoding", source.size());
        let within_special = |before: char, after: char| {
            let has_pair =
                |token: &str| token.chars().zip(token.chars().skip(1)).any(|pair| pair == (before, after));
            !allowed.is_empty() && allowed.ids().iter().any(|&id| has_pair(self.tokens.get(id)))
        };
        let can_part = |before, after| self.split.can_part(before, after) && !within_special(before, after);
        let mut all = Encodings { ids: Vec::new(), offsets: vec![0] };
        job.pipeline(
            || source.next(job, Some(&can_part)),
            |_| self.encoder(),
            |encoder, chunk: Chunk| {
                let batch = chunk.parse()?;
                ensure!(batch.list_ends.is_none(), Input, "a tokenizer takes strings, not token lists");
                let (mut ids, mut ends) = (Vec::with_capacity(batch.text.len() / 3), Vec::new());
                for (text, ends_here) in batch.documents() {
                    encoder.encode(text, allowed, &mut ids, job)?;
                    ends.extend(ends_here.then_some(ids.len()));
                }
                Ok((ids, ends))
            },
            |(ids, ends)| {
                all.offsets.extend(ends.iter().map(|end| (all.ids.len() + end) as i64));
                all.ids.extend(ids);
                Ok(())
            },
        )?;
        Ok(all)
    }
}

/// As an analyzer, a tokenizer's words are its tokens, spelled as in its vocabulary.
impl Cutter for Tokenizer {
    fn knife(&self) -> Box<dyn Knife + '_> {
        Box::new(TokenKnife { encoder: self.encoder(), ids: Vec::new(), out: PieceBuffer::default() })
    }

    fn can_part(&self, before: char, after: char) -> bool {
        self.split.can_part(before, after)
    }
}

struct TokenKnife<'a> {
    encoder: Encoder<'a>,
    ids: Vec<u32>,
    out: PieceBuffer,
}

impl Knife for TokenKnife<'_> {
    fn cut(&mut self, text: &str) -> Pieces<'_> {
        self.ids.clear();
        self.encoder.encode_slice(text, &mut self.ids);
        self.out.set_words(self.ids.iter().map(|&id| self.encoder.tokenizer.tokens.get(id)))
    }
}
