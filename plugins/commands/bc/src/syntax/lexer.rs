//! Cutting input into tokens. It reads no further than the line that it is on.

use std::io::{self, BufRead};

use toolcell_command::Input;

use crate::code::Name;

/// No statement starts with `limits` or `warranty`, but they must not pass for variables.
const KEYWORDS: [&str; 22] = [
    "limits", "warranty", "auto", "break", "continue", "define", "else", "for", "halt", "ibase",
    "if", "last", "length", "obase", "print", "quit", "read", "return", "scale", "sqrt", "void",
    "while",
];

/// A symbol comes before those that it starts with.
const SYMBOLS: [&str; 34] = [
    "++", "--", "+=", "-=", "*=", "/=", "%=", "^=", "==", "!=", "<=", ">=", "&&", "||", "+", "-",
    "*", "/", "%", "^", "=", "<", ">", "!", "(", ")", "[", "]", "{", "}", ",", ";", ".", "\n",
];

#[derive(Clone, PartialEq)]
pub(super) enum Token {
    Number(String),
    Text(Vec<u8>),
    Name(Name),
    /// A keyword, an operator or punctuation.
    Symbol(&'static str),
    Illegal(u8),
    End,
}

pub(super) struct Lexer {
    input: Input,
    line: Vec<u8>,
    position: usize,
    pub(super) line_number: usize,
}

impl Lexer {
    pub(super) fn new(input: Input) -> Self {
        Self { input, line: Vec::new(), position: 0, line_number: 0 }
    }

    pub(super) fn next(&mut self) -> io::Result<Token> {
        loop {
            match self.rest()? {
                [] => return Ok(Token::End),
                [b' ' | b'\t', ..] => self.position += 1,
                [b'\\', b'\n'] => self.position += 2,
                [b'#', comment @ ..] => self.position += comment.len().max(1),
                [b'/', b'*', ..] => {
                    self.position += 2;
                    if self.until(b"*/")?.is_none() {
                        return Ok(Token::Illegal(b'/'));
                    }
                }
                [b'"', ..] => {
                    self.position += 1;
                    return Ok(self.until(b"\"")?.map_or(Token::Illegal(b'"'), Token::Text));
                }
                [b'0'..=b'9' | b'A'..=b'Z', ..] | [b'.', b'0'..=b'9' | b'A'..=b'Z', ..] => {
                    return self.number();
                }
                [b'a'..=b'z', ..] => return Ok(self.word()),
                _ => return Ok(self.symbol()),
            }
        }
    }

    /// What is left of the line, or the next line if nothing is.
    fn rest(&mut self) -> io::Result<&[u8]> {
        if self.position == self.line.len() {
            self.line.clear();
            self.position = 0;
            self.line_number += self.input.read_until(b'\n', &mut self.line)?.min(1);
        }
        Ok(&self.line[self.position..])
    }

    /// Returns what comes before `end`, or `None` if the input ends first.
    fn until(&mut self, end: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let mut text = Vec::new();
        while !self.rest()?.starts_with(end) {
            let Some(&byte) = self.line.get(self.position) else { return Ok(None) };
            text.push(byte);
            self.position += 1;
        }
        self.position += end.len();
        Ok(Some(text))
    }

    fn number(&mut self) -> io::Result<Token> {
        let mut text = String::new();
        loop {
            match *self.rest()? {
                [b'\\', b'\n'] => self.position += 1,
                [b'.', ..] if !text.contains('.') => text.push('.'),
                [digit @ (b'0'..=b'9' | b'A'..=b'Z'), ..] => text.push(digit.into()),
                _ => return Ok(Token::Number(text)),
            }
            self.position += 1;
        }
    }

    fn word(&mut self) -> Token {
        let is_in_word = |byte: &&u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
        let bytes = self.line[self.position..].iter().take_while(is_in_word);
        let word: String = bytes.copied().map(char::from).collect();
        self.position += word.len();
        let keyword = KEYWORDS.into_iter().find(|keyword| *keyword == word);
        keyword.map_or_else(|| Token::Name(word.into()), Token::Symbol)
    }

    fn symbol(&mut self) -> Token {
        let rest = &self.line[self.position..];
        let symbol = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol.as_bytes()));
        self.position += symbol.map_or(1, str::len);
        symbol.map_or(Token::Illegal(rest[0]), Token::Symbol)
    }
}
