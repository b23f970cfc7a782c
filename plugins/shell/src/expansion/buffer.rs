//! The text of an expanded word, and its division into fields.

use std::mem;

use bstr::ByteSlice;

use crate::text::{Bytes, Encoding, Text, pattern};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Written without quotes: it may be a pattern, but is not split.
    Literal,
    Quoted,
    /// The result of a substitution without quotes: it is split, and may be a pattern.
    Substituted,
    /// The place between two elements of `"$@"`. It has no text.
    Boundary,
    /// The separator between two elements of a `"${*…}"` that has an operator. It is quoted, unless
    /// [`Buffer::loosen_joints`] is called.
    Joint,
}

#[derive(Default)]
pub(crate) struct Buffer {
    bytes: Bytes,
    /// The origin and the length of each piece of the text.
    spans: Vec<(Origin, usize)>,
}

#[derive(Default)]
pub(crate) struct Field {
    pub text: Bytes,
    /// The same with its quoted characters escaped. It is empty if the word can't be a pattern.
    pub pattern: Bytes,
}

/// The characters of `$IFS`.
pub(crate) struct Separators {
    pub text: Text,
    pub encoding: Encoding,
}

impl Separators {
    /// The length of the first character of `text`, and whether it is a separator.
    pub(crate) fn classify(&self, text: &[u8]) -> (usize, bool) {
        if text[0].is_ascii() {
            return (1, self.text.contains(&text[0]));
        }
        let length = self.encoding.decode(text).1;
        (length, self.encoding.characters(&self.text).any(|own| own == &text[..length]))
    }

    /// True for a separator that is white space. Several of those in a row count as one.
    pub(crate) fn is_blank(&self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t'..=b'\r') && self.text.contains(&byte)
    }

    /// What `"$*"` puts between its elements.
    pub(crate) fn first(&self) -> &[u8] {
        self.encoding.characters(&self.text).next().unwrap_or_default()
    }
}

impl Buffer {
    /// Empty quoted text counts too, since it makes a field.
    pub(crate) fn push(&mut self, origin: Origin, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        match self.spans.last_mut() {
            Some((last, length)) if *last == origin => *length += text.len(),
            _ => self.spans.push((origin, text.len())),
        }
    }

    pub(crate) fn span_count(&self) -> usize {
        self.spans.len()
    }

    /// Lets the word be split at the joints from span `first` on. The text that follows them
    /// goes on with their last field, even after a final separator.
    pub(crate) fn loosen_joints(&mut self, first: usize, separators: &Separators) {
        if let Some((_, length)) = self.spans.pop_if(|span| span.0 == Origin::Joint) {
            let joints = self.bytes.split_off(self.bytes.len() - length);
            if let Some(others @ [byte, ..]) = joints.strip_suffix(separators.first())
                && !separators.is_blank(*byte)
            {
                self.push(Origin::Joint, others);
                self.push(Origin::Quoted, b"");
            }
        }
        for (origin, _) in self.spans.iter_mut().skip(first).filter(|span| span.0 == Origin::Joint)
        {
            *origin = Origin::Substituted;
        }
    }

    pub(crate) fn spans(&self) -> impl Iterator<Item = (Origin, &[u8])> {
        let mut rest = &self.bytes[..];
        self.spans.iter().map(move |&(origin, length)| {
            let origin = if origin == Origin::Joint { Origin::Quoted } else { origin };
            (origin, rest.split_off(..length).unwrap_or_default())
        })
    }

    pub(crate) fn needs_splitting(&self) -> bool {
        self.spans.iter().any(|(origin, _)| *origin == Origin::Substituted)
    }

    pub(crate) fn into_string(self) -> Bytes {
        self.bytes
    }

    /// The text, with `push_escaped` applied to what was quoted.
    pub(crate) fn escaped(&self, push_escaped: fn(&mut Bytes, &[u8])) -> Bytes {
        let mut escaped = Bytes::with_capacity(self.bytes.len());
        for (origin, text) in self.spans() {
            match origin {
                Origin::Quoted => push_escaped(&mut escaped, text),
                _ => escaped.extend_from_slice(text),
            }
        }
        escaped
    }

    pub(crate) fn into_fields(self, separators: Option<&Separators>) -> Vec<Field> {
        if let [(Origin::Quoted, _)] = self.spans[..] {
            return vec![Field { text: self.bytes, pattern: Bytes::new() }];
        }
        let may_be_pattern = self
            .spans()
            .any(|(origin, text)| origin != Origin::Quoted && text.find_byteset("*?[(").is_some());
        let mut splitter = Splitter { may_be_pattern, ..Splitter::default() };
        for (origin, text) in self.spans() {
            match (origin, separators) {
                (Origin::Boundary, _) => splitter.finish_field(),
                (Origin::Substituted, Some(separators)) => splitter.split(text, separators),
                _ => splitter.push(text, origin == Origin::Quoted),
            }
        }
        splitter.finish_field();
        splitter.fields
    }
}

#[derive(Default)]
struct Splitter {
    fields: Vec<Field>,
    current: Option<Field>,
    /// White space has ended the last field, so one other separator may follow without effect.
    follows_blank: bool,
    may_be_pattern: bool,
}

impl Splitter {
    fn push(&mut self, text: &[u8], is_quoted: bool) {
        if text.is_empty() && !is_quoted {
            return;
        }
        let field = self.current.get_or_insert_default();
        field.text.extend_from_slice(text);
        if self.may_be_pattern && is_quoted {
            pattern::push_escaped(&mut field.pattern, text);
        } else if self.may_be_pattern {
            field.pattern.extend_from_slice(text);
        }
    }

    fn finish_field(&mut self) {
        self.fields.extend(self.current.take());
        self.follows_blank = false;
    }

    fn split(&mut self, text: &[u8], separators: &Separators) {
        let mut start = 0;
        let mut at = 0;
        while at < text.len() {
            let (length, is_separator) = separators.classify(&text[at..]);
            if is_separator {
                self.push(&text[start..at], false);
                start = at + length;
                let is_blank = separators.is_blank(text[at]);
                if self.current.is_some() {
                    self.finish_field();
                    self.follows_blank = is_blank;
                } else if !is_blank && !mem::take(&mut self.follows_blank) {
                    self.fields.push(Field::default());
                }
            }
            at += length;
        }
        self.push(&text[start..], false);
    }
}
