//! A document's id is a number or a text. Segments keep strings, in which a letter in front says which.

use std::fmt::{self, Write};

#[derive(Clone, Copy)]
pub enum Id<'a> {
    Number(i128),
    Text(&'a str),
}

impl<'a> Id<'a> {
    /// Replaces what `spelling` held.
    pub fn spell(self, spelling: &mut String) -> &str {
        spelling.clear();
        match self {
            Id::Number(number) => write!(spelling, "i{number}").expect("a String takes anything"),
            Id::Text(text) => spelling.extend(["s", text]),
        }
        spelling
    }

    /// `"3"` for `3`, and the other way round. `digits` is scratch space.
    pub fn in_other_type(self, digits: &mut String) -> Option<Id<'_>> {
        match self {
            Id::Number(number) => {
                *digits = number.to_string();
                Some(Id::Text(digits))
            }
            Id::Text(text) => {
                text.parse().ok().filter(|number: &i128| number.to_string() == text).map(Id::Number)
            }
        }
    }

    /// `None` for what `spell` never writes.
    pub(super) fn parse(spelling: &'a str) -> Option<Id<'a>> {
        match spelling.split_at_checked(1)? {
            ("i", digits) => digits.parse().ok().map(Id::Number),
            ("s", text) => Some(Id::Text(text)),
            _ => None,
        }
    }

    pub fn of(spelling: &'a str) -> Id<'a> {
        Id::parse(spelling).expect("a segment's ids are checked when it is read")
    }
}

impl fmt::Display for Id<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Id::Number(number) => number.fmt(f),
            Id::Text(text) => write!(f, "'{}'", text.escape_debug()),
        }
    }
}
