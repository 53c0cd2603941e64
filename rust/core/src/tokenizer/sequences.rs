//! Encoded texts to the sequences that a model reads: paired, truncated, and with the template's tokens.

use super::Tokenizer;
use super::preprocess::Span;
use super::spans::{Located, Place};
use super::template::{Layout, Part};
use crate::runtime::{Grow, Job, with_capacity};
use crate::{Result, ensure};

/// Sequence `i` has the ids `ids[offsets[i]..offsets[i + 1]]`.
pub struct Sequences {
    pub ids: Vec<u32>,
    pub offsets: Vec<i64>,
    /// It ends after the last that is not 0, so for single texts it is mostly empty.
    pub type_ids: Vec<u32>,
    pub alignment: Option<Alignment>,
    /// For each sequence, the number of its text.
    pub sources: Vec<i64>,
}

/// An item for each id. A template's token has `[0, 0]`, -1 and -1.
pub struct Alignment {
    pub spans: Vec<[i32; 2]>,
    pub word_ids: Vec<i32>,
    /// 0 for the first text of a pair, 1 for the second.
    pub sequence_ids: Vec<i8>,
}

impl Alignment {
    fn add_template_token(&mut self) {
        self.spans.grown_for(1).push([0, 0]);
        self.word_ids.grown_for(1).push(-1);
        self.sequence_ids.grown_for(1).push(-1);
    }

    fn add_text(&mut self, which: usize, places: &[Place], spans: impl Iterator<Item = Span>) {
        self.spans.grown_for(places.len()).extend(spans.map(|(start, end)| [start as i32, end as i32]));
        self.word_ids.grown_for(places.len()).extend(places.iter().map(|place| place.word as i32));
        self.sequence_ids.grown_for(places.len()).resize(self.word_ids.len(), which as i8);
    }
}

/// One text's tokens, without the template's.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub ids: &'a [u32],
    /// Empty unless the text was aligned.
    pub places: &'a [Place],
}

impl Tokenizer {
    /// For `aligned`, the rows must have their places.
    pub fn assemble(
        &self,
        firsts: &[Row<'_>],
        seconds: Option<&[Row<'_>]>,
        layout: Layout,
        aligned: bool,
        job: &Job,
    ) -> Result<Sequences> {
        let count = firsts.len();
        let pairs = seconds.map_or(count, <[Row<'_>]>::len);
        ensure!(pairs == count, Input, "there are {count} texts but {pairs} in pairs; give one for each");
        // Growing would cost more than the copying does.
        let all_tokens: usize =
            firsts.iter().chain(seconds.unwrap_or(&[])).map(|row| row.ids.len() + 4).sum();
        let longest = layout.max_length.filter(|_| layout.stride.is_none()).unwrap_or(usize::MAX);
        let room = all_tokens.min(longest.saturating_mul(count));
        let mut all = Sequences {
            ids: with_capacity(room),
            offsets: with_capacity(count + 1),
            type_ids: Vec::new(),
            alignment: aligned.then(|| Alignment {
                spans: with_capacity(room),
                word_ids: with_capacity(room),
                sequence_ids: with_capacity(room),
            }),
            sources: with_capacity(count),
        };
        all.offsets.push(0);
        for (row, &first) in firsts.iter().enumerate() {
            let second = seconds.map(|seconds| seconds[row]);
            let texts = [first, second.unwrap_or(first)];
            self.template.lay_out(
                first.ids.len(),
                second.map(|second| second.ids.len()),
                layout,
                |part, type_id| {
                    let start = all.ids.len();
                    match part {
                        Part::Token(id) => {
                            all.ids.grown_for(1).push(id);
                            all.alignment.iter_mut().for_each(Alignment::add_template_token);
                        }
                        Part::Text(which, kept) => {
                            all.ids.grown_for(kept.len()).extend_from_slice(&texts[which].ids[kept.clone()]);
                            if let Some(alignment) = &mut all.alignment {
                                let places = &texts[which].places[kept];
                                alignment.add_text(which, places, self.spans(places));
                            }
                        }
                        Part::End => {
                            all.offsets.grown_for(1).push(all.ids.len() as i64);
                            all.sources.grown_for(1).push(row as i64);
                            job.check_at(all.sources.len())?;
                        }
                    }
                    if type_id != 0 {
                        let missing = all.ids.len() - all.type_ids.len();
                        all.type_ids.grown_for(missing).resize(start, 0);
                        all.type_ids.resize(all.ids.len(), type_id);
                    }
                    Ok(())
                },
            )?;
        }
        Ok(all)
    }

    fn spans(&self, places: &[Place]) -> impl Iterator<Item = Span> {
        places.iter().enumerate().map(|(index, place)| self.template.span(place, index == 0))
    }

    /// The ids of one text or pair.
    pub fn assemble_ids(&self, first: &[u32], second: Option<&[u32]>, layout: Layout) -> Result<Vec<u32>> {
        let mut ids = Vec::with_capacity(first.len() + 4);
        self.template.lay_out(first.len(), second.map(<[u32]>::len), layout, |part, _| {
            match part {
                Part::Token(id) => ids.push(id),
                Part::Text(which, kept) => {
                    ids.extend_from_slice(&[first, second.unwrap_or(&[])][which][kept])
                }
                Part::End => {}
            }
            Ok(())
        })?;
        Ok(ids)
    }

    /// The spans of one text or pair.
    pub fn assemble_spans(
        &self,
        first: &Located,
        second: Option<&Located>,
        layout: Layout,
    ) -> Result<Vec<Span>> {
        let (texts, mut spans) = ([first, second.unwrap_or(first)], Vec::with_capacity(first.ids.len() + 4));
        self.template.lay_out(
            first.ids.len(),
            second.map(|second| second.ids.len()),
            layout,
            |part, _| {
                match part {
                    Part::Token(_) => spans.push((0, 0)),
                    Part::Text(which, kept) => spans.extend(self.spans(&texts[which].places[kept])),
                    Part::End => {}
                }
                Ok(())
            },
        )?;
        Ok(spans)
    }
}
