//! Splits at whitespace as Python's `str.split` does, or as `bytes.split` and KenLM do.

use fearless_simd::dispatch;

use crate::runtime::Lazy;
use crate::simd::{self, AsciiSet};
use crate::text::{CLASSES, ClassTable, PieceBuffer};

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

pub(super) fn scan(text: &str, out: &mut PieceBuffer) {
    out.text.set(text);
    dispatch!(simd::level(), simd => out.find_runs(simd, TOKEN, table(), &ASCII));
}

pub(super) fn cut_at_ascii(text: &str, out: &mut PieceBuffer) {
    const SPACES: [AsciiSet; CLASSES] = {
        let mut sets = [AsciiSet::EMPTY; CLASSES];
        sets[SPACE] = AsciiSet::of(&[(b'\t', b'\r'), (b' ', b' ')]);
        sets
    };
    static NO_OTHERS: Lazy<ClassTable> = Lazy::new();
    out.text.set(text);
    dispatch!(simd::level(), simd => out.find_runs(simd, TOKEN, NO_OTHERS.get(ClassTable::default), &SPACES));
}
