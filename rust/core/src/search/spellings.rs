//! A segment's terms, grouped by a spelling that they have in common.

use std::ops::Range;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::runtime::{Grow, collected};
use crate::vocab::Words;

/// Stands for a common spelling. Two of a vocabulary's have the same hash too seldom to matter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct GroupKey(u64);

impl GroupKey {
    pub fn of(spelling: &str) -> GroupKey {
        GroupKey(xxh3_64(spelling.as_bytes()))
    }
}

pub(super) struct Spellings {
    groups: HashMap<GroupKey, Range<u32>>,
    ids: Vec<u32>,
}

impl Spellings {
    /// `respell` gives a term's common spelling, unless that is the term itself.
    pub fn new(terms: &Words, respell: impl Fn(&str) -> Option<String>) -> Spellings {
        let mut members = Vec::new();
        for (common, id) in terms.iter().zip(0..).filter_map(|(term, id)| Some((respell(term)?, id))) {
            let ids = terms.id(&common).into_iter().chain([id]);
            members.grown_for(2).extend(ids.map(|id| (GroupKey::of(&common), id)));
        }
        members.sort_unstable();
        members.dedup();
        let (mut groups, mut start) = (HashMap::default(), 0);
        groups.grown_for(members.len());
        for group in members.chunk_by(|a, b| a.0 == b.0) {
            let end = start + group.len() as u32;
            groups.insert(group[0].0, start..end);
            start = end;
        }
        Spellings { groups, ids: collected(members.iter().map(|&(_, id)| id)) }
    }

    /// The ids of a group's terms. There are none if the common spelling is the only one.
    #[inline]
    pub fn of(&self, key: GroupKey) -> &[u32] {
        self.groups.get(&key).map_or(&[], |group| &self.ids[group.start as usize..group.end as usize])
    }
}
