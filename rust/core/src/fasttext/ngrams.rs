//! Hashes n-grams of characters and of words into buckets.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::dispatch;
use serde::{Deserialize, Serialize};

use crate::runtime::Grow;
use crate::simd;

/// The word that ends every line.
pub(super) const END_OF_LINE: &str = "</s>";
/// The work for each character and each word grows with the longest n-gram.
const LONGEST: u32 = 255;
const LANES: usize = 16;
const FNV_OFFSET: u32 = 2_166_136_261;
const FNV_PRIME: u32 = 16_777_619;
/// fastText multiplies the hash of a run of words by this before it adds the next word's.
const WORD_NGRAM_FACTOR: u64 = 116_049_371;

/// A step of FNV-1a, except that fastText extends the byte's sign.
#[inline(always)]
fn hash_step(hash: u32, byte: u8) -> u32 {
    (hash ^ byte as i8 as u32).wrapping_mul(FNV_PRIME)
}

pub(super) fn hash(word: &str) -> u32 {
    word.bytes().fold(FNV_OFFSET, hash_step)
}

#[inline(always)]
fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// Writes each character that begins in `text` as one number, whose lowest byte is its first. `room` is zeros.
#[inline(always)]
fn pack_characters<'a>(text: &[u8], room: &'a mut [u32]) -> &'a [u32] {
    // The first place takes what is left of a character that began earlier.
    let (mut place, mut packed, mut shift) = (0, 0, 0);
    for &byte in text {
        let continues = u32::from(is_continuation(byte));
        place += 1 - continues as usize;
        shift = (shift + 8) * continues;
        packed = (packed * continues) | u32::from(byte) << shift;
        room[place] = packed;
    }
    &room[1..]
}

/// No word has a NUL, so a zero is no byte.
#[inline(always)]
fn hash_character(hash: u32, packed: u32) -> u32 {
    let step =
        |hash, shift: u32| if packed >> shift == 0 { hash } else { hash_step(hash, (packed >> shift) as u8) };
    step(step(step(step(hash, 0), 8), 16), 24)
}

/// `hash % buckets`, where `inverse` is `u32::MAX / buckets`. Vectors can multiply, but not divide.
#[inline(always)]
fn remainder(hash: u32, buckets: u32, inverse: u32) -> u32 {
    // The quotient is at most 1 too low.
    let rest = hash - ((u64::from(hash) * u64::from(inverse)) >> 32) as u32 * buckets;
    rest.min(rest.wrapping_sub(buckets))
}

/// Which n-grams a model has.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ngrams {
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

    /// Sets `marked` to `<word>`, or to nothing if the word has no character n-grams.
    pub fn mark(&self, word: &str, marked: &mut Vec<u8>) {
        marked.clear();
        if self.has_subwords() && word != END_OF_LINE {
            marked.grown_for(word.len() + 2).push(b'<');
            marked.extend_from_slice(word.as_bytes());
            marked.push(b'>');
        }
    }

    /// Shows `visit` the buckets of a word's character n-grams, a part of a long word at a time.
    pub fn each_subword(&self, word: &str, mut visit: impl FnMut(&[u32])) {
        const STARTS_AT_ONCE: usize = 1 << 10;
        let (mut marked, mut buckets) = (Vec::new(), Vec::new());
        self.mark(word, &mut marked);
        for start in (0..marked.len()).step_by(STARTS_AT_ONCE) {
            buckets.clear();
            self.push_subwords(&marked, start..marked.len().min(start + STARTS_AT_ONCE), &mut buckets);
            visit(&buckets);
        }
    }

    /// Appends the buckets of the character n-grams that begin at `starts` in a word between `<` and `>`.
    pub fn push_subwords(&self, marked: &[u8], starts: Range<usize>, out: &mut Vec<u32>) {
        const NONE: u32 = u32::MAX;
        let (shortest, longest) = (self.min_n.max(1) as usize, self.max_n as usize);
        let (first, lengths) = (out.len(), longest + 1 - shortest);
        let end = marked.len().min(starts.end + 4 * longest);
        // The end of `out` is scratch space for the characters, which are followed by zeros.
        out.resize(first + starts.len() * lengths + (end - starts.start) + LANES + longest + 1, 0);
        let (room, characters) = out[first..].split_at_mut(starts.len() * lengths);
        let characters = pack_characters(&marked[starts.start..end], characters);
        let count = marked[starts.clone()].iter().filter(|&&byte| !is_continuation(byte)).count();
        let room = &mut room[..count * lengths];

        // Each lane hashes the n-grams of one start, a character at a time.
        let (buckets, inverse) = (self.buckets, u32::MAX / self.buckets);
        dispatch!(simd::level(), _ => for (room, start) in room.chunks_mut(LANES * lengths).zip((0..).step_by(LANES)) {
            let mut hashes = [FNV_OFFSET; LANES];
            for length in 1..=longest {
                let next: &[u32; LANES] = characters[start + length - 1..].first_chunk().expect("zeros follow");
                hashes = from_fn(|lane| hash_character(hashes[lane], next[lane]));
                if length >= shortest {
                    let found: [u32; LANES] =
                        from_fn(|lane| if next[lane] == 0 { NONE } else { remainder(hashes[lane], buckets, inverse) });
                    room[length - shortest..].iter_mut().step_by(lengths).zip(found).for_each(|(slot, bucket)| *slot = bucket);
                }
            }
        });
        // Neither mark is an n-gram by itself.
        if shortest == 1 && starts.start == 0 {
            room[0] = NONE;
        }
        if shortest == 1 && starts.end == marked.len() {
            room[(count - 1) * lengths] = NONE;
        }
        let mut kept = 0;
        for at in 0..room.len() {
            let bucket = room[at];
            room[kept] = bucket;
            kept += usize::from(bucket != NONE);
        }
        out.truncate(first + kept);
    }

    /// Appends the buckets of the runs of two or more words that begin at `starts`, given each word's `hash`.
    pub fn push_word_ngrams(&self, hashes: &[u32], starts: Range<usize>, out: &mut Vec<u32>) {
        // fastText keeps the hashes as signed numbers, so widening one extends its sign.
        let widened = |hash: u32| hash as i32 as u64;
        for start in starts {
            let mut hash = widened(hashes[start]);
            for &next in hashes[start..].iter().take(self.word_ngrams as usize).skip(1) {
                hash = hash.wrapping_mul(WORD_NGRAM_FACTOR).wrapping_add(widened(next));
                out.push((hash % u64::from(self.buckets)) as u32);
            }
        }
    }
}
