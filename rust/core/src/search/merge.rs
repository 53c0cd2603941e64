//! Makes one segment of the live documents of several.

use std::ops::Range;

use super::index::Part;
use super::segment::{Postings, Segment};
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
            new_terms.iter().zip(0..).map(move |(&new, old)| (new as usize, part.segment.list(old), numbers))
        })
    };

    let mut sizes: Vec<u32> = zeroed(terms.len());
    for (term, list, numbers) in lists() {
        sizes[term] += list
            .documents
            .iter()
            .map(|&document| u32::from(numbers[usize::from(document)] != NO_ID))
            .sum::<u32>();
    }
    let kept: Vec<u32> = (0..terms.len() as u32).filter(|&term| sizes[term as usize] > 0).collect();
    let mut postings = Postings::new(kept.iter().map(|&term| sizes[term as usize]));
    let mut places = zeroed(terms.len());
    kept.iter().zip(&postings.starts).for_each(|(&term, &start)| places[term as usize] = start as usize);
    for (term, list, numbers) in lists() {
        list.for_each(|document, count| {
            if numbers[usize::from(document)] != NO_ID {
                postings.set(places[term], numbers[usize::from(document)] as u16, count);
                places[term] += 1;
            }
        });
    }
    let texts = taken()
        .map(|(segment, document)| segment.texts.as_ref().map(|texts| texts.get(document as u32)))
        .collect();
    postings.finish(
        if kept.len() == terms.len() { terms } else { terms.select(&kept) },
        taken().map(|(segment, document)| segment.lengths[document]).collect(),
        taken().map(|(segment, document)| segment.ids.get(document as u32)).collect(),
        texts,
    )
}
