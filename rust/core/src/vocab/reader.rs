//! A document's words as numbers, for a model whose vocabulary is fixed.

use fearless_simd::dispatch;

use super::{BLOCK, Key, Keys, NO_ID, PieceMap, Visitor, WordsBuilder};
use crate::corpus::Document;
use crate::runtime::Job;
use crate::text::{Scanner, Segmenter, slices};
use crate::{Result, simd};

/// A larger cache gains little. This one takes 32 MB.
const MOST_CACHED: usize = 600_000;
const BYTES_PER_PIECE: usize = 64;

#[derive(Clone, Copy, Default)]
struct Cached {
    number: u32,
    /// The piece's id in `long_pieces`, or `NO_ID` for a short one.
    long_id: u32,
}

/// Numbers the words of one thread's documents. It caches each piece's number, to rewrite and look it up once.
pub struct WordReader<'a> {
    segmenter: &'a dyn Segmenter,
    scanner: Box<dyn Scanner + 'a>,
    cache: PieceMap<Cached>,
    long_pieces: WordsBuilder,
    keys: Keys,
}

struct Numbering<'a> {
    segmenter: &'a dyn Segmenter,
    long_pieces: &'a mut WordsBuilder,
    number: &'a mut dyn FnMut(&str) -> u32,
    found: [u32; BLOCK],
    kept: usize,
}

impl Visitor<Cached> for Numbering<'_> {
    #[inline(never)]
    fn make(&mut self, key: Key, piece: &[u8]) -> Cached {
        let piece = str::from_utf8(piece).expect("pieces are whole characters");
        let number = self.segmenter.rewrite(piece).map_or(NO_ID, |word| (self.number)(&word));
        Cached { number, long_id: if key.is_short() { NO_ID } else { self.long_pieces.push(piece) } }
    }

    #[inline(always)]
    fn made_for(&self, cached: &Cached, piece: &[u8]) -> bool {
        self.long_pieces.bytes(cached.long_id) == piece
    }

    #[inline(always)]
    fn visit(&mut self, _: usize, cached: &mut Cached) {
        self.found[self.kept] = cached.number;
        self.kept += usize::from(cached.number != NO_ID);
    }
}

impl<'a> WordReader<'a> {
    pub fn new(segmenter: &'a dyn Segmenter) -> Self {
        let (long_pieces, keys) = Default::default();
        WordReader {
            segmenter,
            scanner: segmenter.scanner(),
            cache: PieceMap::with_capacity(0),
            long_pieces,
            keys,
        }
    }

    /// Empties the cache, as is needed before `number` starts to answer differently.
    pub fn forget(&mut self) {
        self.cache.clear();
        self.long_pieces = WordsBuilder::default();
    }

    /// Appends the `number` of each word, but for those that it answers with `NO_ID`.
    pub fn read(
        &mut self,
        document: Document<'_>,
        job: &Job,
        out: &mut Vec<u32>,
        number: &mut dyn FnMut(&str) -> u32,
    ) -> Result<()> {
        let segmenter = self.segmenter;
        let mut push = |word: &str| out.extend(Some(number(word)).filter(|&number| number != NO_ID));
        let text = match document {
            Document::Text(text) if segmenter.phrases().is_empty() => text,
            Document::Text(text) => return segmenter.each_word(text, job, &mut push),
            Document::Tokens(text, spans) => {
                segmenter.each_token(text, spans, &mut push);
                return Ok(());
            }
        };
        let most_cached = MOST_CACHED.min(job.cache_bytes() / BYTES_PER_PIECE);
        for (index, slice) in
            slices(text, |before, after| segmenter.is_safe_boundary(before, after)).enumerate()
        {
            if self.cache.len() > most_cached {
                self.forget();
            }
            let pieces = self.scanner.scan(slice, job)?;
            let mut numbering = Numbering {
                segmenter,
                long_pieces: &mut self.long_pieces,
                number,
                found: [0; BLOCK],
                kept: 0,
            };
            dispatch!(simd::level(), _ => for block in pieces.chunks(BLOCK) {
                self.cache.visit_all(block, &mut self.keys, &mut numbering);
                out.extend_from_slice(&numbering.found[..std::mem::take(&mut numbering.kept)]);
            });
            if index > 0 {
                job.check()?;
            }
        }
        Ok(())
    }
}
