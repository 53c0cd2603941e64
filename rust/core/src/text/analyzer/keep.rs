//! The user's own terms, each of which stays one word.

use std::cmp::Reverse;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;

use super::words::{WORD, class, first_class, is_mark};
use crate::{Error, Result};

pub(super) struct KeepWords {
    finder: AhoCorasick,
    ignore_case: bool,
    /// Neighbouring characters of the terms, between which a text must not be split.
    pairs: HashSet<(char, char)>,
    followers: HashSet<char>,
}

/// Lower case, where that keeps the width in UTF-8, so that positions carry over.
fn fold_case(character: char) -> char {
    match character {
        'ς' => 'σ',
        _ => character
            .to_lowercase()
            .next()
            .filter(|lower| lower.len_utf8() == character.len_utf8())
            .unwrap_or(character),
    }
}

impl KeepWords {
    /// `terms` are normalized as the text will be.
    pub fn new(mut terms: Vec<String>, ignore_case: bool) -> Result<KeepWords> {
        let mut pairs = HashSet::default();
        for term in &mut terms {
            let folded: String = term.chars().map(fold_case).collect();
            pairs.extend(folded.chars().zip(folded.chars().skip(1)));
            if ignore_case {
                *term = folded;
            }
        }
        let finder = AhoCorasick::new(terms)
            .map_err(|error| Error::Input(format!("keep_words is too large: {error}")))?;
        Ok(KeepWords {
            finder,
            ignore_case,
            followers: pairs.iter().map(|&(_, after)| after).collect(),
            pairs,
        })
    }

    /// Whether a term might span these two characters. `after` is normalized; `before` need not be.
    pub fn may_span(&self, before: char, after: char) -> bool {
        if before.is_ascii() {
            self.pairs.contains(&(fold_case(before), after))
        } else {
            self.followers.contains(&after)
        }
    }

    /// The terms in `text`, the leftmost and then the longest first. None starts or ends within a spaced word.
    pub fn find(&self, text: &str, folded: &mut String, out: &mut Vec<Range<usize>>) {
        let mut haystack = text;
        if self.ignore_case {
            folded.clear();
            if text.is_ascii() {
                folded.push_str(text);
                folded.make_ascii_lowercase();
            } else {
                folded.extend(text.chars().map(fold_case));
            }
            haystack = folded;
        }
        let is_edge = |at: usize| {
            let before = || text[..at].trim_end_matches(is_mark).chars().next_back();
            !text[at..].starts_with(is_mark)
                && (first_class(&text[at..]) != WORD || before().map(class) != Some(WORD))
        };
        let found = self.finder.find_overlapping_iter(haystack).map(|term| term.range());
        out.extend(found.filter(|term| is_edge(term.start) && is_edge(term.end)));
        out.sort_unstable_by_key(|term| (term.start, Reverse(term.end)));
        out.dedup_by(|term, kept| term.start < kept.end);
    }
}
