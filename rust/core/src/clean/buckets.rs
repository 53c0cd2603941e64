//! The documents that have each key, in a table that can outgrow memory.

use crate::Result;
use crate::runtime::{Buffer, Job};
use crate::simd::prefetch;

/// Pages made from one template share the bands that hold only the template. A key stores at most this many documents,
/// which keeps the time linear; the bands of a page's own words still find its copies.
pub(super) const MOST_PER_KEY: usize = 16;

/// Open addressing. A slot has a key in its high half, and a document's number plus one in its low half.
pub(super) struct Buckets {
    slots: Buffer<u64>,
    filled: usize,
}

impl Default for Buckets {
    fn default() -> Self {
        Buckets { slots: vec![0; 64].into(), filled: 0 }
    }
}

/// The first slot to probe. Keys are hashes already, and slots follow their order, so growing writes sequentially.
#[inline(always)]
fn home(key: u32, slots: usize) -> usize {
    ((u128::from(key) * slots as u128) >> 32) as usize
}

/// Shows `visit` each document that has `key`, and returns the vacant slot after them.
#[inline(always)]
fn probe(slots: &[u64], key: u32, mut visit: impl FnMut(u32)) -> usize {
    let mut at = home(key, slots.len());
    while slots[at] != 0 {
        if (slots[at] >> 32) as u32 == key {
            visit(slots[at] as u32 - 1);
        }
        at = (at + 1) & (slots.len() - 1);
    }
    at
}

impl Buckets {
    #[inline]
    pub fn prefetch(&self, key: u32) {
        prefetch(self.slots.as_ptr().wrapping_add(home(key, self.slots.len())));
    }

    /// Shows `visit` each document that has `key`.
    #[inline]
    pub fn find(&self, key: u32, visit: impl FnMut(u32)) {
        probe(&self.slots, key, visit);
    }

    /// Takes pairs of a key and a document.
    pub fn insert(&mut self, pairs: &[[u32; 2]], job: &Job) -> Result<()> {
        while 8 * (self.filled + pairs.len()) > 5 * self.slots.len() {
            let mut larger = Buffer::zeroed(2 * self.slots.len())?;
            let slots = &mut larger[..];
            for some in self.slots.chunks(1 << 20) {
                for &slot in some.iter().filter(|&&slot| slot != 0) {
                    slots[probe(slots, (slot >> 32) as u32, |_| ())] = slot;
                }
                job.check()?;
            }
            self.slots = larger;
        }
        let slots = &mut self.slots[..];
        for (at, &[key, document]) in pairs.iter().enumerate() {
            if let Some(&[later, _]) = pairs.get(at + 16) {
                prefetch(slots.as_ptr().wrapping_add(home(later, slots.len())));
            }
            let mut others = 0;
            let vacant = probe(slots, key, |_| others += 1);
            if others < MOST_PER_KEY {
                slots[vacant] = u64::from(key) << 32 | u64::from(document + 1);
                self.filled += 1;
            }
        }
        Ok(())
    }
}
