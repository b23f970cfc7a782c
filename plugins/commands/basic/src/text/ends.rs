//! What `head` and `tail` share: amounts of input, and the headers between files.

use std::{
    ffi::OsStr,
    io::{self, BufRead, Write},
};

use lexopt::{Arg, Parser, prelude::*};
use toolcell_command::{
    BUFFER, Result, Stdout,
    arguments::{invalid, parse_size, text},
    stream::copy,
};

/// A number of lines or of bytes.
#[derive(Clone, Copy)]
pub(super) struct Amount {
    pub(super) count: u64,
    pub(super) in_bytes: bool,
    pub(super) terminator: u8,
}

impl Amount {
    const TEN_LINES: Self = Self { count: 10, in_bytes: false, terminator: b'\n' };

    /// Takes the value of `-n` or `-c`, and returns its sign.
    pub(super) fn set(&mut self, text: &str, in_bytes: bool) -> Result<Option<char>> {
        let sign = text.chars().next().filter(|first| ['+', '-'].contains(first));
        let number = text.strip_prefix(['+', '-']).unwrap_or(text).trim_start();
        let what = if in_bytes { "number of bytes" } else { "number of lines" };
        self.count = parse_size(number).ok_or_else(|| invalid(what, text))?;
        self.in_bytes = in_bytes;
        Ok(sign)
    }

    /// Copies this much from the start of `input`, and consumes no more.
    pub(super) fn copy_first(
        self,
        input: &mut impl BufRead,
        output: &mut impl Write,
    ) -> io::Result<()> {
        if self.in_bytes {
            return copy(input, output, self.count);
        }
        let mut left = self.count;
        while left > 0 {
            let buffer = input.fill_buf()?;
            if buffer.is_empty() {
                break;
            }
            let last = memchr::memchr_iter(self.terminator, buffer).find(|_| {
                left -= 1;
                left == 0
            });
            let length = last.map_or(buffer.len(), |end| end + 1);
            output.write_all(&buffer[..length])?;
            input.consume(length);
        }
        Ok(())
    }

    /// Copies all of `input` but this much at its end, which it returns.
    pub(super) fn hold_back_last(
        self,
        input: &mut impl BufRead,
        output: &mut impl Write,
    ) -> io::Result<Vec<u8>> {
        let mut held = Vec::new();
        // Searching only when the text has doubled keeps the time linear.
        let mut next_search = BUFFER;
        loop {
            let buffer = input.fill_buf()?;
            let length = buffer.len();
            held.extend_from_slice(buffer);
            input.consume(length);
            if length == 0 || held.len() >= next_search {
                let start = self.start_of_last(&held);
                output.write_all(&held[..start])?;
                held.drain(..start);
                next_search = BUFFER + 2 * held.len();
            }
            if length == 0 {
                return Ok(held);
            }
        }
    }

    fn start_of_last(self, text: &[u8]) -> usize {
        let count = usize::try_from(self.count).unwrap_or(usize::MAX);
        if self.in_bytes || count == 0 {
            return text.len().saturating_sub(count);
        }
        let text = text.strip_suffix(&[self.terminator]).unwrap_or(text);
        memchr::memrchr_iter(self.terminator, text).nth(count - 1).map_or(0, |end| end + 1)
    }
}

/// What the options that both commands have ask for.
pub(super) struct Selection {
    pub(super) amount: Amount,
    pub(super) sign: Option<char>,
    pub(super) shows_headers: Option<bool>,
}

impl Selection {
    pub(super) const DEFAULT: Self =
        Self { amount: Amount::TEN_LINES, sign: None, shows_headers: None };

    /// The letter of such an option.
    pub(super) fn letter_of(argument: &Arg<'_>) -> Option<char> {
        match argument {
            Short('n') | Long("lines") => Some('n'),
            Short('c') | Long("bytes") => Some('c'),
            Short('q') | Long("quiet" | "silent") => Some('q'),
            Short('v') | Long("verbose") => Some('v'),
            Short('z') | Long("zero-terminated") => Some('z'),
            _ => None,
        }
    }

    pub(super) fn apply(&mut self, letter: char, parser: &mut Parser) -> Result<()> {
        match letter {
            'n' | 'c' => self.sign = self.amount.set(&text(parser)?, letter == 'c')?,
            'q' | 'v' => self.shows_headers = Some(letter == 'v'),
            _ => self.amount.terminator = 0,
        }
        Ok(())
    }
}

/// Takes a first argument such as `-20`, which is the old way to write `-n 20`.
pub(super) fn take_old_count(parser: &mut Parser, signs: &[char]) -> Result<Option<String>> {
    let is_count = |word: &OsStr| {
        let digits = word.to_str().and_then(|word| word.strip_prefix(signs));
        digits.is_some_and(|digits| digits.starts_with(|first: char| first.is_ascii_digit()))
    };
    Ok(parser.raw_args()?.next_if(is_count).map(|word| word.to_string_lossy().into_owned()))
}

/// Prints `==> NAME <==` whenever the output turns to another file.
pub(super) struct Headers {
    are_shown: bool,
    current: Option<usize>,
}

impl Headers {
    pub(super) fn new(are_shown: bool) -> Self {
        Self { are_shown, current: None }
    }

    /// `index` is the file's place among the operands.
    pub(super) fn turn_to(&mut self, index: usize, name: &OsStr) -> io::Result<()> {
        let previous = self.current.replace(index);
        if !self.are_shown || previous == Some(index) {
            return Ok(());
        }
        let gap = if previous.is_some() { "\n" } else { "" };
        let name = if name == "-" { b"standard input" } else { name.as_encoded_bytes() };
        Stdout.write_all(&[gap.as_bytes(), b"==> ", name, b" <==\n"].concat())
    }
}
