//! The table of encoded pieces that all threads share.
//!
//! Entries are only ever added, so a reader takes no lock. A table that is full is replaced: by a larger copy, or at
//! the limit by an empty one. What other threads add to the old one meanwhile is lost, and is encoded again.

use std::ops::Deref;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard};

use super::entry::{Entry, INLINE_IDS};
use super::misses::Encoded;
use crate::runtime::{HugeArray, Job, Lazy, zeroed};
use crate::simd::{prefetch, prefetch_for_writing};
use crate::vocab::{Key, Seeds};

/// A third is for the slots, and the rest for the overflow. Of that, only the pages that are used take memory.
const MOST_BYTES: usize = 192 << 20;
const FEWEST_SLOTS: usize = 1 << 11;
/// No key has this for its second word. It marks a slot that a thread is filling.
const CLAIMED: u64 = 1;

/// A key's two words, then an entry's. The key's second word is 0 in a vacant slot, and is written last.
/// It is aligned so that it never straddles two cache lines.
#[derive(Default)]
#[repr(align(32))]
struct Slot([AtomicU64; 4]);

impl Deref for Slot {
    type Target = [AtomicU64; 4];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

#[derive(Default)]
pub struct Shared {
    /// The lock is only ever tried: after a `fork` it may be held for good.
    current: Mutex<Arc<Table>>,
    has_replaced: AtomicBool,
}

pub struct Table {
    slots: HugeArray<Slot>,
    bits: u32,
    seeds: Seeds,
    overflow: Arc<Overflow>,
    counters: Box<Counters>,
    is_replaced: AtomicBool,
}

/// Apart from what every lookup reads, since a write takes the whole cache line from the other cores.
#[derive(Default)]
#[repr(align(64))]
struct Counters {
    len: AtomicUsize,
    is_being_replaced: AtomicBool,
}

/// A record for each piece that is not inline: its bytes if it is long, and then its ids.
#[derive(Default)]
struct Overflow {
    words: Lazy<Vec<AtomicU32>>,
    used: AtomicUsize,
}

fn most_bytes(job: &Job) -> usize {
    MOST_BYTES.min(job.cache_bytes() * job.threads())
}

impl Shared {
    /// The lock is held only to copy or swap a pointer, so a few tries get it.
    fn lock(&self) -> Option<MutexGuard<'_, Arc<Table>>> {
        (0..100).find_map(|_| self.current.try_lock().inspect_err(|_| std::thread::yield_now()).ok())
    }

    pub fn table(&self) -> Arc<Table> {
        self.lock().map_or_else(Arc::default, |table| table.clone())
    }

    /// Whether a table has been replaced since this last said so.
    #[inline]
    pub fn take_news_of_replacement(&self) -> bool {
        self.has_replaced.load(Relaxed) && self.has_replaced.swap(false, Acquire)
    }

    /// Puts a table with room for `more` pieces in the place of `full`, unless another thread is doing that.
    pub fn replace(&self, full: &Arc<Table>, more: usize, job: &Job) {
        // If that thread is lost in a `fork`, the child only caches nothing more.
        if full.counters.is_being_replaced.swap(true, Relaxed) {
            return;
        }
        let most_slots = 1 << (most_bytes(job) / 3 / size_of::<Slot>()).ilog2();
        // Growing fourfold while the table is small saves most of the copying.
        let factor = if full.slots.len() < 1 << 19 { 4 } else { 2 };
        let slots = (factor * full.slots.len()).max((2 * more).next_power_of_two()).min(most_slots);
        let has_overflow_room = full
            .overflow
            .words
            .get_if_built()
            .is_none_or(|words| full.overflow.used.load(Relaxed) <= words.len());
        let new = if slots > full.slots.len() && has_overflow_room {
            full.copied(slots)
        } else {
            Table::new(full.slots.len().min(most_slots), Arc::default())
        };
        // A thread that could not get the current table has one of its own, which must not displace it.
        if let Some(mut current) = self.lock().filter(|current| Arc::ptr_eq(current, full)) {
            *current = Arc::new(new);
        }
        full.is_replaced.store(true, Relaxed);
        self.has_replaced.store(true, Release);
        full.counters.is_being_replaced.store(false, Relaxed);
    }
}

impl Default for Table {
    fn default() -> Self {
        Table::new(FEWEST_SLOTS, Arc::default())
    }
}

impl Table {
    fn new(slots: usize, overflow: Arc<Overflow>) -> Table {
        let (counters, is_replaced) = Default::default();
        let slots = HugeArray::hot(slots, Slot::default);
        Table {
            bits: slots.len().ilog2(),
            slots,
            seeds: Seeds::of_process(),
            overflow,
            counters,
            is_replaced,
        }
    }

    /// Slots are placed by their hash's high bits, so the copy is written in order.
    fn copied(&self, slots: usize) -> Table {
        let new = Table::new(slots, self.overflow.clone());
        let (new_slots, mut len) = (&*new.slots, 0);
        for slot in self.slots.iter() {
            let second = slot[1].load(Acquire);
            if second > CLAIMED {
                let words = [slot[0].load(Relaxed), second, slot[2].load(Relaxed), slot[3].load(Relaxed)];
                let mut at = new.home(Key::from_words([words[0], second]).hash(self.seeds));
                while new_slots[at][1].load(Relaxed) != 0 {
                    at = (at + 1) & (slots - 1);
                }
                new_slots[at].iter().zip(words).for_each(|(place, word)| place.store(word, Relaxed));
                len += 1;
            }
        }
        new.counters.len.store(len, Relaxed);
        new
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (hash >> (64 - self.bits)) as usize
    }

    #[inline]
    pub fn is_replaced(&self) -> bool {
        self.is_replaced.load(Relaxed)
    }

    #[inline(always)]
    pub fn reader(&self) -> Reader<'_> {
        let overflow = self.overflow.words.get_if_built().map_or(&[][..], Vec::as_slice);
        Reader { slots: &self.slots, shift: 64 - self.bits, seeds: self.seeds, overflow }
    }

    /// Adds the pieces, or returns false if there is no room for them.
    pub fn insert_all<'a>(
        &self,
        pieces: impl ExactSizeIterator<Item = Encoded<'a>> + Clone,
        job: &Job,
    ) -> bool {
        let is_inline = |new: &Encoded<'_>| new.key.is_short() && (1..=INLINE_IDS).contains(&new.count);
        // One more word is reserved for each record, so that even an empty one starts within the overflow.
        let mut needed = 0;
        for new in pieces.clone() {
            prefetch_for_writing(&self.slots[self.home(new.hash)]);
            needed += if is_inline(&new) { 0 } else { 1 + spelling_length(new.key, new.piece) + new.count };
        }
        if self.counters.len.fetch_add(pieces.len(), Relaxed) + pieces.len() > self.slots.len() / 8 * 5 {
            return false;
        }
        let (mut overflow, mut start) = (&[][..], 0);
        if needed > 0 {
            overflow = self.overflow.words.get(|| zeroed(most_bytes(job) / 3 * 2 / size_of::<u32>()));
            start = self.overflow.used.fetch_add(needed, Relaxed);
            if start + needed > overflow.len() {
                return false;
            }
        }
        for new in pieces {
            if is_inline(&new) {
                self.insert(
                    &new,
                    Entry::inline(new.padded_ids.first_chunk().expect("the ids are padded"), new.count),
                );
                continue;
            }
            let (spelling, ids) = overflow[start..].split_at(spelling_length(new.key, new.piece));
            spell(new.piece, spelling, |place, word| place.store(word, Relaxed));
            ids.iter().zip(&new.padded_ids[..new.count]).for_each(|(place, &id)| place.store(id, Relaxed));
            self.insert(&new, Entry::in_overflow(start, new.count));
            start += spelling.len() + new.count;
        }
        true
    }

    #[inline(always)]
    fn insert(&self, new: &Encoded<'_>, entry: Entry) {
        let (slots, [first, second], mut at) = (&*self.slots, new.key.words(), self.home(new.hash));
        loop {
            let slot = &slots[at];
            let found = slot[1].load(Acquire);
            if found == 0 && slot[1].compare_exchange(0, CLAIMED, Relaxed, Relaxed).is_ok() {
                let [low, high] = entry.words();
                [(0, first), (2, low), (3, high)]
                    .into_iter()
                    .for_each(|(at, word)| slot[at].store(word, Relaxed));
                return slot[1].store(second, Release);
            }
            if found == second && slot[0].load(Relaxed) == first {
                return;
            }
            at = (at + 1) & (slots.len() - 1);
        }
    }
}

/// What lookups need of a table, where the compiler can keep it in registers.
pub struct Reader<'a> {
    slots: &'a [Slot],
    shift: u32,
    seeds: Seeds,
    /// Empty if the overflow was made after the reader. Its pieces then count as absent.
    overflow: &'a [AtomicU32],
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (hash >> self.shift) as usize
    }

    /// Starts loading the key's home slot, and returns its hash.
    #[inline(always)]
    pub fn prefetch(&self, key: Key) -> u64 {
        let hash = key.hash(self.seeds);
        prefetch(self.slots.as_ptr().wrapping_add(self.home(hash)));
        hash
    }

    /// As `prefetch`, and also the slots that a search goes on to.
    #[inline(always)]
    pub fn prefetch_further(&self, key: Key) -> u64 {
        let hash = self.prefetch(key);
        prefetch(self.slots.as_ptr().wrapping_add(self.home(hash) + 2));
        hash
    }

    /// The entry in the key's home slot, and whether it is this key's.
    #[inline(always)]
    pub fn at_home(&self, key: Key, hash: u64) -> (Entry, bool) {
        let (slot, [first, second]) = (&self.slots[self.home(hash)], key.words());
        let is_its_own = (slot[1].load(Acquire) ^ second) | (slot[0].load(Relaxed) ^ first) == 0;
        (Entry::from_words([slot[2].load(Relaxed), slot[3].load(Relaxed)]), is_its_own)
    }

    /// For a long key, the entry may be another piece's; `overflow_ids` checks that.
    #[inline(always)]
    pub fn get(&self, key: Key, hash: u64) -> Entry {
        let (slots, [first, second], mut at) = (self.slots, key.words(), self.home(hash));
        loop {
            let slot = &slots[at];
            let found = slot[1].load(Acquire);
            if (found ^ second) | (slot[0].load(Relaxed) ^ first) == 0 {
                return Entry::from_words([slot[2].load(Relaxed), slot[3].load(Relaxed)]);
            }
            if found == 0 {
                return Entry::ABSENT;
            }
            at = (at + 1) & (slots.len() - 1);
        }
    }

    #[inline(always)]
    pub fn prefetch_overflow(&self, entry: Entry) {
        if let Some((start, _)) = entry.overflow() {
            prefetch(self.overflow.as_ptr().wrapping_add(start));
            prefetch(self.overflow.as_ptr().wrapping_add(start + 15));
        }
    }

    /// The ids of an entry that is not inline, if it is this piece's.
    #[inline(always)]
    pub fn overflow_ids(&self, entry: Entry, key: Key, piece: &[u8]) -> Option<&'a [AtomicU32]> {
        let (start, count) = entry.overflow()?;
        let record = self.overflow.get(start..).filter(|record| !record.is_empty())?;
        // An equal key proves an equal length.
        let length = spelling_length(key, piece);
        let mut differences = 0;
        spell(piece, &record[..length], |stored, word| differences |= stored.load(Relaxed) ^ word);
        (differences == 0).then(|| &record[length..length + count])
    }
}

/// How many words of a record spell its piece. A short piece is spelled by its key.
#[inline(always)]
fn spelling_length(key: Key, piece: &[u8]) -> usize {
    if key.is_short() { 0 } else { piece.len().div_ceil(4) }
}

/// Visits each of `places` with four bytes of the piece. The last four overlap with those before them.
#[inline(always)]
fn spell(piece: &[u8], places: &[AtomicU32], mut visit: impl FnMut(&AtomicU32, u32)) {
    let (Some((last_place, places)), Some(&last)) = (places.split_last(), piece.last_chunk()) else { return };
    places.iter().zip(piece.as_chunks().0).for_each(|(place, &word)| visit(place, u32::from_ne_bytes(word)));
    visit(last_place, u32::from_ne_bytes(last));
}
