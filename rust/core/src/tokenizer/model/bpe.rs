//! Byte-pair encoding (Sennrich et al., 2016), over bytes or characters.

use super::characters::Characters;
use super::merges::{Merge, Merges, Symbols};
use super::{Emit, Scratch, Vocabulary, no_token_for};
use crate::Result;
use crate::runtime::Job;
use crate::tokenizer::byte_chars;
use crate::tokenizer::preprocess::METASPACE;
use crate::vocab::{NO_ID, Words};

/// Characters below this are looked up in a table.
const TABLED: usize = 0x800;

#[derive(Default)]
pub struct BpeOptions {
    pub byte_level: bool,
    /// `prefix` goes before every symbol but a piece's first, and `suffix` after its last.
    pub prefix: String,
    pub suffix: String,
    pub unknown: Unknown,
    /// A run of unknown characters is one token.
    pub fuse_unknown: bool,
    pub byte_fallback: bool,
    /// A piece that is a token stays whole, whatever the merges say.
    pub ignore_merges: bool,
}

/// What becomes of a character that the vocabulary lacks.
#[derive(Clone, Copy, Default)]
pub enum Unknown {
    #[default]
    Dropped,
    Token(u32),
    Refused,
}

pub struct Bpe {
    pub options: BpeOptions,
    /// In order of rank.
    pub list: Vec<Merge>,
    merges: Merges,
    single_ids: Vec<u32>,
    /// With `ignore_merges`, each token as a piece would spell it.
    whole_pieces: Option<Words>,
    /// For the common case of every byte being a symbol as it is.
    bytes: Option<Box<ByteTables>>,
}

struct ByteTables {
    ids: [u32; 256],
    /// Saves hashing the first round of pairs.
    pair_ranks: Vec<[u32; 256]>,
    characters: Characters,
    is_complete: bool,
}

impl Symbols for (&[u8], &ByteTables) {
    #[inline(always)]
    fn count(self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn id(self, at: usize) -> u32 {
        self.1.ids[usize::from(self.0[at])]
    }

    #[inline(always)]
    fn rank(self, at: usize, _: &Merges) -> u32 {
        self.1.pair_ranks[usize::from(self.0[at])][usize::from(self.0[at + 1])]
    }
}

impl Bpe {
    pub fn new(vocabulary: &Vocabulary, list: Vec<Merge>, options: BpeOptions) -> Bpe {
        let merges = Merges::new(list.iter().filter(|merge| vocabulary.is_for_text(merge.result)));
        let single =
            |character: char| vocabulary.text_id(character.encode_utf8(&mut [0; 4])).unwrap_or(NO_ID);
        let single_ids: Vec<u32> = ('\0'..).take(TABLED).map(single).collect();
        let ids: [u32; 256] =
            std::array::from_fn(|byte| single_ids[byte_chars::to_char(byte as u8) as usize]);
        let is_plain = options.byte_level && options.prefix.is_empty() && options.suffix.is_empty();
        let bytes = is_plain.then(|| {
            let pair_ranks = ids.iter().map(|&left| ids.map(|right| merges.rank(left, right))).collect();
            let characters = Characters::new(vocabulary, &list, &merges, &ids);
            Box::new(ByteTables { ids, pair_ranks, characters, is_complete: !ids.contains(&NO_ID) })
        });
        let as_piece = |(token, id): (&str, u32)| match (vocabulary.is_for_text(id), options.byte_level) {
            (true, true) => byte_chars::to_bytes(token)
                .and_then(|bytes| String::from_utf8(bytes).ok())
                .unwrap_or_default(),
            (true, false) => token.into(),
            (false, _) => String::new(),
        };
        let whole_pieces =
            options.ignore_merges.then(|| vocabulary.tokens.iter().zip(0..).map(as_piece).collect::<Words>());
        // Its index is built now, or every thread would build one.
        whole_pieces.iter().for_each(Words::build_index);
        Bpe { options, list, merges, single_ids, whole_pieces, bytes }
    }

    /// Whether a piece can be split before a `▁` that follows something else, without changing its tokens.
    pub fn parts_at_metaspace(&self, vocabulary: &Vocabulary) -> bool {
        let BpeOptions { byte_level, prefix, suffix, ignore_merges, .. } = &self.options;
        let tokens = &vocabulary.tokens;
        let crosses = |merge: &Merge| {
            tokens.get(merge.right).starts_with(METASPACE) && !tokens.get(merge.left).ends_with(METASPACE)
        };
        !byte_level
            && !ignore_merges
            && prefix.is_empty()
            && suffix.is_empty()
            && vocabulary.text_id("▁").is_some()
            && !self.list.iter().any(crosses)
    }

    #[inline]
    pub fn encode(
        &self,
        vocabulary: &Vocabulary,
        piece: &str,
        scratch: &mut Scratch,
        out: &mut impl Emit,
        job: &Job,
    ) -> Result<()> {
        if let Some(id) = self.whole_pieces.as_ref().and_then(|pieces| pieces.id(piece)) {
            out.token(id, 0..piece.len());
            return Ok(());
        }
        let mut start = 0;
        let mut emit = |id, end| out.token(id, std::mem::replace(&mut start, end)..end);
        let has_bytes = |tables: &&ByteTables| {
            tables.is_complete || piece.bytes().all(|byte| tables.ids[usize::from(byte)] != NO_ID)
        };
        match self.bytes.as_deref().filter(has_bytes) {
            Some(tables) if 2 * piece.bytes().filter(u8::is_ascii).count() >= piece.len() => {
                return self.merges.apply((piece.as_bytes(), tables), &mut scratch.merging, job, emit);
            }
            Some(tables) => {
                scratch.ids.clear();
                scratch.ends.clear();
                tables.characters.each_symbol(piece, &tables.ids, |id, end| {
                    scratch.ids.push(id);
                    scratch.ends.push(end);
                });
            }
            None => self.first_symbols(vocabulary, piece, scratch)?,
        }
        self.merges
            .apply(&scratch.ids[..], &mut scratch.merging, job, |id, next| emit(id, scratch.ends[next - 1]))
    }

    /// Each byte or character as the vocabulary spells it, and its length in the piece.
    #[inline]
    fn each_unit(&self, piece: &str, mut visit: impl FnMut(char, usize)) {
        if self.options.byte_level {
            piece.bytes().for_each(|byte| visit(byte_chars::to_char(byte), 1));
        } else {
            piece.chars().for_each(|character| visit(character, character.len_utf8()));
        }
    }

    fn first_symbols(&self, vocabulary: &Vocabulary, piece: &str, scratch: &mut Scratch) -> Result<()> {
        let BpeOptions { prefix, suffix, unknown, fuse_unknown, byte_fallback, .. } = &self.options;
        let Scratch { ids, ends, text: symbol, .. } = scratch;
        ids.clear();
        ends.clear();
        let mut push = |(id, length): (u32, usize)| {
            ids.push(id);
            ends.push(ends.last().unwrap_or(&0) + length);
        };
        // As in tokenizers, an unknown token waits for the next known symbol, and dropped ones have no length.
        let (mut waiting, mut refused, mut done) = (None, None, 0);
        self.each_unit(piece, |unit, length| {
            let (prefix, suffix) = (
                if done > 0 { &prefix[..] } else { "" },
                if done + length == piece.len() { &suffix[..] } else { "" },
            );
            done += length;
            let tabled = self
                .single_ids
                .get(unit as usize)
                .filter(|&&id| id != NO_ID && prefix.is_empty() && suffix.is_empty());
            let id = tabled.copied().or_else(|| {
                symbol.clear();
                symbol.extend([prefix, unit.encode_utf8(&mut [0; 4]), suffix]);
                vocabulary.text_id(symbol)
            });
            match (id, *unknown) {
                (Some(id), _) => waiting.take().into_iter().chain([(id, length)]).for_each(&mut push),
                _ if *byte_fallback && vocabulary.byte_ids(symbol).is_some() => {
                    vocabulary.byte_ids(symbol).into_iter().flatten().for_each(|id| push((id, 1)))
                }
                (None, Unknown::Dropped) => {}
                (None, Unknown::Refused) => refused = refused.or(Some(unit)),
                (None, Unknown::Token(id)) => match &mut waiting {
                    Some((_, fused)) if *fuse_unknown => *fused += length,
                    _ => waiting.replace((id, length)).into_iter().for_each(&mut push),
                },
            }
        });
        waiting.into_iter().for_each(push);
        refused.map_or(Ok(()), |unit| Err(no_token_for(unit)))
    }
}
