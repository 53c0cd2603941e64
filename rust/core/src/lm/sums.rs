//! The running sums that sampling keeps from call to call.

use std::ops::Range;

use foldhash::HashMap;

/// Where a layer's running sums are, the log10 of what they are relative to, and the last of them.
pub(super) type Summed = (Range<usize>, f32, f64);

#[derive(Default)]
pub(super) struct Tables {
    pub sharpness: f32,
    pub sums: Vec<f64>,
    pub known: HashMap<(usize, usize, bool), Summed>,
}
