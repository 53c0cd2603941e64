//! Lets byte-level BPE start from whole characters, where that cannot change the result. For Chinese it saves two
//! merges in three.
//!
//! A character may start out as the tokens of its own merges if nothing can interfere with those: no neighbour can
//! take one of its parts first, and no merge of a finished token ranks before them.
//!
//! Take `中文`, whose bytes are `E4 B8 AD` and `E6 96 87`, and these merges, best first:
//!
//! ```text
//! 1. E4 + B8      2. 20 + E6      3. E4B8 + AD      4. E6 + 96      5. E696 + 87      6. 中 + 文
//! ```
//!
//! From bytes, BPE applies 1, 3, 4, 5 and 6. But `中` always ends up as one token, by 1 and 3, and its first use, 6,
//! ranks after both. So the table gives `中` at once. `文` is built by 4 and 5, but merge 2 ranks before them, and
//! lets a space on its left take `E6`. That is a *risk*: after a space `文` starts as bytes, and anywhere else as one
//! token. In `中文` no risk applies, and merge 6 is the only one left to do.

use std::hint::select_unpredictable;

use foldhash::HashMap;

use super::Vocabulary;
use super::merges::{Merge, Merges};
use super::ranks::NO_RANK;
use crate::tokenizer::byte_chars;
use crate::vocab::NO_ID;

#[derive(Clone, Copy)]
struct Character {
    /// What its own merges make of it; the second is `NO_ID` if that is one token.
    ids: [u32; 2],
    first_length: u8,
    /// By `group`: the bytes before it, and after it, that might merge with a part of it.
    risks: [u32; 2],
}

/// By code point, for characters of two and three bytes.
pub struct Characters(Vec<Character>);

#[inline(always)]
const fn group(byte: u8) -> usize {
    if byte.is_ascii() { (byte == b' ') as usize } else { 2 + byte as usize % 30 }
}

/// Each byte's bit in `Character::risks`.
static GROUP_BITS: [u32; 256] = {
    let (mut bits, mut byte) = ([0; 256], 0);
    while byte < 256 {
        bits[byte] = 1 << group(byte as u8);
        byte += 1;
    }
    bits
};

impl Characters {
    pub fn new(
        vocabulary: &Vocabulary,
        list: &[Merge],
        merges: &Merges,
        byte_ids: &[u32; 256],
    ) -> Characters {
        let tokens = &vocabulary.tokens;
        let mut bytes = Vec::new();
        // Each byte is spelled in at most two, so a part of a character is a token of at most six.
        let is_part_of_character = |token: &str| {
            token.len() <= 6
                && !token.is_ascii()
                && byte_chars::set_bytes(token, &mut bytes)
                && str::from_utf8(&bytes).is_err()
        };
        let is_part: Vec<bool> = tokens.iter().map(is_part_of_character).collect();

        // The best rank of any merge of each token; and for parts of characters, on each side by the neighbour's group.
        let mut first_use = vec![NO_RANK; tokens.len()];
        let mut thefts: HashMap<u32, [[u32; 32]; 2]> = HashMap::default();
        for &Merge { left, right, rank, .. } in list {
            for (side, own, other) in [(0, right, left), (1, left, right)] {
                first_use[own as usize] = first_use[own as usize].min(rank);
                if is_part[own as usize]
                    && byte_chars::set_bytes(tokens.get(other), &mut bytes)
                    && let Some(&touching) = if side == 0 { bytes.last() } else { bytes.first() }
                {
                    let best = &mut thefts.entry(own).or_insert([[NO_RANK; 32]; 2])[side][group(touching)];
                    *best = rank.min(*best);
                }
            }
        }
        // The groups that can take `part` on one side no later than `rank`.
        let risk = |side: usize, part: u32, rank: u32| {
            thefts.get(&part).map_or(0, |best| {
                best[side].iter().rev().fold(0, |risks, &best| risks << 1 | u32::from(best <= rank))
            })
        };

        let mut table = vec![Character { ids: [NO_ID; 2], first_length: 0, risks: [0; 2] }; 1 << 16];
        let mut parts: Vec<(u32, u8)> = Vec::new();
        for character in '\u{80}'..='\u{FFFF}' {
            parts.clear();
            parts.extend(
                character.encode_utf8(&mut [0; 4]).bytes().map(|byte| (byte_ids[usize::from(byte)], 1)),
            );
            let (mut latest, mut risks) = (0, [0; 2]);
            while let Some((rank, at)) = parts
                .windows(2)
                .map(|pair| merges.rank(pair[0].0, pair[1].0))
                .zip(0..)
                .min()
                .filter(|&(rank, _)| rank != NO_RANK)
            {
                latest = rank.max(latest);
                risks = [
                    risks[0] | risk(0, parts[0].0, latest),
                    risks[1] | risk(1, parts[parts.len() - 1].0, latest),
                ];
                let ((left, left_length), (right, right_length)) = (parts[at], parts.remove(at + 1));
                parts[at] = (merges.result(rank, left, right), left_length + right_length);
            }
            if parts.len() < character.len_utf8()
                && parts.iter().all(|&(id, length)| length == 1 || first_use[id as usize] > latest)
            {
                let ids = [parts[0].0, parts.get(1).map_or(NO_ID, |second| second.0)];
                table[character as usize] = Character { ids, first_length: parts[0].1, risks };
            }
        }
        Characters(table)
    }

    /// Finds the symbols that `piece` may start out as, and returns their number.
    ///
    /// `put` gets an index below the piece's length, a symbol and where that ends. Its last call for an index holds.
    /// Writing too much and then counting spares a branch on each character, which would be a coin toss.
    #[inline(always)]
    pub fn find_symbols(
        &self,
        piece: &str,
        byte_ids: &[u32; 256],
        mut put: impl FnMut(usize, u32, usize),
    ) -> usize {
        let (bytes, mut count) = (piece.as_bytes(), 0);
        let bit = |at: usize| bytes.get(at).map_or(0, |&byte| GROUP_BITS[usize::from(byte)]);
        let byte_id = |at: usize| byte_ids[usize::from(bytes[at])];
        for (start, character) in piece.char_indices() {
            let (length, end) = (character.len_utf8(), start + character.len_utf8());
            let Some(&Character { ids, first_length, risks }) =
                self.0.get(character as usize).filter(|_| length > 1)
            else {
                (0..length).for_each(|at| put(count + at, byte_id(start + at), start + at + 1));
                count += length;
                continue;
            };
            let is_safe =
                (first_length > 0) & (risks[0] & bit(start.wrapping_sub(1)) | risks[1] & bit(end) == 0);
            let pick = |merged, plain| select_unpredictable(is_safe, merged, plain);
            put(count + length - 1, byte_id(end - 1), end);
            put(count + 1, select_unpredictable(is_safe, ids[1], byte_id(start + 1)), pick(end, start + 2));
            put(
                count,
                select_unpredictable(is_safe, ids[0], byte_id(start)),
                start + pick(first_length.into(), 1),
            );
            count += pick(1 + usize::from(ids[1] != NO_ID), length);
        }
        count
    }
}
