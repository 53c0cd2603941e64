//! Hashes n-grams of characters and of words into buckets.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The work for each character and each word grows with the longest n-gram.
const LONGEST: u32 = 255;
const FNV_OFFSET: u32 = 2_166_136_261;

/// A step of FNV-1a, except that fastText extends the byte's sign.
#[inline(always)]
fn hash_step(hash: u32, byte: u8) -> u32 {
    (hash ^ byte as i8 as u32).wrapping_mul(16_777_619)
}

pub(super) fn hash(word: &str) -> u32 {
    word.bytes().fold(FNV_OFFSET, hash_step)
}

#[inline(always)]
fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// Which n-grams a model has.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Ngrams {
    /// The longest run of words.
    pub word_ngrams: u32,
    /// The shortest and the longest run of characters.
    pub min_n: u32,
    pub max_n: u32,
    pub buckets: u32,
}

impl Ngrams {
    pub fn check(&self) -> Result<(), &'static str> {
        if self.word_ngrams.max(self.max_n) > LONGEST {
            return Err("its n-grams are longer than 255");
        }
        if self.buckets == 0 && (self.has_subwords() || self.has_word_ngrams()) {
            return Err("it has n-grams but no buckets");
        }
        Ok(())
    }

    pub fn has_subwords(&self) -> bool {
        self.max_n >= self.min_n.max(1)
    }

    pub fn has_word_ngrams(&self) -> bool {
        self.word_ngrams > 1
    }

    /// Appends the buckets of the character n-grams that begin at `starts` in a word between `<` and `>`.
    pub fn push_subwords(&self, marked: &[u8], starts: Range<usize>, out: &mut Vec<u32>) {
        // Lemire's remainder: two multiplications take less time than a division.
        let inverse = (u64::MAX / u64::from(self.buckets)).wrapping_add(1);
        let bucket_of = |hash: u32| {
            ((u128::from(inverse.wrapping_mul(hash.into())) * u128::from(self.buckets)) >> 64) as u32
        };
        let first = out.len();
        out.resize(first + starts.len() * self.max_n as usize, 0);
        let (room, mut count) = (&mut out[first..], 0);
        for start in starts.filter(|&start| !is_continuation(marked[start])) {
            // Neither mark is an n-gram by itself.
            let is_mark = start == 0 || start + 1 == marked.len();
            let shortest = self.min_n.max(1 + u32::from(is_mark));
            let (mut hash, mut end) = (FNV_OFFSET, start);
            for length in 1..self.max_n + 1 {
                let Some(&lead) = marked.get(end) else { break };
                (hash, end) = (hash_step(hash, lead), end + 1);
                while end < marked.len() && is_continuation(marked[end]) {
                    (hash, end) = (hash_step(hash, marked[end]), end + 1);
                }
                room[count] = bucket_of(hash);
                count += usize::from(length >= shortest);
            }
        }
        out.truncate(first + count);
    }

    /// Appends the buckets of the runs of two or more words that begin at `starts`, given each word's `hash`.
    pub fn push_word_ngrams(&self, hashes: &[u32], starts: Range<usize>, out: &mut Vec<u32>) {
        // fastText keeps the hashes as signed numbers, so widening one extends its sign.
        let widened = |hash: u32| hash as i32 as u64;
        for start in starts {
            let mut hash = widened(hashes[start]);
            for &next in hashes[start..].iter().take(self.word_ngrams as usize).skip(1) {
                hash = hash.wrapping_mul(116_049_371).wrapping_add(widened(next));
                out.push((hash % u64::from(self.buckets)) as u32);
            }
        }
    }
}
