//! As much of JSON's syntax as finding a record's fields takes. The other values are passed over unparsed.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use memchr::{memchr, memchr2};
use serde::Deserializer;
use serde::de::{Error as _, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::corpus::places_of;

/// The value of the field `name`, as it is written. A dot reaches into an object, unless a key has that dot.
pub(super) fn find_field<'a>(name: &str, keys: &[Cow<'_, str>], values: &[&'a str]) -> Option<&'a str> {
    // Of two equal keys the last counts, as in Python.
    let value_of = |name: &str| {
        let at = keys.iter().rposition(|key| key == name).or_else(|| places_of(name, keys).pop())?;
        Some(values[at])
    };
    let nested = |dot: usize| {
        let outer = value_of(&name[..dot])?;
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        read_object(outer, &mut keys, &mut values).ok()?;
        find_field(&name[dot + 1..], &keys, &values)
    };
    value_of(name).or_else(|| name.match_indices('.').find_map(|(dot, _)| nested(dot)))
}

/// The records of a text that holds some of a JSON array's values, or objects that span lines. The last may be
/// incomplete; each comes with whether it is whole.
pub(super) fn element_spans(text: &str) -> impl Iterator<Item = (Range<usize>, bool)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let between =
            |character: char| character.is_whitespace() || matches!(character, '[' | ',' | ']' | '\u{FEFF}');
        let start = end + text[end..].find(|character| !between(character))?;
        let length = value_length(&text.as_bytes()[start..]);
        end = length.map_or(text.len(), |length| start + length);
        Some((start..end, length.is_some()))
    })
}

pub fn last_json_element_end(text: &str) -> Option<usize> {
    element_spans(text).filter(|&(_, is_whole)| is_whole).last().map(|(span, _)| span.end)
}

/// The length of the value that `bytes` start with, judged by its brackets and quotes alone.
fn value_length(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0usize);
    loop {
        match bytes.get(at)? {
            b'"' => loop {
                at += 1 + memchr2(b'"', b'\\', bytes.get(at + 1..)?)?;
                if bytes[at] == b'"' {
                    break;
                }
                at += 1;
            },
            b',' | b']' if depth == 0 => return Some(at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth <= 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

/// The keys of a record.
pub fn json_keys(record: &str) -> serde_json::Result<Vec<String>> {
    let (record, mut keys) = (repair(record), Vec::new());
    read_object(&record, &mut keys, &mut Vec::new())?;
    Ok(keys.into_iter().map(Cow::into_owned).collect())
}

/// The keys, and the values as they are written.
pub(super) fn read_object<'a>(
    record: &'a str,
    keys: &mut Vec<Cow<'a, str>>,
    values: &mut Vec<&'a str>,
) -> serde_json::Result<()> {
    struct Object<'a, 'b>(&'b mut Vec<Cow<'a, str>>, &'b mut Vec<&'a str>);

    impl<'a> Visitor<'a> for Object<'a, '_> {
        type Value = ();

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<(), A::Error> {
            while let Some((key, value)) = object.next_entry::<&RawValue, &RawValue>()? {
                self.0.push(unquote(key.get()).ok_or_else(|| A::Error::custom("a key is no string"))?);
                self.1.push(value.get());
            }
            Ok(())
        }
    }

    keys.clear();
    values.clear();
    let mut parser = serde_json::Deserializer::from_str(record);
    parser.deserialize_map(Object(keys, values))?;
    parser.end()
}

/// The text of a JSON string whose syntax has been checked; `None` for any other value.
///
/// serde_json would refuse a lone surrogate, which we read as U+FFFD.
pub(super) fn unquote(value: &str) -> Option<Cow<'_, str>> {
    let mut rest = value.strip_prefix('"')?.strip_suffix('"')?;
    if memchr(b'\\', rest.as_bytes()).is_none() {
        return Some(rest.into());
    }
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = memchr(b'\\', rest.as_bytes()) {
        text += &rest[..at];
        rest = &rest[at..];
        let code_units = std::iter::from_fn(|| {
            let (digits, after) = rest.strip_prefix("\\u")?.split_at_checked(4)?;
            rest = after;
            u16::from_str_radix(digits, 16).ok()
        });
        text.extend(
            char::decode_utf16(code_units).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER)),
        );
        if let [b'\\', escape, ..] = *rest.as_bytes() {
            text.push(match escape {
                b'n' => '\n',
                b't' => '\t',
                b'r' => '\r',
                b'b' => '\u{8}',
                b'f' => '\u{C}',
                itself => itself.into(),
            });
            rest = rest.get(2..)?;
        }
    }
    Some((text + rest).into())
}

/// Mends what is no JSON but is often saved as such: Python's NaN and infinities, and the BOM of a joined file.
pub(super) fn repair(record: &str) -> String {
    let mut repaired = String::with_capacity(record.len());
    let mut rest = record.trim_start_matches('\u{FEFF}');
    while !rest.is_empty() {
        let (outside, from_quote) = rest.split_at(rest.find('"').unwrap_or(rest.len()));
        repaired += &outside.replace("NaN", "null").replace("-Infinity", "null").replace("Infinity", "null");
        let mut escaped = true;
        let closing = from_quote.bytes().position(|byte| {
            let closes = !escaped && byte == b'"';
            escaped = !escaped && byte == b'\\';
            closes
        });
        let string;
        (string, rest) = from_quote.split_at(closing.map_or(from_quote.len(), |at| at + 1));
        repaired += string;
    }
    repaired
}
