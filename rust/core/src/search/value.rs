//! A value of metadata. Segments keep strings whose order is that of the values, so every condition is a range.

use std::fmt::{self, Write};
use std::ops::Range;

/// A whole number of 64 bits is within this of the nearest float.
const MOST_REMAINDER: i128 = 0x800;
/// The kind, the float, and the remainder. A last letter tells the number's type.
const NUMBER_LENGTH: usize = 1 + 16 + 3;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Missing,
    Flag(bool),
    /// Of at most 64 bits.
    Whole(i128),
    Real(f64),
    Text(&'a str),
}

impl<'a> Value<'a> {
    /// Replaces what `spelling` held.
    pub fn spell(self, spelling: &mut String) -> &str {
        spelling.clear();
        let (float, remainder, kind) = match self {
            Value::Missing => return spelling,
            Value::Real(number) if number.is_nan() => return spelling,
            Value::Text(text) => {
                spelling.extend(["s", text]);
                return spelling;
            }
            Value::Flag(flag) => (f64::from(u8::from(flag)), 0, 'b'),
            Value::Whole(number) => (number as f64, number - number as f64 as i128, 'i'),
            // Adding zero turns -0.0 into 0.0.
            Value::Real(number) => (number + 0.0, 0, 'f'),
        };
        // With these bits flipped, floats are in the order of their bits.
        let bits = if float < 0.0 { !float.to_bits() } else { float.to_bits() | 1 << 63 };
        write!(spelling, "n{bits:016x}{:03x}{kind}", remainder + MOST_REMAINDER)
            .expect("a String takes anything");
        spelling
    }

    /// `None` for what `spell` never writes.
    pub(super) fn parse(spelling: &'a str) -> Option<Value<'a>> {
        if spelling.is_empty() {
            return Some(Value::Missing);
        }
        if let Some(text) = spelling.strip_prefix('s') {
            return Some(Value::Text(text));
        }
        let (bits, rest) = spelling.strip_prefix('n')?.split_at_checked(16)?;
        let (remainder, kind) = rest.split_at_checked(3)?;
        let bits = u64::from_str_radix(bits, 16).ok()?;
        let float = f64::from_bits(if bits >> 63 == 1 { bits & !(1 << 63) } else { !bits });
        let remainder = i128::from_str_radix(remainder, 16).ok()? - MOST_REMAINDER;
        match kind {
            "b" => Some(Value::Flag(float != 0.0)),
            "i" => Some(Value::Whole((float as i128).checked_add(remainder)?)),
            "f" => Some(Value::Real(float)),
            _ => None,
        }
    }

    pub(super) fn is_text(spelling: &str) -> bool {
        spelling.starts_with('s')
    }

    /// Whether it is that of a string which starts as an ISO date does, with a year and a dash.
    pub(super) fn is_date(spelling: &str) -> bool {
        matches!(spelling.as_bytes().get(..6), Some([b's', year @ .., b'-']) if year.iter().all(u8::is_ascii_digit))
    }

    /// The spellings of all that equals it. As in Python, `1`, `1.0` and `true` are equal.
    pub fn equals(self) -> Range<String> {
        let mut start = String::new();
        self.spell(&mut start);
        let is_number = start.starts_with('n');
        if is_number {
            start.truncate(NUMBER_LENGTH);
        }
        let end = format!("{start}{}", if is_number { '~' } else { '\0' });
        start..end
    }

    /// The spellings from `low` up to, but without, `high`. One of them may be missing, which leaves that end open.
    pub fn between(low: Value<'_>, high: Value<'_>) -> Range<String> {
        let is_text = matches!(low, Value::Text(_)) || matches!(high, Value::Text(_));
        let [first, after] = if is_text { ["s", "t"] } else { ["n", "o"] };
        let bound = |value: Value<'_>, open: &str| match value {
            Value::Missing => open.into(),
            _ => value.equals().start,
        };
        bound(low, first)..bound(high, after)
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Missing => f.write_str("no value"),
            Value::Flag(flag) => write!(f, "the truth value {flag}"),
            Value::Whole(number) => write!(f, "the number {number}"),
            Value::Real(number) => write!(f, "the number {number}"),
            Value::Text(text) => write!(f, "the string {:?}", text.chars().take(40).collect::<String>()),
        }
    }
}
