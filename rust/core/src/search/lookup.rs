//! Finding a document by its id. Ids that count up are found by arithmetic; in a small index each segment is asked;
//! and otherwise a `Directory` says which one to ask.

use super::directory::Directory;
use super::segment::CAPACITY;
use super::{Id, Index};

/// With up to this many documents, each part is asked for an id.
const FEW_DOCUMENTS: usize = 2 * CAPACITY;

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
