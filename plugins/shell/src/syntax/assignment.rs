//! Recognizing `name[subscript]+=value` and its parts.

use super::{Parser, Word, scan::matching_end};
use crate::text::{Bytes, leading_name};

pub(crate) struct Assignment {
    pub name: String,
    pub subscript: Option<Bytes>,
    pub appends: bool,
    pub value: AssignedValue,
    /// Where the value starts in the word.
    pub value_offset: usize,
}

pub(crate) enum AssignedValue {
    Scalar(Word),
    Array(Vec<Word>),
}

/// The start of a string, taken as `name[subscript]`. Either may be missing.
struct Target<'a> {
    name: &'a str,
    subscript: Option<&'a [u8]>,
    rest: &'a [u8],
}

impl<'a> Target<'a> {
    fn of(text: &'a [u8]) -> Self {
        let name = leading_name(text);
        let has_bracket = text.get(name.len()) == Some(&b'[');
        match if has_bracket { matching_end(text, name.len()) } else { None } {
            Some(end) => {
                Self { name, subscript: Some(&text[name.len() + 1..end - 1]), rest: &text[end..] }
            }
            None => Self { name, subscript: None, rest: &text[name.len()..] },
        }
    }

    /// Whether the operator that follows is `+=`, and what follows the operator.
    fn value(&self) -> Option<(bool, &'a [u8])> {
        match self.rest {
            [b'=', value @ ..] => Some((false, value)),
            [b'+', b'=', value @ ..] => Some((true, value)),
            _ => None,
        }
    }
}

impl Assignment {
    /// Takes the value as a scalar, whatever it looks like.
    pub(crate) fn split(text: &[u8]) -> Option<Self> {
        let target = Target::of(text);
        if target.name.is_empty() {
            return None;
        }
        let (appends, value) = target.value()?;
        Some(Self {
            name: target.name.to_owned(),
            subscript: target.subscript.map(<[u8]>::to_vec),
            appends,
            value: AssignedValue::Scalar(Word::new(value.to_vec())),
            value_offset: text.len() - value.len(),
        })
    }

    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let mut assignment = Self::split(text)?;
        if let Some(words) = array_words(&text[assignment.value_offset..]) {
            assignment.value = AssignedValue::Array(words);
        }
        Some(assignment)
    }
}

/// The words of `text`, if it is a well-formed `(…)`.
pub(crate) fn array_words(text: &[u8]) -> Option<Vec<Word>> {
    text.strip_prefix(b"(")?;
    let mut parser = Parser::within(text, 0);
    let array = parser.array().ok()?;
    (parser.at == text.len()).then_some(array)
}

pub(super) fn value_offset(text: &[u8]) -> Option<usize> {
    let target = Target::of(text);
    if target.name.is_empty() {
        return None;
    }
    let (_, value) = target.value()?;
    Some(text.len() - value.len())
}

/// Divides `[subscript]=value`. The flag is true for `+=`.
pub(crate) fn split_keyed(text: &[u8]) -> Option<(&[u8], bool, &[u8])> {
    text.strip_prefix(b"[")?;
    let target = Target::of(text);
    let (appends, value) = target.value()?;
    Some((target.subscript?, appends, value))
}

/// Divides `name` or `name[subscript]`.
pub(crate) fn split_reference(text: &[u8]) -> Option<(&str, Option<&[u8]>)> {
    let Target { name, subscript, rest } = Target::of(text);
    let is_valid = !name.is_empty() && rest.is_empty() && subscript != Some(b"");
    is_valid.then_some((name, subscript))
}
