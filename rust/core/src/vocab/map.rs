//! The hash table under word counting and vocabularies.

use super::key::{Key, Seeds};
use crate::runtime::HugeArray;
use crate::simd::prefetch;
use crate::text::Pieces;

/// The most pieces that are looked up at once.
pub const BLOCK: usize = 128;

/// Scratch space for `visit_all`.
pub struct Keys([(Key, usize); BLOCK]);

impl Default for Keys {
    fn default() -> Self {
        Keys([Default::default(); BLOCK])
    }
}

pub trait Visitor<V> {
    /// The value of a piece that is new.
    fn make(&mut self, key: Key, piece: &[u8]) -> V;

    /// Whether `value` was made for `piece`, whose key is not short.
    fn made_for(&self, value: &V, piece: &[u8]) -> bool;

    fn visit(&mut self, index: usize, value: &mut V);
}

/// Aligned so that a slot never straddles two cache lines.
#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
struct Slot<V> {
    key: Key,
    value: V,
}

/// Open addressing with linear probing. Frequent words come early in a text, so they get their home slots, and
/// the probe's branch is predictable.
pub struct PieceMap<V> {
    slots: HugeArray<Slot<V>>,
    len: usize,
    seeds: Seeds,
}

/// Where `hash` belongs among `slots`, a power of two. Using the high bits keeps the slots' order when a table
/// doubles, so growing writes sequentially.
#[inline(always)]
fn place(hash: u64, slots: usize) -> usize {
    (hash >> ((slots as u64).leading_zeros() + 1)) as usize
}

/// The slot that holds `key`, or else the vacant one where it belongs.
#[inline(always)]
fn find<V>(
    slots: &[Slot<V>],
    key: Key,
    home: usize,
    confirm_long: impl Fn(&V) -> bool,
) -> Result<usize, usize> {
    let mut at = home;
    loop {
        let slot = &slots[at];
        if slot.key == key && (key.is_short() || confirm_long(&slot.value)) {
            return Ok(at);
        }
        if slot.key.is_vacant() {
            return Err(at);
        }
        at = (at + 1) & (slots.len() - 1);
    }
}

fn slots_for(entries: usize) -> usize {
    entries + entries / 2 + 2
}

impl<V: Copy + Default> PieceMap<V> {
    pub fn with_capacity(capacity: usize) -> Self {
        let slots = HugeArray::new(slots_for(capacity).next_power_of_two(), Slot::default);
        PieceMap { slots, len: 0, seeds: Seeds::of_process() }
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

    pub fn get(&self, key: Key, confirm_long: impl Fn(&V) -> bool) -> Option<&V> {
        let at = find(&self.slots, key, self.home(key), confirm_long).ok()?;
        Some(&self.slots[at].value)
    }

    #[inline(always)]
    pub fn prefetch(&self, key: Key) {
        prefetch(self.slots.as_ptr().wrapping_add(self.home(key)));
    }

    /// Keeps the first value of a piece that is inserted twice.
    pub fn insert(&mut self, key: Key, value: V, confirm_long: impl Fn(&V) -> bool) {
        self.reserve(1);
        if let Err(vacant) = find(&self.slots, key, self.home(key), confirm_long) {
            self.slots[vacant] = Slot { key, value };
            self.len += 1;
        }
    }

    /// Shows `visitor` the value of each piece in turn, making those that are new. There are at most `BLOCK`.
    ///
    /// Packing every key and prefetching its slot first lets the waits for memory overlap.
    #[inline(always)]
    pub fn visit_all(&mut self, pieces: Pieces<'_>, keys: &mut Keys, visitor: &mut impl Visitor<V>) {
        self.reserve(pieces.len());
        let (keys, slots) = (self.pack(pieces, keys), &mut self.slots[..]);
        for (index, &(key, home)) in keys.iter().enumerate() {
            let at = match find(slots, key, home, |value| visitor.made_for(value, pieces.get(index))) {
                Ok(at) => at,
                Err(vacant) => {
                    slots[vacant] = Slot { key, value: visitor.make(key, pieces.get(index)) };
                    self.len += 1;
                    vacant
                }
            };
            visitor.visit(index, &mut slots[at].value);
        }
    }

    /// As `visit_all`, for a table that is only read. `made_for` confirms a long piece.
    #[inline(always)]
    pub fn get_all(
        &self,
        pieces: Pieces<'_>,
        keys: &mut Keys,
        made_for: impl Fn(&V, &[u8]) -> bool,
        mut visit: impl FnMut(Option<&V>),
    ) {
        for (index, &(key, home)) in self.pack(pieces, keys).iter().enumerate() {
            let found = find(&self.slots, key, home, |value| made_for(value, pieces.get(index)));
            visit(found.ok().map(|at| &self.slots[at].value));
        }
    }

    #[inline(always)]
    fn pack<'k>(&self, pieces: Pieces<'_>, keys: &'k mut Keys) -> &'k [(Key, usize)] {
        let (seeds, slots, keys) = (self.seeds, &self.slots[..], &mut keys.0[..pieces.len()]);
        for ((entry, &start), &end) in keys.iter_mut().zip(pieces.starts).zip(pieces.ends) {
            let key = Key::within(pieces.bytes, start as usize, (end - start) as usize);
            let home = place(key.hash(seeds), slots.len());
            prefetch(slots.as_ptr().wrapping_add(home));
            *entry = (key, home);
        }
        keys
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.slots.iter().filter(|slot| !slot.key.is_vacant()).map(|slot| &slot.value)
    }

    #[inline(always)]
    fn home(&self, key: Key) -> usize {
        place(key.hash(self.seeds), self.slots.len())
    }

    #[inline(always)]
    fn reserve(&mut self, additional: usize) {
        if slots_for(self.len + additional) > self.slots.len() {
            self.grow(self.len + additional);
        }
    }

    #[cold]
    fn grow(&mut self, capacity: usize) {
        let old = std::mem::replace(self, PieceMap::with_capacity(capacity));
        let mut staged = [Slot::default(); 64];
        for slots in old.slots.chunks(staged.len()) {
            // Gathering first avoids a branch on each slot that would be a coin toss.
            let mut count = 0;
            for slot in slots {
                staged[count] = *slot;
                count += usize::from(!slot.key.is_vacant());
            }
            for slot in &staged[..count] {
                let mut at = self.home(slot.key);
                while !self.slots[at].key.is_vacant() {
                    at = (at + 1) & (self.slots.len() - 1);
                }
                self.slots[at] = *slot;
            }
        }
        self.len = old.len;
    }
}
