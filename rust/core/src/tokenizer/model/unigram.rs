//! The unigram model (Kudo, 2018): of all ways to segment a piece into tokens, the most probable.

use std::ops::Range;

use super::trie::Trie;
use super::{Emit, Scratch, Vocabulary, no_token_for};
use crate::Result;
use crate::runtime::{Job, Random};
use crate::vocab::NO_ID;

/// How much less likely an unknown character is than the rarest token.
const UNKNOWN_PENALTY: f64 = 10.0;
/// SentencePiece starts its sum again from zero once it is this large.
const SCORE_RESET: f64 = 1e5;

pub struct UnigramOptions {
    /// Log-probabilities, by id.
    pub scores: Vec<f64>,
    pub lowest_score: f64,
    pub unknown: Option<u32>,
    pub byte_fallback: bool,
    /// SentencePiece sums a whole text's scores in `f32`, and its rounding decides between near-equal segmentations.
    pub as_sentencepiece: bool,
}

pub struct Unigram {
    pub options: UnigramOptions,
    trie: Trie,
}

/// The best way to segment the text up to a position, by its last token.
#[derive(Clone, Copy)]
pub struct Path {
    score: f64,
    length: u32,
    id: u32,
}

const UNREACHED: Path = Path { score: f64::NEG_INFINITY, length: 0, id: NO_ID };

impl Unigram {
    pub fn new(vocabulary: &Vocabulary, options: UnigramOptions) -> Unigram {
        Unigram { trie: Trie::new(vocabulary.for_text()), options }
    }

    /// Visits the length, id and score of each token that `rest` starts with. `NO_ID` is an unknown character.
    #[inline(always)]
    fn each_edge(&self, rest: &str, first: char, mut visit: impl FnMut(usize, u32, f64)) {
        let mut is_known = false;
        self.trie.each_prefix(Trie::ROOT, rest.as_bytes(), |length, id| {
            is_known |= length == first.len_utf8();
            visit(length, id, self.options.scores[id as usize]);
        });
        if !is_known {
            visit(first.len_utf8(), NO_ID, self.rounded(self.options.lowest_score - UNKNOWN_PENALTY));
        }
    }

    #[inline(always)]
    fn rounded(&self, score: f64) -> f64 {
        if self.options.as_sentencepiece { f64::from(score as f32) } else { score }
    }

    /// Viterbi's algorithm. Of equally probable segmentations, the one with the longer last token wins.
    pub fn encode(
        &self,
        vocabulary: &Vocabulary,
        piece: &str,
        scratch: &mut Scratch,
        out: &mut impl Emit,
        job: &Job,
    ) -> Result<()> {
        let paths = &mut scratch.paths;
        paths.clear();
        paths.resize(piece.len() + 1, UNREACHED);
        paths[0].score = 0.0;
        let mut farthest = 0;
        for (number, (at, first)) in piece.char_indices().enumerate() {
            job.check_at(number)?;
            let mut before = paths[at].score;
            if self.options.as_sentencepiece && before.abs() > SCORE_RESET {
                paths[at..=farthest]
                    .iter_mut()
                    .for_each(|path| path.score = self.rounded(path.score - before));
                before = 0.0;
            }
            self.each_edge(&piece[at..], first, |length, id, score| {
                farthest = farthest.max(at + length);
                let (path, score) = (&mut paths[at + length], self.rounded(before + score));
                if score > path.score || path.length == 0 {
                    *path = Path { score, length: length as u32, id };
                }
            });
        }
        self.emit(vocabulary, piece, scratch, out)
    }

    /// Draws a segmentation, in proportion to its probability to the power `alpha`.
    pub fn sample(
        &self,
        vocabulary: &Vocabulary,
        piece: &str,
        alpha: f64,
        random: &mut Random,
        out: &mut impl Emit,
        job: &Job,
    ) -> Result<()> {
        // Each position's score is the log of the total weight of the segmentations up to it, and its last token is
        // drawn from among theirs as they arrive.
        let mut scratch = Scratch { paths: vec![UNREACHED; piece.len() + 1], ..Scratch::default() };
        let paths = &mut scratch.paths;
        paths[0].score = 0.0;
        for (number, (at, first)) in piece.char_indices().enumerate() {
            job.check_at(number)?;
            let before = paths[at].score;
            self.each_edge(&piece[at..], first, |length, id, score| {
                let (path, weight) = (&mut paths[at + length], before + alpha * score);
                let total = path.score.max(weight) + (-(path.score - weight).abs()).exp().ln_1p();
                if path.length == 0 || f64::from(random.fraction()) < (weight - total).exp() {
                    (path.length, path.id) = (length as u32, id);
                }
                path.score = total;
            });
        }
        self.emit(vocabulary, piece, &mut scratch, out)
    }

    /// Follows the paths back from the end. A run of unknown characters is one token, or its bytes.
    fn emit(
        &self,
        vocabulary: &Vocabulary,
        piece: &str,
        scratch: &mut Scratch,
        out: &mut impl Emit,
    ) -> Result<()> {
        let Scratch { paths, ends, .. } = scratch;
        ends.clear();
        ends.extend(
            std::iter::successors(Some(piece.len()), |&end| Some(end - paths[end].length as usize))
                .take_while(|&end| end > 0),
        );
        let mut start = 0;
        while let Some(end) = ends.pop() {
            match paths[end].id {
                NO_ID if ends.last().is_some_and(|&next| paths[next].id == NO_ID) => continue,
                NO_ID => self.emit_unknown(vocabulary, piece, start..end, out)?,
                id => out.token(id, start..end),
            }
            start = end;
        }
        Ok(())
    }

    #[cold]
    fn emit_unknown(
        &self,
        vocabulary: &Vocabulary,
        piece: &str,
        span: Range<usize>,
        out: &mut impl Emit,
    ) -> Result<()> {
        let text = &piece[span.clone()];
        let whole = vocabulary.text_id(text).filter(|_| !self.options.as_sentencepiece);
        match (whole, vocabulary.byte_ids(text).filter(|_| self.options.byte_fallback)) {
            (None, Some(bytes)) => bytes.for_each(|id| out.token(id, span.clone())),
            _ => out.token(
                whole
                    .or(self.options.unknown)
                    .ok_or_else(|| no_token_for(text.chars().next().unwrap_or(' ')))?,
                span,
            ),
        }
        Ok(())
    }
}
