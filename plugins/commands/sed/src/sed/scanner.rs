//! The words of a script: numbers, labels, file names, delimited strings and text.

use std::path::PathBuf;

use super::escapes::{self, Context};

pub(super) type Result<T> = std::result::Result<T, String>;

pub(super) struct Scanner<'a> {
    text: &'a [u8],
    pub(super) position: usize,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self { text, position: 0 }
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.text.get(self.position).copied()
    }

    pub(super) fn next(&mut self) -> Option<u8> {
        let byte = self.peek()?;
        self.position += 1;
        Some(byte)
    }

    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.position += usize::from(found);
        found
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let start = self.position;
        while self.peek().is_some_and(&wanted) {
            self.position += 1;
        }
        &self.text[start..self.position]
    }

    pub(super) fn skip_blanks(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
    }

    /// Skips blanks, and then `byte` if it is next.
    pub(super) fn eat_after_blanks(&mut self, byte: u8) -> bool {
        self.skip_blanks();
        self.eat(byte)
    }

    pub(super) fn number(&mut self) -> Option<u64> {
        self.skip_blanks();
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        let values = digits.iter().map(|digit| u64::from(digit - b'0'));
        values.reduce(|number, digit| number.saturating_mul(10).saturating_add(digit))
    }

    pub(super) fn label(&mut self) -> &'a [u8] {
        self.skip_blanks();
        self.take_while(|byte| !b" \t\n;}#".contains(&byte))
    }

    pub(super) fn rest_of_line(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte != b'\n')
    }

    pub(super) fn file_name(&mut self) -> Result<PathBuf> {
        self.skip_blanks();
        match self.rest_of_line() {
            [] => Err("missing filename in r/R/w/W commands".into()),
            name => Ok(toolcell_os::os_string(name).into()),
        }
    }

    pub(super) fn end_of_command(&mut self) -> Result<()> {
        self.skip_blanks();
        if matches!(self.peek(), None | Some(b'\n' | b';' | b'}' | b'#')) {
            return Ok(());
        }
        self.position += 1;
        Err("extra characters after command".into())
    }

    /// The character that encloses the parts of `s`, `y` or an address.
    pub(super) fn delimiter(&mut self, utf8: bool) -> Result<Option<u8>> {
        match self.next() {
            Some(0x80..) if utf8 => {
                Err("delimiter character is not a single-byte character".into())
            }
            delimiter => Ok(delimiter),
        }
    }

    /// What comes before the next unquoted `delimiter`. None if the line ends first.
    pub(super) fn delimited(&mut self, delimiter: u8, is_regex: bool) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        loop {
            match self.next()? {
                b'\n' => return None,
                byte if byte == delimiter => return Some(text),
                b'\\' => {
                    let quoted = self.next()?;
                    let stays_special = !is_regex && quoted == b'&';
                    if quoted != b'\n' && (quoted != delimiter || stays_special) {
                        text.push(b'\\');
                    }
                    text.push(quoted);
                }
                b'[' if is_regex => {
                    let start = self.position - 1;
                    self.skip_bracket_expression()?;
                    text.extend(&self.text[start..self.position]);
                }
                byte => text.push(byte),
            }
        }
    }

    /// A delimiter is an ordinary character between brackets.
    fn skip_bracket_expression(&mut self) -> Option<()> {
        self.eat(b'^');
        self.eat(b']');
        loop {
            match (self.next()?, self.peek()) {
                (b']', _) => return Some(()),
                (b'\n', _) => return None,
                (b'[', Some(kind @ (b':' | b'.' | b'='))) => {
                    self.position += 1;
                    while !(self.next().filter(|&byte| byte != b'\n')? == kind && self.eat(b']')) {}
                }
                _ => {}
            }
        }
    }

    /// The text of `a`, `i`, `c` or `e`, with a final newline. It is empty after a last `a\`.
    ///
    /// Blanks before the text are dropped, and those after a backslash or on later lines are kept.
    pub(super) fn text(&mut self) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        if self.eat_after_blanks(b'\\') {
            match self.next() {
                None => return Ok(text),
                Some(b'\n') => {}
                // So `a\text` starts with `t`, and `a\\text` with a tab.
                Some(first) => text.push(first),
            }
        }
        while let Some(byte) = self.next().filter(|&byte| byte != b'\n') {
            if byte != b'\\' {
                text.push(byte);
            } else if let Some(quoted) = self.next() {
                text.extend([byte, quoted]);
            }
        }
        text.push(b'\n');
        Ok(escapes::expand(&text, Context::Text)?)
    }
}
