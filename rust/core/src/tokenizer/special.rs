//! Control tokens. Text turns into one only where the caller allows it.

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::runtime::Lazy;
use crate::{Error, Result};

pub(super) struct SpecialTokens {
    /// In order of id.
    list: Vec<(String, u32)>,
    all: Lazy<Allowed>,
}

/// The special tokens that one call finds in its text.
#[derive(Clone, Default)]
pub struct Allowed {
    finder: Option<AhoCorasick>,
    ids: Vec<u32>,
}

impl SpecialTokens {
    pub fn new(mut list: Vec<(String, u32)>) -> SpecialTokens {
        list.sort_by_key(|&(_, id)| id);
        list.dedup();
        SpecialTokens { list, all: Lazy::new() }
    }

    pub fn list(&self) -> &[(String, u32)] {
        &self.list
    }

    pub fn has(&self, id: u32) -> bool {
        self.list.binary_search_by_key(&id, |&(_, id)| id).is_ok()
    }

    /// `None` allows them all.
    pub fn allow(&self, names: Option<&[String]>) -> Result<Cow<'_, Allowed>> {
        let Some(names) = names else {
            return Ok(Cow::Borrowed(self.all.get(|| Allowed::new(self.list.iter().collect()))));
        };
        let find = |name: &String| {
            let unknown =
                || Error::Input(format!("allowed_special has {name:?}, which is not among special_tokens"));
            self.list.iter().find(|(token, _)| token == name).ok_or_else(unknown)
        };
        Ok(Cow::Owned(Allowed::new(names.iter().map(find).collect::<Result<_>>()?)))
    }
}

impl Allowed {
    fn new(tokens: Vec<&(String, u32)>) -> Allowed {
        let finder = (!tokens.is_empty()).then(|| {
            let finder = AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(tokens.iter().map(|(token, _)| token));
            finder.expect("far below the automaton's limits")
        });
        Allowed { finder, ids: tokens.iter().map(|&&(_, id)| id).collect() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub(super) fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// The stretches of ordinary text, each with the special token that follows it.
    pub(super) fn sections<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (&'a str, Option<u32>)> {
        let found = self.finder.iter().flat_map(move |finder| finder.find_iter(text));
        let mut start = 0;
        let specials = found.map(|special| (special.range(), Some(self.ids[special.pattern()])));
        specials
            .chain([(text.len()..text.len(), None)])
            .map(move |(special, id)| (&text[std::mem::replace(&mut start, special.end)..special.start], id))
    }
}
