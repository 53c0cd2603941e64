//! Every token as it reads in the middle of a text.

use crate::runtime::Grow;

const ENTRY: usize = 16;
/// In an entry's last byte, which otherwise holds its length. The first four then have an index into `others`.
const OTHER: u8 = u8::MAX;
/// How many tokens are gathered before they are appended.
const RUN: usize = 64;

pub enum Decoded {
    Bytes(Vec<u8>),
    /// Part of a run that is decoded together.
    Fallback(u8),
}

#[derive(Default)]
pub struct Table {
    entries: Vec<[u8; ENTRY]>,
    others: Vec<Option<Decoded>>,
}

impl Table {
    /// Adds the next id. `None` is for a token that must be decoded each time. A special token is kept
    /// from `copy`, since it may have to be skipped.
    pub(super) fn push(&mut self, decoded: Option<Decoded>, is_special: bool) {
        let mut entry = [0; ENTRY];
        match decoded {
            Some(Decoded::Bytes(bytes)) if bytes.len() < ENTRY && !is_special => {
                entry[..bytes.len()].copy_from_slice(&bytes);
                entry[ENTRY - 1] = bytes.len() as u8;
            }
            other => {
                entry[..4].copy_from_slice(&(self.others.len() as u32).to_le_bytes());
                entry[ENTRY - 1] = OTHER;
                self.others.push(other);
            }
        }
        self.entries.push(entry);
    }

    /// Whether `copy` takes this id.
    #[inline]
    pub(super) fn is_short(&self, id: u32) -> bool {
        self.short(id).is_some()
    }

    #[inline(always)]
    fn short(&self, id: u32) -> Option<&[u8; ENTRY]> {
        self.entries.get(id as usize).filter(|entry| entry[ENTRY - 1] != OTHER)
    }

    /// Appends the bytes of the first ids, for as long as they are short and ordinary, and returns how many those were.
    #[inline]
    pub(super) fn copy(&self, ids: &[u32], text: &mut Vec<u8>) -> usize {
        if let [id] = *ids {
            let Some(entry) = self.short(id) else { return 0 };
            text.grown_for(ENTRY).extend_from_slice(&entry[..entry[ENTRY - 1].into()]);
            return 1;
        }
        let mut done = 0;
        for run in ids.chunks(RUN) {
            let (room, mut length, mut copied) = (&mut [0; RUN * ENTRY], 0, 0);
            // Copying a whole entry and advancing by its true length needs no branch.
            for entry in run.iter().map_while(|&id| self.short(id)) {
                room[length..length + ENTRY].copy_from_slice(entry);
                length += usize::from(entry[ENTRY - 1]);
                copied += 1;
            }
            text.grown_for(length).extend_from_slice(&room[..length]);
            done += copied;
            if copied < run.len() {
                break;
            }
        }
        done
    }

    /// A token that `copy` stops at.
    pub(super) fn other(&self, id: u32) -> Option<&Decoded> {
        let [a, b, c, d, .., OTHER] = *self.entries.get(id as usize)? else { return None };
        self.others[u32::from_le_bytes([a, b, c, d]) as usize].as_ref()
    }
}
