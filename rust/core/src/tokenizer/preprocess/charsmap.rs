//! SentencePiece's precompiled normalization rules, and the two ways in which libraries apply them.

use aho_corasick::{AhoCorasick, Anchored, Input};
use unicode_segmentation::UnicodeSegmentation;

use super::{Fragment, METASPACE};
use crate::corpus::Edges;

/// A double-array trie in darts-clone's layout, whose values are where the replacements start.
#[derive(Default)]
pub struct Charsmap {
    units: Vec<u32>,
    /// Each ends with NUL.
    replacements: String,
    /// No rule starts with a space, or applies to printable ASCII alone.
    pub leaves_ascii: bool,
}

impl Charsmap {
    pub fn parse(bytes: &[u8]) -> Result<Charsmap, String> {
        let parsed = bytes.split_first_chunk().and_then(|(size, rest)| {
            let (units, replacements) = rest.split_at_checked(u32::from_le_bytes(*size) as usize)?;
            let units = units.as_chunks().0.iter().map(|&unit| u32::from_le_bytes(unit)).collect();
            Some(Charsmap {
                units,
                replacements: String::from_utf8(replacements.into()).ok()?,
                leaves_ascii: false,
            })
        });
        let mut map = parsed
            .or(bytes.is_empty().then(Charsmap::default))
            .ok_or("its precompiled_charsmap is damaged")?;
        let printable = || b' '..=b'~';
        let is_quiet = |(node, has_rule): (usize, bool)| {
            !has_rule && printable().all(|next| map.step(node, next).is_none())
        };
        map.leaves_ascii =
            map.step(0, b' ').is_none() && printable().all(|byte| map.step(0, byte).is_none_or(is_quiet));
        Ok(map)
    }

    #[inline]
    fn children(&self, node: usize) -> Option<usize> {
        let unit = *self.units.get(node)? as usize;
        Some(node ^ (unit >> 10) << ((unit & 1 << 9) >> 6))
    }

    /// The next node, and whether a rule ends there.
    #[inline]
    fn step(&self, node: usize, byte: u8) -> Option<(usize, bool)> {
        let child = self.children(node)? ^ usize::from(byte);
        let unit = *self.units.get(child)?;
        (unit & (1 << 31 | 0xFF) == u32::from(byte) && byte != 0).then_some((child, unit >> 8 & 1 == 1))
    }

    /// The rules for prefixes of `text`, the shortest first: each one's length and replacement.
    #[inline]
    pub fn rules<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
        let path =
            text.bytes().scan(0, |node, byte| self.step(*node, byte).inspect(|&(next, _)| *node = next));
        path.zip(1..).filter(|&((_, has_rule), length)| has_rule && text.is_char_boundary(length)).filter_map(
            |((node, _), length)| {
                let start = *self.units.get(self.children(node)?)? as usize & !(1 << 31);
                Some((length, self.replacements.get(start..)?.split('\0').next()?))
            },
        )
    }

    /// tokenizers' way: a short grapheme is replaced whole by the rule for its shortest prefix.
    pub fn apply_to_graphemes(&self, fragment: &mut Fragment<'_>) {
        let text = &*fragment.text;
        let is_plain = |(at, character): (usize, char)| {
            let next_is_ascii = || text.as_bytes().get(at + 1).is_none_or(u8::is_ascii);
            self.leaves_ascii && matches!(character, ' '..='~') && next_is_ascii()
                || self.rules(&text[at..]).next().is_none()
        };
        if text.char_indices().all(is_plain) {
            return;
        }
        let mut changes: Vec<(char, isize)> = Vec::with_capacity(text.len());
        let mut replace = |old: &str, new: &str| {
            let (old_count, new_count) = (old.chars().count(), new.chars().count());
            changes.extend(
                new.chars()
                    .enumerate()
                    .map(|(index, character)| (character, isize::from(index >= old_count))),
            );
            if let Some((_, change)) = changes.last_mut() {
                *change -= old_count.saturating_sub(new_count) as isize;
            }
        };
        let rule = |part| self.rules(part).next().map(|(_, new)| new);
        for grapheme in text.graphemes(true) {
            match rule(grapheme).filter(|_| grapheme.len() < 6) {
                Some(new) => replace(grapheme, new),
                None => grapheme
                    .split_inclusive(|_| true)
                    .for_each(|single| replace(single, rule(single).unwrap_or(single))),
            }
        }
        fragment.edit(|_, edit| edit.put_changes(changes));
    }
}

/// SentencePiece's way: the longest rule applies, and spaces become `▁`.
pub struct SentencePieceNormalizer {
    pub charsmap: Charsmap,
    /// The user's own symbols, which no rule changes.
    pub protected: Option<AhoCorasick>,
    pub add_dummy_prefix: bool,
    pub remove_extra_whitespaces: bool,
}

impl SentencePieceNormalizer {
    /// The length and the replacement of what `text` starts with.
    #[inline]
    fn next<'a>(&'a self, text: &'a str) -> Option<(usize, &'a str)> {
        let first = text.chars().next()?.len_utf8();
        let protected = self
            .protected
            .as_ref()
            .and_then(|symbols| symbols.find(Input::new(text).anchored(Anchored::Yes)));
        Some(match protected {
            Some(symbol) => (symbol.end(), &text[..symbol.end()]),
            None => self.charsmap.rules(text).last().unwrap_or((first, &text[..first])),
        })
    }

    pub fn apply(&self, fragment: &mut Fragment<'_>, edges: Edges) {
        let squeeze = self.remove_extra_whitespaces;
        fragment.edit(|old, edit| {
            let mut at = 0;
            while squeeze
                && edges.start
                && let Some((length, " ")) = self.next(&old[at..])
            {
                at += length;
            }
            if self.add_dummy_prefix && edges.start && at < old.len() {
                edit.put(METASPACE, at);
            }
            let mut after_space = squeeze && edges.start;
            while let Some((length, new)) = self.next(&old[at..]) {
                let new = if after_space { new.trim_start_matches(' ') } else { new };
                new.chars()
                    .for_each(|character| edit.put(if character == ' ' { METASPACE } else { character }, at));
                after_space = squeeze && (new.ends_with(' ') || new.is_empty() && after_space);
                at += length;
            }
            if squeeze && edges.end {
                edit.truncate(edit.written().trim_end_matches(METASPACE).len());
            }
        });
    }
}
