//! Makes one segment of the live documents of several.

use std::collections::BTreeSet;
use std::ops::Range;

use super::metadata::Column;
use super::part::Part;
use super::segment::{Documents, Postings, Segment};
use crate::runtime::zeroed;
use crate::vocab::{NO_ID, Words};

/// Each part comes with the range of its documents to take. They are at most a segment's worth.
pub(super) fn merge(parts: &[(&Part, Range<usize>)]) -> Segment {
    let taken = || {
        parts
            .iter()
            .flat_map(|(part, range)| part.alive(range.clone()).map(|document| (&part.segment, document)))
    };
    let mut next = 0;
    let renumber = |(part, range): &(&Part, Range<usize>)| {
        let mut numbers = vec![NO_ID; part.segment.size()];
        for document in part.alive(range.clone()) {
            (numbers[document], next) = (next, next + 1);
        }
        numbers
    };
    let numbers: Vec<Vec<u32>> = parts.iter().map(renumber).collect();
    let (terms, new_terms) =
        Words::merged(&Vec::from_iter(parts.iter().map(|(part, _)| &part.segment.terms)));
    let lists = || {
        let sources = parts.iter().zip(&numbers).zip(&new_terms);
        sources.flat_map(|(((part, _), numbers), new_terms)| {
            let segment = &*part.segment;
            new_terms
                .iter()
                .zip(0..)
                .map(move |(&new, old)| (new as usize, segment, segment.list(old), numbers))
        })
    };

    let mut sizes: Vec<u32> = zeroed(terms.len());
    for (term, _, list, numbers) in lists() {
        sizes[term] += list
            .documents
            .iter()
            .map(|&document| u32::from(numbers[usize::from(document)] != NO_ID))
            .sum::<u32>();
    }
    let kept: Vec<u32> = (0..terms.len() as u32).filter(|&term| sizes[term as usize] > 0).collect();
    let width = parts[0].0.field_lengths.len();
    let mut postings = Postings::new(kept.iter().map(|&term| sizes[term as usize]), width);
    let mut places = zeroed(terms.len());
    kept.iter().zip(&postings.starts).for_each(|(&term, &start)| places[term as usize] = start as usize);
    for (term, segment, list, numbers) in lists() {
        for (at, number) in list.documents.iter().map(|&document| numbers[usize::from(document)]).enumerate()
        {
            if number != NO_ID {
                let count_in = |field| {
                    segment
                        .fields
                        .as_ref()
                        .map_or(0, |fields| fields.counts.get((list.first + at) * width + field))
                };
                postings.set(places[term], number as u16, list.count(at), count_in);
                places[term] += 1;
            }
        }
    }
    let texts = || taken().flat_map(|(segment, document)| segment.texts_of(document)).flatten().collect();
    let documents = Documents {
        lengths: taken().map(|(segment, document)| segment.lengths[document]).collect(),
        field_lengths: taken()
            .flat_map(|(segment, document)| segment.field_lengths(document))
            .copied()
            .collect(),
        ids: taken().map(|(segment, document)| segment.ids.get(document as u32)).collect(),
        texts: parts[0].0.segment.texts.is_some().then(texts),
    };
    let mut merged =
        postings.finish(if kept.len() == terms.len() { terms } else { terms.select(&kept) }, documents);
    let keys = BTreeSet::from_iter(parts.iter().flat_map(|(part, _)| part.segment.metadata.keys()));
    for key in keys {
        let spellings = taken().map(|(segment, document)| {
            segment.metadata.get(key).map_or("", |column| column.spelling(document))
        });
        merged.metadata.extend(Column::of(spellings).map(|column| (key.clone(), column)));
    }
    merged
}
