//! One thread's way from text to ids.

use std::sync::Mutex;

use super::Tokenizer;
use super::cache::{Cache, Shared};
use super::chunks;
use super::model::Rows;
use super::preprocess::{Allowed, Fragment, PieceSink};
use super::spans::{Located, Locator};
use super::template::Item;
use super::uncached::{Exact, Uncached};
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
    locator: Option<Locator>,
}

impl Tools {
    /// Lets go of the tables that have been replaced.
    #[inline]
    fn refresh(&mut self, shared: &[Shared; 2]) {
        for (cache, shared) in self.caches.iter_mut().zip(shared) {
            cache.iter_mut().for_each(|cache| cache.refresh(shared));
        }
    }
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
        // The cache writes past the last id, which would make a sentence's ids grow.
        let (mut ids, mut encoder) = (with_capacity(text.len() / 2 + 128), self.encoder());
        for &(item, _) in &self.template.single {
            match item {
                Item::Text(_) => encoder.encode(text, &self.ordinary, &mut ids, job)?,
                Item::Token(id) => ids.extend(add_special_tokens.then_some(id)),
            }
        }
        Ok(ids)
    }

    /// Whether raw chunks are cached, and not the model's pieces.
    #[inline]
    pub(super) fn goes_by_chunks(&self, allowed: &Allowed) -> bool {
        !self.preprocessor.byte_level && self.chunker().suits(&allowed.normalized.tokens)
    }

    pub fn encoder(&self) -> Encoder<'_> {
        let warm = self.caches.idle.try_lock().ok().and_then(|mut idle| idle.pop());
        Encoder { tokenizer: self, tools: warm }
    }
}

impl Drop for Encoder<'_> {
    fn drop(&mut self) {
        let Caches { shared, idle } = &self.tokenizer.caches;
        let Ok(mut idle) = idle.try_lock() else { return };
        // Tools may lie idle for good, and must not keep a replaced table alive.
        if shared.iter().any(Shared::take_news_of_replacement) {
            idle.iter_mut().for_each(|tools| tools.refresh(shared));
        }
        if let Some(mut tools) = self.tools.take() {
            tools.refresh(shared);
            idle.push(tools);
        }
    }
}

impl Encoder<'_> {
    /// Appends the ids of `text`, without the template's.
    pub fn encode(&mut self, text: &str, allowed: &Allowed, ids: &mut Vec<u32>, job: &Job) -> Result<()> {
        let mut out = Rows { ids: std::mem::take(ids), ends: Vec::new() };
        self.with_tools(allowed, &mut out, job, |run| run.add(text, Edges::BOTH))?;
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
        self.with_tools(allowed, &mut out, job, |run| {
            for (text, edges) in batch.documents() {
                run.out.ids.extend(before.iter().filter(|_| edges.start));
                run.add(text, edges)?;
                if edges.end {
                    run.out.ids.extend(after);
                    run.out.end_row();
                }
            }
            Ok(())
        })?;
        Ok(out)
    }

    /// Appends the tokens of `text`, without the template's. Their spans count characters.
    pub fn align(&mut self, text: &str, allowed: &Allowed, out: &mut Located, job: &Job) -> Result<()> {
        let (tokenizer, first) = (self.tokenizer, out.places.len());
        self.with_locator(text, |locator| {
            locator.locate(tokenizer, text, allowed, out, job)?;
            locator.count_characters(text, &mut out.places[first..]);
            Ok(())
        })
    }

    pub(super) fn with_locator(
        &mut self,
        text: &str,
        work: impl FnOnce(&mut Locator) -> Result<()>,
    ) -> Result<()> {
        let mut tools = self.take_tools();
        work(tools.locator.get_or_insert_with(|| Locator::new(self.tokenizer)))?;
        tools.locator.take_if(|_| text.len() > LONG);
        self.tools = Some(tools);
        Ok(())
    }

    #[inline]
    fn take_tools(&mut self) -> Box<Tools> {
        self.tools.take().unwrap_or_else(|| {
            let (buffer, caches, locator) = Default::default();
            Box::new(Tools { exact: Exact::new(self.tokenizer), buffer, caches, locator })
        })
    }

    /// The tools are kept only if all goes well: a failure can leave a cache half changed.
    #[inline]
    fn with_tools(
        &mut self,
        allowed: &Allowed,
        out: &mut Rows,
        job: &Job,
        add_texts: impl FnOnce(&mut Run<'_>) -> Result<()>,
    ) -> Result<()> {
        let tokenizer = self.tokenizer;
        let mut tools = self.take_tools();
        let by_chunks = tokenizer.goes_by_chunks(allowed);
        let Tools { exact, buffer, caches, .. } = &mut *tools;
        let shared = &tokenizer.caches.shared[usize::from(by_chunks)];
        let cache = caches[usize::from(by_chunks)].get_or_insert_with(|| Cache::new(shared));
        cache.refresh(shared);
        let uncached = Uncached { tokenizer, allowed, exact, by_chunks, job };
        let mut run = Run { uncached, buffer, cache, shared, out };
        add_texts(&mut run)?;
        run.fill_holes()?;
        self.tools = Some(tools);
        Ok(())
    }
}

/// The encoding of some texts. Its output has holes until `fill_holes`.
struct Run<'a> {
    uncached: Uncached<'a>,
    /// A slice's chunks, or the pieces that wait until there is a block of them.
    buffer: &'a mut PieceBuffer,
    cache: &'a mut Cache,
    shared: &'a Shared,
    out: &'a mut Rows,
}

impl Run<'_> {
    fn add(&mut self, text: &str, edges: Edges) -> Result<()> {
        let Uncached { tokenizer, allowed, by_chunks, .. } = self.uncached;
        let whole = Fragment::new(text, edges.start);
        if by_chunks {
            allowed.raw.split(text, |span, id| match id {
                Some(id) => {
                    self.out.ids.grown_for(1).push(id);
                    Ok(())
                }
                None => self.add_chunks(whole.slice(span.clone()), edges.of(span, text.len())),
            })?;
        } else {
            // The preprocessor needs the splitters while this run is its sink.
            let mut splitters = std::mem::take(&mut self.uncached.exact.splitters);
            self.buffer.clear();
            tokenizer.preprocessor.run(&whole, edges, allowed, &mut splitters, self)?;
            self.uncached.exact.splitters = splitters;
            self.flush()?;
        }
        if text.len() > LONG {
            self.fill_holes()?;
            (*self.uncached.exact, *self.buffer) = (Exact::new(tokenizer), PieceBuffer::default());
        }
        Ok(())
    }

    #[inline]
    fn fill_holes(&mut self) -> Result<()> {
        if !self.cache.has_holes() {
            return Ok(());
        }
        self.cache.fill_holes(self.shared, self.out, &mut self.uncached)
    }

    fn add_chunks(&mut self, section: Fragment<'_>, edges: Edges) -> Result<()> {
        let Uncached { tokenizer, job, .. } = self.uncached;
        let Run { uncached, buffer, cache, shared, out } = self;
        let (chunker, text) = (tokenizer.chunker(), &*section.text);
        let [first_is_odd, last_is_odd] = chunker.odd_ends(&tokenizer.preprocessor, &section, edges);
        let mut done = 0;
        for slice in slices(text, |before, after| chunker.is_safe_boundary(before, after)) {
            let (is_first, is_last) = (done == 0, done + slice.len() == text.len());
            done += slice.len();
            chunker.scan(slice, buffer);
            let (pieces, count) = (buffer.pieces(), buffer.pieces().len());
            let first = usize::from(is_first && first_is_odd);
            let end = first.max(count - usize::from(is_last && last_is_odd));
            let bypass = |index: usize, uncached: &mut Uncached<'_>, out: &mut Rows| {
                let (opens, closes) = (is_first && index == 0, is_last && index + 1 == count);
                let span = pieces.part(index..count).spans().next().expect("the index is below `count`");
                let chunk = Fragment::new(&slice[span], opens && section.at_start);
                let edges = Edges { start: opens && edges.start, end: closes && edges.end };
                uncached.encode_chunks(std::iter::once((chunk, edges)), out)?;
                // The document's row goes on.
                out.ends.pop();
                Ok::<_, Error>(())
            };
            (0..first).try_for_each(|index| bypass(index, uncached, out))?;
            cache.encode(pieces.part(first..end), shared, out, uncached)?;
            (end..count).try_for_each(|index| bypass(index, uncached, out))?;
            if slice.len() > WORTH_CHECKING {
                job.check()?;
            }
        }
        Ok(())
    }

    /// Encodes the pieces that wait in the buffer.
    #[inline]
    fn flush(&mut self) -> Result<()> {
        if !self.buffer.pieces().is_empty() {
            self.cache.encode(self.buffer.pieces(), self.shared, self.out, &mut self.uncached)?;
            self.buffer.clear();
        }
        Ok(())
    }
}

/// Takes the model's pieces through the cache, a block at a time.
impl PieceSink for Run<'_> {
    fn piece(&mut self, piece: &Fragment<'_>) -> Result<()> {
        let Uncached { tokenizer: Tokenizer { model, vocabulary, .. }, job, .. } = self.uncached;
        if piece.text.len() > 256 {
            self.flush()?;
            model.encode(
                vocabulary,
                &piece.text,
                &mut self.uncached.exact.scratch,
                &mut self.out.ids,
                job,
            )?;
            return job.check();
        }
        self.buffer.push_word(&piece.text);
        if self.buffer.starts.len() < BLOCK { Ok(()) } else { self.flush().and_then(|()| job.check()) }
    }

    fn added_token(&mut self, id: u32, _: &Fragment<'_>) -> Result<()> {
        self.flush().map(|()| self.out.ids.grown_for(1).push(id))
    }

    fn pieces(&mut self, text: &Fragment<'_>, pieces: Pieces<'_>) -> Result<()> {
        self.flush()?;
        self.cache.encode(pieces, self.shared, self.out, &mut self.uncached)?;
        if text.text.len() > WORTH_CHECKING { self.uncached.job.check() } else { Ok(()) }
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
