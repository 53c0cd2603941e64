//! Adding and removing. Each makes a new snapshot, which shares the segments that it can.

use std::ops::Range;

use super::directory::Directory;
use super::merge::merge;
use super::part::Part;
use super::segment::CAPACITY;
use super::{Additions, Id, Index};
use crate::runtime::Job;
use crate::vocab::{Words, WordsBuilder};
use crate::{Result, ensure};

/// Deleted documents cost every query time. A segment is rewritten once they are over this many, and a quarter of it.
const FEW_DELETED: usize = 64;
/// Small segments merge in fours, so a document is rewritten about eight times at most.
const FAN_IN: usize = 4;

impl Index {
    /// Adds documents at the end, under `ids` as `Id::spell` writes them, or else under the next numbers.
    /// `metadata` has keys, each with a value for every document as `Value::spell` writes it.
    pub fn with_added(
        &self,
        additions: &Additions,
        ids: Option<Words>,
        metadata: &[(String, Words)],
        replace: bool,
        job: &Job,
    ) -> Result<Index> {
        let are_given = ids.is_some();
        let ids = ids.map_or_else(|| self.next_ids(additions.documents(), job), Ok)?;
        let mut replaced = Vec::new();
        // The next numbers cannot be in use in an empty index.
        let unchecked = if are_given || !self.parts.is_empty() { ids.len() } else { 0 };
        for (number, id) in ids.iter().enumerate().take(unchecked) {
            let position = self.position(Id::of(id));
            let problem = match position {
                _ if are_given && ids.id(id) != Some(number as u32) => "is given twice",
                Some(_) if !are_given => "would be a new document's, but is in use; pass ids=",
                None if replace && are_given && self.has_in_other_type(Id::of(id)) => {
                    "is not in the index, but its twin of the other type is; ids from CSV are str, not int"
                }
                Some(_) if !replace => "is in the index already; pass replace=True to replace its document",
                _ => "",
            };
            ensure!(problem.is_empty(), Input, "the id {} {problem}", Id::of(id));
            replaced.extend(position);
            job.check_at(number)?;
        }
        ensure!(
            ids.len() == additions.documents(),
            Input,
            "got {} texts but {} ids",
            additions.documents(),
            ids.len()
        );
        let mut columns = additions.columns(metadata, job)?.into_iter();
        let (mut parts, mut unused_ids) = (self.parts_without(&replaced, job)?, ids.iter());
        let serials = || additions.segments.iter().zip(self.next_serial..);
        for (segment, serial) in serials() {
            job.check()?;
            let own_ids = unused_ids.by_ref().take(segment.size()).collect();
            parts.push(Part::new(segment.with_ids(own_ids, columns.next().expect("one a segment")), serial));
            // The longest tail that fits a segment, and whose first part is small beside the rest.
            let (mut total, mut tail) = (0, None);
            for (first, part) in parts.iter().enumerate().rev() {
                if total + part.size() > CAPACITY {
                    break;
                }
                tail = if part.size() * (FAN_IN - 1) <= total { Some(first) } else { tail };
                total += part.size();
            }
            if let Some(first) = tail {
                let merged = merge(&Vec::from_iter(parts[first..].iter().map(|part| (part, part.all()))));
                let merged = Part::new(merged, parts[first].serial);
                parts.splice(first.., [merged]);
            }
        }
        let index = self.with_parts(parts, self.added + (additions.documents() - replaced.len()) as u64)?;
        if let Some(mut directory) = self.directory_to_pass_on() {
            let serials = serials().flat_map(|(segment, serial)| std::iter::repeat_n(serial, segment.size()));
            directory.add(ids.len(), ids.iter().zip(serials));
            index.directory.get(|| directory);
        }
        let mut keys = Vec::from_iter(self.keys.iter().chain(metadata.iter().map(|(key, _)| key)).cloned());
        keys.sort_unstable();
        keys.dedup();
        Ok(Index {
            keys,
            has_token_lists: self.has_token_lists || additions.are_token_lists,
            next_serial: self.next_serial + additions.segments.len() as u64,
            ..index
        })
    }

    /// `None` also if most of its ids have been removed. The next snapshot then builds its own.
    fn directory_to_pass_on(&self) -> Option<Directory> {
        self.directory().filter(|directory| directory.size() <= 2 * self.documents).cloned()
    }

    fn next_ids(&self, count: usize, job: &Job) -> Result<Words> {
        let (mut ids, mut spelling) = (WordsBuilder::default(), String::new());
        for (step, number) in (self.added..).take(count).enumerate() {
            ids.push(Id::Number(number.into()).spell(&mut spelling));
            job.check_at(step)?;
        }
        Ok(ids.finish())
    }

    pub fn without(&self, positions: &[u32], job: &Job) -> Result<Index> {
        let index = self.with_parts(self.parts_without(positions, job)?, self.added)?;
        if let Some(directory) = self.directory_to_pass_on() {
            index.directory.get(|| directory);
        }
        Ok(index)
    }

    fn parts_without(&self, positions: &[u32], job: &Job) -> Result<Vec<Part>> {
        let (mut parts, mut positions) = (self.parts.clone(), positions.to_vec());
        positions.sort_unstable();
        positions.dedup();
        let located = Vec::from_iter(positions.into_iter().map(|position| self.locate(position)));
        for some in located.chunk_by(|a, b| a.0 == b.0) {
            parts[some[0].0].delete(some.iter().map(|&(_, document)| document));
        }
        parts.retain(|part| part.size() > 0);
        let is_wasteful = |part: &Part| part.deleted().len() > FEW_DELETED.max(part.segment.size() / 4);
        if parts.iter().any(is_wasteful) {
            job.map(parts.iter_mut().filter(|part| is_wasteful(part)), |part| {
                *part = Part::new(merge(&[(part, part.all())]), part.serial);
                Ok(())
            })?;
        }
        Ok(parts)
    }

    /// A snapshot with the segments that adding all its documents at once would give. Deleted ones leave no trace.
    pub fn compacted(&self, job: &Job) -> Result<Index> {
        let (mut groups, mut room) = (Vec::<Vec<(&Part, Range<usize>)>>::new(), 0);
        for part in &self.parts {
            let alive: Vec<usize> = part.alive(part.all()).collect();
            let mut rest = &alive[..];
            while !rest.is_empty() {
                if room == 0 {
                    room = CAPACITY;
                    groups.push(Vec::new());
                }
                let taken = rest.split_off(..room.min(rest.len())).expect("the range is within `rest`");
                groups
                    .last_mut()
                    .expect("a group is open")
                    .push((part, taken[0]..taken[taken.len() - 1] + 1));
                room -= taken.len();
            }
        }
        let parts = job.map(groups.into_iter().zip(0..), |(group, serial)| match &group[..] {
            [(part, range)] if part.deleted().is_empty() && *range == part.all() => {
                Ok(part.with_serial(serial))
            }
            _ => Ok(Part::new(merge(&group), serial)),
        })?;
        self.with_parts(parts, self.added)
    }
}
