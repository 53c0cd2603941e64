//! Finding a document by its id. Ids that count up are found by arithmetic, and in a small index each segment is asked.
//!
//! Otherwise a `Directory` says which segment has an id. Snapshots share it, so its tables never change. Each addition brings a new one, and a table is merged into the
//! one before it once it has a quarter of that one's size. So there are few tables, and an id is copied seldom.

use std::sync::Arc;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::segment::CAPACITY;
use super::{Id, Index};
use crate::runtime::Grow;

const GROWTH: usize = 4;
/// With up to this many documents, each part is asked for an id.
const FEW_DOCUMENTS: usize = 2 * CAPACITY;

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

impl Index {
    /// The position of the live document with this id.
    pub fn position(&self, id: Id<'_>) -> Option<u32> {
        if let Some(firsts) = self.first_numbers() {
            let Id::Number(number) = id else { return None };
            let at = firsts.partition_point(|&first| first <= number).checked_sub(1)?;
            let (part, document) = (&self.parts[at], u32::try_from(number.checked_sub(firsts[at])?).ok()?);
            return part.all().contains(&(document as usize)).then(|| part.position(document))?;
        }
        self.position_of_spelled(id.spell(&mut String::new()))
    }

    /// Whether it has `"3"` for the id `3`, or the other way round.
    pub fn has_in_other_type(&self, id: Id<'_>) -> bool {
        id.in_other_type(&mut String::new()).is_some_and(|other| self.position(other).is_some())
    }

    fn position_of_spelled(&self, id: &str) -> Option<u32> {
        let hinted = match self.directory() {
            Some(directory) => {
                let serial = directory.serial_of(id)?;
                self.parts[..self.parts.partition_point(|part| part.serial <= serial)].last()
            }
            None => None,
        };
        hinted.into_iter().chain(&self.parts).find_map(|part| part.position(part.segment.document(id)?))
    }

    fn first_numbers(&self) -> Option<&[i128]> {
        let build = || {
            let firsts: Vec<_> =
                self.parts.iter().map(|part| part.segment.first_number()).collect::<Option<_>>()?;
            let mut neighbours = firsts.windows(2).zip(&self.parts);
            let rises = neighbours.all(|(pair, part)| pair[1] > pair[0] + (part.segment.size() - 1) as i128);
            rises.then_some(firsts)
        };
        self.first_numbers.get(build).as_deref()
    }

    pub(super) fn directory(&self) -> Option<&Directory> {
        let build = || {
            let ids = self.parts.iter().flat_map(|part| {
                part.alive(part.all()).map(|document| (part.segment.ids.get(document as u32), part.serial))
            });
            let mut directory = Directory::default();
            directory.add(self.documents, ids);
            directory
        };
        (self.documents > FEW_DOCUMENTS && self.first_numbers().is_none()).then(|| self.directory.get(build))
    }
}
