//! Which segment has an id, for an index of so many segments that asking each would be slow.
//!
//! Snapshots share it, so its tables never change. Each addition brings a new one, and a table is merged into the
//! one before it once it has a quarter of that one's size. So there are few tables, and an id is copied seldom.

use std::sync::Arc;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::runtime::Grow;

const GROWTH: usize = 4;

/// From the hash of an id to the `Part::serial` that it was added under. The newest table is the last.
#[derive(Clone, Default)]
pub(super) struct Directory(Vec<Arc<HashMap<u64, u64>>>);

impl Directory {
    /// `None` proves that no document has the id. A serial is only a hint: the document may have been removed.
    pub fn serial_of(&self, id: &str) -> Option<u64> {
        let hash = xxh3_64(id.as_bytes());
        self.0.iter().rev().find_map(|table| table.get(&hash).copied())
    }

    /// How many ids it holds, removed ones too.
    pub fn size(&self) -> usize {
        self.0.iter().map(|table| table.len()).sum()
    }

    /// `count` is the number of ids.
    pub fn add<'a>(&mut self, count: usize, ids: impl Iterator<Item = (&'a str, u64)>) {
        let (mut kept, mut size) = (self.0.len(), count);
        while kept > 0 && size * GROWTH >= self.0[kept - 1].len() {
            kept -= 1;
            size += self.0[kept].len();
        }
        let mut table = HashMap::default();
        table.grown_for(size);
        self.0.drain(kept..).for_each(|older| table.extend(older.iter()));
        table.extend(ids.map(|(id, serial)| (xxh3_64(id.as_bytes()), serial)));
        self.0.push(Arc::new(table));
    }
}
