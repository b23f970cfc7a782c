//! One variable: its value and its attributes.

use std::{collections::BTreeMap, rc::Rc};

use serde::{Deserialize, Serialize};

use super::associative::Associative;
use crate::text::{Bytes, Text, decimal, join, quote};

pub(crate) mod attribute {
    pub(crate) const INTEGER: u16 = 1;
    pub(crate) const NAMEREF: u16 = 1 << 1;
    pub(crate) const READONLY: u16 = 1 << 2;
    pub(crate) const TRACED: u16 = 1 << 3;
    pub(crate) const EXPORTED: u16 = 1 << 4;
    pub(crate) const CAPITALIZED: u16 = 1 << 5;
    pub(crate) const LOWERCASE: u16 = 1 << 6;
    pub(crate) const UPPERCASE: u16 = 1 << 7;
    /// It is declared, but has no value.
    pub(crate) const UNSET: u16 = 1 << 8;
    /// The shell computes its value.
    pub(crate) const DYNAMIC: u16 = 1 << 9;
    /// It has been declared local while it was in the scope of an `eval`.
    pub(crate) const LOCAL: u16 = 1 << 10;

    /// The letters by which `declare` knows the lowest bits.
    pub(crate) const LETTERS: &[u8] = b"inrtxclu";
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Value {
    Scalar(Text),
    Indexed(Rc<BTreeMap<i64, Text>>),
    Associative(Rc<Associative>),
}

#[derive(Clone)]
pub(crate) enum Key {
    Index(i64),
    Name(Bytes),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Variable {
    pub value: Value,
    pub attributes: u16,
}

impl Default for Variable {
    fn default() -> Self {
        Self::scalar(Text::default(), attribute::UNSET)
    }
}

impl Variable {
    pub(crate) fn scalar(text: impl Into<Text>, attributes: u16) -> Self {
        Self { value: Value::Scalar(text.into()), attributes }
    }

    pub(crate) fn array(items: Vec<Text>) -> Self {
        let mut elements = BTreeMap::new();
        for (index, item) in (0..).zip(items) {
            elements.insert(index, item);
        }
        Self { value: Value::Indexed(Rc::new(elements)), attributes: 0 }
    }

    pub(crate) fn has(&self, attributes: u16) -> bool {
        self.attributes & attributes != 0
    }

    pub(crate) fn is_array(&self) -> bool {
        !matches!(self.value, Value::Scalar(_))
    }

    pub(crate) fn is_associative(&self) -> bool {
        matches!(self.value, Value::Associative(_))
    }

    pub(crate) fn len(&self) -> usize {
        match &self.value {
            Value::Scalar(_) => usize::from(!self.has(attribute::UNSET)),
            Value::Indexed(elements) => elements.len(),
            Value::Associative(entries) => entries.len(),
        }
    }

    /// The index after the last element.
    pub(crate) fn end(&self) -> i64 {
        match &self.value {
            Value::Indexed(elements) => {
                elements.last_key_value().map_or(0, |(index, _)| index.saturating_add(1))
            }
            _ => self.len() as i64,
        }
    }

    /// Without a key, an array stands for its element 0.
    pub(crate) fn get(&self, key: Option<&Key>) -> Option<&Text> {
        match (&self.value, key) {
            (Value::Scalar(text), None | Some(Key::Index(0))) if self.len() > 0 => Some(text),
            (Value::Indexed(elements), None) => elements.get(&0),
            (Value::Indexed(elements), Some(Key::Index(index))) => elements.get(index),
            (Value::Associative(entries), None) => entries.get(b"0"),
            (Value::Associative(entries), Some(Key::Name(name))) => entries.get(name),
            _ => None,
        }
    }

    /// As [`Self::get`], but creates what is missing. A key makes an array of a scalar.
    pub(crate) fn entry(&mut self, key: Option<&Key>) -> &mut Text {
        if key.is_some() && !self.is_array() {
            self.make_array(false);
        }
        self.attributes &= !attribute::UNSET;
        match (&mut self.value, key) {
            (Value::Scalar(text), _) => text,
            (Value::Indexed(elements), Some(Key::Index(index))) => {
                Rc::make_mut(elements).entry(*index).or_default()
            }
            (Value::Indexed(elements), _) => Rc::make_mut(elements).entry(0).or_default(),
            (Value::Associative(entries), Some(Key::Name(key))) => Rc::make_mut(entries).entry(key),
            (Value::Associative(entries), _) => Rc::make_mut(entries).entry(b"0"),
        }
    }

    pub(crate) fn remove(&mut self, key: &Key) {
        match (&mut self.value, key) {
            (Value::Indexed(elements), Key::Index(index)) => {
                Rc::make_mut(elements).remove(index);
            }
            (Value::Associative(entries), Key::Name(name)) => Rc::make_mut(entries).remove(name),
            _ => {}
        }
    }

    /// Makes the value an array without elements.
    pub(crate) fn clear(&mut self, is_associative: bool) {
        self.value = if is_associative {
            Value::Associative(Rc::default())
        } else {
            Value::Indexed(Rc::default())
        };
    }

    /// A scalar's value becomes element 0. An array stays as it is.
    pub(crate) fn make_array(&mut self, is_associative: bool) {
        if !self.is_array() {
            let first = self.get(None).cloned();
            self.clear(is_associative);
            if let Some(first) = first {
                *self.entry(None) = first;
            }
        }
    }

    pub(crate) fn values(&self) -> Vec<Text> {
        match &self.value {
            Value::Scalar(_) => self.get(None).cloned().into_iter().collect(),
            Value::Indexed(elements) => elements.values().cloned().collect(),
            Value::Associative(entries) => {
                entries.ordered().into_iter().map(|(_, value)| value.clone()).collect()
            }
        }
    }

    pub(crate) fn keys(&self) -> Vec<Text> {
        match &self.value {
            Value::Scalar(_) => vec![decimal(0).into(); self.len()],
            Value::Indexed(elements) => elements.keys().map(|key| decimal(*key).into()).collect(),
            Value::Associative(entries) => {
                entries.ordered().into_iter().map(|(key, _)| key.clone().into()).collect()
            }
        }
    }

    /// The options of `declare` that give a variable these attributes.
    pub(crate) fn letters(&self) -> Bytes {
        let mut letters = match self.value {
            Value::Scalar(_) => Bytes::new(),
            Value::Indexed(_) => vec![b'a'],
            Value::Associative(_) => vec![b'A'],
        };
        let all = attribute::LETTERS.iter().enumerate();
        letters.extend(all.filter(|(bit, _)| self.has(1 << bit)).map(|(_, letter)| letter));
        letters
    }

    /// `name=value`, or the name alone if there is no value.
    pub(crate) fn assignment(&self, name: &str, quote_scalar: fn(&[u8]) -> Bytes) -> Bytes {
        if self.has(attribute::UNSET) {
            return name.into();
        }
        if let Value::Scalar(text) = &self.value {
            return join!(name, "=", quote_scalar(text));
        }
        let mut elements = Bytes::new();
        for (key, value) in self.keys().iter().zip(self.values()) {
            elements.extend(join!("[", quote::key(key), "]=", quote::double(&value), " "));
        }
        if !self.is_associative() {
            elements.pop();
        }
        join!(name, "=(", elements, ")")
    }

    /// What `declare -p` prints.
    pub(crate) fn declaration(&self, name: &str) -> Bytes {
        let letters = Some(self.letters()).filter(|letters| !letters.is_empty());
        join!("declare -", letters.unwrap_or(vec![b'-']), " ", self.assignment(name, quote::double))
    }
}
