//! A batch as matrices, with a row for each text.

use crate::Result;
use crate::runtime::{Job, filled};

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
    pub fn apply(&self, ids: &[u32], offsets: &[i64], type_ids: &[u32], job: &Job) -> Result<[Vec<i64>; 3]> {
        let width = self.width(offsets);
        let size = (offsets.len() - 1).saturating_mul(width);
        let mut matrices = [self.id, 0, self.type_id].map(|filler| filled(filler, size));
        for (row, bounds) in offsets.windows(2).enumerate() {
            let span = bounds[0] as usize..bounds[1] as usize;
            let start = row * width + if self.on_left { width - span.len() } else { 0 };
            let [padded_ids, mask, padded_type_ids] =
                matrices.each_mut().map(|matrix| &mut matrix[start..start + span.len()]);
            mask.fill(1);
            for (padded, values) in [(padded_ids, ids), (padded_type_ids, type_ids)] {
                padded
                    .iter_mut()
                    .zip(&values[span.clone()])
                    .for_each(|(place, &value)| *place = value.into());
            }
            if row % 256 == 255 {
                job.check()?;
            }
        }
        Ok(matrices)
    }
}
