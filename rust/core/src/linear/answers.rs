//! What a caller wants to know of each text's scores. Keeping only that bounds the memory, whatever the classes.

use crate::runtime::{Best, Grow};

#[derive(Clone, Copy)]
pub enum Wanted {
    /// Every class's log-probability.
    Logs,
    /// The likeliest class.
    Best,
    /// The `most` likeliest classes. All but the first `fewest` need a probability of at least `threshold`.
    Top { most: usize, threshold: f64, fewest: usize },
}

#[derive(Default)]
pub struct Answers {
    pub classes: Vec<u32>,
    /// Log-probabilities for `Logs`, and probabilities for `Top`.
    pub values: Vec<f64>,
    /// For `Top`, how many classes each text has.
    pub lengths: Vec<u32>,
}

impl Answers {
    /// Takes one text's logits. They go through a softmax, or with `is_multilabel` each through a sigmoid.
    pub fn push(&mut self, logits: &mut [f64], wanted: Wanted, is_multilabel: bool) {
        match wanted {
            Wanted::Best => self.classes.grown_for(1).push(highest(logits) as u32),
            Wanted::Logs => {
                to_log_probabilities(logits, is_multilabel);
                self.values.grown_for(logits.len()).extend_from_slice(logits);
            }
            Wanted::Top { most, threshold, fewest } => {
                to_log_probabilities(logits, is_multilabel);
                let lowest = threshold.ln();
                let likely = logits.iter().filter(|&&log| log >= lowest).count();
                let mut best = Best::new(likely.max(fewest).min(most));
                logits.iter().zip(0..).for_each(|(&log, class)| best.offer(class, log));
                let best = best.finish();
                self.lengths.grown_for(1).push(best.len() as u32);
                self.classes.grown_for(best.len()).extend(best.iter().map(|&(class, _)| class));
                self.values.grown_for(best.len()).extend(best.iter().map(|(_, log)| log.exp()));
            }
        }
    }

    pub fn append(&mut self, later: Answers) {
        self.classes.grown_for(later.classes.len()).extend(later.classes);
        self.values.grown_for(later.values.len()).extend(later.values);
        self.lengths.grown_for(later.lengths.len()).extend(later.lengths);
    }
}

/// Of equal logits, the first.
fn highest(logits: &[f64]) -> usize {
    let most = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    logits.iter().position(|&logit| logit == most).unwrap_or(0)
}

fn to_log_probabilities(logits: &mut [f64], is_multilabel: bool) {
    if is_multilabel {
        logits.iter_mut().for_each(|logit| *logit = logit.min(0.0) - (-logit.abs()).exp().ln_1p());
        return;
    }
    let most = logits[highest(logits)];
    let log_total = logits.iter().map(|logit| (logit - most).exp()).sum::<f64>().ln();
    logits.iter_mut().for_each(|logit| *logit = *logit - most - log_total);
}
