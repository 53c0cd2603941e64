//! Byte-pair encoding (Sennrich et al., 2016), over bytes or characters.

use super::characters::Characters;
use super::lockstep::{Group, MAX_SYMBOLS};
use super::merges::{Merge, Merges};
use super::{Emit, Rows, Scratch, Vocabulary, no_token_for};
use crate::Result;
use crate::runtime::{Grow, Job};
use crate::tokenizer::byte_chars;
use crate::tokenizer::preprocess::METASPACE;
use crate::vocab::{NO_ID, Words, WordsBuilder};

/// Characters below this are looked up in a table.
const TABLED: usize = 0x800;
/// How many pieces are looked for among the tokens together.
const AT_ONCE: usize = 32;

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
    pair_ranks: Box<[[u32; 256]; 256]>,
    characters: Characters,
    is_complete: bool,
}

/// Each token as a piece would spell it, or empty if no piece can.
fn as_pieces(vocabulary: &Vocabulary, byte_level: bool) -> Words {
    let (mut pieces, mut bytes) = (WordsBuilder::default(), Vec::new());
    for (token, id) in vocabulary.tokens.iter().zip(0..) {
        pieces.push(match (vocabulary.is_for_text(id), byte_level) {
            (true, false) => token,
            (true, true) if byte_chars::set_bytes(token, &mut bytes) => str::from_utf8(&bytes).unwrap_or(""),
            _ => "",
        });
    }
    pieces.finish()
}

/// Such a piece gains little by starting from whole characters.
#[inline]
fn is_mostly_ascii(piece: &str) -> bool {
    piece.is_ascii() || 2 * piece.bytes().filter(u8::is_ascii).count() >= piece.len()
}

impl Bpe {
    pub fn new(vocabulary: &Vocabulary, list: Vec<Merge>, options: BpeOptions) -> Bpe {
        let for_text = Vec::from_iter(list.iter().filter(|merge| vocabulary.is_for_text(merge.result)));
        let merges = Merges::new(&for_text, vocabulary.tokens.len());
        let single =
            |character: char| vocabulary.text_id(character.encode_utf8(&mut [0; 4])).unwrap_or(NO_ID);
        let single_ids: Vec<u32> = ('\0'..).take(TABLED).map(single).collect();
        let ids: [u32; 256] =
            std::array::from_fn(|byte| single_ids[byte_chars::to_char(byte as u8) as usize]);
        let is_plain = options.byte_level && options.prefix.is_empty() && options.suffix.is_empty();
        let bytes = is_plain.then(|| {
            let known = ids.map(|id| id.min(merges.gap));
            let pair_ranks: Vec<_> =
                known.iter().map(|&left| known.map(|right| merges.rank(left, right))).collect();
            let pair_ranks = pair_ranks.try_into().expect("there is a row for each byte");
            let characters = Characters::new(vocabulary, &list, &merges, &known);
            Box::new(ByteTables { ids, pair_ranks, characters, is_complete: !ids.contains(&NO_ID) })
        });
        let whole_pieces = options.ignore_merges.then(|| as_pieces(vocabulary, options.byte_level));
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

    pub fn encode(
        &self,
        vocabulary: &Vocabulary,
        piece: &str,
        scratch: &mut Scratch,
        out: &mut impl Emit,
        job: &Job,
    ) -> Result<()> {
        let whole = self.whole_pieces.as_ref().and_then(|pieces| pieces.id(piece));
        self.set_symbols(vocabulary, piece, whole, scratch)?;
        let Scratch { group, ids, ends, .. } = scratch;
        let mut start = 0;
        let emit =
            |id, next: usize| out.token(id, std::mem::replace(&mut start, ends[next - 1])..ends[next - 1]);
        if ids.len() > MAX_SYMBOLS {
            return self.merges.apply(ids, job, emit);
        }
        group.clear();
        group.add(ids, &self.merges);
        group.merge(&self.merges);
        group.tokens(0, emit);
        Ok(())
    }

    /// As `encode`, with a row for each piece. It is several times as fast.
    pub fn encode_all<'a>(
        &self,
        vocabulary: &Vocabulary,
        mut pieces: impl Iterator<Item = &'a str>,
        scratch: &mut Scratch,
        out: &mut Rows,
        job: &Job,
    ) -> Result<()> {
        scratch.group.clear();
        let mut some = [""; AT_ONCE];
        loop {
            let count = some.iter_mut().zip(&mut pieces).map(|(place, piece)| *place = piece).count();
            let whole = self
                .whole_pieces
                .as_ref()
                .map_or([NO_ID; AT_ONCE], |words| words.ids_of_some(&some[..count]));
            for (piece, id) in some[..count].iter().zip(whole) {
                self.add(vocabulary, piece, Some(id).filter(|&id| id != NO_ID), scratch, out, job)?;
                if scratch.group.is_full() {
                    self.finish(&mut scratch.group, out);
                }
            }
            if count < AT_ONCE {
                self.finish(&mut scratch.group, out);
                return Ok(());
            }
        }
    }

    /// Adds a piece to the group, unless it is too long for that. `whole` is its id if it stays whole.
    #[inline]
    fn add(
        &self,
        vocabulary: &Vocabulary,
        piece: &str,
        whole: Option<u32>,
        scratch: &mut Scratch,
        out: &mut Rows,
        job: &Job,
    ) -> Result<()> {
        if let Some(tables) = self.tables_for(piece)
            && whole.is_none()
            && piece.len() <= MAX_SYMBOLS
        {
            if is_mostly_ascii(piece) {
                scratch.group.add_bytes(piece.as_bytes(), &tables.ids, &tables.pair_ranks, &self.merges);
            } else {
                scratch.ids.resize(scratch.ids.len().max(MAX_SYMBOLS), 0);
                let ids = &mut scratch.ids[..];
                let count = tables.characters.find_symbols(piece, &tables.ids, |at, id, _| ids[at] = id);
                scratch.group.add(&ids[..count], &self.merges);
            }
            return Ok(());
        }
        self.set_symbols(vocabulary, piece, whole, scratch)?;
        if scratch.ids.len() <= MAX_SYMBOLS {
            scratch.group.add(&scratch.ids, &self.merges);
            return Ok(());
        }
        self.finish(&mut scratch.group, out);
        self.merges.apply(&scratch.ids, job, |id, _| out.ids.grown_for(1).push(id)).map(|()| out.end_row())
    }

    fn finish(&self, group: &mut Group, out: &mut Rows) {
        group.merge(&self.merges);
        for piece in 0..group.len() {
            out.ids.grown_for(MAX_SYMBOLS);
            group.tokens(piece, |id, _| out.ids.push(id));
            out.end_row();
        }
        group.clear();
    }

    /// The tables, if each of the piece's bytes is a symbol as it is.
    #[inline]
    fn tables_for(&self, piece: &str) -> Option<&ByteTables> {
        let tables = self.bytes.as_deref()?;
        (tables.is_complete || piece.bytes().all(|byte| tables.ids[usize::from(byte)] != NO_ID))
            .then_some(tables)
    }

    /// Sets `scratch.ids` to the symbols that the piece starts out as, and `scratch.ends` to where they end.
    fn set_symbols(
        &self,
        vocabulary: &Vocabulary,
        piece: &str,
        whole: Option<u32>,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let Scratch { ids, ends, .. } = scratch;
        ids.clear();
        ends.clear();
        ids.grown_for(piece.len());
        ends.grown_for(piece.len());
        if let Some(id) = whole {
            ids.push(id);
            ends.push(piece.len());
        } else if let Some(tables) = self.tables_for(piece) {
            ids.resize(piece.len(), 0);
            ends.resize(piece.len(), 0);
            let count = tables
                .characters
                .find_symbols(piece, &tables.ids, |at, id, end| (ids[at], ends[at]) = (id, end));
            ids.truncate(count);
            ends.truncate(count);
        } else {
            self.look_up_symbols(vocabulary, piece, scratch)?;
        }
        Ok(())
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

    fn look_up_symbols(&self, vocabulary: &Vocabulary, piece: &str, scratch: &mut Scratch) -> Result<()> {
        let BpeOptions { prefix, suffix, unknown, fuse_unknown, byte_fallback, .. } = &self.options;
        let Scratch { ids, ends, text: symbol, .. } = scratch;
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
