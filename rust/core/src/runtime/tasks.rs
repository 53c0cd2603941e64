//! Dividing arrays into tasks.

use std::ops::Range;

/// Groups the rows that `offsets` bounds into ranges of about `size` items, to serve as tasks.
pub fn row_ranges<O: Copy + TryInto<usize>>(offsets: &[O], size: usize) -> Vec<Range<usize>> {
    let (rows, wide) = (offsets.len() - 1, |offset: O| offset.try_into().unwrap_or(usize::MAX));
    let mut ranges = Vec::new();
    let mut start = 0;
    while start < rows {
        let end = offsets.partition_point(|&offset| wide(offset) < wide(offsets[start]) + size).min(rows);
        ranges.push(start..end);
        start = end;
    }
    ranges
}

/// Splits `items` into consecutive parts, so that each task can fill its own.
pub fn split_lengths<T>(mut items: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    let take = |length| items.split_off_mut(..length).expect("the lengths add up to at most the whole");
    lengths.into_iter().map(take).collect()
}
