//! Expanding a whole word.

use std::mem;

use bstr::ByteSlice;

use super::{
    Separators, brace,
    buffer::{Buffer, Origin},
};
use crate::{
    stack::{Level, TOO_DEEP},
    state::{Flag, Shell},
    syntax::{Context, Part, Word, parse_parts},
    text::{self, Bytes, Text, decimal, pattern},
    unwind::{Result, error},
};

/// The name of the only user.
pub(crate) const USER: &str = "sandbox";

/// A sandbox has no `/etc/passwd`.
const HOMES: [(&str, &str); 2] = [(USER, "/tmp"), ("root", "/root")];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quoting {
    None,
    /// In the word of an unquoted `${name:-word}`, whose literal text is split too.
    Operand,
    Double,
}

/// What a word is expanded for. Each has a rule of its own for joining the elements of an array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Fields,
    /// One string, as in an assignment.
    Value,
    /// A pattern, or a word of `[[ ]]` or `case`.
    Comparison,
    HereDocument,
}

pub(crate) struct Expander<'a> {
    pub shell: &'a mut Shell,
    pub buffer: Buffer,
    pub purpose: Purpose,
    /// The current double quotes hold a `$@`, so they make no field of their own.
    has_list: bool,
}

impl Expander<'_> {
    pub(crate) fn parts(&mut self, parts: &[Part], quoting: Quoting) -> Result<()> {
        let _level = Level::enter().ok_or_else(|| error!("{TOO_DEEP}"))?;
        for part in parts {
            match part {
                Part::Literal(text) if quoting == Quoting::None => {
                    self.buffer.push(Origin::Literal, text);
                }
                Part::Literal(text) => self.push(text, quoting),
                Part::Quoted(text) => self.buffer.push(Origin::Quoted, text),
                Part::DoubleQuoted(inner) => {
                    let outer = mem::take(&mut self.has_list);
                    let first_span = self.buffer.span_count();
                    self.parts(inner, Quoting::Double)?;
                    if mem::replace(&mut self.has_list, outer) {
                        self.buffer.loosen_joints(first_span, &self.shell.field_separators());
                    } else {
                        self.buffer.push(Origin::Quoted, b"");
                    }
                }
                Part::Tilde(prefix) => match self.shell.tilde(prefix) {
                    Some(directory) => self.buffer.push(Origin::Quoted, &directory),
                    None => self.buffer.push(Origin::Literal, &text::join!("~", prefix)),
                },
                Part::Parameter(parameter) => self.parameter(parameter, quoting)?,
                Part::Command(commands) => {
                    let output = self.shell.substitute_command(commands)?;
                    self.push(&output, quoting);
                }
                Part::Arithmetic(expression) => {
                    let number = self.shell.evaluate_parts(expression)?;
                    self.push(&decimal(number), quoting);
                }
                Part::Process { is_output, commands } => {
                    let path = self.shell.substitute_process(commands, *is_output)?;
                    self.buffer.push(Origin::Quoted, &path);
                }
                Part::Invalid(message) => return Err(error!("{message}")),
            }
        }
        Ok(())
    }

    /// Adds the result of a substitution.
    pub(crate) fn push(&mut self, text: &[u8], quoting: Quoting) {
        if !text.is_empty() {
            let is_quoted = quoting == Quoting::Double;
            self.buffer.push(if is_quoted { Origin::Quoted } else { Origin::Substituted }, text);
        }
    }

    /// Adds the elements of `$@` or `$*`, or of an array.
    pub(crate) fn push_list(&mut self, items: &[Text], is_star: bool, quoting: Quoting) {
        let separators = self.shell.field_separators();
        let makes_fields = self.purpose == Purpose::Fields;
        let is_quoted = quoting == Quoting::Double;
        let keeps_apart = if is_quoted { !is_star } else { separators.text.is_empty() };
        if makes_fields && keeps_apart {
            self.has_list = true;
            let origin = if is_quoted { Origin::Quoted } else { Origin::Substituted };
            self.push_each(items, origin, (Origin::Boundary, b""));
        } else if makes_fields
            && quoting == Quoting::Operand
            && !is_star
            && separators.first() != b" "
        {
            self.push_each(items, Origin::Quoted, (Origin::Substituted, b" "));
        } else {
            let separator = if is_star || makes_fields { separators.first() } else { b" " };
            self.push(&bstr::join(separator, items.iter().map(|item| &**item)), quoting);
        }
    }

    fn push_each(&mut self, items: &[Text], origin: Origin, separator: (Origin, &[u8])) {
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.buffer.push(separator.0, separator.1);
            }
            self.buffer.push(origin, item);
        }
    }

    /// Adds the result of an operator on `"$*"`. Bash splits it again if the same quotes hold a `$@`.
    pub(crate) fn push_jointed(&mut self, items: &[Text]) {
        let separators = self.shell.field_separators();
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.buffer.push(Origin::Joint, separators.first());
            }
            self.push(item, Quoting::Double);
        }
    }
}

impl Shell {
    pub(crate) fn field_separators(&self) -> Separators {
        let text = self.separators();
        let encoding = if text.is_ascii() { text::Encoding::SingleByte } else { self.encoding() };
        Separators { text, encoding }
    }

    pub(crate) fn expand(&mut self, parts: &[Part], purpose: Purpose) -> Result<Buffer> {
        let mut expander =
            Expander { shell: self, buffer: Buffer::default(), purpose, has_list: false };
        match expander.parts(parts, Quoting::None) {
            Ok(()) => Ok(expander.buffer),
            Err(unwind) => Err(self.abort(unwind)),
        }
    }

    pub(crate) fn expand_string(&mut self, parts: &[Part]) -> Result<Bytes> {
        self.expand_for(parts, Purpose::Value)
    }

    /// Expands without splitting, and without matching file names.
    pub(crate) fn expand_for(&mut self, parts: &[Part], purpose: Purpose) -> Result<Bytes> {
        if let [Part::Literal(text) | Part::Quoted(text)] = parts {
            return Ok(text.clone());
        }
        Ok(self.expand(parts, purpose)?.into_string())
    }

    pub(crate) fn expand_text(&mut self, text: &[u8], context: Context) -> Result<Bytes> {
        self.expand_string(&parse_parts(text, context))
    }

    pub(crate) fn expand_pattern(&mut self, parts: &[Part]) -> Result<Bytes> {
        Ok(self.expand(parts, Purpose::Comparison)?.escaped(pattern::push_escaped))
    }

    pub(crate) fn expand_words(&mut self, words: &[Word]) -> Result<Vec<Bytes>> {
        let mut fields = Vec::with_capacity(words.len());
        for word in words {
            self.expand_word(word, &mut fields)?;
        }
        Ok(fields)
    }

    /// Does every expansion, and adds the results to `fields`.
    pub(crate) fn expand_word(&mut self, word: &Word, fields: &mut Vec<Bytes>) -> Result<()> {
        // In POSIX mode, an argument that looks like an assignment has no tildes in its value.
        let parts =
            word.parts(if self.is(Flag::Posix) { Context::Word } else { Context::Argument });
        let Some(texts) = self.expand_braces(word, Context::Argument)? else {
            return self.expand_fields(parts, fields);
        };
        for text in texts {
            self.expand_fields(&parse_parts(&text, Context::Word), fields)?;
        }
        Ok(())
    }

    /// Returns `None` for a word that brace expansion leaves as it is.
    pub(crate) fn expand_braces(
        &self,
        word: &Word,
        context: Context,
    ) -> Result<Option<Vec<Bytes>>> {
        let has_brace = |part: &Part| matches!(part, Part::Literal(text) | Part::Tilde(text) if text.contains(&b'{'));
        if !self.is(Flag::Braceexpand) || !word.parts(context).iter().any(has_brace) {
            return Ok(None);
        }
        let texts = brace::expand(&word.text).map_err(|unwind| self.abort(unwind))?;
        Ok(Some(texts).filter(|texts| texts[..] != [&word.text[..]]))
    }

    pub(crate) fn expand_fields(&mut self, parts: &[Part], fields: &mut Vec<Bytes>) -> Result<()> {
        if let [Part::Literal(text)] = parts
            && (text.len() == 1 && text[0] == b'['
                || !text.iter().any(|b| matches!(b, b'*' | b'?' | b'[' | b'(')))
        {
            fields.push(text.clone());
            return Ok(());
        }
        let buffer = self.expand(parts, Purpose::Fields)?;
        let separators = buffer.needs_splitting().then(|| self.field_separators());
        for field in buffer.into_fields(separators.as_ref()) {
            let is_pattern = !field.pattern.is_empty() && !self.is(Flag::Noglob);
            match if is_pattern { self.glob(&field.pattern) } else { None } {
                Some(paths) if paths.is_empty() && self.is(Flag::Failglob) => {
                    return Err(self.abort(error!("no match: {}", text::show(&field.text))));
                }
                Some(paths) if !paths.is_empty() || self.is(Flag::Nullglob) => fields.extend(paths),
                _ => fields.push(field.text),
            }
        }
        Ok(())
    }

    /// The directory that `~prefix` stands for.
    fn tilde(&self, prefix: &[u8]) -> Option<Text> {
        match prefix {
            b"" => self.scalar("HOME").or_else(|| self.home_of(USER.as_bytes())),
            b"+" => self.scalar("PWD"),
            b"-" => self.scalar("OLDPWD"),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => self.home_of(prefix),
            [b'-', number @ ..] => {
                self.directories().into_iter().nth_back(text::digits(number)? as usize)
            }
            [b'+', number @ ..] | number => {
                self.directories().into_iter().nth(text::digits(number)? as usize)
            }
        }
    }

    fn home_of(&self, user: &[u8]) -> Option<Text> {
        if let Some((_, home)) = HOMES.iter().find(|(name, _)| name.as_bytes() == user) {
            return Some(text::join!(home).into());
        }
        let users = self.read_file(b"/etc/passwd").ok()?;
        let entry = users.lines().find(|line| line.starts_with(&text::join!(user, ":")))?;
        Some(entry.split_str(":").nth(5)?.to_vec().into())
    }
}
