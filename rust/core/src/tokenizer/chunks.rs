//! Splits raw text into chunks that a tokenizer encodes independently, so that they can be cached before they
//! are even normalized. Whether that holds is worked out from the tokenizer's components.

use fearless_simd::{Simd, dispatch};
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup as Group};

use super::preprocess::{
    AddedToken, Allowed, BERT_HAN, Behavior, Fragment, METASPACE, Normalizer, Pattern, Prepend, Preprocessor,
    Step, apply_all,
};
use super::split::Split;
use crate::corpus::Edges;
use crate::simd::{self, AsciiSet};
use crate::text::{CLASSES, ClassTable, Classifier, PieceBuffer, Spread};

/// A character that no normalizer turns into nothing or into a space; for BERT, one that is a word alone.
const SOLID: usize = 1;
const SPACE: usize = 2;

const PRINTABLE: [AsciiSet; CLASSES] = {
    let mut sets = [AsciiSet::EMPTY; CLASSES];
    sets[SOLID] = AsciiSet::of(&[(b'!', b'~')]);
    sets
};

const BERT_ASCII: [AsciiSet; CLASSES] = {
    let mut sets = [AsciiSet::EMPTY; CLASSES];
    sets[SOLID] = AsciiSet::of(&[(b'!', b'/'), (b':', b'@'), (b'[', b'`'), (b'{', b'~')]);
    sets[SPACE] = AsciiSet::of(&[(b'\t', b'\n'), (b'\r', b'\r'), (b' ', b' ')]);
    sets
};

pub enum Chunker {
    /// No place is known to be safe, so a text is taken whole.
    Whole,
    /// A published pattern with nothing before or after it: its pieces are the chunks.
    Pieces,
    /// A chunk starts at each space that follows a solid character.
    Spaces(ClassTable),
    /// Words without their whitespace, and each ASCII punctuation mark and Han character.
    Bert(ClassTable),
}

impl Chunker {
    /// `parts_at_metaspace` is asked only where the steps do not split at spaces.
    pub fn new(preprocessor: &Preprocessor, parts_at_metaspace: impl FnOnce() -> bool) -> Chunker {
        let Preprocessor { normalizers, steps, .. } = preprocessor;
        let is_bert_like = |normalizer: &Normalizer| {
            matches!(
                normalizer,
                Normalizer::Bert { .. } | Normalizer::Nfd | Normalizer::Lowercase | Normalizer::StripAccents
            )
        };
        match steps[..] {
            [Step::Known(_)] if normalizers.is_empty() => return Chunker::Pieces,
            [Step::Whitespace { bert: true }] if normalizers.iter().all(is_bert_like) => {
                let mut table = ClassTable::default();
                if matches!(normalizers.first(), Some(Normalizer::Bert { handle_chinese_chars: true, .. })) {
                    BERT_HAN.into_iter().for_each(|(first, last)| table.assign(SOLID, first..=last));
                }
                return Chunker::Bert(table);
            }
            _ => {}
        }
        let has_spaces = !normalizers.iter().any(Normalizer::writes_metaspace);
        let is_neutral = |step: &&Step| match step {
            Step::Pattern { pattern: Pattern::Class(_), behavior, .. } => {
                matches!(behavior, Behavior::Isolated | Behavior::Contiguous)
            }
            Step::PrefixSpace => has_spaces,
            _ => false,
        };
        let splits_at_spaces = match steps.iter().find(|step| !is_neutral(step)) {
            Some(Step::Known(_) | Step::Words | Step::Whitespace { .. }) => has_spaces,
            Some(Step::Metaspace { replacement: METASPACE, split: true, .. }) => true,
            Some(Step::Metaspace { replacement: METASPACE, .. }) => steps.len() == 1 && parts_at_metaspace(),
            None => steps.is_empty() && !has_spaces && parts_at_metaspace(),
            _ => false,
        };
        if splits_at_spaces && normalizers.iter().all(Normalizer::is_local) {
            Chunker::Spaces(solid_characters(normalizers))
        } else {
            Chunker::Whole
        }
    }

    /// Whether the added tokens that are found after normalizing lie within chunks.
    pub fn suits(&self, tokens: &[AddedToken]) -> bool {
        let is_inside = |token: &AddedToken| {
            !token.special
                && !token.looks_around()
                && !token.content.contains(|part: char| part.is_whitespace() || part == METASPACE)
        };
        match self {
            Chunker::Spaces(_) => tokens.iter().all(is_inside),
            Chunker::Bert(_) => tokens.is_empty(),
            Chunker::Whole | Chunker::Pieces => false,
        }
    }

    /// Whether text may be split between these characters, leaving added tokens aside.
    pub fn is_safe_boundary(&self, before: char, after: char) -> bool {
        match self {
            Chunker::Whole => false,
            Chunker::Pieces => Split::is_safe_boundary(before, after),
            Chunker::Spaces(table) => after == ' ' && table.class(before) == SOLID,
            Chunker::Bert(table) => matches!(after, ' ' | '\n') || table.class(after) == SOLID,
        }
    }

    /// As `is_safe_boundary`, but also sure not to disturb any of the `allowed` added tokens.
    pub fn is_safe_boundary_with(
        &self,
        preprocessor: &Preprocessor,
        allowed: &Allowed,
        before: char,
        after: char,
    ) -> bool {
        let touches = |AddedToken { content, single_word, .. }: &AddedToken| {
            content.ends_with(before)
                || content.starts_with(after) && (*single_word || needs_edges(preprocessor))
                || content.chars().zip(content.chars().skip(1)).any(|pair| pair == (before, after))
        };
        // What a normalizer makes of the two characters is not known here.
        let is_foreseeable = |token: &AddedToken| {
            let words = token.content.trim_start_matches([' ', METASPACE]);
            preprocessor.normalizers.is_empty()
                || after == ' ' && !token.looks_around() && !words.contains([' ', METASPACE])
        };
        let has_flags = || allowed.tokens().any(|token| token.lstrip || token.rstrip);
        self.is_safe_boundary(before, after)
            && !allowed.tokens().any(touches)
            && allowed.normalized.tokens.iter().all(is_foreseeable)
            && !(before.is_whitespace() && has_flags())
    }

    /// Whether the section's first chunk, and its last, must bypass a cache, which would be wrong about their edges.
    #[inline]
    pub fn odd_ends(&self, preprocessor: &Preprocessor, section: &Fragment<'_>, edges: Edges) -> [bool; 2] {
        let (text, matters) =
            (&*section.text, matches!(self, Chunker::Spaces(_)) && needs_edges(preprocessor));
        [
            matters && edges.start && (text.starts_with(' ') || !section.at_start),
            matters && edges.end && !text.ends_with(|last| self.is_safe_boundary(last, ' ')),
        ]
    }

    /// Splits `text` into chunks. Only `Spaces` and `Bert` find any; the others give the whole text.
    pub fn scan(&self, text: &str, out: &mut PieceBuffer) {
        out.text.set(text);
        out.clear_bounds();
        match self {
            Chunker::Spaces(table) => {
                dispatch!(simd::level(), simd => at_spaces(simd, table, text.len(), out))
            }
            Chunker::Bert(table) => dispatch!(simd::level(), simd => as_bert(simd, table, out)),
            Chunker::Whole | Chunker::Pieces => out.set_bounds(std::iter::once(0..text.len())),
        }
    }
}

/// The cache takes a chunk to be in the middle of a text if it starts with a space, and else at the start.
pub fn as_cached(chunk: &str) -> (Fragment<'_>, Edges) {
    let start = !chunk.starts_with(' ');
    (Fragment::new(chunk, start), Edges { start, end: false })
}

/// Whether a new word starts with each chunk.
pub fn splits_words(preprocessor: &Preprocessor) -> bool {
    !matches!(preprocessor.steps[..], [] | [Step::Metaspace { split: false, .. }])
}

/// Whether a part of a text is encoded differently from a whole text that reads the same.
pub fn needs_edges(preprocessor: &Preprocessor) -> bool {
    preprocessor.normalizers.iter().any(Normalizer::needs_edges)
        || preprocessor
            .steps
            .iter()
            .any(|step| matches!(step, Step::Metaspace { prepend: Prepend::First, .. }))
}

fn solid_characters(normalizers: &[Normalizer]) -> ClassTable {
    let keeps_marks = normalizers.iter().all(|normalizer| {
        matches!(
            normalizer,
            Normalizer::Nfc
                | Normalizer::Nfkc
                | Normalizer::Lowercase
                | Normalizer::Prepend { .. }
                | Normalizer::Replace { .. }
        )
    });
    let group = Group::Letter.union(Group::Number).union(Group::Punctuation).union(if keeps_marks {
        Group::Mark
    } else {
        Group::Letter
    });
    let ends_solid = |text: &str| text.ends_with(|last: char| !last.is_whitespace() && last != METASPACE);
    // Together, these can reduce a character to a space, as NFKD and StripAccents do to `‾`.
    let may_erase = normalizers.iter().any(|normalizer| {
        use Normalizer::{Bert, Nfkc, Nfkd, Nmt, StripAccents};
        matches!(normalizer, Nfkc | Nfkd | StripAccents | Nmt | Bert { .. })
    });
    let charsmaps: Vec<_> = normalizers.iter().filter_map(Normalizer::charsmap).collect();
    let survives = |character: &char| {
        let bytes = &mut [0; 4];
        let text = &*character.encode_utf8(bytes);
        let (mut alone, inside) = (Fragment::new(text, false), Edges { start: false, end: false });
        charsmaps.iter().flat_map(|charsmap| charsmap.rules(text)).all(|(_, new)| ends_solid(new))
            && (!may_erase || apply_all(normalizers, &mut alone, inside).is_ok() && ends_solid(&alone.text))
    };
    let has_rules = may_erase || !charsmaps.is_empty();
    let mut table = ClassTable::default();
    table.assign_each(SOLID, '!'..='~');
    for run in CodePointMapData::<GeneralCategory>::new()
        .iter_ranges_for_group(group)
        .take_while(|run| *run.start() < 0x10000)
    {
        if has_rules {
            table.assign_each(SOLID, run.filter_map(char::from_u32).filter(survives));
        } else {
            table.assign(SOLID, run);
        }
    }
    table
}

#[inline(always)]
fn at_spaces<S: Simd>(simd: S, table: &ClassTable, length: usize, out: &mut PieceBuffer) {
    let mut classifier = Classifier::new(&out.text, table);
    let mut solids = Spread::default();
    out.starts.push(0);
    while let Some(block) = classifier.next(simd, &PRINTABLE) {
        let bounds = block.bytes.equal_to(b' ') & solids.after(block.classes[SOLID]);
        out.starts.push_bits(simd, block.start, bounds);
        out.ends.push_bits(simd, block.start, bounds);
    }
    out.ends.push(length);
}

#[inline(always)]
fn as_bert<S: Simd>(simd: S, table: &ClassTable, out: &mut PieceBuffer) {
    let mut classifier = Classifier::new(&out.text, table);
    let [mut words, mut tokens] = [Spread::default(); 2];
    while let Some(block) = classifier.next(simd, &BERT_ASCII) {
        let (word, alone) = (block.classes[0], block.classes[SOLID]);
        let starts = word & !words.after(word) | alone & !block.continuation;
        out.starts.push_bits(simd, block.start, starts);
        out.ends.push_bits(simd, block.start, tokens.after(word | alone) & (starts | !(word | alone)));
    }
}
