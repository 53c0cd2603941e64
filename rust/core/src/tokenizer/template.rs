//! The special tokens that go around one text or a pair, and the truncation that leaves room for them.

use std::ops::Range;

use serde::Deserialize;

use super::preprocess::Span;
use super::spans::Place;
use crate::{Result, ensure};

#[derive(Clone, Copy, PartialEq)]
pub enum Item {
    /// The first text, or the second.
    Text(usize),
    Token(u32),
}

pub struct Template {
    /// Each item with its type id. A single text occurs once.
    pub single: Vec<(Item, u32)>,
    pub pair: Vec<(Item, u32)>,
    /// For each time that spaces are trimmed from offsets, whether a first space stays.
    pub trims: Vec<bool>,
}

impl Default for Template {
    fn default() -> Self {
        Template {
            single: vec![(Item::Text(0), 0)],
            pair: vec![(Item::Text(0), 0), (Item::Text(1), 1)],
            trims: vec![],
        }
    }
}

#[derive(Clone, Copy, PartialEq, Default, Deserialize)]
pub enum Strategy {
    #[default]
    LongestFirst,
    OnlyFirst,
    OnlySecond,
}

/// How texts become one sequence.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Layout {
    pub add_special_tokens: bool,
    /// Counts the template's tokens too.
    pub max_length: Option<usize>,
    pub strategy: Strategy,
    pub truncate_left: bool,
    /// If given, what is truncated goes on in further sequences, each of which repeats this many tokens.
    pub stride: Option<usize>,
}

/// What comes next in a sequence: a token of the template, some tokens of the first or the second text, or its end.
pub enum Part {
    Token(u32),
    Text(usize, Range<usize>),
    End,
}

impl Template {
    /// The ids before and after a single text.
    pub fn around(&self) -> [Vec<u32>; 2] {
        let mut sides = self.single.split(|(item, _)| *item == Item::Text(0));
        let token = |(item, _): &(Item, u32)| if let Item::Token(id) = item { Some(*id) } else { None };
        [(); 2].map(|()| sides.next().unwrap_or(&[]).iter().filter_map(token).collect())
    }

    fn items(&self, is_pair: bool, layout: Layout) -> impl Iterator<Item = (Item, u32)> {
        let items = if is_pair { &self.pair } else { &self.single };
        items
            .iter()
            .copied()
            .filter(move |(item, _)| layout.add_special_tokens || matches!(item, Item::Text(_)))
    }

    /// Visits the parts of each sequence for texts of these lengths, each with its type id. Only with a stride can
    /// there be several sequences.
    #[inline]
    pub fn lay_out(
        &self,
        first: usize,
        second: Option<usize>,
        layout: Layout,
        mut visit: impl FnMut(Part, u32) -> Result<()>,
    ) -> Result<()> {
        let items = || self.items(second.is_some(), layout);
        let lengths = [first, second.unwrap_or(0)];
        let mut kept = lengths;
        if let Some(max_length) = layout.max_length {
            let added = items().filter(|(item, _)| matches!(item, Item::Token(_))).count();
            ensure!(
                max_length >= added,
                Input,
                "max_length={max_length} leaves no room for the template's {added} tokens"
            );
            let has_second = second.is_some() || layout.strategy != Strategy::OnlySecond;
            ensure!(
                has_second || first <= max_length - added,
                Input,
                "truncation='only_second' needs a pair"
            );
            kept = shares(lengths, max_length - added, layout.strategy)?;
        }
        let windows =
            [Windows::new(lengths[0], kept[0], layout)?, Windows::new(lengths[1], kept[1], layout)?];
        let mut sequence = |numbers: [usize; 2]| {
            for (item, type_id) in items() {
                let part = match item {
                    Item::Token(id) => Part::Token(id),
                    Item::Text(which) => Part::Text(which, windows[which].get(numbers[which])),
                };
                visit(part, type_id)?;
            }
            visit(Part::End, 0)
        };
        // Every window of one text meets every window of the other, in tokenizers' order.
        sequence([0, 0])?;
        for first in 1..windows[0].count {
            (0..windows[1].count).try_for_each(|second| sequence([first, second]))?;
        }
        (1..windows[1].count).try_for_each(|second| sequence([0, second]))
    }

    /// A token's span without the spaces that this template trims. `is_first` among its text's tokens in a sequence.
    #[inline]
    pub fn span(&self, place: &Place, is_first: bool) -> Span {
        let Place { span: (mut start, mut end), spaces, .. } = *place;
        let [leading, trailing] = spaces.map(u32::from);
        for &keeps_prefix_space in &self.trims {
            if !(keeps_prefix_space && leading == 1 && (is_first || start == 0)) {
                start = (start + leading).min(end);
            }
            end = end.checked_sub(trailing).map_or(end, |trimmed| trimmed.max(start));
        }
        (start, end)
    }
}

/// The runs of a text's tokens that go into sequences. For 10 tokens, a size of 4 and a stride of 1, they are
/// 0..4, 3..7 and 6..10.
struct Windows {
    length: usize,
    size: usize,
    step: usize,
    count: usize,
    from_end: bool,
}

impl Windows {
    #[inline]
    fn new(length: usize, size: usize, layout: Layout) -> Result<Windows> {
        let one = Windows { length, size, step: 0, count: 1, from_end: layout.truncate_left };
        let Some(stride) = layout.stride.filter(|_| size < length) else { return Ok(one) };
        ensure!(
            stride < size,
            Input,
            "stride={stride} must be less than the {size} tokens that max_length leaves for the truncated text"
        );
        let step = size - stride;
        Ok(Windows { step, count: 1 + (length - size).div_ceil(step), ..one })
    }

    #[inline]
    fn get(&self, number: usize) -> Range<usize> {
        let start = number * self.step;
        let end = self.length.min(start + self.size);
        if self.from_end { self.length - end..self.length - start } else { start..end }
    }
}

/// How many tokens of each text stay, as tokenizers decides it.
fn shares([first, second]: [usize; 2], room: usize, strategy: Strategy) -> Result<[usize; 2]> {
    if first + second <= room {
        return Ok([first, second]);
    }
    let (shorter, spared) =
        (first.min(second).min(room / 2), if strategy == Strategy::OnlyFirst { second } else { first });
    ensure!(
        strategy == Strategy::LongestFirst || spared < room,
        Input,
        "the text that may not be truncated has {spared} tokens, where max_length leaves {room} for both"
    );
    Ok(match strategy {
        Strategy::LongestFirst if first > second => [room - shorter, shorter],
        Strategy::LongestFirst => [shorter, room - shorter],
        Strategy::OnlyFirst => [room - second, second],
        Strategy::OnlySecond => [first, room - first],
    })
}
