//! Splits English into tokens in the manner of treebanks, which the usual thresholds were tuned with: punctuation and
//! clitics are tokens, but numbers, abbreviations and addresses stay whole.

/// Each is a token of its own at either end of a word.
const PUNCTUATION: &str = "()[]{}<>\"'“”‘’«»„`#&*_,:;!?…—–¿¡";
/// They are split off only from a word's start.
const LEADING: &str = "$£€¥%=§+";
/// They are split off only after a digit.
const AFTER_DIGITS: &str = "%+$£€";
const CLITICS: [&str; 14] =
    ["'s", "’s", "n't", "n’t", "'re", "’re", "'ll", "’ll", "'ve", "’ve", "'d", "’d", "'m", "’m"];
const FACES: [&str; 6] = [":)", ":-)", ";)", ";-)", ":(", ":-("];
const ABBREVIATIONS: [&str; 16] =
    ["Mr", "Mrs", "Ms", "Dr", "St", "Jr", "Prof", "Gen", "Mt", "Inc", "Co", "Corp", "Ltd", "Bros", "vs", "v"];

pub(super) fn push_tokens<'a>(text: &'a str, out: &mut Vec<&'a str>) {
    let mut endings = Vec::new();
    for mut word in text.split_whitespace() {
        if word.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            out.push(word);
            continue;
        }
        while let Some((first, rest)) =
            word.split_at_checked(opening_length(word)).filter(|(first, _)| !first.is_empty())
        {
            out.push(first);
            word = rest;
        }
        while let length @ 1.. = ending_length(word) {
            let last;
            (word, last) = word.split_at(word.len() - length);
            endings.push(last);
        }
        push_parts(word, out);
        out.extend(endings.drain(..).rev());
    }
}

fn opening_length(word: &str) -> usize {
    let mut characters = word.chars();
    match (characters.next(), characters.next()) {
        (Some('+'), Some('0'..='9')) => 0,
        (Some('.'), Some('.')) => word.len() - word.trim_start_matches('.').len(),
        (Some(first), _) if first.is_alphanumeric() || CLITICS.contains(&word) || FACES.contains(&word) => 0,
        (Some(first), _) if PUNCTUATION.contains(first) || LEADING.contains(first) => first.len_utf8(),
        _ => 0,
    }
}

fn ending_length(word: &str) -> usize {
    let Some((at, last)) = word.char_indices().next_back() else { return 0 };
    let before = &word[..at];
    if last == '.' {
        let dots = word.len() - word.trim_end_matches('.').len();
        return if dots > 1 { dots } else { usize::from(!is_abbreviation(before)) };
    }
    if last.is_alphanumeric() {
        return CLITICS.iter().find(|clitic| word.ends_with(**clitic)).map_or(0, |clitic| clitic.len());
    }
    let follows_digit = AFTER_DIGITS.contains(last) && before.ends_with(|digit: char| digit.is_ascii_digit());
    if follows_digit || PUNCTUATION.contains(last) && !FACES.contains(&word) { last.len_utf8() } else { 0 }
}

/// Such as `Dr`, the initial `J`, and `U.S` or `e.g`, without the last dot.
fn is_abbreviation(word: &str) -> bool {
    let mut backwards = word.chars().rev();
    let (last, before) = (backwards.next(), backwards.next());
    last.is_some_and(char::is_alphabetic) && matches!(before, None | Some('.'))
        || ABBREVIATIONS.contains(&word)
}

/// Splits at dashes, slashes and commas within a word.
fn push_parts<'a>(word: &'a str, out: &mut Vec<&'a str>) {
    let is_address = word.contains("://") || word.starts_with("www.");
    let (mut start, mut before) = (0, ' ');
    let mut characters = word.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        let after = characters.peek().map_or(' ', |&(_, after)| after);
        let splits = match character {
            '-' if before.is_ascii_digit() && after.is_ascii_digit() => true,
            '-' | '–' | '—' | '/' | ':' | '=' | '<' | '>' => {
                before.is_alphanumeric() && after.is_alphabetic()
            }
            ',' => before.is_alphabetic() && after.is_alphabetic(),
            '.' => before.is_lowercase() && after.is_uppercase(),
            '…' => true,
            _ => false,
        };
        if splits && !is_address {
            let end = at + character.len_utf8();
            out.extend([&word[start..at], &word[at..end]].into_iter().filter(|part| !part.is_empty()));
            start = end;
        }
        before = character;
    }
    out.extend(Some(&word[start..]).filter(|rest| !rest.is_empty()));
}
