//! The spacing that a model has learned.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::HashMap;

use super::context::{
    APOSTROPHE, CLITIC, Context, Walk, is_key_of_tokens, key_of_apostrophe, key_of_tokens, shape,
};
use super::counts::{Row, SpacingCounts};
use crate::Result;
use crate::runtime::collected;
use crate::store::{Reader, Writer};
use crate::text::Pieces;

const SPACE: u32 = b' ' as u32;

#[derive(Clone, Default)]
pub struct Spacing {
    /// The gap for each key.
    rules: HashMap<u64, u32>,
    /// The same in order, as they are saved.
    pairs: Vec<[u64; 2]>,
    has_rules_for_tokens: bool,
}

impl Spacing {
    pub fn learned_from(counts: &SpacingCounts) -> Spacing {
        let (by_shapes, by_tokens) = counts.rows().split_at(counts.rows().partition_point(|row| row[0] == 0));
        let (gaps, apostrophes) =
            by_shapes.split_at(by_shapes.partition_point(|row| row[1] < key_of_apostrophe(0)));
        let mut spacing = Spacing::default();
        for level in 0..Context::LEVELS {
            spacing.add_rules(gaps, |row| Context(row[1]).key(level));
        }
        spacing.add_rules(by_tokens, |row| row[0]);
        spacing
            .rules
            .extend(majorities(apostrophes, |row| row[1]).map(|(key, _, character)| (key, character)));
        Spacing::of_pairs(spacing.rules.into_iter().map(|(key, gap)| [key, gap.into()]))
    }

    /// Adds each key's commonest gap, where the more general rules so far give another.
    fn add_rules(&mut self, rows: &[Row], key_of: impl Fn(&Row) -> u64) {
        let is_new = |&(_, context, gap): &(u64, Context, u32)| self.gap_by_shapes(context) != Some(gap);
        let new = collected(majorities(rows, key_of).filter(is_new).map(|(key, _, gap)| (key, gap)));
        self.rules.extend(new);
    }

    /// Of two pairs with one key, the later counts.
    pub fn of_pairs(pairs: impl IntoIterator<Item = [u64; 2]>) -> Spacing {
        let rules: HashMap<u64, u32> = pairs.into_iter().map(|[key, gap]| (key, gap as u32)).collect();
        let mut pairs = collected(rules.iter().map(|(&key, &gap)| [key, gap.into()]));
        pairs.sort_unstable();
        let has_rules_for_tokens = pairs.last().is_some_and(|&[key, _]| is_key_of_tokens(key));
        Spacing { rules, pairs, has_rules_for_tokens }
    }

    pub fn pairs(&self) -> &[[u64; 2]] {
        &self.pairs
    }

    fn gap_by_shapes(&self, context: Context) -> Option<u32> {
        if context.is_between_words() {
            return Some(SPACE);
        }
        (0..Context::LEVELS).rev().find_map(|level| self.rules.get(&context.key(level)).copied())
    }

    /// A word with its apostrophe as the corpus mostly wrote it.
    fn as_written<'a>(&self, word: &'a str) -> Cow<'a, str> {
        let own = shape(word.as_bytes());
        let is_curly = matches!(own, APOSTROPHE | CLITIC)
            && self.rules.get(&key_of_apostrophe(own)) == Some(&'’'.into());
        if is_curly { word.replacen('\'', "’", 1).into() } else { word.into() }
    }

    /// Appends `words` to `text`, whose last sentence so far has the pieces `given`.
    ///
    /// For a symbol that the corpus lacked, `is_attached` gets the text so far, the word and the word after it.
    pub fn continue_text(
        &self,
        text: &mut String,
        given: Pieces<'_>,
        words: &[&str],
        is_attached: impl Fn(&str, &str, &str) -> bool,
    ) {
        let words = collected(words.iter().map(|word| self.as_written(word)));
        let token = |at: usize| match at.checked_sub(given.len()) {
            Some(number) => words.get(number).map_or(&[][..], |word| word.as_bytes()),
            None => given.get(at),
        };
        let mut walk = Walk::default();
        for at in 0..given.len() {
            walk.pass(shape(token(at)), at > 0 && given.ends[at - 1] == given.starts[at]);
        }
        for (number, word) in words.iter().enumerate() {
            let at = given.len() + number;
            let (own, start) = (shape(token(at)), text.len());
            if at > 0 && !text.ends_with(char::is_whitespace) {
                let key = || key_of_tokens([at.wrapping_sub(2), at - 1, at, at + 1].map(token));
                let by_tokens = self.has_rules_for_tokens.then(|| self.rules.get(&key()).copied()).flatten();
                match by_tokens.or_else(|| self.gap_by_shapes(walk.context(own, shape(token(at + 1))))) {
                    Some(gap) => text
                        .push_str(str::from_utf8(&gap.to_le_bytes()).unwrap_or(" ").trim_end_matches('\0')),
                    None if is_attached(text, word, words.get(number + 1).map_or("", |after| after)) => {}
                    None => text.push(' '),
                }
            }
            walk.pass(own, at > 0 && text.len() == start && !text.ends_with(char::is_whitespace));
            text.push_str(word);
        }
    }

    pub fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        writer.matrix("spacing", self.pairs.as_flattened(), 2);
    }

    /// `None` if the file has none.
    pub fn read(reader: &Reader) -> Result<Option<Spacing>> {
        let numbers = reader.has::<u64>("spacing").then(|| reader.slice::<u64>("spacing")).transpose()?;
        Ok(numbers.map(|numbers| Spacing::of_pairs(numbers.as_chunks().0.iter().copied())))
    }
}

/// For each key: one of its contexts, and its commonest gap. Ties go to the shorter gap.
fn majorities(rows: &[Row], key_of: impl Fn(&Row) -> u64) -> impl Iterator<Item = (u64, Context, u32)> {
    let mut totals = HashMap::<(u64, u32), (u64, Context)>::default();
    for row @ &[_, context, gap, count] in rows {
        let (total, _) = totals.entry((key_of(row), gap as u32)).or_insert((0, Context(context)));
        *total = total.saturating_add(count);
    }
    let mut ranked = collected(totals);
    ranked.sort_unstable_by_key(|&((key, gap), (total, _))| (key, Reverse(total), gap));
    ranked.dedup_by_key(|&mut ((key, _), _)| key);
    ranked.into_iter().map(|((key, gap), (_, context))| (key, context, gap))
}
