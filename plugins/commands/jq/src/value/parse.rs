//! Reading a stream of JSON texts, as leniently as jq: `nan`, `01` and `.5` are numbers, and what
//! is not Unicode becomes U+FFFD.

use std::{
    collections::HashSet,
    fmt::{self, Display},
    io::{self, BufRead},
    iter,
    rc::Rc,
};

use foldhash::fast::FixedState;

use super::{Object, Value};

/// How deep arrays and objects may nest. Parsing, printing and dropping them all recurse.
const MAX_DEPTH: usize = 1000;

/// How many different keys are shared between the objects that have them.
const MAX_SHARED_KEYS: usize = 4096;

const UNFINISHED: &str = "Unfinished JSON term at EOF";

type Result<T> = std::result::Result<T, SyntaxError>;

pub(crate) struct SyntaxError {
    problem: String,
    line: usize,
}

impl Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at line {}", self.problem, self.line)
    }
}

pub(crate) struct Parser<R> {
    pub(crate) source: R,
    /// How many line breaks have been passed.
    pub(crate) lines: usize,
    /// The string or word that is being read.
    token: Vec<u8>,
    keys: HashSet<Rc<str>, FixedState>,
}

impl Value {
    /// Parses exactly one JSON text.
    pub(crate) fn parse(json: &[u8]) -> Result<Self> {
        let mut parser = Parser::new(json);
        let value = parser.value(0)?;
        match parser.peek()? {
            Some(_) => Err(parser.error("Unexpected extra JSON values")),
            None => Ok(value),
        }
    }
}

impl<R: BufRead> Parser<R> {
    pub(crate) fn new(source: R) -> Self {
        Self { source, lines: 0, token: Vec::new(), keys: HashSet::default() }
    }

    pub(crate) fn next_value(&mut self) -> Result<Option<Value>> {
        if self.lines == 0 && self.peek()? == Some(0xef) {
            self.read_while(|byte| "\u{feff}".as_bytes().contains(&byte))?;
        }
        self.peek()?.map(|_| self.value(0)).transpose()
    }

    /// An array of all values that are left.
    pub(crate) fn slurp(&mut self) -> Result<Value> {
        iter::from_fn(|| self.next_value().transpose()).collect()
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        if depth > MAX_DEPTH {
            return Err(self.error("Exceeds depth limit for parsing"));
        }
        match self.peek()? {
            Some(b'[') => self.array(depth + 1),
            Some(b'{') => self.object(depth + 1),
            Some(b'"') => self.string().map(|()| self.token[..].into()),
            Some(_) => self.word(),
            None => Err(self.error(UNFINISHED)),
        }
    }

    fn array(&mut self, depth: usize) -> Result<Value> {
        let mut items = Vec::new();
        self.source.consume(1);
        while !self.eat(b']')? {
            if !items.is_empty() {
                self.expect(b',', "Expected separator between values")?;
            }
            items.push(self.value(depth)?);
        }
        Ok(Value::Array(Rc::new(items)))
    }

    fn object(&mut self, depth: usize) -> Result<Value> {
        let mut object = Object::default();
        self.source.consume(1);
        while !self.eat(b'}')? {
            if !object.is_empty() {
                self.expect(b',', "Expected separator between values")?;
            }
            let key = self.key()?;
            self.expect(b':', "Objects must consist of key:value pairs")?;
            object.insert(key, self.value(depth)?);
        }
        Ok(object.into())
    }

    fn key(&mut self) -> Result<Rc<str>> {
        match self.peek()? {
            Some(b'"') => self.string()?,
            Some(_) => return Err(self.error("Object keys must be strings")),
            None => return Err(self.error(UNFINISHED)),
        }
        let text = String::from_utf8_lossy(&self.token);
        if let Some(key) = self.keys.get(&*text) {
            return Ok(key.clone());
        }
        let key = Rc::<str>::from(text);
        if self.keys.len() < MAX_SHARED_KEYS {
            self.keys.insert(key.clone());
        }
        Ok(key)
    }

    fn word(&mut self) -> Result<Value> {
        self.token.clear();
        self.read_while(|byte| !is_space(byte) && !b"[]{}\",:".contains(&byte))?;
        match &self.token[..] {
            b"null" => Ok(Value::Null),
            b"true" => Ok(true.into()),
            b"false" => Ok(false.into()),
            b"" => Err(self.error("Expected a value")),
            word => {
                let number = str::from_utf8(word).ok().and_then(Value::parse_number);
                number.ok_or_else(|| self.error("Invalid literal"))
            }
        }
    }

    /// Reads a string into `token`.
    fn string(&mut self) -> Result<()> {
        self.source.consume(1);
        self.token.clear();
        // The units of `\u` escapes in a row, since two may make one character.
        let mut units = Vec::new();
        loop {
            let byte = self.byte()?;
            let escaped = if byte == b'\\' { Some(self.byte()?) } else { None };
            if escaped == Some(b'u') {
                units.push(self.code_unit()?);
                continue;
            }
            if !units.is_empty() {
                self.token.extend(String::from_utf16_lossy(&units).bytes());
                units.clear();
            }
            let byte = match (byte, escaped) {
                (b'"', _) => return Ok(()),
                (..0x20, _) => {
                    return Err(self.error("Invalid string: unescaped control character"));
                }
                (byte, None) | (_, Some(byte @ (b'"' | b'\\' | b'/'))) => byte,
                (_, Some(b'b')) => 0x08,
                (_, Some(b'f')) => 0x0c,
                (_, Some(b'n')) => b'\n',
                (_, Some(b'r')) => b'\r',
                (_, Some(b't')) => b'\t',
                _ => return Err(self.error("Invalid escape")),
            };
            self.token.push(byte);
            self.read_while(|byte| !matches!(byte, ..0x20 | b'"' | b'\\'))?;
        }
    }

    fn code_unit(&mut self) -> Result<u16> {
        (0..4).try_fold(0, |unit, _| match char::from(self.byte()?).to_digit(16) {
            Some(digit) => Ok(unit << 4 | digit as u16),
            None => Err(self.error(r"Invalid characters in \uXXXX escape")),
        })
    }

    /// Adds bytes to `token` for as long as they are `wanted`.
    #[inline]
    fn read_while(&mut self, wanted: impl Fn(u8) -> bool) -> Result<()> {
        loop {
            let buffer = fill(&mut self.source, self.lines)?;
            let length = buffer.iter().take_while(|&&byte| wanted(byte)).count();
            let is_done = length < buffer.len() || buffer.is_empty();
            self.token.extend_from_slice(&buffer[..length]);
            self.source.consume(length);
            if is_done {
                return Ok(());
            }
        }
    }

    #[inline]
    fn byte(&mut self) -> Result<u8> {
        let byte = fill(&mut self.source, self.lines)?.first().copied();
        let byte = byte.ok_or_else(|| self.error("Unfinished string at EOF"))?;
        self.source.consume(1);
        Ok(byte)
    }

    /// Skips white space, and returns the byte after it.
    #[inline]
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            match fill(&mut self.source, self.lines)?.first() {
                Some(&byte) if is_space(byte) => self.lines += usize::from(byte == b'\n'),
                next => return Ok(next.copied()),
            }
            self.source.consume(1);
        }
    }

    fn eat(&mut self, wanted: u8) -> Result<bool> {
        let is_next = self.peek()?.ok_or_else(|| self.error(UNFINISHED))? == wanted;
        self.source.consume(is_next.into());
        Ok(is_next)
    }

    fn expect(&mut self, wanted: u8, problem: &str) -> Result<()> {
        if self.eat(wanted)? { Ok(()) } else { Err(self.error(problem)) }
    }

    fn error(&self, problem: &str) -> SyntaxError {
        SyntaxError { problem: problem.to_owned(), line: self.lines + 1 }
    }
}

#[inline]
fn fill(source: &mut impl BufRead, lines: usize) -> Result<&[u8]> {
    let failure = |error: io::Error| SyntaxError { problem: error.to_string(), line: lines + 1 };
    source.fill_buf().map_err(failure)
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}
