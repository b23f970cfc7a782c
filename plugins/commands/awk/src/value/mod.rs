//! Values, and conversions between them.

mod array;
mod directive;
mod float;
mod order;
mod printf;

use std::{borrow::Cow, rc::Rc};

pub(crate) use array::{Array, Key};
pub(crate) use order::{Entry, Order, compare, merge_sort};
pub(crate) use printf::{NumberFormat, printf};

use crate::{
    number,
    pattern::Pattern,
    text::{Text, append_short},
};

#[derive(Clone, Default)]
pub(crate) enum Value {
    /// Both 0 and the empty string, until it is used as an array.
    #[default]
    Unset,
    Number(f64),
    String(Text),
    /// A string from outside the program, which is compared as a number if it looks like one.
    Input(Text),
    Regex(Rc<Pattern>),
    Array(Array),
    /// An unset variable that has been passed to a function. The caller and the function share the
    /// array that it becomes if either uses it as one.
    Undecided(Array),
}

impl Value {
    #[inline]
    pub(crate) fn number(&self) -> f64 {
        match self {
            Self::Number(value) => *value,
            Self::String(text) | Self::Input(text) => number::leading(text),
            _ => 0.0,
        }
    }

    /// The number that it is compared as, unless it is compared as a string.
    #[inline]
    pub(crate) fn comparable_number(&self) -> Option<f64> {
        match self {
            Self::Number(value) => Some(*value),
            Self::Input(text) => number::whole(text),
            Self::String(_) | Self::Regex(_) => None,
            _ => Some(0.0),
        }
    }

    #[inline]
    pub(crate) fn is_true(&self) -> bool {
        match self {
            Self::Number(value) => *value != 0.0,
            Self::String(text) => !text.is_empty(),
            Self::Input(text) => number::whole(text).map_or(!text.is_empty(), |value| value != 0.0),
            Self::Regex(pattern) => !pattern.source().is_empty(),
            _ => false,
        }
    }

    #[inline]
    pub(crate) fn bytes(&self, format: &NumberFormat) -> Cow<'_, [u8]> {
        match self {
            Self::String(text) | Self::Input(text) => Cow::Borrowed(text),
            Self::Regex(pattern) => Cow::Borrowed(pattern.source()),
            Self::Number(value) => {
                let mut bytes = Vec::new();
                format.write(*value, &mut bytes);
                Cow::Owned(bytes)
            }
            _ => Cow::Borrowed(&[]),
        }
    }

    #[inline]
    pub(crate) fn text(&self, format: &NumberFormat) -> Text {
        match self {
            Self::String(text) | Self::Input(text) => text.clone(),
            other => other.bytes(format).into_owned().into(),
        }
    }

    #[inline]
    pub(crate) fn write(&self, format: &NumberFormat, out: &mut Vec<u8>) {
        match self {
            Self::Number(value) => format.write(*value, out),
            Self::String(text) | Self::Input(text) => append_short(out, text),
            other => out.extend_from_slice(&other.bytes(format)),
        }
    }

    /// The array that it is. An unset value becomes one.
    #[inline]
    pub(crate) fn make_array(&mut self) -> Option<Array> {
        let array = match self {
            Self::Array(array) => return Some(array.clone()),
            Self::Undecided(array) => array.clone(),
            Self::Unset => Array::default(),
            _ => return None,
        };
        array.mark_used();
        *self = Self::Array(array.clone());
        Some(array)
    }

    #[inline]
    pub(crate) fn as_array(&self) -> Option<&Array> {
        match self {
            Self::Array(array) => Some(array),
            Self::Undecided(array) if array.is_used() => Some(array),
            _ => None,
        }
    }

    /// See [`Text::compact`].
    pub(crate) fn compact(self) -> Self {
        match self {
            Self::String(text) => Self::String(text.compact()),
            Self::Input(text) => Self::Input(text.compact()),
            other => other,
        }
    }

    /// What `typeof` returns.
    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            _ if self.as_array().is_some() => "array",
            Self::Number(_) => "number",
            Self::Input(text) if number::whole(text).is_some() => "strnum",
            Self::String(_) | Self::Input(_) => "string",
            Self::Regex(_) => "regexp",
            _ => "untyped",
        }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Number(truth.into())
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

impl From<Vec<u8>> for Value {
    fn from(bytes: Vec<u8>) -> Self {
        Self::String(bytes.into())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}
