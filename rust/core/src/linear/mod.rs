//! Classifiers that score a text by adding up weights.
//!
//! Naive Bayes needs `sums` and `tables`. The linear classifier makes `features` of texts, solves `blocks` of
//! classes in `training`, and keeps the `weights` in a `model`. Both turn their scores into `answers`.

mod answers;
mod bayes;
mod blocks;
mod examples;
mod features;
mod lanes;
mod model;
mod sums;
mod tables;
mod training;
mod weights;

pub use answers::{Answers, Wanted};
pub use bayes::BayesModel;
pub use examples::Labels;
pub use model::{Calibration, LinearModel};
pub use sums::{Table, class_sums};
pub use tables::{added_counts, log_odds, log_shares};
pub use training::{Options, Training};

/// Even long texts, or thousands of classes, take only milliseconds for this many.
const TEXTS_PER_CHECK: usize = 64;
