//! Dividing a word into literal text, quotations and substitutions.

use std::cell::OnceCell;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{
    Assignment, Parameter,
    assignment::value_offset,
    scan::{commands_end, construct_end, matching_end},
};
use crate::{
    stack::{Level, TOO_DEEP},
    text::{Bytes, escape, show},
};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Word {
    /// The word as it was written.
    pub text: Bytes,
    #[serde(skip)]
    parts: OnceCell<Vec<Part>>,
    #[serde(skip)]
    assignment: OnceCell<Option<Box<Assignment>>>,
}

impl Word {
    pub(crate) fn new(text: Bytes) -> Self {
        Self { text, ..Self::default() }
    }

    /// The parts are kept, so a word must always be read in the same context.
    pub(crate) fn parts(&self, context: Context) -> &[Part] {
        self.parts.get_or_init(|| parse_parts(&self.text, context))
    }

    pub(crate) fn assignment(&self) -> Option<&Assignment> {
        self.assignment.get_or_init(|| Assignment::parse(&self.text).map(Box::new)).as_deref()
    }

    /// False if expanding the word is sure to run no command.
    pub(crate) fn may_run_commands(&self) -> bool {
        self.text.contains(&b'`') || ["$(", "<(", ">("].iter().any(|s| self.text.contains_str(s))
    }
}

pub(crate) enum Part {
    /// Text that is not quoted.
    Literal(Bytes),
    Quoted(Bytes),
    DoubleQuoted(Vec<Part>),
    /// What follows the `~`.
    Tilde(Bytes),
    Parameter(Box<Parameter>),
    Command(Bytes),
    Arithmetic(Vec<Part>),
    Process {
        is_output: bool,
        commands: Bytes,
    },
    /// Expanding it fails with this message.
    Invalid(String),
}

/// Where text stands, which decides what quotes, backslashes and tildes mean in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Context {
    /// A word of a command. If it looks like an assignment, its value is read as one.
    Argument,
    Word,
    /// The value of an assignment, where a tilde may follow a colon.
    Assignment,
    DoubleQuotes,
    /// The word of a `${name:-word}` that is in double quotes.
    QuotedOperand,
    HereDocument,
    Arithmetic,
}

impl Context {
    pub(super) fn is_quoted(self) -> bool {
        !matches!(self, Self::Argument | Self::Word | Self::Assignment)
    }

    fn escapes(self, byte: u8) -> bool {
        match byte {
            b'$' | b'`' | b'\\' => true,
            b'"' => self != Self::HereDocument,
            b'}' if self == Self::QuotedOperand => true,
            _ => !self.is_quoted(),
        }
    }
}

pub(crate) fn parse_parts(text: &[u8], context: Context) -> Vec<Part> {
    let Some(_level) = Level::enter() else { return vec![Part::Invalid(TOO_DEEP.into())] };
    let mut reader = Reader { text, at: 0, context, value_start: 0, parts: Vec::new() };
    if context == Context::Argument
        && text.contains(&b'~')
        && let Some(offset) = value_offset(text)
    {
        reader.context = Context::Assignment;
        reader.value_start = offset;
    }
    while reader.at < text.len() {
        if reader.read_part().is_none() {
            let message = format!("{}: bad substitution", show(text));
            reader.parts.push(Part::Invalid(message));
            break;
        }
    }
    reader.parts
}

struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    context: Context,
    /// Where a tilde is special without a colon before it.
    value_start: usize,
    parts: Vec<Part>,
}

impl<'a> Reader<'a> {
    /// Returns `None` for a substitution that is not closed or not well-formed.
    fn read_part(&mut self) -> Option<()> {
        let context = self.context;
        let is_quoted = context.is_quoted();
        let has_quotes = !matches!(context, Context::DoubleQuotes | Context::HereDocument);
        let has_ansi_c = has_quotes && context != Context::Arithmetic;
        let rest = &self.text[self.at..];
        let part = match *rest {
            [b'\\', b'\n', ..] => {
                self.at += 2;
                return Some(());
            }
            [b'\\', byte, ..] if context.escapes(byte) => Part::Quoted(self.take(1, 2)),
            [b'\'', ..] if !is_quoted && rest[1..].contains(&b'\'') => {
                Part::Quoted(self.enclosed(1)?.to_vec())
            }
            [b'"', ..] if has_quotes && construct_end(self.text, self.at).is_some() => {
                let inner = if is_quoted { context } else { Context::DoubleQuotes };
                Part::DoubleQuoted(parse_parts(self.enclosed(1)?, inner))
            }
            [b'`', ..] => Part::Command(unescape_backquoted(self.enclosed(1)?, context)),
            [b'$', b'\'', ..] if has_ansi_c => Part::Quoted(escape::ansi_c(self.enclosed(2)?)),
            [b'$', b'"', ..] if has_quotes => {
                self.at += 1;
                return Some(());
            }
            [b'$', b'(', ..] => parenthesized(self.enclosed(2)?),
            [b'$', b'[', ..] => {
                Part::Arithmetic(parse_parts(self.enclosed(2)?, Context::Arithmetic))
            }
            [b'$', b'{', ..] => {
                Part::Parameter(Box::new(Parameter::braced(self.enclosed(2)?, context)?))
            }
            [b'$', ..] if let Some((parameter, length)) = Parameter::bare(&rest[1..]) => {
                self.at += 1 + length;
                Part::Parameter(Box::new(parameter))
            }
            [direction @ (b'<' | b'>'), b'(', ..]
                if !is_quoted && let Some(end) = commands_end(rest, 1) =>
            {
                self.at += end;
                Part::Process { is_output: direction == b'>', commands: rest[2..end - 1].to_vec() }
            }
            [b'~', ..] if let Some(length) = self.tilde_length() => {
                Part::Tilde(self.take(1, length))
            }
            // The evaluator expands a subscript, when it knows which kind of array it is for.
            [b'[', ..] if context == Context::Arithmetic => {
                Part::Quoted(self.take(0, matching_end(rest, 0).unwrap_or(rest.len())))
            }
            _ => {
                let plain = rest[1..].iter().take_while(|byte| !b"\\'\"`$<>~[".contains(byte));
                let text = self.take(0, 1 + plain.count());
                if is_quoted { Part::Quoted(text) } else { Part::Literal(text) }
            }
        };
        match (self.parts.last_mut(), part) {
            (Some(Part::Literal(text)), Part::Literal(more))
            | (Some(Part::Quoted(text)), Part::Quoted(more)) => text.extend(more),
            (_, part) => self.parts.push(part),
        }
        Some(())
    }

    /// Moves on by `length`, and returns those bytes without the first `skipped`.
    fn take(&mut self, skipped: usize, length: usize) -> Bytes {
        self.at += length;
        self.text[self.at - length + skipped..self.at].to_vec()
    }

    /// Moves past a quotation or a substitution, and returns what is inside it.
    fn enclosed(&mut self, opener_length: usize) -> Option<&'a [u8]> {
        let start = self.at + opener_length;
        self.at = construct_end(self.text, self.at)?;
        self.text.get(start..self.at - 1)
    }

    fn tilde_length(&self) -> Option<usize> {
        let follows_colon = self.context == Context::Assignment
            && self.at > self.value_start
            && matches!(self.parts.last(), Some(Part::Literal(text)) if text.ends_with(b":"));
        if self.context.is_quoted() || !(self.at == self.value_start || follows_colon) {
            return None;
        }
        let rest = &self.text[self.at..];
        let prefix = &rest[..rest.find_byteset("/:").unwrap_or(rest.len())];
        prefix.find_byteset("\\'\"`$").is_none().then_some(prefix.len())
    }
}

/// What stands in `$(…)`, which is arithmetic if it is all in one more pair of parentheses.
fn parenthesized(inner: &[u8]) -> Part {
    match inner {
        [b'(', expression @ .., b')'] if matching_end(inner, 0) == Some(inner.len()) => {
            Part::Arithmetic(parse_parts(expression, Context::Arithmetic))
        }
        _ => Part::Command(inner.to_vec()),
    }
}

fn unescape_backquoted(mut text: &[u8], context: Context) -> Bytes {
    let mut commands = Bytes::new();
    while let [first, rest @ ..] = text {
        let (byte, rest) = match (first, rest) {
            (b'\\', [b'\n', rest @ ..]) => {
                text = rest;
                continue;
            }
            (b'\\', [byte @ (b'$' | b'`' | b'\\'), rest @ ..]) => (byte, rest),
            (b'\\', [byte @ b'"', rest @ ..]) if context == Context::DoubleQuotes => (byte, rest),
            other => other,
        };
        commands.push(*byte);
        text = rest;
    }
    commands
}
