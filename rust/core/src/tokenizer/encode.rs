//! One thread's way from text to ids.

use std::sync::Mutex;

use super::Tokenizer;
use super::cache::Cache;
use super::chunks::{self, Chunker};
use super::model::Scratch;
use super::preprocess::{Allowed, Fragment, PieceSink};
use super::split::Splitter;
use super::template::Item;
use crate::Result;
use crate::corpus::Edges;
use crate::runtime::{Job, with_capacity};
use crate::text::{PieceBuffer, Pieces, Scanner, Segmenter, slices};
use crate::vocab::BLOCK;

/// After a text longer than this, the scratch space is dropped: it may have grown too large to keep.
const LONG: usize = 1 << 20;
/// Shorter slices take too little time to look for Ctrl-C after each.
const WORTH_CHECKING: usize = 4 << 10;

#[derive(Default)]
struct Tools {
    splitters: Vec<Splitter>,
    scratch: Scratch,
    buffer: PieceBuffer,
    /// The caches of the pieces that the model sees, and of raw chunks.
    pieces: Cache,
    chunks: Cache,
}

/// Warm caches, kept between calls. The lock is only ever tried: after a `fork` it may be held for good.
#[derive(Default)]
pub(super) struct Idle(Mutex<Vec<Box<Tools>>>);

pub struct Encoder<'a> {
    tokenizer: &'a Tokenizer,
    /// `None` only while dropping.
    tools: Option<Box<Tools>>,
}

impl Tokenizer {
    /// The ids of one text. Special tokens in it are read as ordinary text.
    pub fn encode(&self, text: &str, add_special_tokens: bool, job: &Job) -> Result<Vec<u32>> {
        let (mut ids, mut encoder) = (with_capacity(text.len() / 2 + 4), self.encoder());
        for &(item, _) in &self.template.single {
            match item {
                Item::Text(_) => encoder.encode(text, Edges::BOTH, &self.ordinary, &mut ids, job)?,
                Item::Token(id) => ids.extend(add_special_tokens.then_some(id)),
            }
        }
        Ok(ids)
    }

    pub fn encoder(&self) -> Encoder<'_> {
        let warm = self.idle.0.try_lock().ok().and_then(|mut idle| idle.pop());
        let fresh = || Box::new(Tools { splitters: self.preprocessor.splitters(), ..Tools::default() });
        Encoder { tokenizer: self, tools: Some(warm.unwrap_or_else(fresh)) }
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

impl Encoder<'_> {
    /// Appends the ids of `text`, without the template's.
    pub fn encode(
        &mut self,
        text: &str,
        edges: Edges,
        allowed: &Allowed,
        out: &mut Vec<u32>,
        job: &Job,
    ) -> Result<()> {
        let (tokenizer, tools) =
            (self.tokenizer, &mut **self.tools.as_mut().expect("only `drop` takes the tools"));
        let whole = Fragment::new(text, edges.start);
        let outcome =
            if !tokenizer.preprocessor.byte_level && tokenizer.chunker().suits(&allowed.normalized.tokens) {
                allowed.raw.split(text, |span, id| match id {
                    Some(id) => {
                        out.push(id);
                        Ok(())
                    }
                    None => tools.encode_chunks(
                        tokenizer,
                        whole.slice(span.clone()),
                        edges.of(span, text.len()),
                        allowed,
                        out,
                        job,
                    ),
                })
            } else {
                let Tools { splitters, scratch, buffer, pieces, .. } = tools;
                buffer.clear();
                let mut sink = Cached {
                    direct: Direct { job, tokenizer, scratch, out },
                    waiting: buffer,
                    cache: pieces,
                    job,
                };
                tokenizer
                    .preprocessor
                    .run(&whole, edges, allowed, splitters, &mut sink)
                    .and_then(|()| sink.flush())
            };
        if text.len() > LONG {
            (tools.splitters, tools.scratch, tools.buffer) =
                (tokenizer.preprocessor.splitters(), Scratch::default(), PieceBuffer::default());
        }
        outcome
    }
}

impl Tools {
    fn encode_chunks(
        &mut self,
        tokenizer: &Tokenizer,
        section: Fragment<'_>,
        edges: Edges,
        allowed: &Allowed,
        out: &mut Vec<u32>,
        job: &Job,
    ) -> Result<()> {
        let Tools { splitters, scratch, buffer, chunks, .. } = self;
        let (chunker, text) = (tokenizer.chunker(), &*section.text);
        let mut exactly = |chunk: &str, at_start: bool, edges: Edges, out: &mut Vec<u32>| {
            let sink = &mut Direct { job, tokenizer, scratch, out };
            tokenizer.preprocessor.run_section(
                Fragment::new(chunk, at_start),
                edges,
                &allowed.normalized,
                splitters,
                sink,
            )
        };
        // The cache takes a chunk to be in the middle of a text if it starts with a space, and else at the start.
        // The first and the last chunk bypass it where that would be wrong.
        let needs_edges =
            matches!(chunker, Chunker::Spaces(_)) && chunks::needs_edges(&tokenizer.preprocessor);
        let first_is_odd = needs_edges && edges.start && (text.starts_with(' ') || !section.at_start);
        let last_is_odd =
            needs_edges && edges.end && !text.ends_with(|last| chunker.is_safe_boundary(last, ' '));
        let mut done = 0;
        for slice in slices(text, |before, after| chunker.is_safe_boundary(before, after)) {
            let (is_first, is_last) = (done == 0, done + slice.len() == text.len());
            done += slice.len();
            chunker.scan(slice, buffer);
            let (pieces, count) = (buffer.pieces(), buffer.pieces().len());
            let first = usize::from(is_first && first_is_odd);
            let end = first.max(count - usize::from(is_last && last_is_odd));
            let place = |index: usize| {
                let (opens, closes) = (is_first && index == 0, is_last && index + 1 == count);
                let chunk = &slice[pieces.starts[index] as usize..pieces.ends[index] as usize];
                (
                    chunk,
                    opens && section.at_start,
                    Edges { start: opens && edges.start, end: closes && edges.end },
                )
            };
            (0..first)
                .map(place)
                .try_for_each(|(chunk, at_start, edges)| exactly(chunk, at_start, edges, out))?;
            chunks.encode(pieces.part(first..end), out, job, &mut |chunk, out| {
                let start = !chunk.starts_with(' ');
                exactly(chunk, start, Edges { start, end: false }, out)
            })?;
            (end..count)
                .map(place)
                .try_for_each(|(chunk, at_start, edges)| exactly(chunk, at_start, edges, out))?;
            if slice.len() > WORTH_CHECKING {
                job.check()?;
            }
        }
        Ok(())
    }
}

/// Encodes each piece as it comes.
struct Direct<'a> {
    job: &'a Job,
    tokenizer: &'a Tokenizer,
    scratch: &'a mut Scratch,
    out: &'a mut Vec<u32>,
}

impl PieceSink for Direct<'_> {
    #[inline]
    fn piece(&mut self, piece: &Fragment<'_>) -> Result<()> {
        self.tokenizer.model.encode(&self.tokenizer.vocabulary, &piece.text, self.scratch, self.out, self.job)
    }

    fn added_token(&mut self, id: u32, _: &Fragment<'_>) -> Result<()> {
        self.out.push(id);
        Ok(())
    }
}

/// Encodes pieces through a cache, a block at a time.
struct Cached<'a> {
    direct: Direct<'a>,
    waiting: &'a mut PieceBuffer,
    cache: &'a mut Cache,
    job: &'a Job,
}

impl Direct<'_> {
    fn through(&mut self, cache: &mut Cache, pieces: Pieces<'_>) -> Result<()> {
        let Tokenizer { model, vocabulary, .. } = self.tokenizer;
        cache.encode(pieces, self.out, self.job, &mut |piece, out| {
            model.encode(vocabulary, piece, self.scratch, out, self.job)
        })
    }
}

impl Cached<'_> {
    #[inline]
    fn flush(&mut self) -> Result<()> {
        if !self.waiting.starts.is_empty() {
            self.direct.through(self.cache, self.waiting.pieces())?;
            self.waiting.clear();
        }
        Ok(())
    }
}

impl PieceSink for Cached<'_> {
    fn piece(&mut self, piece: &Fragment<'_>) -> Result<()> {
        if piece.text.len() > 256 {
            return self.flush().and_then(|()| self.direct.piece(piece)).and_then(|()| self.job.check());
        }
        self.waiting.push_word(&piece.text);
        if self.waiting.starts.len() < BLOCK { Ok(()) } else { self.flush().and_then(|()| self.job.check()) }
    }

    fn added_token(&mut self, id: u32, text: &Fragment<'_>) -> Result<()> {
        self.flush().and_then(|()| self.direct.added_token(id, text))
    }

    fn pieces(&mut self, text: &Fragment<'_>, pieces: Pieces<'_>) -> Result<()> {
        self.flush()?;
        self.direct.through(self.cache, pieces)?;
        if text.text.len() > WORTH_CHECKING { self.job.check() } else { Ok(()) }
    }
}

/// As an analyzer, a tokenizer's words are its tokens, spelled as in its vocabulary.
impl Segmenter for Tokenizer {
    fn scanner(&self) -> Box<dyn Scanner + '_> {
        Box::new(TokenScanner { encoder: self.encoder(), ids: Vec::new(), out: PieceBuffer::default() })
    }

    fn is_safe_boundary(&self, before: char, after: char) -> bool {
        !chunks::needs_edges(&self.preprocessor)
            && self.chunker().is_safe_boundary_with(&self.preprocessor, &self.ordinary, before, after)
    }
}

struct TokenScanner<'a> {
    encoder: Encoder<'a>,
    ids: Vec<u32>,
    out: PieceBuffer,
}

impl Scanner for TokenScanner<'_> {
    fn scan(&mut self, text: &str, job: &Job) -> Result<Pieces<'_>> {
        let tokenizer = self.encoder.tokenizer;
        self.ids.clear();
        self.encoder.encode(text, Edges::BOTH, &tokenizer.ordinary, &mut self.ids, job)?;
        Ok(self.out.set_words(self.ids.iter().map(|&id| tokenizer.vocabulary.tokens.get(id))))
    }
}
