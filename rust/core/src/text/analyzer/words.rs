//! Finds the edges of words and of the punctuation between them, 64 bytes at a time.
//!
//! A character and its canonical decomposition have the same class, so the edges do not depend on whether the
//! text is in NFC, and normalizing can wait until each distinct word is known.

use std::ops::RangeInclusive;

use fearless_simd::{Simd, dispatch};
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup, Script};

use crate::runtime::Lazy;
use crate::simd::{self, AsciiSet};
use crate::text::{CLASSES, ClassTable, Classifier, PieceBuffer, Spread};

pub(super) const SYMBOL: usize = 0;
pub(super) const WORD: usize = 1;
/// Belongs to the character before it.
pub(super) const MARK: usize = 2;
pub(super) const SPACE: usize = 3;
pub(super) const APOSTROPHE: usize = 4;
/// The zero-width joiner: a mark that also ties the next symbol to an emoji.
pub(super) const JOINER: usize = 5;
/// Skin tones, and the regional indicators that pair up as flags.
pub(super) const EMOJI_PART: usize = 6;
/// A letter of a script that puts no spaces between words. A run of them is one piece here.
pub(super) const UNSPACED: usize = 7;

const ASCII: [AsciiSet; CLASSES] = {
    let mut sets = [AsciiSet::EMPTY; CLASSES];
    sets[WORD] = AsciiSet::of(&[(b'0', b'9'), (b'A', b'Z'), (b'_', b'_'), (b'a', b'z')]);
    sets[SPACE] = AsciiSet::of(&[(0, b' '), (0x7F, 0x7F)]);
    sets[APOSTROPHE] = AsciiSet::of(&[(b'\'', b'\'')]);
    sets
};

pub(super) const APOSTROPHES: [char; 2] = ['\'', '’'];
pub(super) const SKIN_TONES: RangeInclusive<char> = '\u{1F3FB}'..='\u{1F3FF}';
pub(super) const FLAG_HALVES: RangeInclusive<char> = '\u{1F1E6}'..='\u{1F1FF}';

const UNSPACED_SCRIPTS: [Script; 7] = [
    Script::Han,
    Script::Hiragana,
    Script::Katakana,
    Script::Thai,
    Script::Khmer,
    Script::Lao,
    Script::Myanmar,
];
/// Letters of Japanese that Unicode gives to no one script, such as the long-vowel mark.
const SHARED_JAPANESE: &str = "〆〱〲〳〴〵〼ーｰﾞﾟ";

/// Layout hints that spell nothing: the soft hyphen, the word joiner, a stray BOM, and direction marks.
pub(super) fn is_invisible(character: char) -> bool {
    matches!(character, '\u{AD}' | '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}'
        | '\u{2060}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}')
}

fn table() -> &'static ClassTable {
    static TABLE: Lazy<ClassTable> = Lazy::new();
    TABLE.get(|| {
        use GeneralCategoryGroup as Group;
        let mut table = ClassTable::default();
        let (categories, scripts) =
            (CodePointMapData::<GeneralCategory>::new(), CodePointMapData::<Script>::new());
        for run in categories.iter_ranges() {
            if Group::Letter.union(Group::Number).contains(run.value) {
                table.assign(WORD, run.range);
            } else if Group::Mark.contains(run.value) {
                table.assign(MARK, run.range);
            } else if Group::Separator.union(Group::Control).contains(run.value) {
                table.assign(SPACE, run.range);
            } else if run.value == GeneralCategory::Format {
                table.assign_each(MARK, run.range.filter_map(char::from_u32).filter(|&c| is_invisible(c)));
            }
        }
        let letters = Group::Letter.union(Group::LetterNumber);
        for run in scripts.iter_ranges().filter(|run| UNSPACED_SCRIPTS.contains(&run.value)) {
            let characters = run.range.filter_map(char::from_u32);
            table.assign_each(
                UNSPACED,
                characters.filter(|&character| letters.contains(categories.get(character))),
            );
        }
        table.assign_each(UNSPACED, SHARED_JAPANESE.chars());
        table.assign_each(WORD, ['_']);
        // The Mongolian vowel separator, the zero-width non-joiner, and the tags of regional flags.
        table.assign_each(MARK, ['\u{180E}', '\u{200C}'].into_iter().chain('\u{E0020}'..='\u{E007F}'));
        table.assign_each(SPACE, ['\u{200B}']);
        table.assign_each(APOSTROPHE, APOSTROPHES);
        table.assign_each(JOINER, ['\u{200D}']);
        table.assign_each(EMOJI_PART, SKIN_TONES.chain(FLAG_HALVES));
        table
    })
}

#[inline]
pub(super) fn class(character: char) -> usize {
    table().class(character)
}

/// The class of a text's first character; the end of the text counts as a space.
#[inline]
pub(super) fn first_class(text: &str) -> usize {
    text.chars().next().map_or(SPACE, class)
}

#[inline]
pub(super) fn is_mark(character: char) -> bool {
    matches!(class(character), MARK | JOINER)
}

/// Which of the classes that need more than edges occur in a text.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    pub unspaced: bool,
    /// Apostrophes, joiners or parts of emoji.
    pub joining: bool,
}

/// Splits `out.text` into pieces. With `punctuation`, each symbol is a piece too.
pub(super) fn find_edges(punctuation: bool, out: &mut PieceBuffer) -> Seen {
    dispatch!(simd::level(), simd => find_edges_with(simd, punctuation, out))
}

#[inline(always)]
fn find_edges_with<S: Simd>(simd: S, punctuation: bool, out: &mut PieceBuffer) -> Seen {
    out.clear_bounds();
    let mut classifier = Classifier::new(&out.text, table());
    let [mut word_marks, mut run_marks, mut words, mut runs, mut tokens] = [Spread::default(); 5];
    let (mut unspaced, mut joining) = (0, 0);
    while let Some(block) = classifier.next(simd, &ASCII) {
        let classes = block.classes;
        let marks = classes[MARK] | classes[JOINER];
        let (word, run) = (word_marks.over(classes[WORD], marks), run_marks.over(classes[UNSPACED], marks));
        let token = if punctuation { block.text & !classes[SPACE] } else { word | run };
        let after_token = tokens.after(token);
        // A mark with nothing to belong to counts as a symbol.
        let symbol_starts = token & !(word | run) & !block.continuation & (!marks | !after_token);
        let starts = word & !words.after(word) | run & !runs.after(run) | symbol_starts;
        out.starts.push_bits(simd, block.start, starts);
        out.ends.push_bits(simd, block.start, after_token & (starts | !token));
        unspaced |= run;
        joining |= classes[APOSTROPHE] | classes[JOINER] | classes[EMOJI_PART];
    }
    Seen { unspaced: unspaced != 0, joining: joining != 0 }
}
