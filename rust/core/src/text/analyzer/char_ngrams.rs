//! A word's runs of characters, most of which a misspelling of it has too.

use std::ops::Range;

/// Appends `word` to `text` with a space on each side, and visits the spans of its n-grams there, the shorter first.
/// A word that is too short for any is one n-gram, as in scikit-learn's `char_wb`.
pub(super) fn append(
    word: &str,
    [shortest, longest]: [usize; 2],
    text: &mut String,
    mut visit: impl FnMut(Range<usize>),
) {
    let first = text.len();
    text.extend([" ", word, " "]);
    let padded = &text[first..];
    let bounds = || padded.char_indices().map(|(at, _)| first + at).chain([text.len()]);
    let length = padded.chars().count();
    for size in shortest.min(length)..=longest.min(length) {
        bounds().zip(bounds().skip(size)).for_each(|(start, end)| visit(start..end));
    }
}
