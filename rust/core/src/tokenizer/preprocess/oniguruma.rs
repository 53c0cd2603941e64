//! Rewrites a pattern for Oniguruma, the engine of Hugging Face's tokenizers, so that ours reads it the same way.

/// Oniguruma's `\w` lacks the zero-width joiners. Outside brackets, it has six numerals of Latin-1 too.
const WORD: &str = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}";
const NUMERALS: &str = "²³¹¼½¾";

/// The members of a POSIX class, which in Oniguruma are of all Unicode.
fn posix_class(name: &str) -> Option<&'static str> {
    Some(match name {
        "alnum" => r"\p{Alphabetic}\p{Nd}",
        "alpha" => r"\p{Alphabetic}",
        "ascii" => r"\x00-\x7F",
        "blank" => r"\p{Zs}\t",
        "cntrl" => r"\p{Cc}",
        "digit" => r"\p{Nd}",
        "graph" => r"[^\s\p{Cc}\p{Cn}]",
        "lower" => r"\p{Lowercase}",
        "print" => r"[^\p{Cc}\p{Cn}]",
        "punct" => r"\p{P}\p{S}",
        "space" => r"\s",
        "upper" => r"\p{Uppercase}",
        "word" => WORD,
        "xdigit" => "0-9A-Fa-f",
        _ => return None,
    })
}

fn brackets(members: &str, is_negated: bool) -> String {
    format!("[{}{members}]", if is_negated { "^" } else { "" })
}

/// The error names what cannot be rewritten.
pub fn translate(source: &str) -> Result<String, &'static str> {
    let (mut translated, mut rest, mut depth) = (String::new(), source, 0usize);
    while let Some(first) = rest.chars().next() {
        let in_brackets = depth > 0;
        let (length, new) = match first {
            '\\' => escape(rest, in_brackets)?,
            '(' if !in_brackets => group(rest),
            '[' => posix_bracket(rest).filter(|_| in_brackets).unwrap_or_else(|| {
                depth += 1;
                // A `]` that comes first is a member.
                let opening = ["[^]", "[]", "[^", "["].into_iter().find(|&start| rest.starts_with(start));
                (opening.map_or(1, str::len), None)
            }),
            ']' => {
                depth = depth.saturating_sub(1);
                (1, None)
            }
            // Doubled, these two are operators to our engine.
            '~' if in_brackets => (1, Some(r"\~".into())),
            '-' if in_brackets && rest.starts_with("--") => (2, Some(r"-\-".into())),
            _ => (first.len_utf8(), None),
        };
        translated += new.as_deref().unwrap_or(&rest[..length]);
        rest = &rest[length..];
    }
    Ok(translated)
}

/// The length of a construct at the start of a pattern, and what replaces it, if anything does.
type Rewrite = (usize, Option<String>);

fn posix_bracket(pattern: &str) -> Option<Rewrite> {
    let (inside, _) = pattern.strip_prefix("[:")?.split_once(":]")?;
    let members = posix_class(inside.trim_start_matches('^'))?;
    Some((inside.len() + 4, Some(brackets(members, inside.starts_with('^')))))
}

/// Oniguruma's flag `m` lets a dot match a line end, as our `s` does.
fn group(pattern: &str) -> Rewrite {
    let after = pattern.strip_prefix("(?").unwrap_or("");
    let flags = &after[..after.find(|flag| !"imx-".contains(flag)).unwrap_or(0)];
    if flags.is_empty() {
        (1, None)
    } else {
        (2 + flags.len(), Some(format!("(?{}", flags.replace('m', "s"))))
    }
}

fn escape(pattern: &str, in_brackets: bool) -> Result<Rewrite, &'static str> {
    let Some(letter) = pattern.chars().nth(1) else { return Ok((1, None)) };
    let word =
        |is_negated| brackets(&format!("{WORD}{}", if in_brackets { "" } else { NUMERALS }), is_negated);
    Ok(match letter {
        'w' | 'W' => (2, Some(word(letter == 'W'))),
        'b' | 'B' if !in_brackets => {
            if pattern[2..].starts_with('{') {
                return Err(r"\b{...} means nothing to tokenizers");
            }
            let (word, [same, other]) = (word(false), if letter == 'b' { ["!", "="] } else { ["=", "!"] });
            (2, Some(format!("(?:(?<={word})(?{same}{word})|(?<!{word})(?{other}{word}))")))
        }
        'p' | 'P' => {
            let Some((inside, _)) = pattern[2..].strip_prefix('{').and_then(|rest| rest.split_once('}'))
            else {
                return Ok((2, None));
            };
            let (length, is_negated) = (inside.len() + 4, (letter == 'P') != inside.starts_with('^'));
            let class = match &*inside.trim_start_matches('^').to_ascii_lowercase() {
                "word" => word(is_negated),
                name @ ("graph" | "print" | "xdigit") => {
                    brackets(posix_class(name).unwrap_or(""), is_negated)
                }
                _ => pattern[..length].to_owned(),
            };
            // Outside brackets, a property keeps its case under `(?i)`.
            (length, Some(if in_brackets { class } else { format!("(?-i:{class})") }))
        }
        _ => (1 + letter.len_utf8(), None),
    })
}
