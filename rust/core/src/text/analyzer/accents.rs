//! Accent stripping, for the alphabets in which a word is often typed without its accents.

use std::borrow::Cow;

use icu_normalizer::DecomposingNormalizerBorrowed;

use super::normalize::NFC;
use super::words::is_mark;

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

pub(super) fn strip(word: &str) -> Cow<'_, str> {
    if word.is_ascii() {
        return word.into();
    }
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
    NFC.normalize(&stripped).into_owned().into()
}
