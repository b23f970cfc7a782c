//! The parser's input: blanks, operators, reserved words and aliases.

use std::{borrow::Cow, rc::Rc};

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::{HereDocument, scan::Mode};
use crate::{
    stack::{Level, TOO_DEEP},
    text::{Bytes, show},
};

pub(crate) const RESERVED_WORDS: [&str; 22] = [
    "if", "then", "else", "elif", "fi", "case", "esac", "for", "select", "while", "until", "do",
    "done", "in", "function", "time", "{", "}", "!", "[[", "]]", "coproc",
];

/// Each comes before its prefixes.
const OPERATORS: [&str; 24] = [
    ";;&", "<<<", "<<-", "&>>", ";;", ";&", "&&", "&>", "||", "|&", "<<", "<&", "<>", ">>", ">&",
    ">|", ";", "&", "|", "<", ">", "(", ")", "\n",
];

pub(crate) type Aliases = FxHashMap<Bytes, Bytes>;
pub(super) type Result<T> = std::result::Result<T, Box<SyntaxError>>;

/// Appends the next line of a script, or nothing at its end.
type Feed<'a> = Box<dyn FnMut(&mut Bytes) + 'a>;

pub(crate) struct SyntaxError {
    pub message: String,
    pub line: u32,
    /// The text of the line, where bash prints it.
    pub excerpt: Option<Bytes>,
    pub within: Option<Construct>,
}

/// The constructs in which bash treats a syntax error in a way of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Construct {
    Array,
    Conditional,
    Substitution,
}

impl SyntaxError {
    pub(super) fn within(mut self: Box<Self>, construct: Construct) -> Box<Self> {
        self.within.get_or_insert(construct);
        self
    }
}

#[derive(Default)]
pub(crate) struct Parser<'a> {
    pub extglob: bool,
    pub is_posix: bool,
    pub aliases: Option<Rc<Aliases>>,
    /// What the caller should print, though it is no error.
    pub warnings: Vec<String>,
    pub(super) text: Cow<'a, [u8]>,
    pub(super) at: usize,
    pub(super) pending_documents: Vec<Rc<HereDocument>>,
    pub(super) is_in_substitution: bool,
    /// Where the substitutions of the current command end, by where they start. Some text is scanned
    /// twice, and without this each level of nesting would double the time.
    pub(super) substitution_ends: FxHashMap<usize, usize>,
    /// Where the word that is being read has line continuations, which its text leaves out.
    pub(super) continuations: Vec<usize>,
    feed: Option<Feed<'a>>,
    /// The number of the line at the offset `counted`.
    line: i64,
    counted: usize,
    /// The aliases whose text is being read, and where each ends.
    active_aliases: Vec<(Bytes, usize)>,
    /// The ends of aliases that end in a blank. The word after each may be an alias too.
    blank_alias_ends: Vec<usize>,
}

pub(super) fn is_metacharacter(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'|' | b'&' | b';' | b'(' | b')' | b'<' | b'>')
}

impl<'a> Parser<'a> {
    pub(crate) fn new(text: &'a [u8], first_line: u32) -> Self {
        Self { text: text.into(), line: first_line.into(), ..Self::default() }
    }

    /// Makes `feed` the source of further lines. The parser asks for none before it needs it, so
    /// that commands can read the others.
    pub(crate) fn set_feed(&mut self, feed: impl FnMut(&mut Bytes) + 'a) {
        self.feed = Some(Box::new(feed));
    }

    /// A parser for text that has been read once already.
    pub(super) fn within(text: &'a [u8], at: usize) -> Self {
        Self { at, counted: at, extglob: true, ..Self::new(text, 1) }
    }

    pub(crate) fn offset(&self) -> usize {
        self.at
    }

    pub(crate) fn text_since(&self, offset: usize) -> &[u8] {
        &self.text[offset..self.at]
    }

    /// True if it is known that no command follows.
    pub(crate) fn is_finished(&self) -> bool {
        self.feed.is_none() && self.text[self.at..].trim_ascii_start().is_empty()
    }

    /// Gives up the rest of the line, after an error.
    pub(crate) fn skip_line(&mut self) {
        self.pending_documents.clear();
        while self.byte(self.at).is_some_and(|byte| byte != b'\n') {
            self.at += 1;
        }
    }

    pub(crate) fn line(&mut self) -> u32 {
        let between = &self.text[self.counted.min(self.at)..self.counted.max(self.at)];
        let breaks = between.iter().filter(|byte| **byte == b'\n').count() as i64;
        self.line += if self.at < self.counted { -breaks } else { breaks };
        self.counted = self.at;
        self.line.try_into().unwrap_or(1)
    }

    pub(super) fn byte(&mut self, at: usize) -> Option<u8> {
        if at >= self.text.len()
            && let Some(feed) = &mut self.feed
        {
            feed(self.text.to_mut());
        }
        self.text.get(at).copied()
    }

    /// The first offset from `at` on that is not in a line continuation.
    pub(super) fn after_continuations(&mut self, mut at: usize) -> usize {
        while self.byte(at) == Some(b'\\') && self.byte(at + 1) == Some(b'\n') {
            at += 2;
        }
        at
    }

    /// The next byte, after any line continuations.
    pub(super) fn peek(&mut self) -> Option<u8> {
        self.at = self.after_continuations(self.at);
        self.byte(self.at)
    }

    /// Skips blanks and a comment, and returns the next byte.
    pub(super) fn skip_blanks(&mut self) -> Option<u8> {
        while matches!(self.peek(), Some(b' ' | b'\t')) {
            self.at += 1;
        }
        if self.peek() == Some(b'#') {
            while self.byte(self.at).is_some_and(|byte| byte != b'\n') {
                self.at += 1;
            }
        }
        self.byte(self.at)
    }

    pub(super) fn skip_newlines(&mut self) {
        while self.eat("\n") {}
    }

    /// If `token` comes next, returns where it ends.
    fn end_of(&mut self, token: &str) -> Option<usize> {
        let mut at = self.at;
        for wanted in token.bytes() {
            at = self.after_continuations(at);
            if self.byte(at)? != wanted {
                return None;
            }
            at += 1;
        }
        Some(at)
    }

    pub(super) fn operator(&mut self) -> Option<&'static str> {
        let next = self.skip_blanks().filter(|byte| is_metacharacter(*byte))?;
        if matches!(next, b'<' | b'>') && self.byte(self.at + 1) == Some(b'(') {
            return None;
        }
        let mut candidates = OPERATORS.into_iter().filter(|token| token.as_bytes()[0] == next);
        candidates.find(|token| self.end_of(token).is_some())
    }

    /// True if the next word is exactly `word`.
    pub(super) fn sees_word(&mut self, word: &str) -> bool {
        self.skip_blanks();
        let Some(end) = self.end_of(word) else { return false };
        let end = self.after_continuations(end);
        match self.byte(end) {
            Some(b'(') if word == "!" => !self.extglob,
            next => next.is_none_or(is_metacharacter),
        }
    }

    pub(super) fn reserved_word(&mut self) -> Option<&'static str> {
        let next = self.skip_blanks()?;
        let mut candidates = RESERVED_WORDS.into_iter().filter(|word| word.as_bytes()[0] == next);
        candidates.find(|word| self.sees_word(word))
    }

    /// Takes an operator or a word, if it comes next. Here-documents follow a line break.
    pub(super) fn eat(&mut self, token: &str) -> bool {
        let is_next = if is_metacharacter(token.as_bytes()[0]) {
            self.operator() == Some(token)
        } else {
            self.sees_word(token)
        };
        if is_next {
            self.at = self.end_of(token).unwrap_or(self.at);
            if token == "\n" {
                self.read_documents();
            }
        }
        is_next
    }

    pub(super) fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    /// Replaces the next word for as long as it is an alias. Returns true if it was one.
    pub(super) fn expand_aliases(&mut self) -> bool {
        let Some(aliases) = self.aliases.clone() else { return false };
        let mut has_expanded = false;
        loop {
            self.skip_blanks();
            let start = self.at;
            self.active_aliases.retain(|(_, end)| *end > start);
            let length = self.text[start..].iter().take_while(|byte| !is_metacharacter(**byte));
            let name = self.text[start..start + length.count()].to_vec();
            let is_active = self.active_aliases.iter().any(|(active, _)| *active == name);
            let is_reserved = self.is_posix && self.reserved_word().is_some();
            let alias = if is_active || is_reserved { None } else { aliases.get(&name) };
            let Some(value) = alias else {
                return has_expanded;
            };
            self.substitution_ends.clear();
            self.line();
            self.line -= value.find_iter("\n").count() as i64;
            self.text.to_mut().splice(start..start + name.len(), value.iter().copied());
            let ends = self.active_aliases.iter_mut().map(|(_, end)| end);
            for end in ends.chain(&mut self.blank_alias_ends).filter(|end| **end > start) {
                *end = (*end + value.len()).saturating_sub(name.len());
            }
            if matches!(value.last(), Some(b' ' | b'\t')) {
                self.blank_alias_ends.push(start + value.len());
            }
            self.active_aliases.push((name, start + value.len()));
            has_expanded = true;
        }
    }

    /// Expands aliases in the next word, if the word follows an alias that ends in a blank.
    pub(super) fn expand_after_blank_alias(&mut self) {
        self.skip_blanks();
        let count = self.blank_alias_ends.len();
        self.blank_alias_ends.retain(|end| *end > self.at);
        if self.blank_alias_ends.len() < count {
            self.expand_aliases();
        }
    }

    pub(super) fn nest(&mut self) -> Result<Level> {
        Level::enter().ok_or_else(|| self.error(format!("syntax error: {TOO_DEEP}")))
    }

    pub(super) fn error(&mut self, message: String) -> Box<SyntaxError> {
        Box::new(SyntaxError { message, line: self.line(), excerpt: None, within: None })
    }

    /// The error for a token that can't stand here.
    pub(super) fn unexpected(&mut self) -> Box<SyntaxError> {
        if self.skip_blanks().is_none() {
            let mut error = self.error("syntax error: unexpected end of file".into());
            error.line += u32::from(!self.text.ends_with(b"\n"));
            return error;
        }
        self.unexpected_token()
    }

    /// As [`Self::unexpected`], but the end of the input counts as a line break.
    pub(super) fn unexpected_token(&mut self) -> Box<SyntaxError> {
        let operator = self.operator();
        let start = self.text[..self.at].rfind_byte(b'\n').map_or(0, |at| at + 1);
        let excerpt = self.text[start..].lines().next().map(<[u8]>::to_vec);
        let line = self.line();
        let token = match operator {
            Some("\n") => b"newline".to_vec(),
            Some(operator) => operator.into(),
            None => match self.word(Mode::Plain) {
                Ok(word) => word.map_or(b"newline".to_vec(), |word| word.text),
                Err(error) => return error,
            },
        };
        let message = format!("syntax error near unexpected token `{}'", show(&token));
        Box::new(SyntaxError { message, line, excerpt, within: None })
    }
}
