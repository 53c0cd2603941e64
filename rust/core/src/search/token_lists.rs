//! Lets a string find the documents that came as token lists. Their terms stand as they were given, such as
//! `Paris` and `C++`, and tokenizing a query never gives those.

use foldhash::HashSet;

use super::spellings::{GroupKey, Spellings};
use super::{Index, Query};
use crate::text::{Analyzer, Segmenter};

/// What may stand around a token in a typed query.
const SENTENCE_MARKS: &[char] = &['.', ',', ';', ':', '!', '?', '"', '(', ')'];

impl Index {
    /// Adds each term that is, but for its case or normal form, a word of `query` or a word as `text` has it.
    pub(super) fn add_tokens(&self, text: &str, analyzer: &Analyzer, query: &mut Query) {
        let mut keys: Vec<String> = query.words().map(Into::into).collect();
        let words: HashSet<String> = keys.iter().cloned().collect();
        for typed in text.split_whitespace() {
            let mut forms = vec![typed, typed.trim_matches(SENTENCE_MARKS)];
            forms.dedup();
            // A stop word stays out.
            for form in forms.into_iter().filter(|form| analyzer.rewrite(form).is_some()) {
                let key = analyzer.respell(form);
                if !words.contains(&key) {
                    if self.has_term(&key) {
                        query.push(&key, 1.0);
                    }
                    keys.push(key);
                }
            }
        }
        for key in keys {
            let mut terms = Vec::new();
            for segment in self.parts.iter().map(|part| &part.segment) {
                let respell = |term: &str| Some(analyzer.respell(term)).filter(|common| common != term);
                let ids =
                    segment.as_tokens.get(|| Spellings::new(&segment.terms, respell)).of(GroupKey::of(&key));
                terms.extend(ids.iter().map(|&id| segment.terms.get(id)).filter(|&term| term != key));
            }
            terms.sort_unstable();
            terms.dedup();
            terms.into_iter().for_each(|term| query.push(term, 1.0));
        }
    }
}
