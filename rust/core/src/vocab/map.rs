//! The hash table under word counting, vocabularies and the encoder's cache.
//!
//! A piece of up to 15 bytes is its own key, compared in place. A longer one is keyed by its hash, and the
//! owner of the table confirms a match against the bytes that it keeps.

use std::hash::{BuildHasher, Hasher};

use crate::runtime::Lazy;
use crate::simd::prefetch;
use crate::text::Pieces;

const MAX_SHORT: usize = 15;

/// The last byte holds a short piece's length plus one, or `LONG`. So no key is all zeros.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Key(u64, u64);

const LONG: u64 = 0xFF << 56;

/// For each length, the bits of that many bytes.
static BYTE_MASKS: [[u64; 2]; MAX_SHORT + 1] = {
    let mut masks = [[0; 2]; MAX_SHORT + 1];
    let mut length = 0;
    while length <= MAX_SHORT {
        let mask = (1u128 << (8 * length)) - 1;
        masks[length] = [mask as u64, (mask >> 64) as u64];
        length += 1;
    }
    masks
};

/// Differs in each process, so that no prepared text can make every word collide.
fn hasher() -> &'static foldhash::fast::RandomState {
    static HASHER: Lazy<foldhash::fast::RandomState> = Lazy::new();
    HASHER.get(Default::default)
}

impl Key {
    pub fn of(piece: &[u8]) -> Key {
        if piece.len() > MAX_SHORT {
            return Key::long(piece);
        }
        let mut window = [0; 16];
        window[..piece.len()].copy_from_slice(piece);
        Key::short(&window, piece.len())
    }

    #[inline(always)]
    fn short(window: &[u8; 16], length: usize) -> Key {
        let bytes = u128::from_le_bytes(*window);
        let [low, high] = BYTE_MASKS[length];
        Key(bytes as u64 & low, (bytes >> 64) as u64 & high | (length as u64 + 1) << 56)
    }

    #[inline(never)]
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
    fn is_vacant(self) -> bool {
        self.1 == 0
    }
}

/// Aligned so that a slot never straddles two cache lines.
#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
struct Slot<V> {
    key: Key,
    value: V,
}

/// Open addressing with linear probing, at most half full. Frequent words come early in a text, so they get
/// their home slots, and the probe's branch is predictable.
pub struct PieceMap<V> {
    slots: Vec<Slot<V>>,
    len: usize,
    seeds: [u64; 2],
}

impl<V: Copy + Default> PieceMap<V> {
    pub fn with_capacity(capacity: usize) -> Self {
        let slots = vec![Slot::default(); (2 * capacity).next_power_of_two().max(4)];
        PieceMap { slots, len: 0, seeds: [0, 1].map(|number: u64| hasher().hash_one(number)) }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn clear(&mut self) {
        self.slots.fill(Slot::default());
        self.len = 0;
    }

    /// The slot where the search for `key` starts; valid until the next `reserve`.
    #[inline(always)]
    pub fn home(&self, key: Key) -> usize {
        let product = u128::from(key.0 ^ self.seeds[0]) * u128::from(key.1 ^ self.seeds[1]);
        // The second multiplication evens out the seeds that would cluster similar words.
        let hash = (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        // High bits keep the slots' order when the table doubles, so growing writes sequentially.
        (hash >> (self.slots.len().leading_zeros() + 1 + (64 - usize::BITS))) as usize
    }

    /// The slot that holds `key`, or else the vacant one where it belongs.
    #[inline(always)]
    pub fn find(&self, key: Key, home: usize, confirm_long: impl Fn(&V) -> bool) -> Result<usize, usize> {
        let mut at = home;
        loop {
            let slot = &self.slots[at];
            if slot.key == key && (key.is_short() || confirm_long(&slot.value)) {
                return Ok(at);
            }
            if slot.key.is_vacant() {
                return Err(at);
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    #[inline(always)]
    pub fn value(&self, at: usize) -> &V {
        &self.slots[at].value
    }

    #[inline(always)]
    pub fn value_mut(&mut self, at: usize) -> &mut V {
        &mut self.slots[at].value
    }

    /// Fills a vacant slot, for which `reserve` has made room.
    #[inline]
    pub fn fill(&mut self, at: usize, key: Key, value: V) {
        self.slots[at] = Slot { key, value };
        self.len += 1;
    }

    #[inline(always)]
    pub fn reserve(&mut self, additional: usize) {
        if 2 * (self.len + additional) > self.slots.len() {
            self.grow(self.len + additional);
        }
    }

    #[cold]
    fn grow(&mut self, capacity: usize) {
        let old = std::mem::replace(self, PieceMap::with_capacity(capacity));
        for slot in old.slots.iter().filter(|slot| !slot.key.is_vacant()) {
            let (Ok(at) | Err(at)) = self.find(slot.key, self.home(slot.key), |_| false);
            self.fill(at, slot.key, slot.value);
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.slots.iter().filter(|slot| !slot.key.is_vacant()).map(|slot| &slot.value)
    }
}

/// The keys and home slots of some pieces. Making them all first lets the slots load while we work.
pub struct KeyBlock([(Key, usize); KeyBlock::SIZE]);

impl KeyBlock {
    pub const SIZE: usize = 128;

    /// `pieces` are at most `SIZE`.
    #[inline(always)]
    pub fn prepare<V: Copy + Default>(&mut self, pieces: Pieces<'_>, map: &PieceMap<V>) -> &[(Key, usize)] {
        for ((entry, &start), &end) in self.0.iter_mut().zip(pieces.starts).zip(pieces.ends) {
            let (start, length) = (start as usize, (end - start) as usize);
            let key = if length <= MAX_SHORT {
                Key::short(pieces.bytes[start..start + 16].try_into().expect("sixteen bytes"), length)
            } else {
                Key::long(&pieces.bytes[start..start + length])
            };
            let home = map.home(key);
            prefetch(map.slots.as_ptr().wrapping_add(home));
            *entry = (key, home);
        }
        &self.0[..pieces.len()]
    }
}

impl Default for KeyBlock {
    fn default() -> Self {
        KeyBlock([Default::default(); KeyBlock::SIZE])
    }
}
