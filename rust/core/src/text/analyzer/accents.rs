//! Accent stripping, for the alphabets in which a word is often typed without its accents.

use std::borrow::Cow;

use icu_normalizer::DecomposingNormalizerBorrowed;

use super::normalize::NFC;
use super::words::is_mark;
use crate::runtime::Lazy;

/// Letters whose stroke, hook or ligature Unicode does not decompose, and how each is typed without it.
const FOLDS: &str = "łl ŁL øo ØO đd ĐD ðd ÐD ħh ĦH ŧt ŦT ıi ȷj ŀl ĿL ƀb ɃB ƶz ƵZ ǥg ǤG ɨi ƗI ʉu ɄU ɓb ƁB ɗd ƊD ɖd ƉD ƙk ƘK \
    ƴy ƳY ßss ẞSS æae ÆAE œoe ŒOE þth ÞTH";

fn is_accent_on(letter: char, mark: char) -> bool {
    matches!(mark, '\u{300}'..='\u{36F}' | '\u{1AB0}'..='\u{1AFF}' | '\u{1DC0}'..='\u{1DFF}' | '\u{FE20}'..='\u{FE2F}')
        && match letter {
            // Stress marks and the dots of ё are optional; й, ї and ў are letters of their own.
            '\u{400}'..='\u{52F}' => {
                matches!((letter, mark), (_, '\u{300}' | '\u{301}') | ('е' | 'Е', '\u{308}'))
            }
            // The blocks of Latin and Greek.
            ..'\u{400}' | '\u{1D00}'..='\u{1FFF}' | '\u{2C60}'..='\u{2C7F}' | '\u{A720}'..='\u{A7FF}' => {
                letter.is_alphabetic()
            }
            _ => false,
        }
}

/// No character from here on has an accent, unless a combining mark follows it.
const END_OF_ALPHABETS: char = '\u{2000}';

pub(super) fn strip(word: &str) -> Cow<'_, str> {
    /// What each character below U+0800 becomes if that is one character in any word, and else NUL.
    static SIMPLE: Lazy<[char; 0x800]> = Lazy::new();
    if word.is_ascii() {
        return word.into();
    }
    let table = SIMPLE.get(|| {
        std::array::from_fn(|code| {
            let letter = char::from_u32(code as u32).filter(|&letter| !is_mark(letter));
            letter.and_then(|letter| strip_in_full(&letter.to_string()).parse().ok()).unwrap_or('\0')
        })
    });
    let simple = |character: char| table.get(character as usize).copied().filter(|&plain| plain != '\0');
    word.chars().map(simple).collect::<Option<String>>().unwrap_or_else(|| strip_in_full(word)).into()
}

/// `word` without its accents, if it has any. It is in NFC, with its case folded.
pub fn unaccented(word: &str) -> Option<String> {
    let may_have_any = word.contains(|character| ('\u{80}'..END_OF_ALPHABETS).contains(&character));
    may_have_any.then(|| strip(word).into_owned()).filter(|plain| plain != word)
}

fn strip_in_full(word: &str) -> String {
    let (mut stripped, mut letter) = (String::with_capacity(word.len()), ' ');
    for character in DecomposingNormalizerBorrowed::new_nfd().normalize_iter(word.chars()) {
        if is_accent_on(letter, character) {
            continue;
        }
        if !is_mark(character) {
            letter = character;
        }
        match if character.is_ascii() { None } else { FOLDS.split_once(character) } {
            Some((_, rest)) => stripped.extend(rest.split(' ').next()),
            None => stripped.push(character),
        }
    }
    NFC.normalize(&stripped).into_owned()
}
