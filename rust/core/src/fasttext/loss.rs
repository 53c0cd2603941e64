//! From a hidden vector to the labels' probabilities, as each of fastText's losses has it.

use fearless_simd::dispatch;

use super::header::Loss;
use crate::runtime::{Best, Grow, collected, with_capacity};
use crate::simd;
use crate::store::Array;

/// fastText adds this to a probability before it takes the logarithm, and never takes it off again.
const SMOOTHING: f32 = 1e-5;

impl Loss {
    /// Whether the probability is a step function of the score. A score's last bit can then move it by 0.008.
    pub fn has_steps(self) -> bool {
        matches!(self, Loss::NegativeSampling | Loss::OneVsAll)
    }
}

/// The output side of a model.
pub(super) struct OutputLayer {
    pub loss: Loss,
    /// A row for each label, or for each inner node of the tree. Its score is multiplied by its norm.
    pub weights: Array<f32>,
    pub norms: Array<f32>,
    layout: Layout,
}

enum Layout {
    /// The weights transposed, so that all labels are scored side by side.
    Flat(Vec<f32>),
    /// The two children of each inner node. The labels are numbered first, then the inner nodes, and the root last.
    Tree(Vec<[u32; 2]>),
}

/// One thread's scratch space.
#[derive(Default)]
pub(super) struct Scratch {
    scores: Vec<f32>,
    /// Nodes still to be visited, with the probability of reaching each.
    stack: Vec<(u32, f64)>,
}

impl OutputLayer {
    pub fn new(loss: Loss, weights: Array<f32>, norms: Array<f32>, label_counts: &[u64]) -> OutputLayer {
        let (labels, dimension) = (norms.len(), weights.len() / norms.len());
        let layout = match loss {
            Loss::HierarchicalSoftmax => Layout::Tree(huffman_tree(label_counts)),
            _ => Layout::Flat(collected(
                (0..weights.len()).map(|at| weights[at % labels * dimension + at / labels]),
            )),
        };
        OutputLayer { loss, weights, norms, layout }
    }

    /// The `k` likeliest labels whose probability is at least `threshold`, the likeliest first.
    pub fn top(&self, hidden: &[f32], k: usize, threshold: f64, scratch: &mut Scratch) -> Vec<(u32, f32)> {
        let mut best = Best::new(k);
        self.visit_labels(hidden, scratch, |label, probability| {
            if f64::from(probability) >= threshold {
                best.offer(label, probability);
            }
            best.threshold().max(threshold as f32)
        });
        best.finish()
    }

    /// Shows `visit` the labels with their probabilities. It answers with a probability, and labels below that may be
    /// left out from then on.
    pub fn visit_labels(
        &self,
        hidden: &[f32],
        scratch: &mut Scratch,
        mut visit: impl FnMut(u32, f32) -> f32,
    ) {
        match &self.layout {
            Layout::Flat(transposed) => {
                self.flat_probabilities(transposed, hidden, &mut scratch.scores);
                // Backwards, since fastText prefers the last of equally likely labels.
                for (label, probability) in scratch.scores.iter().enumerate().rev() {
                    visit(label as u32, probability + SMOOTHING);
                }
            }
            Layout::Tree(children) => self.descend(children, hidden, &mut scratch.stack, visit),
        }
    }

    fn flat_probabilities(&self, transposed: &[f32], hidden: &[f32], scores: &mut Vec<f32>) {
        let labels = self.norms.len();
        scores.clear();
        scores.grown_for(labels).resize(labels, 0.0);
        // Each score is summed in order and without fused multiplication, as fastText's portable builds do.
        dispatch!(simd::level(), _ => {
            for (value, weights) in hidden.iter().zip(transposed.chunks(labels)) {
                scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += value * weight);
            }
            scores.iter_mut().zip(self.norms.iter()).for_each(|(score, norm)| *score *= norm);
        });
        if self.loss.has_steps() {
            scores.iter_mut().for_each(|score| *score = stepped_sigmoid(*score));
        } else {
            softmax(scores);
        }
    }

    /// A label's probability is the product of the choices on its path, so a node's bounds those of all below it.
    fn descend(
        &self,
        children: &[[u32; 2]],
        hidden: &[f32],
        stack: &mut Vec<(u32, f64)>,
        mut visit: impl FnMut(u32, f32) -> f32,
    ) {
        let (labels, root) = (self.norms.len(), 2 * children.len() as u32);
        let mut lowest_wanted = 0.0;
        stack.push((root, 1.0));
        dispatch!(simd::level(), simd => while let Some((node, reached)) = stack.pop() {
            if (reached as f32) < lowest_wanted {
                continue;
            }
            let Some(inner) = (node as usize).checked_sub(labels) else {
                lowest_wanted = visit(node, reached as f32);
                continue;
            };
            let weights = &self.weights[inner * hidden.len()..][..hidden.len()];
            let rightward = sigmoid(simd::dot(simd, weights, hidden) * self.norms[inner]);
            let left = (children[inner][0], reached * f64::from(1.0 - rightward + SMOOTHING));
            let right = (children[inner][1], reached * f64::from(rightward + SMOOTHING));
            // Visiting the likelier child first lets most of the tree be left out.
            stack.extend(if rightward < 0.5 { [right, left] } else { [left, right] });
        });
    }
}

fn sigmoid(score: f32) -> f32 {
    1.0 / (1.0 + (-score).exp())
}

/// fastText looks the sigmoid up in a table of 512 steps from -8 to 8.
fn stepped_sigmoid(score: f32) -> f32 {
    match score {
        ..-8.0 => 0.0,
        -8.0..=8.0 => sigmoid(((score + 8.0) * 32.0) as u32 as f32 / 32.0 - 8.0),
        _ => 1.0,
    }
}

fn softmax(scores: &mut [f32]) {
    let highest = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    scores.iter_mut().for_each(|score| *score = (*score - highest).exp());
    let total: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}

/// The file does not hold the tree, so it is built again just as in training: the labels are in order of falling
/// count, and of a label and an inner node of equal counts, the node is taken first.
fn huffman_tree(label_counts: &[u64]) -> Vec<[u32; 2]> {
    let labels = label_counts.len();
    let mut counts = with_capacity(2 * labels);
    counts.extend_from_slice(label_counts);
    let (mut leaves, mut next_inner) = ((0..labels).rev().peekable(), labels);
    collected((1..labels).map(|_| {
        let children = [(); 2].map(|()| {
            let is_rarer = |&leaf: &usize| counts.get(next_inner).is_none_or(|&inner| counts[leaf] < inner);
            leaves.next_if(is_rarer).unwrap_or_else(|| {
                next_inner += 1;
                next_inner - 1
            })
        });
        counts.push(counts[children[0]].saturating_add(counts[children[1]]));
        children.map(|child| child as u32)
    }))
}
