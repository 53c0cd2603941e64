//! Which documents a search may return: those among given ids, whose metadata meets given conditions.
//!
//! A condition becomes the codes that meet it in each segment. So making a filter reads no document, and ranking can
//! either test its candidates or, where fewer documents pass, take those as the candidates.

use std::ops::Range;

use super::bits::BitSet;
use super::metadata::Column;
use super::part::Part;
use super::{Index, Value};
use crate::{Error, Result, ensure};

/// A key's value must be one of the `values`, or in the `range`.
pub struct Condition {
    pub key: String,
    /// From `Value::equals`.
    pub values: Vec<Range<String>>,
    /// From `Value::between`.
    pub range: Option<Range<String>>,
}

enum Test<'a> {
    Listed(Vec<u16>, BitSet),
    /// `codes` rise and do not touch. If there are several ranges, `set` has them too.
    Values {
        column: &'a Column,
        codes: Vec<Range<u32>>,
        set: BitSet,
    },
}

impl Test<'_> {
    #[inline(always)]
    fn passes(&self, document: u16) -> bool {
        match self {
            Test::Listed(_, set) => set.contains(document),
            Test::Values { column, codes, set } => match (&codes[..], column.codes[usize::from(document)]) {
                ([only], code) => only.contains(&code.into()),
                (_, code) => set.contains(code),
            },
        }
    }

    fn each_run(&self, mut visit: impl FnMut(&[u16])) {
        match self {
            Test::Listed(documents, _) => visit(documents),
            Test::Values { column, codes, .. } => {
                codes.iter().for_each(|codes| visit(column.documents_with(codes)))
            }
        }
    }

    fn count(&self) -> usize {
        let mut count = 0;
        self.each_run(|documents| count += documents.len());
        count
    }
}

/// A filter, for one part. It does not know of deleted documents.
pub(super) struct PartFilter<'a> {
    /// The one that the fewest documents pass is first.
    tests: Vec<Test<'a>>,
    /// At most this many pass.
    pub most: usize,
}

impl<'a> PartFilter<'a> {
    fn new(part: &'a Part, listed: Option<Vec<u16>>, conditions: &[Condition]) -> PartFilter<'a> {
        let listing = |documents: Vec<u16>| Test::Listed(documents.clone(), documents.into_iter().collect());
        let mut tests = Vec::from_iter(listed.map(listing));
        for Condition { key, values, range } in conditions {
            match part.segment.metadata.get(key) {
                Some(column) => tests.push(values_test(column, values.iter().chain(range))),
                // No document here has a value, and the empty spelling asks for that.
                None if values.iter().any(|value| value.start.is_empty()) => {}
                None => tests.push(listing(Vec::new())),
            }
        }
        tests.sort_by_cached_key(Test::count);
        PartFilter { most: tests.first().map_or(part.segment.size(), Test::count), tests }
    }

    pub fn passes_all(&self) -> bool {
        self.tests.is_empty()
    }

    #[inline(always)]
    pub fn passes(&self, document: u16) -> bool {
        self.tests.iter().all(|test| test.passes(document))
    }

    /// Appends the documents that pass, unless it `passes_all`.
    pub fn push_documents(&self, out: &mut Vec<u16>) {
        let Some((first, others)) = self.tests.split_first() else { return };
        let passes_others = |&document: &u16| others.iter().all(|test| test.passes(document));
        first.each_run(|documents| out.extend(documents.iter().copied().filter(passes_others)));
    }

    /// Sets the sums of the documents that do not pass to minus infinity.
    pub fn exclude(&self, sums: &mut [f32]) {
        let keep_if = |sum: &mut f32, passes| *sum = if passes { *sum } else { f32::NEG_INFINITY };
        for test in &self.tests {
            match test {
                // This common case has a loop of its own, which is vectorized.
                Test::Values { column, codes, .. } if codes.len() == 1 => {
                    let (start, length) = (codes[0].start, codes[0].end - codes[0].start);
                    let passes = |code: u16| u32::from(code).wrapping_sub(start) < length;
                    sums.iter_mut()
                        .zip(&column.codes[..])
                        .for_each(|(sum, &code)| keep_if(sum, passes(code)));
                }
                _ => sums.iter_mut().enumerate().for_each(|(at, sum)| keep_if(sum, test.passes(at as u16))),
            }
        }
    }
}

fn values_test<'a, 'r>(column: &'a Column, ranges: impl Iterator<Item = &'r Range<String>>) -> Test<'a> {
    let mut codes: Vec<_> =
        ranges.map(|range| column.codes_of(range)).filter(|codes| !codes.is_empty()).collect();
    codes.sort_unstable_by_key(|codes| codes.start);
    codes.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    let each_code = codes.iter().flat_map(Range::clone).map(|code| code as u16);
    Test::Values { column, set: if codes.len() > 1 { each_code.collect() } else { BitSet::default() }, codes }
}

impl Index {
    /// One for each part, or none if nothing is filtered. `allowed` has positions, in any order.
    pub(super) fn filters(
        &self,
        allowed: Option<Vec<u32>>,
        conditions: &[Condition],
    ) -> Result<Vec<PartFilter<'_>>> {
        if allowed.is_none() && conditions.is_empty() {
            return Ok(Vec::new());
        }
        conditions.iter().try_for_each(|condition| self.require_possible(condition))?;
        let allowed = allowed.map(|mut positions| {
            positions.sort_unstable();
            positions.dedup();
            positions
        });
        let listed_in = |part: &Part, all: &[u32]| {
            let count_before = |end: usize| all.partition_point(|&position| (position as usize) < end);
            let own = &all[count_before(part.first)..count_before(part.first + part.segment.size())];
            Vec::from_iter(own.iter().map(|&position| (position as usize - part.first) as u16))
        };
        let listed = |part| allowed.as_ref().map(|all| listed_in(part, all));
        Ok(self.parts.iter().map(|part| PartFilter::new(part, listed(part), conditions)).collect())
    }

    /// A misspelt key, `"<100"` for a number, or a range of numbers where some are strings, would otherwise
    /// silently lose documents.
    fn require_possible(&self, Condition { key, values, range }: &Condition) -> Result<()> {
        ensure!(
            self.keys.contains(key) || self.added == 0,
            Input,
            "where has the key {key:?}, but the index's metadata has {}",
            if self.keys.is_empty() { "none".into() } else { format!("only {:?}", self.keys) }
        );
        let columns = || self.parts.iter().filter_map(|part| part.segment.metadata.get(key));
        // With neither end given, a range is of all the numbers.
        let [numbers, strings] =
            [Value::Missing, Value::Text("")].map(|low| Value::between(low, Value::Missing));
        let a_number = || columns().find_map(|column| column.ends_of(&numbers).next());
        let a_string = || columns().find_map(|column| column.ends_of(&strings).last());
        let are_strings = !values.is_empty() && values.iter().all(|value| Value::is_text(&value.start));
        let (asked, misfit) = match range {
            None if are_strings && a_string().is_none() => ("a string", a_number()),
            None => return Ok(()),
            Some(range) if !Value::is_text(&range.start) => ("a range of numbers", a_string()),
            Some(_) if a_number().is_some() => ("a range of strings", a_number()),
            Some(range) => {
                let is_of_dates = Value::is_date(&range.start) || Value::is_date(&range.end);
                let mut ends = columns().flat_map(|column| column.ends_of(&strings));
                let other = ends.find(|&end| is_of_dates && end.len() > 1 && !Value::is_date(end));
                ("a range of dates such as 2024-01-31", other)
            }
        };
        match misfit.and_then(Value::parse) {
            Some(value) => Err(Error::Input(format!("where has {asked} for {key:?}, which holds {value}"))),
            None => Ok(()),
        }
    }
}
