//! Compounds and their parts. With `fold`, `e-mail`, `don't` and `C#` are compounds too.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};

use super::dictionary::Dictionary;
use super::words::{APOSTROPHES, SPACE, UNSPACED, WORD, class, first_class, is_mark};
use crate::simd::{self, AsciiSet, Bytes64, set_bits};
use crate::text::{Padded, PieceBuffer};

type Spans = Vec<Range<usize>>;

/// Each makes one word of the words on its two sides.
pub(super) const LINKS: [char; 5] = ['-', '\'', '’', '‘', '\u{2010}'];
/// They end names such as `C#`, `C++` and `Disney+`.
pub(super) const SIGNS: [char; 2] = ['#', '+'];
const ASCII_LINKS_AND_SIGNS: AsciiSet =
    AsciiSet::of(&[(b'#', b'#'), (b'\'', b'\''), (b'+', b'+'), (b'-', b'-')]);
/// In UTF-8, the other links start with this byte.
const PUNCTUATION_BYTE: u8 = 0xE2;

/// A kind of letter beside the classes of `words`.
const HANGUL: usize = usize::MAX;
/// Korean's commonest particles, which follow a noun without a space.
const PARTICLES: &str = "은 는 이 가 을 를 의 에 에서 에게 로 으로 와 과 도 만 부터 까지";

/// Finds the words that links and signs make.
#[derive(Default)]
pub(super) struct Linker {
    /// Where a link or a sign may start.
    places: Vec<usize>,
    /// Each compound's pieces by their numbers, and where it ends.
    compounds: Vec<(Range<usize>, usize)>,
    starts: Vec<u32>,
    ends: Vec<u32>,
}

impl Linker {
    /// The first step for a text. Returns whether it may have Hangul.
    pub fn look_through(&mut self, text: &Padded) -> bool {
        dispatch!(simd::level(), simd => self.look_through_with(simd, text))
    }

    #[inline(always)]
    fn look_through_with<S: Simd>(&mut self, simd: S, text: &Padded) -> bool {
        self.places.clear();
        let mut hangul = 0;
        for (number, block) in text.with_padding().as_chunks::<64>().0.iter().enumerate() {
            let bytes = Bytes64::load(simd, block);
            let found = bytes.within(ASCII_LINKS_AND_SIGNS) | bytes.equal_to(PUNCTUATION_BYTE);
            self.places.extend(set_bits(found, 64 * number));
            hangul |= bytes.at_least(0xEA) & !bytes.at_least(0xEE);
        }
        hangul != 0
    }

    /// Puts each compound among the pieces of `out`: before its parts, or else in their place.
    pub fn link(&mut self, text: &str, keeps_parts: bool, out: &mut PieceBuffer) {
        self.find_compounds(text, &out.starts, &out.ends);
        if self.compounds.is_empty() {
            return;
        }
        let Linker { compounds, starts, ends, .. } = self;
        out.starts[..].clone_into(starts);
        out.ends[..].clone_into(ends);
        out.clear_bounds();
        let mut copied = 0;
        for (parts, end) in compounds {
            out.starts.extend(&starts[copied..parts.start]);
            out.ends.extend(&ends[copied..parts.start]);
            out.push_bounds(starts[parts.start] as usize, *end);
            copied = if keeps_parts { parts.start } else { parts.end };
        }
        out.starts.extend(&starts[copied..]);
        out.ends.extend(&ends[copied..]);
    }

    fn find_compounds(&mut self, text: &str, starts: &[u32], ends: &[u32]) {
        self.compounds.clear();
        let is_word = |piece: usize| first_class(&text[starts[piece] as usize..]) == WORD;
        for &at in &self.places {
            let Ok(piece) = ends.binary_search(&(at as u32)) else { continue };
            let (before, rest) = text.split_at(at);
            let (last, end) = match rest.strip_prefix(LINKS) {
                Some(after) => {
                    let is_next = starts.get(piece + 1) == Some(&((text.len() - after.len()) as u32));
                    // `1-2` is not `12`.
                    let are_numbers =
                        before.ends_with(char::is_numeric) && after.starts_with(char::is_numeric);
                    if !is_next || are_numbers || !is_word(piece + 1) {
                        continue;
                    }
                    (piece + 1, ends[piece + 1] as usize)
                }
                None if !before.ends_with(char::is_numeric) && sign_length(rest) > 0 => {
                    (piece, at + sign_length(rest))
                }
                None => continue,
            };
            match self.compounds.last_mut() {
                Some((parts, known_end)) if *known_end == at => (parts.end, *known_end) = (last + 1, end),
                _ if is_word(piece) => self.compounds.push((piece..last + 1, end)),
                _ => {}
            }
        }
    }
}

/// Of the signs that start `rest` and belong to the word before it. A lone one between two words is an operator.
fn sign_length(rest: &str) -> usize {
    if rest.starts_with("++") {
        return 2;
    }
    usize::from(rest.strip_prefix(SIGNS).is_some_and(|after| first_class(after) != WORD))
}

fn is_hangul(letter: char) -> bool {
    matches!(letter, '가'..='힣')
}

/// The parts of a compound: what stands between its underscores and symbols, and the words within Han.
pub(super) fn add_parts(
    text: &str,
    compound: Range<usize>,
    splits_hangul: bool,
    dictionary: &mut Dictionary,
    out: &mut Spans,
) {
    let word = &text[compound.clone()];
    if word.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return;
    }
    let kind = |letter: char| match letter {
        '_' => SPACE,
        _ if splits_hangul && is_hangul(letter) => HANGUL,
        _ => class(letter),
    };
    // The leading apostrophe of `'s` does not make it a compound.
    let mut start = compound.end - word.strip_prefix(APOSTROPHES).unwrap_or(word).len();
    let whole = start..compound.end;
    while start < compound.end {
        let rest = &text[start..compound.end];
        let first = rest.chars().next().map_or(SPACE, kind);
        let length = rest.find(|letter| kind(letter) != first && !is_mark(letter)).unwrap_or(rest.len());
        let part = start..start + length;
        start = part.end;
        if matches!(first, WORD | UNSPACED | HANGUL) && part != whole {
            out.push(part.clone());
        }
        match first {
            UNSPACED => dictionary.add_parts(text, part, out),
            HANGUL => add_syllables(text, part, out),
            _ => {}
        }
    }
}

/// Korean joins nouns to each other and to particles. Most nouns have two syllables, so each pair is a part; and
/// so is one syllable before a particle.
fn add_syllables(text: &str, word: Range<usize>, out: &mut Spans) {
    const SYLLABLE: usize = 3;
    let letters = &text[word.clone()];
    if !letters.chars().all(is_hangul) {
        return;
    }
    if PARTICLES.split(' ').any(|particle| particle == &letters[SYLLABLE..]) {
        out.push(word.start..word.start + SYLLABLE);
    }
    if letters.len() > 2 * SYLLABLE {
        out.extend(
            (word.start..word.end - SYLLABLE).step_by(SYLLABLE).map(|start| start..start + 2 * SYLLABLE),
        );
    }
}
