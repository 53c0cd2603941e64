//! How often each gap was seen in each context.

use foldhash::HashMap;

use super::context::{APOSTROPHE, CLITIC, Walk, key_of_apostrophe, key_of_tokens, packed, shape};
use crate::Result;
use crate::runtime::{Grow, collected};
use crate::store::{Array, Reader, Writer};
use crate::text::Pieces;

/// A corpus with no more distinct gaps than this is also counted by its very tokens, since it is too small for
/// shapes to be settled by a majority. Any part that has more shows that the whole has, so merging changes nothing.
const MOST_BY_TOKENS: usize = 1 << 12;

/// The tokens' key, or 0 in a count by shapes; the context; the gap; and how often it was seen.
pub(super) type Row = [u64; 4];

/// The counts while they grow.
#[derive(Default)]
pub struct Tally {
    /// By a context and a gap; or by the key of an apostrophe, and its character.
    by_shapes: HashMap<(u64, u32), u64>,
    /// By the tokens' key, and the same. It stops growing once it is too large.
    by_tokens: HashMap<(u64, u64, u32), u64>,
    is_large: bool,
}

impl Tally {
    pub fn add_sentence(&mut self, pieces: Pieces<'_>) {
        let token = |at: usize| if at < pieces.len() { pieces.get(at) } else { &[] };
        let (mut walk, mut after) = (Walk::default(), shape(token(0)));
        self.by_shapes.grown_for(2 * pieces.len());
        for at in 0..pieces.len() {
            let right = std::mem::replace(&mut after, shape(token(at + 1)));
            let context = walk.context(right, after);
            let mut is_attached = false;
            if at > 0 && !(self.is_large && context.is_between_words()) {
                let gap = packed(&pieces.bytes[pieces.ends[at - 1] as usize..pieces.starts[at] as usize]);
                is_attached = gap == 0 && !context.is_between_words();
                if !context.is_between_words() {
                    *self.by_shapes.entry((context.0, gap)).or_default() += 1;
                }
                if !self.is_large {
                    let key = key_of_tokens([at.wrapping_sub(2), at - 1, at, at + 1].map(token));
                    *self.by_tokens.entry((key, context.0, gap)).or_default() += 1;
                    self.is_large = self.by_tokens.len() > MOST_BY_TOKENS;
                }
            }
            if right == APOSTROPHE || right == CLITIC {
                let written = if token(at)[0] == b'\'' { '\'' } else { '’' };
                *self.by_shapes.entry((key_of_apostrophe(right), written.into())).or_default() += 1;
            }
            walk.pass(right, is_attached);
        }
    }

    pub fn finish(self) -> SpacingCounts {
        let by_shapes =
            self.by_shapes.into_iter().map(|((context, gap), count)| [0, context, gap.into(), count]);
        let by_tokens =
            self.by_tokens.into_iter().map(|((key, context, gap), count)| [key, context, gap.into(), count]);
        SpacingCounts::of(collected(by_shapes.chain(by_tokens)), self.is_large)
    }
}

#[derive(Clone)]
pub struct SpacingCounts {
    /// Each `Row` in turn. They are sorted, so those by shapes come first.
    rows: Array<u64>,
    is_large: bool,
}

impl SpacingCounts {
    fn of(mut rows: Vec<Row>, mut is_large: bool) -> SpacingCounts {
        rows.sort_unstable();
        rows.dedup_by(|later, kept| {
            let is_same = later[..3] == kept[..3];
            kept[3] = kept[3].saturating_add(if is_same { later[3] } else { 0 });
            is_same
        });
        let by_shapes = rows.partition_point(|row| row[0] == 0);
        is_large |= rows.len() - by_shapes > MOST_BY_TOKENS;
        if is_large {
            rows.truncate(by_shapes);
        }
        SpacingCounts { rows: rows.into_flattened().into(), is_large }
    }

    pub fn merged<'a>(parts: impl Iterator<Item = &'a SpacingCounts> + Clone) -> SpacingCounts {
        let is_large = parts.clone().any(|part| part.is_large);
        SpacingCounts::of(collected(parts.flat_map(SpacingCounts::rows).copied()), is_large)
    }

    pub(super) fn rows(&self) -> &[Row] {
        self.rows.as_chunks().0
    }

    pub fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        writer.setting("spacing_is_large", &self.is_large);
        writer.matrix("spacing_counts", &self.rows, 4);
    }

    /// `None` if the file has none.
    pub fn read(reader: &Reader) -> Result<Option<SpacingCounts>> {
        let Some(is_large) = reader.setting("spacing_is_large")? else { return Ok(None) };
        Ok(Some(SpacingCounts { rows: reader.array("spacing_counts")?, is_large }))
    }
}
