//! Joins neighbouring words into phrases: `new york` becomes `new_york`.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

/// One reading from left to right, in which a word joins at most one neighbour. A later pass can join what an
/// earlier one made.
pub struct PhrasePass(HashMap<String, HashSet<String>>);

impl PhrasePass {
    pub fn new(pairs: &[(String, String)]) -> PhrasePass {
        let mut followers = HashMap::<String, HashSet<String>>::default();
        for (first, second) in pairs {
            followers.entry(first.clone()).or_default().insert(second.clone());
        }
        PhrasePass(followers)
    }

    /// In no order.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|(first, seconds)| seconds.iter().map(move |second| (&**first, &**second)))
    }

    pub fn joined(first: &str, second: &str) -> String {
        format!("{first}_{second}")
    }
}

/// Takes a text's words one by one, each with its span, and gives `visit` the words and phrases.
pub struct Joiner<'a, V> {
    passes: &'a [PhrasePass],
    /// For each pass, the word that may start a phrase.
    waiting: Vec<Option<(String, Range<usize>)>>,
    visit: V,
}

impl<'a, V: FnMut(&str, Range<usize>)> Joiner<'a, V> {
    pub fn new(passes: &'a [PhrasePass], visit: V) -> Self {
        Joiner { passes, waiting: vec![None; passes.len()], visit }
    }

    #[inline]
    pub fn push(&mut self, word: &str, span: Range<usize>) {
        self.push_into(0, word, span);
    }

    fn push_into(&mut self, pass: usize, word: &str, span: Range<usize>) {
        let Some(PhrasePass(followers)) = self.passes.get(pass) else { return (self.visit)(word, span) };
        if let Some((first, first_span)) = self.waiting[pass].take() {
            if followers[&first].contains(word) {
                return self.push_into(
                    pass + 1,
                    &PhrasePass::joined(&first, word),
                    first_span.start..span.end,
                );
            }
            self.push_into(pass + 1, &first, first_span);
        }
        if followers.contains_key(word) {
            self.waiting[pass] = Some((word.into(), span));
        } else {
            self.push_into(pass + 1, word, span);
        }
    }

    pub fn finish(mut self) {
        for pass in 0..self.passes.len() {
            if let Some((word, span)) = self.waiting[pass].take() {
                self.push_into(pass + 1, &word, span);
            }
        }
    }
}
