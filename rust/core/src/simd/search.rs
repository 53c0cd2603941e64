//! Searching a sorted list that is not in cache.

/// As `partition_point`, but each round reads seven places at once, so that their waits for memory overlap.
#[inline(always)]
pub fn count_while<T: Copy>(mut items: &[T], holds: impl Fn(T) -> bool) -> usize {
    const WAYS: usize = 8;
    let mut before = 0;
    while items.len() > 2 * WAYS {
        let step = items.len() / WAYS;
        let passed: usize = (1..WAYS).map(|way| usize::from(holds(items[way * step - 1]))).sum();
        items = &items[passed * step..if passed == WAYS - 1 { items.len() } else { (passed + 1) * step }];
        before += passed * step;
    }
    before + items.iter().map(|&item| usize::from(holds(item))).sum::<usize>()
}

#[inline(always)]
pub fn position<T: Copy + Ord>(items: &[T], wanted: T) -> Option<usize> {
    Some(count_while(items, |item| item < wanted)).filter(|&at| items.get(at) == Some(&wanted))
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_binary_search() {
        for length in 0..300 {
            let items: Vec<u32> = (0..length).map(|item| 2 * item + 1).collect();
            (0..=2 * length + 1).for_each(|wanted| {
                assert_eq!(super::position(&items, wanted), items.binary_search(&wanted).ok())
            });
        }
    }
}
