//! What the quality and repetition rules of Gopher (Rae et al., 2021, appendix A) measure. Python has the thresholds.

mod measures;
mod repetition;
mod tokens;

pub use measures::gopher_measures;
