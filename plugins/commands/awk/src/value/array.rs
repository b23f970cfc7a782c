//! Associative arrays.

use std::{cell::RefCell, collections::HashMap, mem, rc::Rc};

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use super::{NumberFormat, Value};
use crate::text::Text;

/// A subscript. All are strings to a program, but those that spell an integer are kept as one.
#[derive(Clone)]
pub(crate) enum Key {
    Integer(u32),
    String(Text),
}

impl Key {
    #[inline]
    pub(crate) fn new(subscript: Value, format: &NumberFormat) -> Self {
        match subscript {
            Value::Number(value) if f64::from(value as u32) == value => Self::Integer(value as u32),
            Value::String(text) | Value::Input(text) => text.into(),
            other => other.text(format).into(),
        }
    }

    pub(crate) fn into_text(self) -> Text {
        match self {
            Self::Integer(value) => itoa::Buffer::new().format(value).into(),
            Self::String(text) => text,
        }
    }
}

impl From<Text> for Key {
    #[inline]
    fn from(text: Text) -> Self {
        let integer = match &*text {
            digits @ ([b'0'] | [b'1'..=b'9', ..]) => digits.iter().try_fold(0_u32, |sum, &byte| {
                sum.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?)
            }),
            _ => None,
        };
        integer.map_or(Self::String(text), Self::Integer)
    }
}

impl From<usize> for Key {
    fn from(index: usize) -> Self {
        Self::Integer(index as u32)
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        Text::from(text).into()
    }
}

/// A reference to an array.
#[derive(Clone, Default)]
pub(crate) struct Array(Rc<RefCell<Elements>>);

#[derive(Default)]
struct Elements {
    /// The elements 1, 2, 3 and so on, up to the first gap. They are cheaper so than in a table.
    sequence: Vec<Value>,
    integers: HashMap<u32, Value, FixedState>,
    strings: IndexMap<Text, Value, FixedState>,
    /// See [`Value::Undecided`].
    is_used: bool,
}

impl Array {
    pub(crate) fn len(&self) -> usize {
        let elements = self.0.borrow();
        elements.sequence.len() + elements.integers.len() + elements.strings.len()
    }

    pub(crate) fn get(&self, key: &Key) -> Option<Value> {
        let elements = self.0.borrow();
        let found = match key {
            Key::Integer(key) => {
                elements.sequence.get(position(*key)).or_else(|| elements.integers.get(key))
            }
            Key::String(key) => elements.strings.get(key),
        };
        found.cloned()
    }

    /// Calls `visit` with an element, which is created if it is missing.
    #[inline]
    pub(crate) fn with_element<T>(&self, key: Key, visit: impl FnOnce(&mut Value) -> T) -> T {
        visit(self.0.borrow_mut().entry(key))
    }

    pub(crate) fn insert(&self, key: impl Into<Key>, value: Value) {
        self.with_element(key.into(), |element| *element = value);
    }

    pub(crate) fn remove(&self, key: &Key) {
        let Elements { sequence, integers, strings, .. } = &mut *self.0.borrow_mut();
        match key {
            Key::Integer(key) if position(*key) < sequence.len() => {
                integers.extend((key + 1..).zip(sequence.drain(position(*key)..).skip(1)));
            }
            Key::Integer(key) => {
                integers.remove(key);
            }
            Key::String(key) => {
                strings.swap_remove(key);
            }
        }
    }

    pub(crate) fn clear(&self) {
        let mut elements = self.0.borrow_mut();
        elements.sequence.clear();
        elements.integers = HashMap::default();
        elements.strings = IndexMap::default();
    }

    /// Makes `values` the elements 1, 2, 3 and so on, and the only ones.
    pub(crate) fn fill(&self, values: impl IntoIterator<Item = Value>) {
        self.clear();
        self.0.borrow_mut().sequence.extend(values);
    }

    /// The strings come first, and then the integers in ascending order, as in gawk.
    pub(crate) fn keys(&self) -> Vec<Key> {
        let elements = self.0.borrow();
        let mut integers: Vec<u32> = (1..=elements.sequence.len() as u32).collect();
        integers.extend(elements.integers.keys());
        integers.sort_unstable();
        let strings = elements.strings.keys().cloned().map(Key::String);
        strings.chain(integers.into_iter().map(Key::Integer)).collect()
    }

    pub(super) fn is_used(&self) -> bool {
        self.0.borrow().is_used
    }

    pub(super) fn mark_used(&self) {
        self.0.borrow_mut().is_used = true;
    }
}

/// Where an element would be in the sequence. For 0 that is beyond any.
fn position(key: u32) -> usize {
    key.wrapping_sub(1) as usize
}

impl Elements {
    fn entry(&mut self, key: Key) -> &mut Value {
        match key {
            Key::Integer(key) if position(key) < self.sequence.len() => {
                &mut self.sequence[position(key)]
            }
            Key::Integer(key) if position(key) == self.sequence.len() => {
                self.sequence.push_mut(self.integers.remove(&key).unwrap_or_default())
            }
            Key::Integer(key) => self.integers.entry(key).or_default(),
            Key::String(key) => {
                let found = self.strings.get_index_of(&key);
                let index = found
                    .unwrap_or_else(|| self.strings.insert_full(key.compact(), Value::Unset).0);
                &mut self.strings[index]
            }
        }
    }

    fn take_subarrays(&mut self, subarrays: &mut Vec<Array>) {
        let values = self.sequence.iter_mut().chain(self.integers.values_mut());
        for value in values.chain(self.strings.values_mut()) {
            if let Value::Array(array) | Value::Undecided(array) = mem::take(value) {
                subarrays.push(array);
            }
        }
    }
}

/// Arrays may be nested to any depth, so they are dropped without recursion.
impl Drop for Elements {
    fn drop(&mut self) {
        let mut subarrays = Vec::new();
        self.take_subarrays(&mut subarrays);
        while let Some(array) = subarrays.pop() {
            if let Some(elements) = Rc::into_inner(array.0) {
                elements.into_inner().take_subarrays(&mut subarrays);
            }
        }
    }
}
