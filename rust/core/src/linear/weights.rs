//! A table of weights in which each feature's row is dense or sparse, whichever is shorter.

use crate::Result;
use crate::runtime::{Job, collected, zeroed};
use crate::simd::prefetch;
use crate::store::{Array, Reader, Writer};

pub(super) struct Weights {
    starts: Array<u64>,
    /// A row as long as there are classes has the bits of each one's weight. A shorter row has pairs of a class and
    /// such bits.
    cells: Array<u32>,
}

impl Weights {
    /// `entries` are a feature, a class and a weight.
    pub fn of(
        entries: impl Iterator<Item = (u32, u32, f32)> + Clone,
        features: usize,
        classes: usize,
        job: &Job,
    ) -> Result<Weights> {
        let mut starts: Vec<u64> = zeroed(features + 1);
        entries.clone().for_each(|(feature, ..)| starts[feature as usize + 1] += 2);
        for feature in 0..features {
            starts[feature + 1] = starts[feature] + starts[feature + 1].min(classes as u64);
        }
        let mut cells: Vec<u32> = zeroed(starts[features] as usize);
        let mut next_free = collected(starts.iter().map(|&start| start as usize));
        for (step, (feature, class, weight)) in entries.enumerate() {
            job.check_at(step)?;
            let (feature, place) = (feature as usize, &mut next_free[feature as usize]);
            if starts[feature + 1] - starts[feature] == classes as u64 {
                cells[*place + class as usize] = weight.to_bits();
            } else {
                cells[*place..*place + 2].copy_from_slice(&[class, weight.to_bits()]);
                *place += 2;
            }
        }
        Ok(Weights { starts: starts.into(), cells: cells.into() })
    }

    #[inline(always)]
    fn row(&self, feature: usize) -> &[u32] {
        &self.cells[self.starts[feature] as usize..self.starts[feature + 1] as usize]
    }

    #[inline(always)]
    pub fn prefetch(&self, feature: usize) {
        prefetch(self.cells.as_ptr().wrapping_add(self.starts[feature] as usize));
    }

    /// Adds a multiple of the feature's weights to `scores`, which has one for each class.
    #[inline(always)]
    pub fn add_to(&self, scores: &mut [f32], feature: usize, multiple: f32) {
        let row = self.row(feature);
        if row.len() == scores.len() {
            scores.iter_mut().zip(row).for_each(|(score, &bits)| *score += multiple * f32::from_bits(bits));
        } else {
            for &[class, bits] in row.as_chunks().0 {
                scores[class as usize] += multiple * f32::from_bits(bits);
            }
        }
    }

    pub fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        writer.array("weights.starts", &self.starts);
        writer.array("weights.cells", &self.cells);
    }

    pub fn read(reader: &Reader, features: usize, classes: usize, job: &Job) -> Result<Weights> {
        let weights =
            Weights { starts: reader.array("weights.starts")?, cells: reader.array("weights.cells")? };
        let Weights { starts, cells } = &weights;
        let has_rows =
            starts.len() == features + 1 && starts.is_sorted() && starts[features] == cells.len() as u64;
        reader.require(has_rows, "a row of weights for each feature")?;
        for feature in 0..features {
            let row = weights.row(feature);
            let is_sound =
                row.len() == classes || row.iter().step_by(2).all(|&class| (class as usize) < classes);
            reader.require(is_sound, "weights that fit its classes")?;
            job.check_at(feature)?;
        }
        Ok(weights)
    }
}
