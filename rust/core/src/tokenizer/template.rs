//! The special tokens that go around one text or a pair, and the truncation that leaves room for them.

use std::ops::Range;

use serde::Deserialize;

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
}

/// What comes next in a sequence: a token of the template, or some tokens of the first or the second text.
pub enum Part {
    Token(u32),
    Text(usize, Range<usize>),
}

impl Template {
    /// The ids before and after a single text.
    pub fn around(&self) -> [Vec<u32>; 2] {
        let mut sides = self.single.split(|(item, _)| *item == Item::Text(0));
        let token = |(item, _): &(Item, u32)| if let Item::Token(id) = item { Some(*id) } else { None };
        [(); 2].map(|()| sides.next().unwrap_or(&[]).iter().filter_map(token).collect())
    }

    /// Visits the parts of the sequence for texts of these lengths, each with its type id.
    #[inline]
    pub fn lay_out(
        &self,
        first: usize,
        second: Option<usize>,
        layout: Layout,
        mut visit: impl FnMut(Part, u32),
    ) -> Result<()> {
        let items = if second.is_some() { &self.pair } else { &self.single };
        let items =
            || items.iter().filter(|(item, _)| layout.add_special_tokens || matches!(item, Item::Text(_)));
        let lengths = [first, second.unwrap_or(0)];
        let mut kept = lengths;
        if let Some(max_length) = layout.max_length {
            let added = items().filter(|(item, _)| matches!(item, Item::Token(_))).count();
            ensure!(
                max_length >= added,
                Input,
                "max_length={max_length} leaves no room for the template's {added} tokens"
            );
            kept = shares(lengths, max_length - added, layout.strategy)?;
        }
        for &(item, type_id) in items() {
            visit(
                match item {
                    Item::Token(id) => Part::Token(id),
                    Item::Text(which) if layout.truncate_left => {
                        Part::Text(which, lengths[which] - kept[which]..lengths[which])
                    }
                    Item::Text(which) => Part::Text(which, 0..kept[which]),
                },
                type_id,
            );
        }
        Ok(())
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
        "the text that may not be truncated already fills max_length"
    );
    Ok(match strategy {
        Strategy::LongestFirst if first > second => [room - shorter, shorter],
        Strategy::LongestFirst => [shorter, room - shorter],
        Strategy::OnlyFirst => [room - second, second],
        Strategy::OnlySecond => [first, room - first],
    })
}
