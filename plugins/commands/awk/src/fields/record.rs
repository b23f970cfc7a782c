//! A record, which is split only as far as its fields are used.

use std::ops::Range;

use toolcell_command::{Error, Result};

use super::Splitter;
use crate::{
    text::{Text, append_short},
    value::{NumberFormat, Value},
};

/// How far an assignment may extend a record.
const MAX_FIELDS: usize = 10_000_000;

pub(crate) struct Record {
    /// `$0`, unless `is_stale`.
    text: Text,
    kind: Kind,
    splitter: Splitter,
    spans: Vec<Range<usize>>,
    state: State,
    /// The fields, in the state `Assigned`.
    values: Vec<Value>,
    /// Whether `$0` has to be rebuilt from `values`.
    is_stale: bool,
    /// `OFS`.
    separator: Text,
}

/// The type of `$0`.
enum Kind {
    Input,
    String,
    Number(f64),
}

#[derive(PartialEq)]
enum State {
    /// `spans` has the first few fields.
    Partial,
    /// `spans` has all fields.
    Split,
    Assigned,
}

impl Default for Record {
    fn default() -> Self {
        Self {
            text: Text::default(),
            kind: Kind::Input,
            splitter: Splitter::Blanks,
            spans: Vec::new(),
            state: State::Split,
            values: Vec::new(),
            is_stale: false,
            separator: " ".into(),
        }
    }
}

impl Record {
    #[inline]
    pub(crate) fn replace(&mut self, text: Text) {
        self.text = text;
        self.kind = Kind::Input;
        self.spans.clear();
        self.state = State::Partial;
        self.is_stale = false;
    }

    /// `$0`.
    #[inline]
    pub(crate) fn text(&mut self, format: &NumberFormat) -> &Text {
        if self.is_stale {
            self.rebuild(format);
        }
        &self.text
    }

    #[inline]
    pub(crate) fn field(&mut self, number: usize, format: &NumberFormat) -> Value {
        let Some(index) = number.checked_sub(1) else {
            let text = self.text(format).clone();
            return match self.kind {
                Kind::Input => Value::Input(text),
                Kind::String => Value::String(text),
                Kind::Number(value) => Value::Number(value),
            };
        };
        self.split(number);
        let found = match self.state {
            State::Assigned => self.values.get(index).cloned(),
            _ => self.spans.get(index).map(|span| Value::Input(self.text.slice(span.clone()))),
        };
        found.unwrap_or_else(empty_field)
    }

    pub(crate) fn set_field(
        &mut self,
        number: usize,
        value: Value,
        format: &NumberFormat,
    ) -> Result<()> {
        if number == 0 {
            self.replace(value.text(format));
            self.kind = match value {
                Value::String(_) => Kind::String,
                Value::Number(value) => Kind::Number(value),
                _ => Kind::Input,
            };
        } else {
            let count = self.count();
            self.set_count(count.max(number))?;
            self.values[number - 1] = value;
        }
        Ok(())
    }

    /// Makes a field exist, and leaves `$0` as it is.
    pub(crate) fn create_field(&mut self, number: usize) -> Result<()> {
        if number > 0 && number > self.count() {
            let was_stale = self.is_stale;
            self.set_count(number)?;
            self.is_stale = was_stale;
        }
        Ok(())
    }

    /// `NF`.
    pub(crate) fn count(&mut self) -> usize {
        self.split(usize::MAX);
        if self.state == State::Assigned { self.values.len() } else { self.spans.len() }
    }

    pub(crate) fn set_count(&mut self, count: usize) -> Result<()> {
        if count > self.count().max(MAX_FIELDS) {
            return Err(Error::new("too many fields"));
        }
        if self.state != State::Assigned {
            let fields = self.spans.iter().map(|span| Value::Input(self.text.slice(span.clone())));
            self.values.clear();
            self.values.extend(fields);
            self.state = State::Assigned;
        }
        self.values.resize_with(count, empty_field);
        self.is_stale = true;
        Ok(())
    }

    /// Chooses how the records after this one are split.
    pub(crate) fn set_splitter(&mut self, splitter: Splitter) {
        self.split(usize::MAX);
        self.splitter = splitter;
    }

    /// `OFS`.
    pub(crate) fn separator(&self) -> &Text {
        &self.separator
    }

    /// Fields that have been assigned already are still joined with the old separator.
    pub(crate) fn set_separator(&mut self, separator: Text, format: &NumberFormat) {
        self.text(format);
        self.separator = separator;
    }

    #[inline]
    fn split(&mut self, wanted: usize) {
        if self.state == State::Partial
            && self.spans.len() < wanted
            && self.splitter.split(&self.text, &mut self.spans, wanted)
        {
            self.state = State::Split;
        }
    }

    fn rebuild(&mut self, format: &NumberFormat) {
        let mut text = Vec::with_capacity(self.text.len() + 16);
        for (index, value) in self.values.iter().enumerate() {
            if index > 0 {
                append_short(&mut text, &self.separator);
            }
            value.write(format, &mut text);
        }
        self.text = text.into();
        self.kind = Kind::String;
        self.is_stale = false;
    }
}

fn empty_field() -> Value {
    Value::Input(Text::default())
}
