//! Finding where a word ends, and where the quotes and substitutions in it do.

use std::mem;

use super::{
    Construct, Parameter, Parser, SyntaxError, Word,
    parser::{Result, is_metacharacter},
};
use crate::text::{self, Bytes};

/// Where a word stands, which decides what may be in it unquoted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Plain,
    /// Before a command's name: `name[any thing]=` and `name=(…)`.
    Assignment,
    /// After `declare` and its like: `name=(…)`.
    Declaration,
    /// In `name=(…)`: `[any thing]=`.
    Element,
    /// After `==`: `@(…)`, whether or not `extglob` is set.
    Pattern,
    /// After `=~`: `(…)` and `|`.
    Regex,
}

/// The end of the quotation, escape or substitution at `at`, or else of the byte there.
pub(crate) fn construct_end(text: &[u8], at: usize) -> Option<usize> {
    if !matches!(text.get(at)?, b'\\' | b'\'' | b'"' | b'`' | b'$') {
        return Some(at + 1);
    }
    let mut parser = Parser::within(text, at);
    parser.skip_construct().ok().map(|()| parser.at)
}

/// The end of the `[…]` or `(…)` that opens at `at`.
pub(crate) fn matching_end(text: &[u8], at: usize) -> Option<usize> {
    let mut parser = Parser::within(text, at);
    parser.skip_matched().ok().map(|()| parser.at)
}

/// The end of the commands in the parentheses that open at `at`.
pub(super) fn commands_end(text: &[u8], at: usize) -> Option<usize> {
    let mut parser = Parser::within(text, at);
    parser.skip_commands().ok().map(|()| parser.at)
}

/// True if the text in a `${…}` has one of the operators `-=?+`.
fn is_test(text: &[u8]) -> bool {
    let operator = Parameter::leading(text).map_or(text, |(_, rest)| rest);
    matches!(operator.strip_prefix(b":").unwrap_or(operator), [b'-' | b'=' | b'?' | b'+', ..])
}

impl Parser<'_> {
    /// Reads a word, unless an operator or the end comes next.
    pub(super) fn word(&mut self, mode: Mode) -> Result<Option<Word>> {
        self.expand_after_blank_alias();
        let word_start = self.at;
        let mut text = Bytes::new();
        while let Some(byte) = self.peek() {
            let start = self.at;
            let first_continuation = self.continuations.len();
            let is_before_parenthesis = byte != b'\n' && self.byte(start + 1) == Some(b'(');
            match byte {
                b'<' | b'>' if is_before_parenthesis => {
                    self.at += 1;
                    self.skip_commands()?;
                }
                b'?' | b'*' | b'+' | b'@' | b'!'
                    if is_before_parenthesis && (self.extglob || mode == Mode::Pattern) =>
                {
                    self.at += 1;
                    self.skip_matched()?;
                }
                b'[' if mode == Mode::Assignment && text::name(&text).is_some() => {
                    self.skip_matched()?;
                }
                b'[' if mode == Mode::Element && text.is_empty() => self.skip_matched()?,
                b'(' if mode == Mode::Regex => self.skip_matched()?,
                b'|' if mode == Mode::Regex => self.at += 1,
                b'(' if matches!(mode, Mode::Assignment | Mode::Declaration)
                    && self.value_start(word_start) == Some(start) =>
                {
                    let words: Vec<_> = self.array()?.into_iter().map(|word| word.text).collect();
                    text.extend(text::join!("(", words.join(&b' '), ")"));
                    continue;
                }
                _ if is_metacharacter(byte) => break,
                _ => self.skip_construct()?,
            }
            let mut copied = start;
            for continuation in self.continuations.drain(first_continuation..) {
                text.extend(&self.text[copied..continuation]);
                copied = continuation + 2;
            }
            text.extend(&self.text[copied..self.at]);
        }
        Ok((!text.is_empty()).then(|| Word::new(text)))
    }

    pub(super) fn required_word(&mut self, mode: Mode) -> Result<Word> {
        self.word(mode)?.ok_or_else(|| self.unexpected_token())
    }

    /// Where the value starts, if the word that has been read from `start` on is an assignment.
    pub(super) fn value_start(&mut self, start: usize) -> Option<usize> {
        let end = mem::replace(&mut self.at, start);
        let found = self.skip_assignment_operator().then(|| self.after_continuations(self.at));
        self.at = end;
        found
    }

    /// Skips `name[subscript]+=`. Returns false if something else comes next.
    fn skip_assignment_operator(&mut self) -> bool {
        if !matches!(self.peek(), Some(b'a'..=b'z' | b'A'..=b'Z' | b'_')) {
            return false;
        }
        while self.peek().is_some_and(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            self.at += 1;
        }
        if self.peek() == Some(b'[') && self.skip_matched().is_err() {
            return false;
        }
        self.at += usize::from(self.peek() == Some(b'+'));
        let is_operator = self.peek() == Some(b'=');
        self.at += 1;
        is_operator
    }

    /// Reads the `(…)` of an assignment.
    pub(super) fn array(&mut self) -> Result<Vec<Word>> {
        let start = self.at;
        self.at += 1;
        let mut words = Vec::new();
        loop {
            self.skip_newlines();
            if self.eat(")") {
                return Ok(words);
            }
            if self.peek().is_none() {
                return Err(self.unclosed(start, b')'));
            }
            let word = self.word(Mode::Element)?;
            words.push(word.ok_or_else(|| self.unexpected_token().within(Construct::Array))?);
        }
    }

    pub(super) fn skip_construct(&mut self) -> Result<()> {
        match self.byte(self.at) {
            Some(b'\\') if self.byte(self.at + 1) == Some(b'\n') => self.skip_continuations(),
            Some(b'\\') if self.byte(self.at + 1).is_some() => self.at += 2,
            Some(b'\'') => self.skip_quotation(b'\'', false)?,
            Some(b'`') => self.skip_quotation(b'`', true)?,
            Some(b'"') => self.skip_double_quotes()?,
            Some(b'$') => self.skip_dollar(false)?,
            _ => self.at += 1,
        }
        Ok(())
    }

    fn skip_continuations(&mut self) {
        let end = self.after_continuations(self.at);
        self.continuations.extend((self.at..end).step_by(2));
        self.at = end;
    }

    fn skip_quotation(&mut self, quote: u8, has_escapes: bool) -> Result<()> {
        let start = self.at;
        loop {
            self.at += 1;
            match self.byte(self.at) {
                None => return Err(self.unclosed(start, quote)),
                Some(b'\\') if has_escapes => self.at += 1,
                Some(byte) if byte == quote => break,
                Some(_) => {}
            }
        }
        self.at += 1;
        Ok(())
    }

    fn skip_double_quotes(&mut self) -> Result<()> {
        let start = self.at;
        self.at += 1;
        loop {
            match self.byte(self.at) {
                None => return Err(self.unclosed(start, b'"')),
                Some(b'"') => break,
                Some(b'\'') => self.at += 1,
                Some(b'$') => self.skip_dollar(true)?,
                Some(_) => self.skip_construct()?,
            }
        }
        self.at += 1;
        Ok(())
    }

    fn skip_dollar(&mut self, is_quoted: bool) -> Result<()> {
        let _level = self.nest()?;
        self.at += 1;
        self.skip_continuations();
        match self.byte(self.at) {
            Some(b'(') => self.skip_commands()?,
            Some(b'[') => self.skip_matched()?,
            Some(b'{') => self.skip_braces(is_quoted)?,
            Some(b'\'') if !is_quoted => self.skip_quotation(b'\'', true)?,
            Some(b'$') => self.at += 1,
            _ => {}
        }
        Ok(())
    }

    fn skip_braces(&mut self, is_quoted: bool) -> Result<()> {
        let start = self.at;
        loop {
            match self.byte(self.at) {
                None => return Err(self.unclosed(start, b'}')),
                Some(b'}') => break,
                Some(b'$') if self.byte(self.at + 1) == Some(b'{') => {
                    self.skip_dollar(is_quoted)?
                }
                // In POSIX mode it opens no quotation. Quoting it makes every later reader agree.
                Some(b'\'')
                    if self.is_posix && is_quoted && is_test(&self.text[start + 1..self.at]) =>
                {
                    self.text.to_mut().splice(self.at..=self.at, *b"\"'\"");
                }
                Some(_) => self.skip_construct()?,
            }
        }
        self.at += 1;
        Ok(())
    }

    /// Skips from a `(` or a `[` to the one that matches it.
    pub(super) fn skip_matched(&mut self) -> Result<()> {
        let start = self.at;
        let open = self.text[start];
        let close = if open == b'(' { b')' } else { b']' };
        let mut depth = 0;
        loop {
            let byte = self.byte(self.at).ok_or_else(|| self.unclosed(start, close))?;
            self.skip_construct()?;
            depth += i32::from(byte == open) - i32::from(byte == close);
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Skips the parentheses of a substitution. Only parsing tells which `)` closes commands.
    fn skip_commands(&mut self) -> Result<()> {
        let start = self.at;
        if let Some(end) = self.substitution_ends.get(&start) {
            self.at = *end;
            return Ok(());
        }
        if self.byte(start + 1) == Some(b'(') {
            return self.skip_matched();
        }
        self.at += 1;
        let aliases = self.aliases.take();
        let outer_documents = mem::take(&mut self.pending_documents);
        let was_in_substitution = mem::replace(&mut self.is_in_substitution, true);
        let outer_continuations = self.continuations.len();
        let parsed = self.optional_list();
        self.continuations.truncate(outer_continuations);
        self.aliases = aliases;
        self.pending_documents.splice(0..0, outer_documents);
        self.is_in_substitution = was_in_substitution;
        parsed.map_err(|error| error.within(Construct::Substitution))?;
        if self.skip_blanks().is_none() {
            return Err(self.unclosed(start, b')'));
        }
        self.expect(")")?;
        self.substitution_ends.insert(start, self.at);
        Ok(())
    }

    fn unclosed(&mut self, start: usize, close: u8) -> Box<SyntaxError> {
        self.at = start;
        self.error(format!("unexpected EOF while looking for matching `{}'", char::from(close)))
    }
}
