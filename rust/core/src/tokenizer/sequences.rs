//! Encoded texts to the sequences that a model reads: paired, truncated, and with the template's tokens.

use std::ops::Range;

use super::preprocess::Span;
use super::spans::{Located, Place};
use super::template::{Layout, Part};
use super::{Encodings, Tokenizer};
use crate::runtime::{Grow, Job, with_capacity};
use crate::{Result, ensure};

/// Sequence `i` has the ids `ids[offsets[i]..offsets[i + 1]]`.
pub struct Sequences {
    pub ids: Vec<u32>,
    pub offsets: Vec<i64>,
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

impl Encodings {
    fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    fn row(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }
}

impl Tokenizer {
    /// The texts were encoded without the template; for `aligned`, by `align_all`.
    pub fn assemble(
        &self,
        firsts: &Encodings,
        seconds: Option<&Encodings>,
        layout: Layout,
        aligned: bool,
        job: &Job,
    ) -> Result<Sequences> {
        let count = firsts.count();
        let pairs = seconds.map_or(count, Encodings::count);
        ensure!(pairs == count, Input, "there are {count} texts but {pairs} in pairs; give one for each");
        // Growing would cost more than the copying does.
        let all_tokens = firsts.ids.len() + seconds.map_or(0, |seconds| seconds.ids.len()) + 4 * count;
        let longest = layout.max_length.filter(|_| layout.stride.is_none()).unwrap_or(usize::MAX);
        let room = all_tokens.min(longest.saturating_mul(count));
        let mut all = Sequences {
            ids: with_capacity(room),
            offsets: with_capacity(count + 1),
            type_ids: with_capacity(room),
            alignment: aligned.then(|| Alignment {
                spans: with_capacity(room),
                word_ids: with_capacity(room),
                sequence_ids: with_capacity(room),
            }),
            sources: with_capacity(count),
        };
        all.offsets.push(0);
        // Type ids are written a run at a time.
        let mut current_type = 0;
        let end_run = |all: &mut Sequences, type_id: u32| {
            let added = all.ids.len() - all.type_ids.len();
            all.type_ids.grown_for(added).resize(all.ids.len(), type_id);
        };
        let texts = [firsts, seconds.unwrap_or(firsts)];
        for row in 0..count {
            let rows = texts.map(|texts| texts.row(row));
            self.template.lay_out(
                rows[0].len(),
                seconds.map(|_| rows[1].len()),
                layout,
                |part, type_id| {
                    if type_id != current_type {
                        end_run(&mut all, std::mem::replace(&mut current_type, type_id));
                    }
                    match part {
                        Part::Token(id) => {
                            all.ids.grown_for(1).push(id);
                            all.alignment.iter_mut().for_each(Alignment::add_template_token);
                        }
                        Part::Text(which, kept) => {
                            let kept = rows[which].start + kept.start..rows[which].start + kept.end;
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
                    Ok(())
                },
            )?;
        }
        end_run(&mut all, current_type);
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
