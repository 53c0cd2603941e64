//! N-gram language models: estimating, scoring and generating.

mod estimate;
mod evidence;
pub mod formats;
mod generate;
mod kneser_ney;
mod mix;
mod model;
mod next;
mod probing;
mod prune;
mod sample;
mod score;
mod scorer;
mod spacing;
mod sums;
mod sweep;

pub use estimate::Options;
pub use generate::{Generation, Guide};
pub use model::{Context, LanguageModel, Smoothing};
pub use probing::ProbingModel;
pub use score::{Markers, Totals};
pub use scorer::Scorer;
