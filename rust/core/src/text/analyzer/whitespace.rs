//! Cuts where Python's `str.split` does.

use fearless_simd::{Simd, dispatch};

use crate::runtime::Lazy;
use crate::simd::{self, AsciiSet};
use crate::text::{CLASSES, ClassTable, Classifier, PieceBuffer, Spread};

const TOKEN: usize = 0;
const SPACE: usize = 1;

const ASCII: [AsciiSet; CLASSES] = {
    let mut sets = [AsciiSet::EMPTY; CLASSES];
    sets[SPACE] = AsciiSet::of(&[(b'\t', b'\r'), (0x1C, b' ')]);
    sets
};

fn table() -> &'static ClassTable {
    static TABLE: Lazy<ClassTable> = Lazy::new();
    TABLE.get(|| {
        let mut table = ClassTable::default();
        table.assign_each(SPACE, ('\u{80}'..='\u{3000}').filter(|character| character.is_whitespace()));
        table
    })
}

pub(super) fn cut(text: &str, out: &mut PieceBuffer) {
    dispatch!(simd::level(), simd => cut_with(simd, text, out));
}

#[inline(always)]
fn cut_with<S: Simd>(simd: S, text: &str, out: &mut PieceBuffer) {
    out.text.set(text);
    out.clear_bounds();
    let mut classifier = Classifier::new(&out.text, table());
    let mut tokens = Spread::default();
    while let Some(block) = classifier.next(simd, &ASCII) {
        let token = block.classes[TOKEN];
        let after_token = tokens.after(token);
        out.starts.push_bits(simd, block.start, token & !after_token);
        out.ends.push_bits(simd, block.start, !token & after_token);
    }
}
