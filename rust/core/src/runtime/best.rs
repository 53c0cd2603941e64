//! The highest few of many scores.

pub trait Score: Copy + PartialOrd {
    const LOWEST: Self;
}

impl Score for f32 {
    const LOWEST: f32 = f32::NEG_INFINITY;
}

impl Score for f64 {
    const LOWEST: f64 = f64::NEG_INFINITY;
}

impl Score for u64 {
    const LOWEST: u64 = 0;
}

/// Of equal scores, the one that was offered first wins. NaN and minus infinity never do.
pub struct Best<S, Id = u32> {
    count: usize,
    kept: Vec<(Id, S)>,
    threshold: S,
}

impl<S: Score, Id: Copy> Best<S, Id> {
    pub fn new(count: usize) -> Self {
        Best { count, kept: Vec::new(), threshold: S::LOWEST }
    }

    /// A score must be above this to be kept.
    #[inline(always)]
    pub fn threshold(&self) -> S {
        self.threshold
    }

    #[inline(always)]
    pub fn offer(&mut self, id: Id, score: S) {
        if score > self.threshold {
            self.keep(id, score);
        }
    }

    fn keep(&mut self, id: Id, score: S) {
        /// Up to this many, keeping them in order is cheap, and raises the threshold soonest.
        const FEW: usize = 64;
        if self.count <= FEW {
            self.kept.insert(self.kept.partition_point(|&(_, other)| other >= score), (id, score));
            self.trim();
        } else {
            self.kept.push((id, score));
            if self.kept.len() / 2 >= self.count {
                self.sort();
            }
        }
    }

    fn sort(&mut self) {
        self.kept.sort_by(|a, b| b.1.partial_cmp(&a.1).expect("NaN is never kept"));
        self.trim();
    }

    fn trim(&mut self) {
        self.kept.truncate(self.count);
        if let Some(&(_, last)) = self.kept.last().filter(|_| self.kept.len() == self.count) {
            self.threshold = last;
        }
    }

    /// The kept ids and scores, the highest first.
    pub fn finish(mut self) -> Vec<(Id, S)> {
        self.sort();
        self.kept
    }
}
