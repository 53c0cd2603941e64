//! From a piece of text to the word that is counted. This runs once for each distinct piece.

use std::borrow::Cow;

use foldhash::HashSet;
use icu_properties::CodePointMapData;
use icu_properties::props::EastAsianWidth;
use snowstem::Stemmer;

use super::normalize::NFC;
use super::options::{Mode, Options};
use super::words::{is_invisible, is_mark};
use super::{accents, fold, symbols};
use crate::runtime::Lazy;
use crate::{Error, Result};

/// Longer pieces are no words of any language, and some stemmers take quadratic time.
const LONGEST_STEMMED: usize = 1000;

pub(super) struct Rewriter {
    normalizes: bool,
    lowercase: bool,
    dotless_i: bool,
    fold: bool,
    /// Whether a word matches a listed one that differs from it in accents.
    ignores_accents: bool,
    pub strip_accents: bool,
    fold_apostrophes: bool,
    min_length: usize,
    stemmer: Option<Stemmer>,
    /// Both sets hold words as `spelling` writes them, and without accents if those are ignored.
    stop_words: HashSet<String>,
    keep_words: HashSet<String>,
}

/// Applies a step that borrows its input when it has nothing to change.
fn then<'a>(text: Cow<'a, str>, step: impl FnOnce(&str) -> Cow<'_, str>) -> Cow<'a, str> {
    match step(&text) {
        Cow::Borrowed(_) => text,
        Cow::Owned(changed) => Cow::Owned(changed),
    }
}

fn lowercase(text: &str) -> Cow<'_, str> {
    let is_lower = |character: char| character.to_lowercase().eq([character]);
    if text.chars().all(is_lower) { text.into() } else { text.to_lowercase().into() }
}

/// The lower case of each character below U+0800 that needs no other rule, or NUL. That is most words of Europe.
fn simple_lowercase() -> &'static [char; 0x800] {
    static TABLE: Lazy<[char; 0x800]> = Lazy::new();
    TABLE.get(|| {
        std::array::from_fn(|code| {
            let character = char::from_u32(code as u32).expect("no surrogate is below U+0800");
            let (mut lower, is_nfc) =
                (character.to_lowercase(), NFC.is_normalized(character.encode_utf8(&mut [0; 4])));
            let is_simple = lower.len() == 1 && is_nfc && !is_mark(character) && character != 'Σ';
            lower.next().filter(|_| is_simple).unwrap_or('\0')
        })
    })
}

fn without_invisible(text: &str) -> Cow<'_, str> {
    if text.contains(is_invisible) { text.replace(is_invisible, "").into() } else { text.into() }
}

impl Rewriter {
    pub fn new(options: &Options) -> Result<Rewriter> {
        let stemmer = |name: &String| {
            name.parse()
                .map(Stemmer::create)
                .map_err(|_| Error::Input(format!("there is no stemmer for {name:?}")))
        };
        let mut rewriter = Rewriter {
            normalizes: options.mode == Mode::Words,
            lowercase: options.lowercase,
            dotless_i: options.has_dotless_i(),
            fold: options.fold,
            ignores_accents: options.strip_accents || options.fold,
            strip_accents: options.strip_accents || options.fold,
            fold_apostrophes: options.fold_apostrophes,
            min_length: options.min_length,
            stemmer: options.stemmer.as_ref().map(stemmer).transpose()?,
            stop_words: HashSet::default(),
            keep_words: HashSet::default(),
        };
        let normalizer = options.normalizer();
        let listed = |words: &[String]| -> HashSet<String> {
            words
                .iter()
                .map(|word| rewriter.as_listed(rewriter.spelling(&normalizer.normalize(word))).into_owned())
                .collect()
        };
        (rewriter.stop_words, rewriter.keep_words) =
            (listed(&options.stop_words), listed(&options.keep_words));
        Ok(rewriter)
    }

    /// Whether no word is stemmed or dropped.
    #[inline]
    pub fn only_respells(&self) -> bool {
        self.stemmer.is_none() && self.stop_words.is_empty() && self.min_length <= 1
    }

    pub fn spelling<'a>(&self, piece: &'a str) -> Cow<'a, str> {
        if self.fold {
            let has_capital_i = self.dotless_i && piece.contains('I');
            return then(
                if has_capital_i { piece.replace('I', "ı").into() } else { piece.into() },
                fold::fold,
            );
        }
        let table = simple_lowercase();
        let lower = |character: char| table.get(character as usize).copied().unwrap_or('\0');
        let (mut is_simple, mut is_lower) = (!self.dotless_i, true);
        for character in piece.chars() {
            is_simple &= lower(character) != '\0';
            is_lower &= lower(character) == character;
        }
        match (is_simple, is_lower || !self.lowercase) {
            (true, true) => piece.into(),
            (true, false) => piece.chars().map(lower).collect(),
            (false, _) => self.full_spelling(piece),
        }
    }

    fn full_spelling<'a>(&self, piece: &'a str) -> Cow<'a, str> {
        let mut word = Cow::Borrowed(piece);
        let normalizes = self.normalizes && !piece.is_ascii();
        if normalizes {
            word = then(word, without_invisible);
        }
        if self.fold_apostrophes && word.contains('’') {
            word = word.replace('’', "'").into();
        }
        if self.lowercase {
            if self.dotless_i {
                word = NFC.normalize(&word).replace('I', "ı").replace('İ', "i").into();
            }
            word = then(word, lowercase);
        }
        // NFC comes last, as both steps above can let a letter and an accent compose.
        if normalizes { then(word, |word| NFC.normalize(word)) } else { word }
    }

    fn as_listed<'a>(&self, word: Cow<'a, str>) -> Cow<'a, str> {
        if self.ignores_accents { then(word, accents::strip) } else { word }
    }

    fn unaccented<'a>(&self, word: Cow<'a, str>) -> Cow<'a, str> {
        if self.strip_accents { then(word, accents::strip) } else { word }
    }

    /// A wide character is Han, kana or Hangul, where one is a whole syllable or word.
    fn is_too_short(&self, word: &str) -> bool {
        let is_wide = |first| CodePointMapData::<EastAsianWidth>::new().get(first) == EastAsianWidth::Wide;
        self.min_length > 1
            && word.chars().nth(self.min_length - 1).is_none()
            && !word.starts_with(is_wide)
            && !symbols::is_symbol(word)
    }

    #[inline]
    pub fn rewrite<'a>(&self, piece: &'a str) -> Option<Cow<'a, str>> {
        let is_plain = |byte: u8| {
            let is_link = self.fold && matches!(byte, b'-' | b'\'');
            byte.is_ascii() && !(self.lowercase && byte.is_ascii_uppercase()) && !is_link
        };
        if self.only_respells() && !piece.is_empty() && piece.bytes().all(is_plain) {
            return Some(piece.into());
        }
        self.rewrite_in_full(piece)
    }

    fn rewrite_in_full<'a>(&self, piece: &'a str) -> Option<Cow<'a, str>> {
        let word = self.spelling(piece);
        let has_lists = !(self.keep_words.is_empty() && self.stop_words.is_empty());
        let plain = if has_lists { self.as_listed(Cow::Borrowed(&word)) } else { Cow::Borrowed(&*word) };
        let is_kept = self.keep_words.contains(&*plain);
        if word.is_empty() || !is_kept && (self.stop_words.contains(&*plain) || self.is_too_short(&word)) {
            return None;
        }
        // Stemmers need the accents, so those go last.
        Some(self.unaccented(match self.stemmer.filter(|_| !is_kept && word.len() <= LONGEST_STEMMED) {
            Some(stemmer) => then(word, |word| {
                Some(stemmer.stem(word)).filter(|stem| !stem.is_empty()).unwrap_or(word.into())
            }),
            None => word,
        }))
    }
}
