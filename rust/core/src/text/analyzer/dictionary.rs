//! Word breaks in the scripts without spaces: jieba for Chinese, and ICU's dictionaries for the others.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use encoding_rs::{BIG5, EUC_JP, Encoding, GBK};
use hanconv::RawDictionary;
use icu_properties::CodePointMapData;
use icu_properties::props::Script;
use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};
use jieba_rs::Jieba;

use super::options::Language;
use super::words::is_mark;
use crate::runtime::{Lazy, require_room};

/// A longer run is segmented in windows, since ICU's time grows faster than a run's length.
const WINDOW: usize = 3 << 10;
/// Words that end this near a window's end are segmented again with the next window.
const OVERLAP: usize = 300;
/// In characters; longer parts of a compound are compounds themselves, and seldom searched for.
const LONGEST_PART: usize = 4;
/// Loading its dictionary takes 45 MB at the peak.
const JIEBA_BYTES: usize = 64 << 20;

const COMMON_HAN: Range<char> = '\u{3400}'..'\u{A000}';

/// What we know of each character in `COMMON_HAN`.
struct HanTable {
    /// jieba's dictionary is in simplified characters, so traditional text is segmented in that spelling.
    simplified: Vec<char>,
    /// In Japan's standard character set, but in neither of the Chinese ones.
    only_japanese: Vec<bool>,
}

fn han_index(character: char) -> usize {
    (character as usize).wrapping_sub(COMMON_HAN.start as usize)
}

fn han_table() -> &'static HanTable {
    static TABLE: Lazy<HanTable> = Lazy::new();
    TABLE.get(|| {
        let mut simplified: Vec<char> = COMMON_HAN.collect();
        for (traditional, simple) in RawDictionary::TSCharacters.iter() {
            // Equal widths in UTF-8 let positions carry over.
            if let (Ok(traditional), Ok(simple)) = (traditional.parse(), simple.parse())
                && COMMON_HAN.contains(&traditional)
                && COMMON_HAN.contains(&simple)
            {
                simplified[han_index(traditional)] = simple;
            }
        }
        let mut only_japanese = vec![false; simplified.len()];
        let mut mark = |encoding: &'static Encoding, leads: Range<u8>, first_trail: u8, value: bool| {
            let bytes: Vec<u8> = leads
                .flat_map(|lead| (first_trail..0xFF).flat_map(move |trail| [lead, trail, b' ']))
                .collect();
            let (characters, _) = encoding.decode_without_bom_handling(&bytes);
            characters
                .chars()
                .filter(|han| COMMON_HAN.contains(han))
                .for_each(|han| only_japanese[han_index(han)] = value);
        };
        // The Han rows of JIS X 0208's first level, of GB 2312 and of Big5.
        mark(EUC_JP, 0xB0..0xD0, 0xA1, true);
        mark(GBK, 0xB0..0xF8, 0xA1, false);
        mark(BIG5, 0xA4..0xC7, 0x40, false);
        mark(BIG5, 0xC9..0xFA, 0x40, false);
        HanTable { simplified, only_japanese }
    })
}

/// Any other character than a traditional one stays as it is.
pub(super) fn simplified(character: char) -> char {
    if COMMON_HAN.contains(&character) { han_table().simplified[han_index(character)] } else { character }
}

fn jieba() -> &'static Jieba {
    static JIEBA: Lazy<Jieba> = Lazy::new();
    static LOADING: AtomicUsize = AtomicUsize::new(0);
    JIEBA.get(|| {
        // jieba would abort if it ran short, and several threads may be loading it at once.
        require_room((LOADING.load(Relaxed) + 1) * JIEBA_BYTES);
        LOADING.fetch_add(1, Relaxed);
        let jieba = Jieba::new();
        LOADING.fetch_sub(1, Relaxed);
        jieba
    })
}

fn icu() -> WordSegmenterBorrowed<'static> {
    static ICU: Lazy<WordSegmenterBorrowed<'static>> = Lazy::new();
    *ICU.get(|| WordSegmenter::new_dictionary(Default::default()))
}

fn is_han(character: char) -> bool {
    COMMON_HAN.contains(&character) || CodePointMapData::<Script>::new().get(character) == Script::Han
}

#[derive(Default)]
pub(super) struct Dictionary {
    simplified: String,
    ends: Vec<usize>,
}

impl Dictionary {
    /// Appends the words of `text[run]`, a run of unspaced letters and their marks, in NFC.
    pub fn split(
        &mut self,
        text: &str,
        run: Range<usize>,
        language: Option<Language>,
        out: &mut Vec<Range<usize>>,
    ) {
        let mut start = run.start;
        while start < run.end {
            let end = (run.end.min(start + WINDOW)..)
                .find(|&at| text.is_char_boundary(at))
                .expect("a run ends on a boundary");
            let window = &text[start..end];
            self.ends.clear();
            self.find_ends(window, language);
            let (base, sure) = (start, if end == run.end { end } else { end - OVERLAP });
            for at in self.ends.iter().map(|at| base + at) {
                // A mark stays with its letter, whatever a dictionary says.
                let at = run.end - text[at.max(start)..run.end].trim_start_matches(is_mark).len();
                if at > start && (at <= sure || start == base) {
                    out.push(std::mem::replace(&mut start, at)..at);
                }
            }
        }
    }

    fn find_ends(&mut self, window: &str, language: Option<Language>) {
        let table = han_table();
        let is_japanese = |letter: char| {
            matches!(letter, '\u{3041}'..='\u{30FF}' | '\u{FF66}'..='\u{FF9F}')
                || table.only_japanese.get(han_index(letter)) == Some(&true)
        };
        if language.map_or_else(|| window.contains(is_japanese), |language| language == Language::Japanese) {
            return self.ends.extend(icu().segment_str(window));
        }
        let mut start = 0;
        while start < window.len() {
            let rest = &window[start..];
            let han = rest.starts_with(is_han);
            let stretch =
                &rest[..rest.find(|letter| is_han(letter) != han && !is_mark(letter)).unwrap_or(rest.len())];
            if han {
                self.simplify(stretch);
                self.ends
                    .extend(jieba().cut(&self.simplified, true).iter().map(|word| start + word.byte_end));
            } else {
                self.ends.extend(icu().segment_str(stretch).map(|end| start + end));
            }
            start += stretch.len();
        }
    }

    fn simplify(&mut self, text: &str) {
        self.simplified.clear();
        self.simplified.extend(text.chars().map(simplified));
    }

    /// Appends the shorter words within `text[word]`, then its Han characters one by one.
    pub fn add_parts(&mut self, text: &str, word: Range<usize>, out: &mut Vec<Range<usize>>) {
        self.ends.clear();
        self.ends.extend(
            text[word.clone()].char_indices().filter(|&(_, letter)| !is_mark(letter)).map(|(at, _)| at),
        );
        self.ends.push(word.len());
        self.simplify(&text[word.clone()]);
        let letters = self.ends.len() - 1;
        for length in (2..=LONGEST_PART).chain([1]).filter(|&length| length < letters) {
            for bounds in self.ends.windows(length + 1) {
                let part = word.start + bounds[0]..word.start + bounds[length];
                let spelled = &text[part.clone()];
                let is_word = || {
                    jieba().has_word(&self.simplified[bounds[0]..bounds[length]])
                        || length == 2 && icu().segment_str(spelled).nth(1) == Some(spelled.len())
                };
                if spelled.chars().all(|letter| is_han(letter) || is_mark(letter))
                    && (length == 1 || is_word())
                {
                    out.push(part);
                }
            }
        }
    }
}
