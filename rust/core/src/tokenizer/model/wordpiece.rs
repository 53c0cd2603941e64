//! WordPiece: the longest token that fits, again and again. A word that gets stuck is unknown as a whole.

use super::trie::Trie;
use super::{Emit, Scratch, Vocabulary, no_token_for};
use crate::Result;

pub struct WordPiece {
    trie: Trie,
    /// Where the tokens that continue a word start in the trie.
    continuing: Option<u32>,
    pub unknown: Option<u32>,
    longest_word: usize,
}

impl WordPiece {
    pub fn new(
        vocabulary: &Vocabulary,
        prefix: &str,
        unknown: Option<u32>,
        longest_word: usize,
    ) -> WordPiece {
        let trie = Trie::new(vocabulary.for_text());
        WordPiece { continuing: trie.walk(Trie::ROOT, prefix), trie, unknown, longest_word }
    }

    pub fn encode(&self, word: &str, scratch: &mut Scratch, out: &mut impl Emit) -> Result<()> {
        scratch.ids.clear();
        scratch.ends.clear();
        let is_short = word.len() <= self.longest_word || word.chars().nth(self.longest_word).is_none();
        let (mut start, mut from) = (0, Some(Trie::ROOT).filter(|_| is_short));
        while let Some(node) = from.filter(|_| start < word.len()) {
            let mut longest = None;
            self.trie.each_prefix(node, &word.as_bytes()[start..], |length, id| longest = Some((length, id)));
            let Some((length, id)) = longest else { break };
            (start, from) = (start + length, self.continuing);
            scratch.ids.push(id);
            scratch.ends.push(start);
        }
        if let Some(stuck) = word[start..].chars().next() {
            out.token(self.unknown.ok_or_else(|| no_token_for(stuck))?, 0..word.len());
            return Ok(());
        }
        let mut start = 0;
        scratch
            .ids
            .iter()
            .zip(&scratch.ends)
            .for_each(|(&id, &end)| out.token(id, std::mem::replace(&mut start, end)..end));
        Ok(())
    }
}
