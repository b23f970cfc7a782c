//! JSON values that behave as jq's do.
//!
//! jaq's own values differ in ways that a script would not notice: `4 / 2` prints as `2.0`, deleting
//! a key reorders the others, and a key may be a number.

mod number;
mod operators;
mod parse;
mod path;
mod print;
mod traits;

use std::{cmp::Ordering, fmt::Display, rc::Rc};

use foldhash::fast::FixedState;
use indexmap::IndexMap;
pub(crate) use number::Literal;
pub(crate) use parse::{Parser, SyntaxError};
pub(crate) use print::Style;

pub(crate) type Error = jaq_core::Error<Value>;
pub(crate) type Result<T = Value, E = Error> = std::result::Result<T, E>;
pub(crate) type Object = IndexMap<Rc<str>, Value, FixedState>;

#[derive(Clone, Default)]
pub(crate) enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    /// A number that is printed as it was written, until it is calculated with.
    Literal(Rc<Literal>),
    String(Rc<str>),
    Array(Rc<Vec<Value>>),
    Object(Rc<Object>),
}

impl Value {
    pub(crate) fn object(entries: impl IntoIterator<Item = (impl Into<Rc<str>>, Self)>) -> Self {
        Object::from_iter(entries.into_iter().map(|(key, value)| (key.into(), value))).into()
    }

    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) | Self::Literal(_) => "number",
            Self::String(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    pub(crate) fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(value) => Some(*value),
            Self::Literal(literal) => Some(literal.value),
            _ => None,
        }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub(crate) fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    pub(crate) fn is_true(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    /// The type and the start of the value, as errors show them.
    pub(crate) fn describe(&self) -> String {
        let mut json = self.to_string();
        if json.len() > 29 {
            let closing = json.pop().filter(|last| "\"]}".contains(*last));
            json.truncate(json.floor_char_boundary(if closing.is_some() { 25 } else { 26 }));
            json.extend("...".chars().chain(closing));
        }
        format!("{} ({json})", self.type_name())
    }

    /// An error that reads `number (1) PROBLEM`.
    pub(crate) fn error(&self, problem: impl Display) -> Error {
        Error::str(format_args!("{} {problem}", self.describe()))
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(false) => 1,
            Self::Bool(true) => 2,
            Self::Number(value) if value.is_nan() => 3,
            Self::Number(_) | Self::Literal(_) => 4,
            Self::String(_) => 5,
            Self::Array(_) => 6,
            Self::Object(_) => 7,
        }
    }
}

pub(crate) fn sorted_entries(object: &Object) -> Vec<(&Rc<str>, &Value)> {
    let mut entries: Vec<_> = object.iter().collect();
    entries.sort_unstable_by_key(|(key, _)| *key);
    entries
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::String(a), Self::String(b)) => a.cmp(b),
            (Self::Array(a), Self::Array(b)) => a.cmp(b),
            (Self::Object(a), Self::Object(b)) => {
                let columns =
                    |object| sorted_entries(object).into_iter().unzip::<_, _, Vec<_>, Vec<_>>();
                columns(a).cmp(&columns(b))
            }
            (Self::Literal(a), Self::Literal(b)) => a.compare(b),
            _ => self.rank().cmp(&other.rank()).then_with(|| {
                self.as_number().partial_cmp(&other.as_number()).unwrap_or(Ordering::Equal)
            }),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a[..] == b[..],
            (Self::Object(a), Self::Object(b)) => **a == **b,
            _ => self.cmp(other).is_eq(),
        }
    }
}

impl Eq for Value {}
