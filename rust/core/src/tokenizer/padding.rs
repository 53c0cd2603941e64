//! A batch as matrices, with a row for each text.

use super::Sequences;
use crate::Result;
use crate::runtime::{Job, filled, zeroed};

pub struct Padding {
    pub least_width: usize,
    /// The width is rounded up to a multiple of this.
    pub multiple: usize,
    pub id: i64,
    pub type_id: i64,
    pub on_left: bool,
}

impl Padding {
    pub fn width(&self, offsets: &[i64]) -> usize {
        let longest = offsets.windows(2).map(|bounds| (bounds[1] - bounds[0]) as usize).max();
        longest.unwrap_or(0).max(self.least_width).next_multiple_of(self.multiple)
    }

    /// The ids, the attention mask and the type ids, each a row after a row.
    pub fn apply(&self, batch: &Sequences, job: &Job) -> Result<[Vec<i64>; 3]> {
        let Sequences { ids, offsets, type_ids, .. } = batch;
        let width = self.width(offsets);
        let size = (offsets.len() - 1).saturating_mul(width);
        let full_of = |filler| if filler == 0 { zeroed(size) } else { filled(filler, size) };
        let mut matrices = [self.id, 0, self.type_id].map(full_of);
        for (row, bounds) in offsets.windows(2).enumerate() {
            let span = bounds[0] as usize..bounds[1] as usize;
            let start = row * width + if self.on_left { width - span.len() } else { 0 };
            let [padded_ids, mask, padded_type_ids] =
                matrices.each_mut().map(|matrix| &mut matrix[start..start + span.len()]);
            mask.fill(1);
            widen(&ids[span.clone()], padded_ids);
            if self.type_id != 0 {
                padded_type_ids.fill(0);
            }
            widen(type_ids.get(span.start..).unwrap_or(&[]), padded_type_ids);
            if row % 256 == 255 {
                job.check()?;
            }
        }
        Ok(matrices)
    }
}

#[inline]
fn widen(values: &[u32], places: &mut [i64]) {
    places.iter_mut().zip(values).for_each(|(place, &value)| *place = value.into());
}
