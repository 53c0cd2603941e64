//! One spelling for the ways to write a word that a reader takes as one. Accents are a step of their own.

use std::borrow::Cow;

use icu_casemap::CaseMapperBorrowed;
use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;

use super::compounds::LINKS;
use super::dictionary::simplified;
use super::normalize::NFC;
use super::words::{WORD, class, is_invisible, is_mark};
use crate::runtime::Lazy;

/// The zeros of Arabic's and Persian's digits, which stand beside Western ones in those languages.
const ZEROS: [char; 2] = ['\u{660}', '\u{6F0}'];

/// What most writers leave out.
fn is_optional(character: char) -> bool {
    match character {
        // Hebrew's points and accents, and Arabic's vowels and signs for recitation.
        '\u{591}'..='\u{5C7}' | '\u{610}'..='\u{61A}' | '\u{64B}'..='\u{670}' | '\u{6D6}'..='\u{6ED}' => {
            is_mark(character)
        }
        // Tatweel only stretches a word.
        '\u{640}' => true,
        // Joiners and variation selectors choose a shape.
        _ => is_mark(character) && CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character),
    }
}

fn usual_form(character: char) -> char {
    match character {
        // Alef with a hamza, a madda or a wasla; and the forms of yeh and kaf that keyboards differ in.
        'أ' | 'إ' | 'آ' | 'ٱ' => 'ا',
        'ى' | 'ی' => 'ي',
        'ک' => 'ك',
        // The dots of teh marbuta are often left out.
        'ة' => 'ه',
        '’' => '\'',
        _ => {
            let digit = |zero| char::from_digit((character as u32).wrapping_sub(zero as u32), 10);
            ZEROS.into_iter().find_map(digit).unwrap_or_else(|| simplified(character))
        }
    }
}

fn fold_in_full(piece: &str) -> String {
    let is_word = piece.contains(|character| class(character) == WORD);
    let is_dropped = |character| {
        is_invisible(character) || is_word && (is_optional(character) || LINKS.contains(&character))
    };
    let kept: String = piece.chars().filter(|&character| !is_dropped(character)).map(usual_form).collect();
    // Folding `İ` leaves its dot as a mark.
    let folded = CaseMapperBorrowed::new().fold_string(&kept).replace("i\u{307}", "i");
    NFC.normalize(&folded).into_owned()
}

/// What each letter below U+0800 folds to if that is one character, and else NUL.
fn simple_folds() -> &'static [char; 0x800] {
    static TABLE: Lazy<[char; 0x800]> = Lazy::new();
    TABLE.get(|| {
        std::array::from_fn(|code| {
            let letter = char::from_u32(code as u32).filter(|&letter| class(letter) == WORD);
            letter.and_then(|letter| fold_in_full(&letter.to_string()).parse().ok()).unwrap_or('\0')
        })
    })
}

/// `piece` is in NFKC.
pub(super) fn fold(piece: &str) -> Cow<'_, str> {
    let table = simple_folds();
    let simple = |character: char| table.get(character as usize).copied().unwrap_or('\0');
    if piece.chars().all(|character| simple(character) == character) {
        piece.into()
    } else if piece.chars().all(|character| simple(character) != '\0') {
        piece.chars().map(simple).collect()
    } else {
        fold_in_full(piece).into()
    }
}
