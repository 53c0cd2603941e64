//! Splits text into the pieces that BPE works on, as the published patterns do, without a regex engine.
//!
//! Bit algebra over 64 bytes at a time finds where pieces start in ordinary text, and flags the rare spots
//! where that may be wrong. Around those, a scalar reading of the pattern decides.

mod cl100k;
mod classes;
mod deepseek;
mod gpt2;
mod o200k;
mod prefixed;

use fearless_simd::{Simd, dispatch};

use self::classes::{ASCII, Cursor, LETTER, MARK, NUMBER, WHITESPACE, is_in, table};
use crate::simd::{self, AsciiSet, Positions};
use crate::text::{Block, CLASSES, ClassTable, Classifier, Padded, Pieces};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Split {
    Gpt2,
    /// As Llama 3 has it.
    Cl100k,
    /// As tiktoken has it: whitespace at the end of a text is one piece.
    Cl100kTiktoken,
    /// Qwen's, in which each digit is a piece.
    Cl100kDigits,
    /// Qwen 3.5's, which also keeps marks with their letters.
    Cl100kMarks,
    O200k,
    /// Mistral's: o200k's without contractions, and each digit is a piece.
    Tekken,
    DeepSeek,
}

impl Split {
    pub const ALL: [Split; 8] = {
        use Split::*;
        [Gpt2, Cl100k, Cl100kTiktoken, Cl100kDigits, Cl100kMarks, O200k, Tekken, DeepSeek]
    };

    pub fn name(self) -> &'static str {
        self.name_and_patterns().0
    }

    /// Each splits the pieces of the one before. They are in a spelling that Oniguruma and fancy-regex read alike.
    pub fn patterns(self) -> &'static [&'static str] {
        self.name_and_patterns().1
    }

    fn name_and_patterns(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Split::Gpt2 => ("gpt2", &[gpt2::PATTERN]),
            Split::Cl100k => ("cl100k", &[cl100k::PATTERN]),
            Split::Cl100kTiktoken => ("cl100k-tiktoken", &[cl100k::TIKTOKEN_PATTERN]),
            Split::Cl100kDigits => ("cl100k-digits", &[cl100k::DIGITS_PATTERN]),
            Split::Cl100kMarks => ("cl100k-marks", &[cl100k::MARKS_PATTERN]),
            Split::O200k => ("o200k", &[o200k::PATTERN]),
            Split::Tekken => ("tekken", &[o200k::TEKKEN_PATTERN]),
            Split::DeepSeek => ("deepseek", &deepseek::PATTERNS),
        }
    }

    /// The pattern, where one does it all.
    pub fn pattern(self) -> Option<&'static str> {
        if let [only] = self.patterns() { Some(only) } else { None }
    }

    /// The split whose patterns are the first of these.
    pub fn at_start_of(patterns: &[&str]) -> Option<Split> {
        // Some files hold CR and LF themselves where others have their escapes.
        let escaped = |pattern: &&str| pattern.replace("\r\n]", r"\r\n]").replace("[^\r\n", r"[^\r\n");
        let patterns: Vec<String> = patterns.iter().map(escaped).collect();
        let is_at_start = |own: &[&str]| patterns.get(..own.len()).is_some_and(|first| first == own);
        Split::ALL.into_iter().find(|split| is_at_start(split.patterns()))
    }

    /// Whether text may be split between these characters without changing a piece.
    pub fn is_safe_boundary(before: char, after: char) -> bool {
        let ends_word = !is_in(after, LETTER | NUMBER | MARK) && after != '\'';
        is_in(before, LETTER | NUMBER) && ends_word || after == ' ' && !is_in(before, WHITESPACE)
    }
}

/// What the algebra makes of one block.
struct Guess {
    starts: u64,
    /// Whether the last byte of the block before starts a piece after all.
    start_before: bool,
    /// Places from which on the starts may be wrong, until a true start is also a guessed one.
    doubts: u64,
}

/// One pattern. The value carries the algebra's state from block to block.
trait Grammar: Default {
    /// Whether whitespace at a text's end is one piece. The masks cannot see the end, so it is settled as a doubt.
    const JOINS_FINAL_WHITESPACE: bool = false;
    /// What `table` says of ASCII.
    const ASCII: [AsciiSet; CLASSES] = ASCII;

    fn table() -> &'static ClassTable {
        table()
    }

    fn guess<S: Simd>(&mut self, block: &Block<S>) -> Guess;

    /// The exact end of the piece that starts at the cursor.
    fn piece_end(cursor: Cursor<'_>) -> usize;
}

#[derive(Default)]
pub struct Splitter {
    text: Padded,
    /// A bit for each byte, and one for the end of the text.
    starts: Vec<u64>,
    doubts: Positions,
    bounds: Positions,
}

impl Splitter {
    fn dispatch<G: Grammar>(&mut self, text: &str) {
        dispatch!(simd::level(), simd => self.find_bounds::<G, _>(simd, text));
    }

    #[inline(always)]
    fn find_bounds<G: Grammar, S: Simd>(&mut self, simd: S, text: &str) {
        self.text.set(text);
        self.starts.clear();
        self.doubts.clear();
        let mut classifier = Classifier::new(&self.text, G::table());
        let mut grammar = G::default();
        while let Some(block) = classifier.next(simd, &G::ASCII) {
            let guess = grammar.guess(&block);
            if let Some(before) = self.starts.last_mut() {
                *before |= u64::from(guess.start_before) << 63;
            }
            self.starts.push(guess.starts & block.text & !block.continuation);
            if guess.doubts != 0 {
                self.doubts.push_bits(simd, block.start, guess.doubts & !block.continuation);
            }
        }
        self.starts[text.len() / 64] |= 1 << (text.len() % 64);
        if G::JOINS_FINAL_WHITESPACE && text.ends_with(|last| is_in(last, WHITESPACE)) {
            self.doubts.push(text.len() - 1);
        }
        if !self.doubts.is_empty() {
            settle_doubts::<G>(text, &mut self.starts, &self.doubts);
        }
        self.bounds.clear();
        for (index, &starts) in self.starts.iter().enumerate() {
            self.bounds.push_bits(simd, 64 * index, starts);
        }
    }

    pub fn scan(&mut self, split: Split, text: &str) -> Pieces<'_> {
        match split {
            Split::Gpt2 => self.dispatch::<gpt2::Gpt2>(text),
            Split::Cl100k => self.dispatch::<cl100k::Cl100k<3, false>>(text),
            Split::Cl100kTiktoken => self.dispatch::<cl100k::Cl100k<3, true>>(text),
            Split::Cl100kDigits => self.dispatch::<cl100k::Cl100k<1, false>>(text),
            Split::Cl100kMarks => self.dispatch::<cl100k::Cl100k<1, false, { LETTER | MARK }>>(text),
            Split::O200k => self.dispatch::<o200k::O200k<3, true>>(text),
            Split::Tekken => self.dispatch::<o200k::O200k<1, false>>(text),
            Split::DeepSeek => self.dispatch::<deepseek::DeepSeek>(text),
        }
        let bounds = &self.bounds;
        Pieces { bytes: self.text.with_padding(), starts: &bounds[..bounds.len() - 1], ends: &bounds[1..] }
    }
}

/// Reads the text exactly from the last sure start before each doubt, until the guess agrees again.
#[inline(never)]
fn settle_doubts<G: Grammar>(text: &str, starts: &mut [u64], doubts: &[u32]) {
    let is_start = |starts: &[u64], at: usize| starts[at / 64] >> (at % 64) & 1 == 1;
    let mut settled = 0;
    for doubt in doubts.iter().map(|&doubt| doubt as usize) {
        if doubt < settled {
            continue;
        }
        // A start within a run of whitespace depends on what follows, so it is not sure.
        let is_sure =
            |at: usize| is_start(starts, at) && !text[..at].ends_with(|last| is_in(last, WHITESPACE));
        let mut at = (settled..doubt).rev().find(|&at| is_sure(at)).unwrap_or(settled);
        loop {
            let end = G::piece_end(Cursor::new(text, at));
            (at + 1..end).for_each(|inside| starts[inside / 64] &= !(1 << (inside % 64)));
            at = end;
            if at > doubt && is_start(starts, at) {
                break;
            }
            starts[at / 64] |= 1 << (at % 64);
        }
        settled = at;
    }
}

#[cfg(test)]
mod tests {
    use fancy_regex::Regex;

    use super::*;
    use crate::runtime::Random;

    /// Every class in every width that it has, and what the patterns name.
    const FRAGMENTS: &[&str] = &[
        "a", "s", "ſ", "ll", "re", "T", "VE", "ż", "Ż", "ǅ", "𝐀", "中", "ʰ", "𠀀", "\u{301}", "ा", "1",
        "234", "٣", "５", "𝟗", " ", " ", "  ", "\t", "\n", "\r", "\u{A0}", "\u{3000}", "\u{85}", "'", "'",
        "/", ".", "«", "。", "🤗", "\0", "\u{1C}", "\u{200B}", "の", "・", "゛", "゜", "゠", "\u{3097}",
        "\u{3099}", "\u{3040}", "〇", "龦", "$",
    ];

    fn random_text(random: &mut Random) -> String {
        // A few fragments at a time give the runs and repeats that all of them together seldom would.
        let some: Vec<_> = (0..2 + random.below(9))
            .map(|_| FRAGMENTS[random.below(FRAGMENTS.len() as u32) as usize])
            .collect();
        (0..random.below(90)).map(|_| some[random.below(some.len() as u32) as usize]).collect()
    }

    fn pieces(split: Split, text: &str) -> Vec<String> {
        Splitter::default().scan(split, text).texts().map(str::to_owned).collect()
    }

    /// The matches, and the spans between them.
    fn isolated<'a>(regex: &Regex, text: &'a str) -> Vec<&'a str> {
        let edges = regex.find_iter(text).map(Result::unwrap).flat_map(|found| [found.start(), found.end()]);
        let mut bounds: Vec<usize> = [0].into_iter().chain(edges).chain([text.len()]).collect();
        bounds.dedup();
        bounds.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
    }

    #[test]
    fn agrees_with_the_pattern() {
        let mut random = Random::new(1);
        for split in Split::ALL {
            let regexes: Vec<_> = split.patterns().iter().map(|each| Regex::new(each).unwrap()).collect();
            for _ in 0..12_000 {
                let text = random_text(&mut random);
                let expected = regexes.iter().fold(vec![&*text], |pieces, regex| {
                    pieces.into_iter().flat_map(|piece| isolated(regex, piece)).collect()
                });
                assert_eq!(pieces(split, &text), expected, "{split:?} on {text:?}");
            }
        }
    }

    #[test]
    fn parting_a_text_changes_no_piece() {
        let mut random = Random::new(2);
        for split in Split::ALL {
            for _ in 0..2000 {
                let text = random_text(&mut random);
                for (before, (at, after)) in text.chars().zip(text.char_indices().skip(1)) {
                    if Split::is_safe_boundary(before, after) {
                        let parted = [pieces(split, &text[..at]), pieces(split, &text[at..])].concat();
                        assert_eq!(parted, pieces(split, &text), "{split:?} at {at} of {text:?}");
                    }
                }
            }
        }
    }
}
