//! A parsed TOML document that remembers the line of each key and value, and deserializes them.
//!
//! The `toml` crate's own tree borrows from the text, so a host could not keep it, and its
//! deserializer reports an unknown key only as a message. This one suggests the right key.

use std::{fmt, slice};

use serde::de::{self, DeserializeSeed, IntoDeserializer, Visitor, value::MapAccessDeserializer};
use toml::de::{DeTable, DeValue};

use crate::names::suggestion;

/// A value, with the line that it starts on.
#[derive(Clone)]
pub(super) struct Node {
    pub(super) line: usize,
    pub(super) value: Value,
}

#[derive(Clone)]
pub(super) enum Value {
    /// A string or a date.
    Text(String),
    Integer(i128),
    Float(f64),
    Boolean(bool),
    Array(Vec<Node>),
    Table(Vec<Entry>),
}

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) key: String,
    pub(super) line: usize,
    pub(super) node: Node,
}

/// Why a document can't be parsed, or a value does not fit its type.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Fault {
    message: String,
    /// The line of the innermost key or value that is at fault.
    pub(super) line: Option<usize>,
}

impl Fault {
    pub(super) fn new(message: impl fmt::Display, line: usize) -> Self {
        Self { message: message.to_string(), line: Some(line) }
    }

    /// Names the nearest known key, or else all of them.
    pub(super) fn unknown_key(key: &str, known: &[&str]) -> Self {
        let nearest = suggestion(key, known.iter().copied());
        de::Error::custom(if nearest.is_empty() {
            format!("unknown key `{key}`; the keys here are {}", known.join(", "))
        } else {
            format!("unknown key `{key}`{nearest}")
        })
    }

    /// Sets the line, unless a more exact one is known.
    pub(super) fn at(mut self, line: usize) -> Self {
        self.line.get_or_insert(line);
        self
    }
}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { message: message.to_string(), line: None }
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::unknown_key(key, known)
    }
}

/// Returns the entries of the document's top-level table.
pub(super) fn parse(text: &str) -> Result<Vec<Entry>, Fault> {
    let lines = Lines(text.match_indices('\n').map(|(offset, _)| offset).collect());
    match DeTable::parse(text) {
        Ok(root) => lines.entries(root.get_ref()),
        Err(error) => {
            let line = lines.of(error.span().map_or(0, |span| span.start));
            Err(Fault::new(error.message().trim_end(), line))
        }
    }
}

/// The offsets of a document's newlines.
struct Lines(Vec<usize>);

impl Lines {
    fn of(&self, offset: usize) -> usize {
        self.0.partition_point(|&newline| newline < offset) + 1
    }

    fn entries(&self, table: &DeTable<'_>) -> Result<Vec<Entry>, Fault> {
        let mut entries = Vec::new();
        for (key, value) in table {
            let line = self.of(key.span().start);
            entries.push(Entry { key: key.get_ref().to_string(), line, node: self.node(value)? });
        }
        Ok(entries)
    }

    fn node(&self, value: &toml::Spanned<DeValue<'_>>) -> Result<Node, Fault> {
        let line = self.of(value.span().start);
        let value = match value.get_ref() {
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Datetime(time) => Value::Text(time.to_string()),
            DeValue::Boolean(truth) => Value::Boolean(*truth),
            DeValue::Integer(number) => {
                let number = i128::from_str_radix(number.as_str(), number.radix());
                Value::Integer(number.map_err(|error| Fault::new(error, line))?)
            }
            DeValue::Float(number) => {
                Value::Float(number.as_str().parse().map_err(|error| Fault::new(error, line))?)
            }
            DeValue::Array(items) => {
                Value::Array(items.iter().map(|item| self.node(item)).collect::<Result<_, _>>()?)
            }
            DeValue::Table(table) => Value::Table(self.entries(table)?),
        };
        Ok(Node { line, value })
    }
}

impl Node {
    pub(super) fn table(entries: Vec<Entry>) -> Self {
        Self { line: 1, value: Value::Table(entries) }
    }

    pub(super) fn read<T: de::DeserializeOwned>(&self) -> Result<T, Fault> {
        T::deserialize(self).map_err(|fault| fault.at(self.line))
    }

    /// Calls `visit` with each string value at any depth.
    pub(super) fn visit_texts(&self, visit: &mut dyn FnMut(&str)) {
        match &self.value {
            Value::Text(text) => visit(text),
            Value::Array(items) => items.iter().for_each(|item| item.visit_texts(visit)),
            Value::Table(entries) => entries.iter().for_each(|entry| entry.node.visit_texts(visit)),
            Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => {}
        }
    }
}

impl<'de> de::Deserializer<'de> for &Node {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.value {
            Value::Text(text) => visitor.visit_str(text),
            Value::Integer(number) => match (i64::try_from(*number), u64::try_from(*number)) {
                (Ok(number), _) => visitor.visit_i64(number),
                (_, Ok(number)) => visitor.visit_u64(number),
                _ => visitor.visit_i128(*number),
            },
            Value::Float(number) => visitor.visit_f64(*number),
            Value::Boolean(truth) => visitor.visit_bool(*truth),
            Value::Array(items) => visitor.visit_seq(Items(items.iter())),
            Value::Table(entries) => visitor.visit_map(Entries::new(entries)),
        }
    }

    /// TOML has no null, so a value that is there is always `Some`.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match &self.value {
            Value::Text(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            Value::Table(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries::new(entries)))
            }
            _ => Err(de::Error::custom("expected a name, or a table with one key")),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

/// The items of an array that are still to be read.
struct Items<'a>(slice::Iter<'a, Node>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Fault;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Fault> {
        let Some(item) = self.0.next() else { return Ok(None) };
        seed.deserialize(item).map(Some).map_err(|fault| fault.at(item.line))
    }
}

/// The entries of a table that are still to be read.
struct Entries<'a> {
    rest: slice::Iter<'a, Entry>,
    /// The value of the key that was read last.
    pending: Option<&'a Node>,
}

impl<'a> Entries<'a> {
    fn new(entries: &'a [Entry]) -> Self {
        Self { rest: entries.iter(), pending: None }
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Fault;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Fault> {
        let Some(Entry { key, line, node }) = self.rest.next() else { return Ok(None) };
        self.pending = Some(node);
        let key = seed.deserialize(key.as_str().into_deserializer());
        key.map(Some).map_err(|fault: Fault| fault.at(*line))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Fault> {
        let Some(node) = self.pending.take() else {
            return Err(de::Error::custom("a value was read before its key"));
        };
        seed.deserialize(node).map_err(|fault| fault.at(node.line))
    }
}
