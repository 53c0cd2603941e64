//! The pattern by which our own tokenizers strip accents, and the same without a regex engine.
//!
//! tokenizers' StripAccents drops every mark, and so the vowels of Hindi and the voicing of kana.

use std::ops::Range;

/// In NFD: any accents on a Latin or Greek letter; on a Cyrillic one, only stress marks and the dots of `ё`.
pub const ACCENTS: &str = concat!(
    r"(?<=[A-Za-z\x{D8}-\x{2AF}\x{370}-\x{3FF}\x{C6}])[\x{300}-\x{36F}]+",
    r"|(?<=[\x{400}-\x{52F}])[\x{300}\x{301}]+",
    r"|(?<=[\x{415}\x{435}])\x{308}[\x{300}\x{301}]*"
);

/// The matches of `ACCENTS`.
pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    // The marks from U+0300 to U+036F start with one of these bytes.
    memchr::memchr2_iter(0xCC, 0xCD, text.as_bytes()).filter_map(|start| {
        let marks = &text[start..];
        let rest = match text[..start].chars().next_back()? {
            'A'..='Z' | 'a'..='z' | 'Æ' | '\u{D8}'..='\u{2AF}' | '\u{370}'..='\u{3FF}' => {
                marks.trim_start_matches(|mark| matches!(mark, '\u{300}'..='\u{36F}'))
            }
            letter @ '\u{400}'..='\u{52F}' => {
                let undotted = marks.strip_prefix('\u{308}').filter(|_| matches!(letter, 'е' | 'Е'));
                undotted.unwrap_or(marks).trim_start_matches(['\u{300}', '\u{301}'])
            }
            _ => marks,
        };
        (rest.len() < marks.len()).then(|| start..text.len() - rest.len())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Random;

    #[test]
    fn it_finds_what_the_pattern_does() {
        let characters: Vec<char> =
            "aÆøαͰеиह =\u{300}\u{301}\u{306}\u{308}\u{338}\u{345}\u{3099}".chars().collect();
        let (regex, mut random) = (fancy_regex::Regex::new(ACCENTS).unwrap(), Random::new(1));
        for _ in 0..5000 {
            let text: String =
                (0..8).map(|_| characters[random.below(characters.len() as u32) as usize]).collect();
            let expected: Vec<_> = regex.find_iter(&text).map(|found| found.unwrap().range()).collect();
            assert_eq!(Vec::from_iter(find(&text)), expected, "{text:?}");
        }
    }
}
