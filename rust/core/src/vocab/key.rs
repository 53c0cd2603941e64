//! A piece of text as two numbers.
//!
//! A piece of up to 15 bytes is its own key, compared in place. A longer one is keyed by its hash, and the owner
//! of the table confirms a match against the bytes that it keeps.

use std::hash::{BuildHasher, Hasher};

use crate::runtime::Lazy;

const MAX_SHORT: usize = 15;
const LONG: u64 = 0xFF << 56;

/// The last byte holds a short piece's length plus one, or `LONG`. So no key is all zeros.
#[derive(Clone, Copy, Default)]
pub struct Key(u64, u64);

impl PartialEq for Key {
    #[inline(always)]
    fn eq(&self, other: &Key) -> bool {
        (self.0 ^ other.0) | (self.1 ^ other.1) == 0
    }
}

/// For each length: the bits of that many bytes, and the last byte. One more shape stands for all long pieces.
static SHAPES: [[u64; 4]; MAX_SHORT + 2] = {
    let mut shapes = [[0, 0, LONG, 0]; MAX_SHORT + 2];
    let mut length = 0;
    while length <= MAX_SHORT {
        let mask = (1u128 << (8 * length)) - 1;
        shapes[length] = [mask as u64, (mask >> 64) as u64, (length as u64 + 1) << 56, 0];
        length += 1;
    }
    shapes
};

/// The seed differs in each process, so that no prepared text can make every word collide.
fn hasher() -> &'static foldhash::fast::RandomState {
    static HASHER: Lazy<foldhash::fast::RandomState> = Lazy::new();
    HASHER.get(Default::default)
}

#[derive(Clone, Copy)]
pub struct Seeds([u64; 2]);

impl Seeds {
    pub fn of_process() -> Seeds {
        Seeds([0, 1].map(|number: u64| hasher().hash_one(number)))
    }
}

impl Key {
    #[inline]
    pub fn of(piece: &[u8]) -> Key {
        if piece.len() > MAX_SHORT {
            return Key::long(piece);
        }
        // Two loads that overlap cover any length, without a copy.
        let length = piece.len();
        let bytes = if let (Some(&first), Some(&last)) = (piece.first_chunk(), piece.last_chunk()) {
            u128::from(u64::from_le_bytes(first)) | u128::from(u64::from_le_bytes(last)) << (8 * (length - 8))
        } else if let (Some(&first), Some(&last)) = (piece.first_chunk(), piece.last_chunk()) {
            (u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (length - 4)))
                .into()
        } else {
            piece.iter().rev().fold(0, |bytes, &byte| bytes << 8 | u128::from(byte))
        };
        Key(bytes as u64, (bytes >> 64) as u64 | SHAPES[length][2])
    }

    /// The key of a piece of `text`, which is padded.
    #[inline(always)]
    pub fn within(text: &[u8], start: usize, length: usize) -> Key {
        if length > MAX_SHORT {
            return Key::long(&text[start..start + length]);
        }
        Key::if_short(text, start, length)
    }

    /// As `within`, without a branch: every long piece gets one key, which is no piece's own.
    #[inline(always)]
    pub fn if_short(text: &[u8], start: usize, length: usize) -> Key {
        let bytes = u128::from_le_bytes(text[start..start + 16].try_into().expect("the slice has 16 bytes"));
        let [low, high, last, _] = SHAPES[length.min(MAX_SHORT + 1)];
        Key(bytes as u64 & low, (bytes >> 64) as u64 & high | last)
    }

    /// The second is at least 2^56.
    #[inline(always)]
    pub fn words(self) -> [u64; 2] {
        [self.0, self.1]
    }

    #[inline(always)]
    pub fn from_words([first, second]: [u64; 2]) -> Key {
        Key(first, second)
    }

    #[cold]
    fn long(piece: &[u8]) -> Key {
        let mut state = hasher().build_hasher();
        state.write(piece);
        Key(state.finish(), LONG | piece.len() as u64)
    }

    /// Whether an equal key proves an equal piece.
    #[inline(always)]
    pub fn is_short(self) -> bool {
        self.1 < LONG
    }

    #[inline(always)]
    pub(super) fn is_vacant(self) -> bool {
        self.1 == 0
    }

    /// The hash's high bits are the best mixed, so tables index by those.
    #[inline(always)]
    pub fn hash(self, Seeds(seeds): Seeds) -> u64 {
        let product = u128::from(self.0 ^ seeds[0]) * u128::from(self.1 ^ seeds[1]);
        // The second multiplication evens out the seeds that would cluster similar words.
        (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    }
}
