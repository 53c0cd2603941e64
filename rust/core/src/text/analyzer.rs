//! Text to words.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::EastAsianWidth;
use serde::{Deserialize, Serialize};

use super::words::{self, Rules, WordFinder};
use super::{Cutter, Knife, PieceBuffer, Pieces, whitespace};
use crate::store::{Reader, Stored, Writer};
use crate::{Result, ensure};

/// Raised whenever the same options would cut some text differently.
const VERSION: u32 = 1;

const NFC: ComposingNormalizerBorrowed<'static> = ComposingNormalizerBorrowed::new_nfc();

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Words,
    Whitespace,
    Characters,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    mode: Mode,
    lowercase: bool,
    punctuation: bool,
    single_letters: bool,
}

pub struct Analyzer {
    options: Options,
}

impl Analyzer {
    pub fn new(options: Options) -> Result<Analyzer> {
        Ok(Analyzer { options })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }
}

/// Applies a step that borrows its input when it has nothing to change.
fn then<'a>(text: Cow<'a, str>, step: impl FnOnce(&str) -> Cow<'_, str>) -> Cow<'a, str> {
    match step(&text) {
        Cow::Borrowed(_) => text,
        Cow::Owned(changed) => Cow::Owned(changed),
    }
}

fn lowercase(text: &str) -> Cow<'_, str> {
    let unchanged = if text.is_ascii() {
        !text.bytes().any(|byte| byte.is_ascii_uppercase())
    } else {
        text.chars().all(|character| character.to_lowercase().eq([character]))
    };
    if unchanged { Cow::Borrowed(text) } else { Cow::Owned(text.to_lowercase()) }
}

fn without_invisible(text: &str) -> Cow<'_, str> {
    if text.contains(words::is_invisible) {
        text.replace(words::is_invisible, "").into()
    } else {
        text.into()
    }
}

/// One character that is not a whole syllable or word, as a Han, kana or Hangul one is.
fn is_single_letter(word: &str) -> bool {
    let width = |character| CodePointMapData::<EastAsianWidth>::new().get(character);
    let mut characters = word.chars();
    matches!((characters.next(), characters.next()), (Some(only), None) if width(only) != EastAsianWidth::Wide)
}

impl Cutter for Analyzer {
    fn knife(&self) -> Box<dyn Knife + '_> {
        Box::new(AnalyzerKnife {
            options: &self.options,
            finder: WordFinder::default(),
            out: PieceBuffer::default(),
        })
    }

    fn can_part(&self, before: char, after: char) -> bool {
        match self.options.mode {
            Mode::Words => words::can_part(before, after),
            Mode::Whitespace => after.is_whitespace(),
            Mode::Characters => after.is_whitespace() || after == '。',
        }
    }

    fn rewrite<'a>(&self, piece: &'a str) -> Option<Cow<'a, str>> {
        let options = &self.options;
        let mut word = Cow::Borrowed(piece);
        // Knives leave ASCII in its final form.
        if !piece.is_ascii() && options.mode != Mode::Characters {
            if options.mode == Mode::Words {
                word = then(word, without_invisible);
            }
            if options.lowercase {
                word = then(word, lowercase);
            }
            if options.mode == Mode::Words {
                word = then(word, |word| NFC.normalize(word));
            }
        } else if options.lowercase && options.mode == Mode::Whitespace {
            word = then(word, lowercase);
        }
        (!word.is_empty() && (options.single_letters || !is_single_letter(&word))).then_some(word)
    }
}

struct AnalyzerKnife<'a> {
    options: &'a Options,
    finder: WordFinder,
    out: PieceBuffer,
}

impl Knife for AnalyzerKnife<'_> {
    fn cut(&mut self, text: &str) -> Pieces<'_> {
        let &Options { mode, lowercase: lower, punctuation, .. } = self.options;
        match mode {
            Mode::Words => self.finder.cut(text, Rules { lowercase: lower, punctuation }, &mut self.out),
            Mode::Whitespace => whitespace::cut(text, &mut self.out),
            Mode::Characters => {
                let text =
                    then(if lower { lowercase(text) } else { text.into() }, |text| NFC.normalize(text));
                self.out.text.set(&text);
                self.out.clear_bounds();
                text.char_indices()
                    .for_each(|(at, character)| self.out.push_bounds(at, at + character.len_utf8()));
            }
        }
        self.out.pieces()
    }
}

impl Stored for Analyzer {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        writer.setting("analyzer_version", &VERSION);
        writer.setting("analyzer", &self.options);
    }

    fn read(reader: &Reader) -> Result<Analyzer> {
        let version: u32 = reader.setting("analyzer_version")?;
        ensure!(
            version <= VERSION,
            Format,
            "{} cuts text with analyzer version {version}, newer than this textmill's {VERSION}; upgrade textmill",
            reader.origin()
        );
        Analyzer::new(reader.setting("analyzer")?).map_err(|error| reader.damaged(error))
    }
}
