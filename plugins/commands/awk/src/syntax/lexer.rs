//! Cutting a program into tokens.

use bstr::ByteSlice;
use toolcell_command::{Error, Result};

use super::{token::Token, unescape};
use crate::number;

pub(super) struct Lexer<'a> {
    source: &'a [u8],
    /// Where the last token starts.
    start: usize,
    position: usize,
    /// The line on which the last token starts.
    pub(super) line: u32,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(source: &'a [u8]) -> Self {
        Self { source, start: 0, position: 0, line: 1 }
    }

    pub(super) fn next(&mut self) -> Result<Token> {
        self.skip_blanks();
        self.line += self.source[self.start..self.position].find_iter("\n").count() as u32;
        self.start = self.position;

        let rest = &self.source[self.position..];
        let (token, length) = match rest {
            [] => (Token::End, 0),
            [b'\n', ..] => (Token::Newline, 1),
            [b'"', ..] => self.string(rest)?,
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let (value, length) = number::literal(rest);
                (Token::Number(value), length)
            }
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
                let (word, after) = rest.split_at(rest.iter().take_while(is_in_word).count());
                (Token::word(&word.to_str_lossy(), after.starts_with(b"(")), word.len())
            }
            _ => Token::symbol(rest).ok_or_else(|| self.error("invalid character"))?,
        };
        self.position += length;
        Ok(token)
    }

    /// Reads the last token again, as the start of a regular expression. Only the parser knows
    /// whether a slash divides.
    pub(super) fn regex(&mut self) -> Result<Vec<u8>> {
        let text = &self.source[self.start + 1..];
        let mut length = 0;
        let mut is_in_brackets = false;
        loop {
            length += match &text[length..] {
                [] | [b'\n', ..] => return Err(self.error("unterminated regular expression")),
                [b'/', ..] if !is_in_brackets => break,
                [b'\\', _, ..] => 2,
                [b'[', b':', rest @ ..] if is_in_brackets => {
                    let name = rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
                    if rest[name..].starts_with(b":]") { name + 4 } else { 1 }
                }
                [b'[', rest @ ..] if !is_in_brackets => {
                    is_in_brackets = true;
                    match rest {
                        [b'^', b']', ..] => 3,
                        [b']', ..] => 2,
                        _ => 1,
                    }
                }
                [b']', ..] => {
                    is_in_brackets = false;
                    1
                }
                _ => 1,
            };
        }
        self.position = self.start + length + 2;
        Ok(text[..length].replace("\\\n", ""))
    }

    /// An error that shows the line of the last token, and points at the token.
    pub(super) fn error(&self, message: &str) -> Error {
        let (before, after) = self.source.split_at(self.start);
        let before = before.rsplit_str("\n").next().unwrap_or_default().to_str_lossy();
        let after = after.lines().next().unwrap_or_default().as_bstr();
        let indent = before.replace(|character| character != '\t', " ");
        super::error(self.line, format_args!("{message}\n  {before}{after}\n  {indent}^"))
    }

    fn skip_blanks(&mut self) {
        loop {
            self.position += match &self.source[self.position..] {
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'\\', b'\n', ..] => 2,
                [b'\\', b'\r', b'\n', ..] => 3,
                comment @ [b'#', ..] => comment.find_byte(b'\n').unwrap_or(comment.len()),
                _ => return,
            };
        }
    }

    fn string(&self, text: &[u8]) -> Result<(Token, usize)> {
        let mut end = 1;
        loop {
            end += match &text[end..] {
                [] | [b'\n', ..] => return Err(self.error("unterminated string")),
                [b'"', ..] => return Ok((Token::String(unescape(&text[1..end])), end + 1)),
                [b'\\', _, ..] => 2,
                _ => 1,
            };
        }
    }
}
