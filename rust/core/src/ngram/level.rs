//! The n-grams of one length: a level of a trie, in flat arrays.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*, u32x16};

use crate::runtime::{Buffer, Job, collected, row_ranges};
use crate::simd::{self, blocks, matching, position, prefetch, set_bits};
use crate::store::{Array, Reader, Writer};
use crate::vocab::NO_ID;
use crate::{Result, ensure};

const NGRAMS_PER_TASK: usize = 1 << 16;
const FEW: usize = 64;
const WAYS: usize = 8;
/// One vector's worth of symbols.
const WIDEST_SCANNED: usize = 16;

/// Sorted by symbols, so the n-grams that extend one shorter n-gram, their parent, stand together.
#[derive(Clone)]
pub struct Level {
    /// Each n-gram's last symbol.
    pub symbols: Array<u32>,
    /// Where each parent's n-grams start, and then their total. All unigrams have one parent.
    pub starts: Array<u32>,
}

pub fn check_size(ngrams: usize) -> Result<()> {
    ensure!(
        ngrams < NO_ID as usize,
        Input,
        "there are more than the limit of 2^32 distinct n-grams of one length; lower the order"
    );
    Ok(())
}

impl Level {
    /// A unigram's index is its symbol.
    pub fn unigrams(count: usize) -> Level {
        Level { symbols: collected(0..count as u32).into(), starts: vec![0, count as u32].into() }
    }

    /// From the `pair_key` of each n-gram's parent and symbol, in rising order.
    pub fn of_keys(keys: impl ExactSizeIterator<Item = u64>, parents: usize) -> Result<Level> {
        check_size(keys.len())?;
        let mut arrays = [Buffer::zeroed(keys.len())?, Buffer::zeroed(parents + 1)?];
        let [symbols, starts] = arrays.each_mut().map(|array| &mut array[..]);
        for (key, symbol) in keys.zip(symbols) {
            starts[(key >> 32) as usize + 1] += 1;
            *symbol = key as u32;
        }
        (1..=parents).for_each(|parent| starts[parent] += starts[parent - 1]);
        let [symbols, starts] = arrays.map(Into::into);
        Ok(Level { symbols, starts })
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        self.symbols.len()
    }

    #[inline(always)]
    pub fn children(&self, parent: usize) -> Range<usize> {
        self.starts[parent] as usize..self.starts[parent + 1] as usize
    }

    #[inline]
    pub fn child(&self, parent: usize, symbol: u32) -> Option<usize> {
        let children = self.children(parent);
        Some(children.start + position(&self.symbols[children], symbol)?)
    }

    /// Starts loading where a parent's children are.
    #[inline(always)]
    pub fn prefetch_parent(&self, parent: u32) {
        prefetch(self.starts.as_ptr().wrapping_add(parent as usize));
    }

    /// Starts loading the symbols that a search of this range reads first.
    #[inline(always)]
    pub fn prefetch_children(&self, children: &Range<usize>) {
        let (first, step) = (self.symbols.as_ptr().wrapping_add(children.start), children.len() / WAYS);
        (0..WAYS).for_each(|way| prefetch(first.wrapping_add(way * step)));
        prefetch(first.wrapping_add(children.len().saturating_sub(1)));
    }

    /// `descend` for a sentence's worth of nodes. These are too few to hide a binary search's many waits for memory
    /// behind each other, so each round narrows a range to an eighth.
    fn descend_few(&self, nodes: &mut [u32], symbols: &[u32]) {
        let (all, mut ranges, mut wide) = (&self.symbols[..], [const { 0..0 }; FEW], 0u64);
        for (at, &node) in nodes.iter().enumerate().filter(|&(_, &node)| node != NO_ID) {
            ranges[at] = self.children(node as usize);
            self.prefetch_children(&ranges[at]);
            wide |= u64::from(ranges[at].len() > WIDEST_SCANNED) << at;
        }
        while wide != 0 {
            for at in set_bits(std::mem::take(&mut wide), 0) {
                let (Range { start, end }, step) = (ranges[at].clone(), ranges[at].len() / WAYS);
                let passed = (1..WAYS).filter(|way| all[start + way * step] <= symbols[at]).count();
                let first = start + passed * step;
                ranges[at] = first..if passed == WAYS - 1 { end } else { first + step };
                self.prefetch_children(&ranges[at]);
                wide |= u64::from(ranges[at].len() > WIDEST_SCANNED) << at;
            }
        }
        dispatch!(simd::level(), simd => for ((node, range), &symbol) in nodes.iter_mut().zip(ranges).zip(symbols) {
            let found = match all[range.start..].first_chunk::<WIDEST_SCANNED>() {
                Some(window) => u32x16::load_array_ref(simd, window).simd_eq(symbol).to_bitmask().trailing_zeros() as usize,
                None => all[range.clone()].iter().position(|&other| other == symbol).unwrap_or(WIDEST_SCANNED),
            };
            *node = if found < range.len() { (range.start + found) as u32 } else { NO_ID };
        });
    }

    /// Replaces each of `nodes`, a parent or `NO_ID`, by its child with that symbol, or `NO_ID`.
    pub fn descend(&self, nodes: &mut [u32], symbols: &[u32]) {
        if nodes.len() <= FEW {
            return self.descend_few(nodes, symbols);
        }
        let (all, starts) = (&self.symbols[..], &self.starts[..]);
        let place = |node: u32| std::hint::select_unpredictable(node == NO_ID, 0, node as usize);
        // A block's searches go forward together, so that their waits for memory overlap.
        for block in blocks(nodes.len()) {
            let (mut ranges, mut open, symbols) = ([[0; 2]; 64], 0u64, &symbols[block.clone()]);
            for at in matching(0..block.len(), |at| nodes[block.start + at] != NO_ID) {
                let parent = std::mem::replace(&mut nodes[block.start + at], NO_ID) as usize;
                let (start, length) = (starts[parent], starts[parent + 1] - starts[parent]);
                prefetch(all.as_ptr().wrapping_add((start + length / 2) as usize));
                (ranges[at % 64], open) = ([start, length], open | u64::from(length > 0) << at);
            }
            nodes[block.end..]
                .iter()
                .take(64)
                .for_each(|&later| prefetch(starts.as_ptr().wrapping_add(place(later))));
            let nodes = &mut nodes[block];
            while open != 0 {
                for at in set_bits(std::mem::take(&mut open), 0) {
                    let ([start, length], symbol) = (ranges[at % 64], symbols[at]);
                    let middle = start + length / 2;
                    let found = all[middle as usize];
                    let start = std::hint::select_unpredictable(found < symbol, middle + 1, start);
                    let length = (length - u32::from(found < symbol)) / 2;
                    prefetch(all.as_ptr().wrapping_add((start + length / 2) as usize));
                    nodes[at] = std::hint::select_unpredictable(found == symbol, middle, NO_ID);
                    (ranges[at % 64], open) =
                        ([start, length], open | u64::from((length > 0) & (found != symbol)) << at);
                }
            }
        }
    }

    pub fn parent(&self, index: usize) -> usize {
        self.starts.partition_point(|&start| start as usize <= index) - 1
    }

    /// As `parent`, but quick if that is `guess` or soon after it, as when n-grams are taken in order.
    #[inline]
    pub fn parent_near(&self, index: usize, guess: usize) -> usize {
        const REACH: usize = 16;
        let starts = &self.starts[guess..self.starts.len().min(guess + REACH)];
        match starts.iter().position(|&start| start as usize > index) {
            Some(after @ 1..) => guess + after - 1,
            _ => self.parent(index),
        }
    }

    /// Each n-gram's parent, in order.
    pub fn parents(&self) -> impl Iterator<Item = usize> {
        (0..self.starts.len() - 1).flat_map(|parent| self.children(parent).map(move |_| parent))
    }

    /// Ranges of parents that are each worth a task, with their children.
    pub fn families(&self) -> Vec<(Range<usize>, Range<usize>)> {
        let with_children = |parents: Range<usize>| {
            let children = self.starts[parents.start] as usize..self.starts[parents.end] as usize;
            (parents, children)
        };
        row_ranges(&self.starts, NGRAMS_PER_TASK).into_iter().map(with_children).collect()
    }

    pub fn write_all<'a>(levels: &'a [Level], writer: &mut Writer<'a>) {
        writer.setting("order", &levels.len());
        for (level, length) in levels.iter().zip(1..).skip(1) {
            writer.array(&format!("{length}.symbols"), &level.symbols);
            writer.array(&format!("{length}.starts"), &level.starts);
        }
    }

    pub fn read_all(symbol_count: usize, reader: &Reader, job: &Job) -> Result<Vec<Level>> {
        let order: usize = reader.setting("order")?;
        reader.require((1..=super::MAX_ORDER).contains(&order), "a possible order")?;
        let mut levels = vec![Level::unigrams(symbol_count)];
        for length in 2..=order {
            let (symbols, starts): (Array<u32>, Array<u32>) =
                (reader.array(&format!("{length}.symbols"))?, reader.array(&format!("{length}.starts"))?);
            let mut consistent = starts.len() == levels[length - 2].size() + 1
                && (starts[0], starts[starts.len() - 1] as usize) == (0, symbols.len())
                && symbols.len() < NO_ID as usize;
            let mut last = 0;
            job.in_parts(&starts, |some| {
                let pairs = some.iter().zip(&some[1..]);
                consistent &= dispatch!(simd::level(), _ => pairs.fold(last <= some[0], |sorted, (a, b)| sorted & (a <= b)));
                last = some[some.len() - 1];
            })?;
            job.in_parts(&symbols, |some| {
                consistent &=
                    dispatch!(simd::level(), _ => some.iter().copied().max()) < Some(symbol_count as u32);
            })?;
            reader.require(consistent, "consistent n-gram arrays")?;
            levels.push(Level { symbols, starts });
        }
        Ok(levels)
    }
}
