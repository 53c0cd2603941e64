//! Finds words, and the punctuation between them, 64 bytes at a time.
//!
//! A character and its canonical decomposition have the same class, so the edges do not depend on whether the
//! text is in NFC, and normalizing can wait until each distinct word is known.

use fearless_simd::{Simd, dispatch};
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};

use super::{CLASSES, ClassTable, Classifier, PieceBuffer, Spread};
use crate::runtime::Lazy;
use crate::simd::{self, AsciiSet};

/// Class 0 is punctuation and symbols.
const WORD: usize = 1;
/// Belongs to the character before it.
const MARK: usize = 2;
const SPACE: usize = 3;
const APOSTROPHE: usize = 4;
/// The zero-width joiner: a mark that also ties the next symbol to an emoji.
const JOINER: usize = 5;
/// Skin tones, and the regional indicators that pair up as flags.
const EMOJI_PART: usize = 6;

const ASCII: [AsciiSet; CLASSES] = {
    let mut sets = [AsciiSet::EMPTY; CLASSES];
    sets[WORD] = AsciiSet::of(&[(b'0', b'9'), (b'A', b'Z'), (b'_', b'_'), (b'a', b'z')]);
    sets[SPACE] = AsciiSet::of(&[(0, b' '), (0x7F, 0x7F)]);
    sets[APOSTROPHE] = AsciiSet::of(&[(b'\'', b'\'')]);
    sets
};

const SKIN_TONES: std::ops::RangeInclusive<char> = '\u{1F3FB}'..='\u{1F3FF}';
const FLAG_HALVES: std::ops::RangeInclusive<char> = '\u{1F1E6}'..='\u{1F1FF}';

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
        for run in CodePointMapData::<GeneralCategory>::new().iter_ranges() {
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
        table.assign_each(WORD, ['_']);
        // The Mongolian vowel separator, the zero-width non-joiner, and the tags of regional flags.
        table.assign_each(MARK, ['\u{180E}', '\u{200C}'].into_iter().chain('\u{E0020}'..='\u{E007F}'));
        table.assign_each(SPACE, ['\u{200B}']);
        table.assign_each(APOSTROPHE, ['\'', '’']);
        table.assign_each(JOINER, ['\u{200D}']);
        table.assign_each(EMOJI_PART, SKIN_TONES.chain(FLAG_HALVES));
        table
    })
}

pub(super) fn can_part(before: char, after: char) -> bool {
    let table = table();
    matches!((table.class(before), table.class(after)), (_, SPACE) | (WORD, 0))
}

#[derive(Clone, Copy)]
pub(super) struct Rules {
    /// Applies to ASCII only; the rest is left to `Cutter::rewrite`.
    pub lowercase: bool,
    pub punctuation: bool,
}

#[derive(Default)]
pub(super) struct WordFinder {
    spans: Vec<(usize, usize)>,
}

impl WordFinder {
    pub fn cut(&mut self, text: &str, rules: Rules, out: &mut PieceBuffer) {
        let seen = dispatch!(simd::level(), simd => find_edges(simd, text, rules, out));
        if rules.punctuation && seen[APOSTROPHE] | seen[JOINER] | seen[EMOJI_PART] != 0 {
            self.join_symbols(text, out);
        }
    }

    /// Puts an apostrophe between two words at the front of the second, and keeps an emoji in one piece.
    fn join_symbols(&mut self, text: &str, out: &mut PieceBuffer) {
        let table = table();
        let class_at = |at: usize| text[at..].chars().next().map_or(SPACE, |first| table.class(first));
        self.spans.clear();
        for (&start, &end) in out.starts.iter().zip(out.ends.iter()) {
            let (start, end) = (start as usize, end as usize);
            let joins = match self.spans[..] {
                [.., (_, last_end)] if last_end != start => false,
                [.., (word, word_end), (last, _)]
                    if matches!(&text[last..start], "'" | "’") && class_at(start) == WORD =>
                {
                    word_end == last && (class_at(word) == WORD || is_clitic(&text[word..word_end]))
                }
                [.., (last, _)] => {
                    continues_emoji(&text[last..start], &text[start..end])
                        && class_at(start) != WORD
                        && class_at(last) != WORD
                        && !is_clitic(&text[last..start])
                }
                [] => false,
            };
            match self.spans.last_mut() {
                Some(last) if joins => last.1 = end,
                _ => self.spans.push((start, end)),
            }
        }
        out.clear_bounds();
        self.spans.iter().for_each(|&(start, end)| out.push_bounds(start, end));
    }
}

fn is_clitic(piece: &str) -> bool {
    piece.strip_prefix(['\'', '’']).is_some_and(|rest| rest.starts_with(|first| table().class(first) == WORD))
}

fn continues_emoji(emoji: &str, next: &str) -> bool {
    let is_flag_half = |first| FLAG_HALVES.contains(&first);
    emoji.ends_with('\u{200D}')
        || next.starts_with(|first| SKIN_TONES.contains(&first))
        || next.starts_with(is_flag_half) && emoji.strip_prefix(is_flag_half) == Some("")
}

/// Returns, for each class, a mask that is not zero if the class occurs.
#[inline(always)]
fn find_edges<S: Simd>(simd: S, text: &str, rules: Rules, out: &mut PieceBuffer) -> [u64; CLASSES] {
    if rules.lowercase {
        out.text.set_ascii_lowercase(text);
    } else {
        out.text.set(text);
    }
    out.clear_bounds();
    let mut classifier = Classifier::new(&out.text, table());
    let [mut with_marks, mut words, mut tokens] = [Spread::default(); 3];
    let mut seen = [0; CLASSES];
    while let Some(block) = classifier.next(simd, &ASCII) {
        let classes = block.classes;
        let marks = classes[MARK] | classes[JOINER];
        let word = with_marks.over(classes[WORD], marks);
        let mut starts = word & !words.after(word);
        let token = if rules.punctuation { block.text & !classes[SPACE] } else { word };
        let after_token = tokens.after(token);
        // Each symbol is a token, as is a mark with nothing to belong to.
        starts |= token & !word & !block.continuation & (!marks | !after_token);
        out.starts.push_bits(simd, block.start, starts);
        out.ends.push_bits(simd, block.start, after_token & (starts | !token));
        for class in 0..CLASSES {
            seen[class] |= classes[class];
        }
    }
    seen
}
