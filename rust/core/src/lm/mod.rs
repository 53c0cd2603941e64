//! N-gram language models: estimating, scoring and generating.

mod estimate;
mod evidence;
pub mod formats;
mod generate;
mod kneser_ney;
mod model;
mod next;
mod prune;
mod sample;
mod score;
mod spacing;
mod sums;
mod sweep;

pub use estimate::Options;
pub use generate::{Generation, Guide};
pub use model::{Context, LanguageModel, Smoothing};
pub use score::{Markers, Totals};
pub use spacing::continue_text;
