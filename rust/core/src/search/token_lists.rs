//! Lets a string find the documents that came as token lists. Their terms stand as they were given, such as
//! `Paris` and `C++`, and tokenizing a query never gives those.

use foldhash::{HashMap, HashSet};

use super::segment::Segment;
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
                let ids = segment.variants.get(|| variants(segment, analyzer)).get(&key);
                terms.extend(ids.into_iter().flatten().map(|&id| segment.terms.get(id)));
            }
            terms.sort_unstable();
            terms.dedup();
            terms.into_iter().for_each(|term| query.push(term, 1.0));
        }
    }
}

fn variants(segment: &Segment, analyzer: &Analyzer) -> HashMap<String, Vec<u32>> {
    let mut variants = HashMap::<String, Vec<u32>>::default();
    for (term, id) in segment.terms.iter().zip(0..) {
        let key = analyzer.respell(term);
        if key != term {
            variants.entry(key).or_default().push(id);
        }
    }
    variants
}
