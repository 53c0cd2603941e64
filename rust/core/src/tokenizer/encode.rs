//! One thread's way from text to ids.

use std::ops::Range;
use std::sync::Mutex;

use super::Tokenizer;
use super::cache::{Cache, Shared};
use super::chunks::{self, Chunker};
use super::model::{Rows, Scratch};
use super::preprocess::{Allowed, Fragment, PieceSink};
use super::split::Splitter;
use super::template::Item;
use crate::corpus::{Edges, RecordBatch};
use crate::runtime::{Grow, Job, with_capacity};
use crate::text::{PieceBuffer, Pieces, Scanner, Segmenter, slices};
use crate::vocab::BLOCK;
use crate::{Error, Result};

/// After a text longer than this, the scratch space is dropped: it may have grown too large to keep.
const LONG: usize = 1 << 20;
/// Shorter slices take too little time to look for Ctrl-C after each.
const WORTH_CHECKING: usize = 4 << 10;

struct Tools {
    exact: Exact,
    buffer: PieceBuffer,
    /// A way into each of `Caches::shared`, made when it is first needed.
    caches: [Option<Cache>; 2],
}

/// Scratch space for the steps that a cache spares.
#[derive(Default)]
struct Exact {
    splitters: Vec<Splitter>,
    scratch: Scratch,
    collected: Collected,
    encoded: Rows,
}

/// What a tokenizer keeps between calls.
#[derive(Default)]
pub(super) struct Caches {
    /// The pieces that the model sees, and raw chunks.
    shared: [Shared; 2],
    /// The lock is only ever tried: after a `fork` it may be held for good.
    #[allow(clippy::vec_box, reason = "every small call moves one out and back")]
    idle: Mutex<Vec<Box<Tools>>>,
}

pub struct Encoder<'a> {
    tokenizer: &'a Tokenizer,
    /// `None` until they are needed.
    tools: Option<Box<Tools>>,
}

impl Tokenizer {
    /// The ids of one text. Special tokens in it are read as ordinary text.
    pub fn encode(&self, text: &str, add_special_tokens: bool, job: &Job) -> Result<Vec<u32>> {
        let (mut ids, mut encoder) = (with_capacity(text.len() / 2 + 24), self.encoder());
        for &(item, _) in &self.template.single {
            match item {
                Item::Text(_) => encoder.encode(text, &self.ordinary, &mut ids, job)?,
                Item::Token(id) => ids.extend(add_special_tokens.then_some(id)),
            }
        }
        Ok(ids)
    }

    pub fn encoder(&self) -> Encoder<'_> {
        let warm = self.caches.idle.try_lock().ok().and_then(|mut idle| idle.pop());
        Encoder { tokenizer: self, tools: warm }
    }

    fn exact(&self) -> Exact {
        Exact { splitters: self.preprocessor.splitters(), ..Exact::default() }
    }
}

impl Drop for Encoder<'_> {
    fn drop(&mut self) {
        if let Ok(mut idle) = self.tokenizer.caches.idle.try_lock() {
            idle.extend(self.tools.take());
        }
    }
}

impl Encoder<'_> {
    /// Appends the ids of `text`, without the template's.
    pub fn encode(&mut self, text: &str, allowed: &Allowed, ids: &mut Vec<u32>, job: &Job) -> Result<()> {
        let mut out = Rows { ids: std::mem::take(ids), ends: Vec::new() };
        self.with_tools(allowed, &mut out, job, |run, out| run.add(text, Edges::BOTH, out))?;
        *ids = out.ids;
        Ok(())
    }

    /// A row for each document that ends in the batch. `around` are the ids that go before and after each.
    pub(super) fn encode_batch(
        &mut self,
        batch: &RecordBatch,
        allowed: &Allowed,
        [before, after]: &[Vec<u32>; 2],
        job: &Job,
    ) -> Result<Rows> {
        let mut out =
            Rows { ids: with_capacity(batch.text.len() / 3), ends: with_capacity(batch.spans.len()) };
        self.with_tools(allowed, &mut out, job, |run, out| {
            for (text, edges) in batch.documents() {
                out.ids.extend(before.iter().filter(|_| edges.start));
                run.add(text, edges, out)?;
                if edges.end {
                    out.ids.extend(after);
                    out.end_row();
                }
            }
            Ok(())
        })?;
        Ok(out)
    }

    /// The tools are kept only if all goes well: a failure can leave a cache half changed.
    #[inline]
    fn with_tools(
        &mut self,
        allowed: &Allowed,
        out: &mut Rows,
        job: &Job,
        add_texts: impl FnOnce(&mut Run<'_>, &mut Rows) -> Result<()>,
    ) -> Result<()> {
        let tokenizer = self.tokenizer;
        let fresh = || {
            Box::new(Tools { exact: tokenizer.exact(), buffer: PieceBuffer::default(), caches: [None, None] })
        };
        let mut tools = self.tools.take().unwrap_or_else(fresh);
        let by_chunks =
            !tokenizer.preprocessor.byte_level && tokenizer.chunker().suits(&allowed.normalized.tokens);
        let Tools { exact, buffer, caches } = &mut *tools;
        let shared = &tokenizer.caches.shared[usize::from(by_chunks)];
        let cache = caches[usize::from(by_chunks)].get_or_insert_with(|| Cache::new(shared));
        cache.refresh(shared);
        let mut run = Run { tokenizer, exact, buffer, cache, shared, allowed, by_chunks, job };
        add_texts(&mut run, out)?;
        run.fill_holes(out)?;
        self.tools = Some(tools);
        Ok(())
    }
}

/// The encoding of some texts. Its output has holes until `fill_holes`.
struct Run<'a> {
    tokenizer: &'a Tokenizer,
    exact: &'a mut Exact,
    buffer: &'a mut PieceBuffer,
    cache: &'a mut Cache,
    shared: &'a Shared,
    allowed: &'a Allowed,
    /// Whether raw chunks are cached, and not the model's pieces.
    by_chunks: bool,
    job: &'a Job,
}

impl Run<'_> {
    fn add(&mut self, text: &str, edges: Edges, out: &mut Rows) -> Result<()> {
        let Run { tokenizer, allowed, job, .. } = *self;
        let whole = Fragment::new(text, edges.start);
        if self.by_chunks {
            allowed.raw.split(text, |span, id| match id {
                Some(id) => {
                    out.ids.grown_for(1).push(id);
                    Ok(())
                }
                None => self.add_chunks(whole.slice(span.clone()), edges.of(span, text.len()), out),
            })?;
        } else {
            let Run { exact: Exact { splitters, scratch, .. }, buffer, cache, shared, .. } = self;
            buffer.clear();
            let mut sink = Cached { tokenizer, scratch, out, waiting: buffer, cache, shared, job };
            tokenizer.preprocessor.run(&whole, edges, allowed, splitters, &mut sink)?;
            sink.flush()?;
        }
        if text.len() > LONG {
            self.fill_holes(out)?;
            (*self.exact, *self.buffer) = (tokenizer.exact(), PieceBuffer::default());
        }
        Ok(())
    }

    #[inline]
    fn fill_holes(&mut self, out: &mut Rows) -> Result<()> {
        let Run { tokenizer, allowed, job, .. } = *self;
        if !self.cache.has_holes() {
            return Ok(());
        }
        self.cache.fill_holes(self.shared, out, job, &mut |new, rows| {
            if self.by_chunks {
                self.exact.encode(tokenizer, new.map(as_cached), allowed, rows, job)
            } else {
                tokenizer.model.encode_all(&tokenizer.vocabulary, new, &mut self.exact.scratch, rows, job)
            }
        })
    }

    fn add_chunks(&mut self, section: Fragment<'_>, edges: Edges, out: &mut Rows) -> Result<()> {
        let Run { tokenizer, allowed, job, .. } = *self;
        let Run { exact, buffer, cache, shared, .. } = self;
        let (chunker, text) = (tokenizer.chunker(), &*section.text);
        // The first and the last chunk bypass the cache where `as_cached` would be wrong about them.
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
            let uncached = |index: usize, exact: &mut Exact, out: &mut Rows| {
                let (opens, closes) = (is_first && index == 0, is_last && index + 1 == count);
                let span = pieces.part(index..count).spans().next().expect("the index is below `count`");
                let chunk = Fragment::new(&slice[span], opens && section.at_start);
                let edges = Edges { start: opens && edges.start, end: closes && edges.end };
                exact.encode(tokenizer, std::iter::once((chunk, edges)), allowed, out, job)?;
                // The document's row goes on.
                out.ends.pop();
                Ok::<_, Error>(())
            };
            (0..first).try_for_each(|index| uncached(index, exact, out))?;
            cache.encode(pieces.part(first..end), shared, out, job, &mut |new, rows| {
                exact.encode(tokenizer, new.map(as_cached), allowed, rows, job)
            })?;
            (end..count).try_for_each(|index| uncached(index, exact, out))?;
            if slice.len() > WORTH_CHECKING {
                job.check()?;
            }
        }
        Ok(())
    }
}

/// The cache takes a chunk to be in the middle of a text if it starts with a space, and else at the start.
fn as_cached(chunk: &str) -> (Fragment<'_>, Edges) {
    let start = !chunk.starts_with(' ');
    (Fragment::new(chunk, start), Edges { start, end: false })
}

impl Exact {
    /// Adds a row for each chunk, by the whole pipeline. The model gets all their pieces at once.
    fn encode<'a>(
        &mut self,
        tokenizer: &Tokenizer,
        chunks: impl Iterator<Item = (Fragment<'a>, Edges)>,
        allowed: &Allowed,
        out: &mut Rows,
        job: &Job,
    ) -> Result<()> {
        let Exact { splitters, scratch, collected, encoded } = self;
        collected.text.clear();
        collected.parts.clear();
        for (chunk, edges) in chunks {
            tokenizer.preprocessor.run_section(chunk, edges, &allowed.normalized, splitters, collected)?;
            collected.parts.push(Part::End);
        }
        let pieces = collected.parts.iter().filter_map(|part| match part {
            Part::Piece(span) => Some(&collected.text[span.clone()]),
            _ => None,
        });
        encoded.clear();
        tokenizer.model.encode_all(&tokenizer.vocabulary, pieces, scratch, encoded, job)?;
        out.ids.grown_for(encoded.ids.len() + collected.parts.len());
        let mut row = 0;
        for part in &collected.parts {
            match *part {
                Part::Piece(_) => {
                    out.ids.extend_from_slice(&encoded.ids[encoded.span(row)]);
                    row += 1;
                }
                Part::AddedToken(id) => out.ids.push(id),
                Part::End => out.end_row(),
            }
        }
        Ok(())
    }
}

/// What the preprocessor has made of some chunks.
#[derive(Default)]
struct Collected {
    text: String,
    parts: Vec<Part>,
}

enum Part {
    Piece(Range<usize>),
    AddedToken(u32),
    /// The end of a chunk.
    End,
}

impl PieceSink for Collected {
    #[inline]
    fn piece(&mut self, piece: &Fragment<'_>) -> Result<()> {
        let start = self.text.len();
        self.text.grown_for(piece.text.len()).push_str(&piece.text);
        self.parts.grown_for(1).push(Part::Piece(start..self.text.len()));
        Ok(())
    }

    fn added_token(&mut self, id: u32, _: &Fragment<'_>) -> Result<()> {
        self.parts.grown_for(1).push(Part::AddedToken(id));
        Ok(())
    }
}

/// Encodes pieces through a cache, a block at a time.
struct Cached<'a> {
    tokenizer: &'a Tokenizer,
    scratch: &'a mut Scratch,
    out: &'a mut Rows,
    waiting: &'a mut PieceBuffer,
    cache: &'a mut Cache,
    shared: &'a Shared,
    job: &'a Job,
}

impl Cached<'_> {
    /// Encodes `pieces`, or for `None` those that wait.
    fn encode(&mut self, pieces: Option<Pieces<'_>>) -> Result<()> {
        let Tokenizer { model, vocabulary, .. } = self.tokenizer;
        self.cache.encode(
            pieces.unwrap_or(self.waiting.pieces()),
            self.shared,
            self.out,
            self.job,
            &mut |new, rows| model.encode_all(vocabulary, new, self.scratch, rows, self.job),
        )
    }

    #[inline]
    fn flush(&mut self) -> Result<()> {
        if !self.waiting.pieces().is_empty() {
            self.encode(None)?;
            self.waiting.clear();
        }
        Ok(())
    }
}

impl PieceSink for Cached<'_> {
    fn piece(&mut self, piece: &Fragment<'_>) -> Result<()> {
        if piece.text.len() > 256 {
            self.flush()?;
            let Tokenizer { model, vocabulary, .. } = self.tokenizer;
            model.encode(vocabulary, &piece.text, self.scratch, &mut self.out.ids, self.job)?;
            return self.job.check();
        }
        self.waiting.push_word(&piece.text);
        if self.waiting.starts.len() < BLOCK { Ok(()) } else { self.flush().and_then(|()| self.job.check()) }
    }

    fn added_token(&mut self, id: u32, _: &Fragment<'_>) -> Result<()> {
        self.flush().map(|()| self.out.ids.grown_for(1).push(id))
    }

    fn pieces(&mut self, text: &Fragment<'_>, pieces: Pieces<'_>) -> Result<()> {
        self.flush()?;
        self.encode(Some(pieces))?;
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
        self.encoder.encode(text, &tokenizer.ordinary, &mut self.ids, job)?;
        Ok(self.out.set_words(self.ids.iter().map(|&id| tokenizer.vocabulary.tokens.get(id))))
    }
}
