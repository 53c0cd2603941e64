//! Unicode normalization, and the way back from a normalized text to positions in the original.

use std::borrow::Cow;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use icu_normalizer::properties::CanonicalCombiningClassMapBorrowed;
use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};

use crate::runtime::Lazy;

pub(super) static NFC: ComposingNormalizerBorrowed<'static> = ComposingNormalizerBorrowed::new_nfc();
static NFKC: ComposingNormalizerBorrowed<'static> = ComposingNormalizerBorrowed::new_nfkc();

/// Where folding differs from NFKC, which would make a raised sign the last letters of the word before it, and
/// does not know these apostrophes.
const FOLDING_EXCEPTIONS: [(&str, &str); 8] =
    [("™", "™"), ("℠", "℠"), ("🅪", "🅪"), ("🅫", "🅫"), ("🅬", "🅬"), ("ʼ", "'"), ("ʻ", "'"), ("´", "'")];

#[derive(Clone, Copy)]
pub(super) enum Normalizer {
    Nfc,
    Nfkc,
    Folding,
}

impl Normalizer {
    pub fn normalize(self, text: &str) -> Cow<'_, str> {
        match self {
            Normalizer::Nfc => NFC.normalize(text),
            Normalizer::Nfkc => NFKC.normalize(text),
            Normalizer::Folding => nfkc_with_exceptions(text),
        }
    }
}

fn nfkc_with_exceptions(text: &str) -> Cow<'_, str> {
    static FINDER: Lazy<AhoCorasick> = Lazy::new();
    // NFKC changes every exception but the two that start with this byte.
    let plain = NFKC.normalize(text);
    if matches!(plain, Cow::Borrowed(_)) && memchr::memchr(0xCA, text.as_bytes()).is_none() {
        return plain;
    }
    let finder =
        FINDER.get(|| AhoCorasick::new(FOLDING_EXCEPTIONS.map(|(given, _)| given)).expect("they are few"));
    let (mut normalized, mut done) = (String::new(), 0);
    for found in finder.find_iter(text) {
        normalized += &NFKC.normalize(&text[done..found.start()]);
        normalized += FOLDING_EXCEPTIONS[found.pattern().as_usize()].1;
        done = found.end();
    }
    if done == 0 { plain } else { (normalized + &NFKC.normalize(&text[done..])).into() }
}

/// The spans that normalizing has changed, in order.
pub(super) struct Alignment(Vec<Change>);

struct Change {
    original: Range<usize>,
    normalized: Range<usize>,
}

/// Whether reordering can move a mark across the position before this character.
fn is_attached(character: char) -> bool {
    let first = DecomposingNormalizerBorrowed::new_nfkd().normalize_iter([character].into_iter()).next();
    first.is_some_and(|first| CanonicalCombiningClassMapBorrowed::new().get_u8(first) != 0)
}

impl Alignment {
    /// Grows a span of the original until it normalizes, on its own, to what comes next in the result.
    pub fn new(original: &str, normalized: &str, normalizer: Normalizer) -> Alignment {
        let mut changes = Vec::new();
        let (mut start, mut done) = (0, 0);
        let starters = original
            .char_indices()
            .skip(1)
            .filter(|&(_, character)| character.is_ascii() || !is_attached(character));
        for end in starters.map(|(at, _)| at).chain([original.len()]) {
            let stretch = normalizer.normalize(&original[start..end]);
            if normalized[done..].starts_with(&*stretch) {
                if *stretch != original[start..end] {
                    changes.push(Change { original: start..end, normalized: done..done + stretch.len() });
                }
                (start, done) = (end, done + stretch.len());
            }
        }
        Alignment(changes)
    }

    /// Maps a span of the normalized text to the original. One that overlaps a change is widened to all of it.
    pub fn original(&self, span: Range<usize>) -> Range<usize> {
        let position = |at: usize, inside: fn(&Change) -> usize| match self.0
            [..self.0.partition_point(|change| change.normalized.start < at)]
            .last()
        {
            None => at,
            Some(change) if at < change.normalized.end => inside(change),
            Some(change) => change.original.end + (at - change.normalized.end),
        };
        position(span.start, |change| change.original.start)..position(span.end, |change| change.original.end)
    }
}
