//! `\w`, `str.lower` and scikit-learn's accent stripping, as one version of Python's Unicode tables gives them.

use std::borrow::Cow;

use fearless_simd::dispatch;
use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::props::{
    CanonicalCombiningClass, ChangesWhenLowercased, GeneralCategory, GeneralCategoryGroup,
};
use icu_properties::{CodePointMapData, CodePointSetData};
use regex_syntax::hir::{Class, HirKind};
use serde::{Deserialize, Serialize};

use crate::runtime::Lazy;
use crate::simd::{self, AsciiSet};
use crate::text::{CLASSES, ClassTable, PieceBuffer};

const WORD: usize = 1;
/// Characters that this Python does not know, and so leaves alone.
const NEWER: usize = 2;

const ASCII: [AsciiSet; CLASSES] = {
    let mut sets = [AsciiSet::EMPTY; CLASSES];
    sets[WORD] = AsciiSet::of(&[(b'0', b'9'), (b'A', b'Z'), (b'_', b'_'), (b'a', b'z')]);
    sets
};

/// What is left of a text's NFKD form.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Accents {
    /// All but the combining marks.
    Unicode,
    Ascii,
}

pub(super) fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\x1C'..='\x1F').contains(&character)
}

pub(super) struct PythonText {
    version: [u8; 2],
    table: Lazy<ClassTable>,
}

impl PythonText {
    pub fn new(version: [u8; 2]) -> PythonText {
        PythonText { version, table: Lazy::new() }
    }

    fn table(&self) -> &ClassTable {
        self.table.get(|| {
            let (mut table, words) =
                (ClassTable::default(), GeneralCategoryGroup::Letter.union(GeneralCategoryGroup::Number));
            let runs = CodePointMapData::<GeneralCategory>::new().iter_ranges();
            runs.filter(|run| words.contains(run.value)).for_each(|run| table.assign(WORD, run.range));
            // A version that the parser does not know is as new as our tables.
            let newer = regex_syntax::parse(&format!(r"\P{{Age={}.{}}}", self.version[0], self.version[1]));
            if let Ok(HirKind::Class(Class::Unicode(class))) = newer.map(|parsed| parsed.into_kind()) {
                let ranges = class.iter().filter(|range| range.start() < '\u{40000}');
                ranges.for_each(|range| table.assign(NEWER, range.start().into()..=range.end().into()));
            }
            table
        })
    }

    /// The pieces are the runs of `\w` in the buffer's text.
    pub fn find_words(&self, out: &mut PieceBuffer) {
        dispatch!(simd::level(), simd => out.find_runs(simd, WORD, self.table(), &ASCII));
    }

    /// Each character outside ASCII that `str.lower` changes, with the first character that it becomes.
    pub fn case_pairs(&self) -> impl Iterator<Item = (char, char)> {
        let changing = CodePointSetData::new::<ChangesWhenLowercased>().iter_ranges().flatten();
        let uppers = changing.filter_map(char::from_u32).filter(|&upper| !upper.is_ascii());
        uppers
            .filter(|&upper| self.table().class(upper) != NEWER)
            .filter_map(|upper| Some((upper, upper.to_lowercase().next()?)))
    }

    pub fn prepare<'a>(&self, text: &'a str, lowercase: bool, accents: Option<Accents>) -> Cow<'a, str> {
        if text.is_ascii() || !lowercase && accents.is_none() {
            let changes = lowercase && text.bytes().any(|byte| byte.is_ascii_uppercase());
            return if changes { text.to_ascii_lowercase().into() } else { text.into() };
        }
        let (table, mut prepared) = (self.table(), String::with_capacity(text.len()));
        let is_newer = |character: char| table.class(character) == NEWER;
        for part in text.split_inclusive(is_newer) {
            let (known, newer) = part.split_at(part.trim_end_matches(is_newer).len());
            let known: Cow<'_, str> = if lowercase { known.to_lowercase().into() } else { known.into() };
            let decomposed = || DecomposingNormalizerBorrowed::new_nfkd().normalize(&known);
            let is_base = |&character: &char| {
                CodePointMapData::<CanonicalCombiningClass>::new().get(character)
                    == CanonicalCombiningClass::NotReordered
            };
            match accents {
                None => prepared.push_str(&known),
                Some(Accents::Unicode) => prepared.extend(decomposed().chars().filter(is_base)),
                Some(Accents::Ascii) => prepared.extend(decomposed().chars().filter(char::is_ascii)),
            }
            prepared.push_str(if accents == Some(Accents::Ascii) { "" } else { newer });
        }
        prepared.into()
    }
}
