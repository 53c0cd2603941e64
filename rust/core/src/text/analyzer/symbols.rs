//! Joins the symbols that are no tokens on their own.

use std::ops::Range;

use super::words::{APOSTROPHES, FLAG_HALVES, SKIN_TONES, UNSPACED, WORD, first_class};

/// Puts an apostrophe between two words at the front of the second, and keeps an emoji in one piece.
pub(super) fn join(text: &str, spans: &mut Vec<Range<usize>>) {
    let mut kept = 0;
    for index in 0..spans.len() {
        let span = spans[index].clone();
        let next = &text[span.clone()];
        let joins = match &spans[..kept] {
            [.., last] if last.end != span.start => false,
            [.., word, last]
                if text[last.clone()].strip_prefix(APOSTROPHES) == Some("") && first_class(next) == WORD =>
            {
                word.end == last.start && is_word(&text[word.clone()])
            }
            [.., last] => {
                let last = &text[last.clone()];
                continues_emoji(last, next) && is_symbol(last) && is_symbol(next)
            }
            [] => false,
        };
        if joins {
            spans[kept - 1].end = span.end;
        } else {
            spans[kept] = span;
            kept += 1;
        }
    }
    spans.truncate(kept);
}

fn is_word(piece: &str) -> bool {
    first_class(piece.strip_prefix(APOSTROPHES).unwrap_or(piece)) == WORD
}

pub(super) fn is_symbol(piece: &str) -> bool {
    !is_word(piece) && first_class(piece) != UNSPACED
}

fn continues_emoji(emoji: &str, next: &str) -> bool {
    let is_flag_half = |first| FLAG_HALVES.contains(&first);
    emoji.ends_with('\u{200D}')
        || next.starts_with(|first| SKIN_TONES.contains(&first))
        || next.starts_with(is_flag_half) && emoji.strip_prefix(is_flag_half) == Some("")
}
