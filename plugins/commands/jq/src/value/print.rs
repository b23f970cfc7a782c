//! Writing JSON.

use std::{
    fmt::{self, Display, Write},
    iter::repeat_n,
};

use super::{Value, number, sorted_entries};

/// The default is compact.
#[derive(Clone, Default)]
pub(crate) struct Style {
    /// One level of indentation, if each item has its own line.
    pub(crate) indent: Option<String>,
    pub(crate) sorts_keys: bool,
    pub(crate) is_ascii: bool,
}

impl Style {
    pub(crate) fn write(&self, value: &Value, out: &mut String) {
        self.write_at(0, value, out);
    }

    fn write_at(&self, depth: usize, value: &Value, out: &mut String) {
        match value {
            Value::Null => out.push_str("null"),
            Value::Bool(truth) => out.push_str(if *truth { "true" } else { "false" }),
            Value::Number(value) => number::write(*value, out),
            Value::Literal(literal) => out.push_str(&literal.text),
            Value::String(text) => self.write_string(text, out),
            Value::Array(items) => {
                self.write_list(depth, ['[', ']'], items.iter().map(|item| (None, item)), out);
            }
            Value::Object(object) if self.sorts_keys => {
                let entries = sorted_entries(object).into_iter();
                self.write_list(depth, ['{', '}'], entries.map(|(k, v)| (Some(&**k), v)), out);
            }
            Value::Object(object) => {
                self.write_list(
                    depth,
                    ['{', '}'],
                    object.iter().map(|(k, v)| (Some(&**k), v)),
                    out,
                );
            }
        }
    }

    fn write_list<'a>(
        &self,
        depth: usize,
        [open, close]: [char; 2],
        entries: impl Iterator<Item = (Option<&'a str>, &'a Value)>,
        out: &mut String,
    ) {
        out.push(open);
        let mut is_empty = true;
        for (key, value) in entries {
            if !is_empty {
                out.push(',');
            }
            is_empty = false;
            self.break_line(depth + 1, out);
            if let Some(key) = key {
                self.write_string(key, out);
                out.push_str(if self.indent.is_some() { ": " } else { ":" });
            }
            self.write_at(depth + 1, value, out);
        }
        if !is_empty {
            self.break_line(depth, out);
        }
        out.push(close);
    }

    fn break_line(&self, depth: usize, out: &mut String) {
        if let Some(indent) = &self.indent {
            out.push('\n');
            out.extend(repeat_n(indent.as_str(), depth));
        }
    }

    fn write_string(&self, mut text: &str, out: &mut String) {
        let needs_escape =
            |byte| matches!(byte, ..0x20 | b'"' | b'\\' | 0x7f) || (self.is_ascii && byte > 0x7f);
        out.push('"');
        while let Some(length) = text.bytes().position(needs_escape) {
            out.push_str(&text[..length]);
            let mut rest = text[length..].chars();
            write_escape(rest.next().unwrap_or_default(), out);
            text = rest.as_str();
        }
        out.push_str(text);
        out.push('"');
    }
}

fn write_escape(character: char, out: &mut String) {
    match character {
        '"' | '\\' => out.extend(['\\', character]),
        '\x08' => out.push_str(r"\b"),
        '\x0c' => out.push_str(r"\f"),
        '\n' => out.push_str(r"\n"),
        '\r' => out.push_str(r"\r"),
        '\t' => out.push_str(r"\t"),
        _ => {
            for unit in character.encode_utf16(&mut [0; 2]) {
                // Writing to a string can't fail.
                let _ = write!(out, r"\u{unit:04x}");
            }
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut json = String::new();
        Style::default().write(self, &mut json);
        f.write_str(&json)
    }
}
