//! POSIX extended regular expressions for `=~`, with GNU's `\w`, `\s`, `\b`, `\<` and `\>`.
//!
//! The small regex crates take the first alternative that matches, where POSIX takes the longest,
//! and they give a backslash a meaning in brackets. The search here visits each pair of an
//! instruction and a position at most once.

use std::ops::Range;

use bstr::ByteSlice;

use super::{
    Bytes, Case, Encoding,
    bracket::{Bracket, Dialect},
    digits,
};
use crate::stack::Level;

const MAX_INSTRUCTIONS: usize = 1 << 16;

pub(crate) enum Error {
    Invalid,
    Unsupported(&'static str),
}

/// The targets of jumps are relative, so that a piece of a program can be repeated.
#[derive(Clone)]
enum Instruction {
    Character(u32),
    Any,
    Bracket(Bracket),
    /// One of `^$bB<>`.
    Assert(u8),
    Save(usize),
    /// Tries the next instruction first.
    Split(isize),
    Jump(isize),
}

type Program = Vec<Instruction>;

pub(crate) struct Regex {
    program: Program,
    groups: usize,
    encoding: Encoding,
    ignores_case: bool,
}

enum Step {
    Try { counter: usize, at: usize },
    Restore { slot: usize, to: Option<usize> },
}

impl Regex {
    pub(crate) fn new(text: &[u8], encoding: Encoding, ignores_case: bool) -> Result<Self, Error> {
        let mut compiler = Compiler { rest: text, groups: 1, encoding };
        let program = compiler.alternatives(false)?;
        Ok(Self { program, groups: compiler.groups, encoding, ignores_case })
    }

    /// The leftmost of the longest matches, followed by its groups. An unused group is empty.
    pub(crate) fn captures(&self, text: &[u8]) -> Option<Vec<Range<usize>>> {
        let mut visited = vec![0_u64; (text.len() + 1) * self.program.len().div_ceil(64)];
        let mut start = 0;
        loop {
            if let Some(groups) = self.longest_at(text, start, &mut visited) {
                return Some(groups);
            }
            text.get(start)?;
            start += self.encoding.decode(&text[start..]).1;
        }
    }

    fn longest_at(
        &self,
        text: &[u8],
        start: usize,
        visited: &mut [u64],
    ) -> Option<Vec<Range<usize>>> {
        let mut best: Option<Vec<Range<usize>>> = None;
        let mut slots = vec![None; self.groups * 2];
        let mut steps = vec![Step::Try { counter: 0, at: start }];
        while let Some(step) = steps.pop() {
            let (counter, mut at) = match step {
                Step::Try { counter, at } => (counter, at),
                Step::Restore { slot, to } => {
                    slots[slot] = to;
                    continue;
                }
            };
            let Some(instruction) = self.program.get(counter) else {
                if best.as_ref().is_none_or(|groups| groups[0].end < at) {
                    let groups = slots[2..].chunks(2).map(|pair| match *pair {
                        [Some(from), Some(to)] if from <= to => from..to,
                        _ => 0..0,
                    });
                    best = Some(std::iter::once(start..at).chain(groups).collect());
                }
                continue;
            };
            let seen = &mut visited[at * self.program.len().div_ceil(64) + counter / 64];
            if *seen & (1 << (counter % 64)) != 0 {
                continue;
            }
            *seen |= 1 << (counter % 64);
            let mut next = counter + 1;
            match *instruction {
                Instruction::Jump(by) => next = counter.wrapping_add_signed(by),
                Instruction::Split(by) => {
                    steps.push(Step::Try { counter: counter.wrapping_add_signed(by), at });
                }
                Instruction::Save(slot) => {
                    steps.push(Step::Restore { slot, to: slots[slot].replace(at) });
                }
                Instruction::Assert(kind) if holds(kind, text, at) => {}
                _ => match self.consume(instruction, &text[at..]) {
                    Some(length) => at += length,
                    None => continue,
                },
            }
            steps.push(Step::Try { counter: next, at });
        }
        best
    }

    fn consume(&self, instruction: &Instruction, rest: &[u8]) -> Option<usize> {
        rest.first()?;
        let (code, length) = self.encoding.decode(rest);
        let is_match = match instruction {
            Instruction::Character(wanted) => {
                code == *wanted || (self.ignores_case && Case::Toggle.apply(code) == *wanted)
            }
            Instruction::Bracket(bracket) => bracket.contains(code, self.ignores_case),
            other => matches!(other, Instruction::Any),
        };
        is_match.then_some(length)
    }
}

fn holds(assertion: u8, text: &[u8], at: usize) -> bool {
    let is_word = |found: Option<char>| found.is_some_and(|c| c.is_alphanumeric() || c == '_');
    let before = is_word(bstr::decode_last_utf8(&text[..at]).0);
    let after = is_word(bstr::decode_utf8(&text[at..]).0);
    match assertion {
        b'^' => at == 0,
        b'$' => at == text.len(),
        b'b' => before != after,
        b'B' => before == after,
        b'<' => !before && after,
        _ => before && !after,
    }
}

struct Compiler<'a> {
    rest: &'a [u8],
    groups: usize,
    encoding: Encoding,
}

impl Compiler<'_> {
    fn alternatives(&mut self, is_in_group: bool) -> Result<Program, Error> {
        let _level = Level::enter().ok_or(Error::Unsupported("it is nested too deeply"))?;
        let mut program = Program::new();
        while let Some(&next) = self.rest.first()
            && !(next == b')' && is_in_group)
        {
            if next == b'|' {
                self.rest = &self.rest[1..];
                let others = self.alternatives(is_in_group)?;
                program.insert(0, Instruction::Split(program.len() as isize + 2));
                program.push(Instruction::Jump(others.len() as isize + 1));
                program.extend(others);
                continue;
            }
            let mut piece = self.atom()?;
            while !matches!(piece[..], [Instruction::Assert(_)])
                && let Some((min, max)) = self.repetition()?
            {
                piece = repeat(&piece, min, max)?;
            }
            program.extend(piece);
        }
        Ok(program)
    }

    fn atom(&mut self) -> Result<Program, Error> {
        let (instruction, length) = match *self.rest {
            [b'(', ..] => return self.group(),
            [b'*' | b'+' | b'?' | b'{', ..] | [b'\\'] => return Err(Error::Invalid),
            [b'.', ..] => (Instruction::Any, 1),
            [anchor @ (b'^' | b'$'), ..] => (Instruction::Assert(anchor), 1),
            [b'[', ..] => {
                let parsed = Bracket::parse(&self.rest[1..], Dialect::Regex, self.encoding);
                let (bracket, length) = parsed.ok_or(Error::Invalid)?;
                (Instruction::Bracket(bracket), 1 + length)
            }
            [b'\\', b'1'..=b'9', ..] => return Err(Error::Unsupported("it has a back-reference")),
            [b'\\', kind @ (b'b' | b'B' | b'<' | b'>'), ..] => (Instruction::Assert(kind), 2),
            [b'\\', kind @ (b'w' | b'W' | b's' | b'S'), ..] => {
                let class = if matches!(kind, b'w' | b'W') { "word" } else { "space" };
                let bracket = Bracket::of_class(class.as_bytes(), kind.is_ascii_uppercase());
                (Instruction::Bracket(bracket), 2)
            }
            _ => {
                let escape = usize::from(self.rest[0] == b'\\');
                let (code, length) = self.encoding.decode(&self.rest[escape..]);
                (Instruction::Character(code), escape + length)
            }
        };
        self.rest = &self.rest[length..];
        Ok(vec![instruction])
    }

    fn group(&mut self) -> Result<Program, Error> {
        let slot = self.groups * 2;
        self.groups += 1;
        self.rest = &self.rest[1..];
        let mut program = vec![Instruction::Save(slot)];
        program.extend(self.alternatives(true)?);
        program.push(Instruction::Save(slot + 1));
        self.rest = self.rest.strip_prefix(b")").ok_or(Error::Invalid)?;
        Ok(program)
    }

    fn repetition(&mut self) -> Result<Option<(u32, Option<u32>)>, Error> {
        let (bounds, rest): (&[u8], _) = match self.rest {
            [b'*', rest @ ..] => (b"0,", rest),
            [b'+', rest @ ..] => (b"1,", rest),
            [b'?', rest @ ..] => (b"0,1", rest),
            [b'{', rest @ ..] => rest.split_once_str("}").ok_or(Error::Invalid)?,
            _ => return Ok(None),
        };
        self.rest = rest;
        let number = |text: &[u8]| match text {
            [] if !bounds.is_empty() => Ok(None),
            _ => digits(text).map(Some).ok_or(Error::Invalid),
        };
        let (min, max) = bounds.split_once_str(",").unwrap_or((bounds, bounds));
        Ok(Some((number(min)?.unwrap_or(0), number(max)?)))
    }
}

fn repeat(piece: &[Instruction], min: u32, max: Option<u32>) -> Result<Program, Error> {
    let copies = max.unwrap_or(min.saturating_add(1));
    if copies < min {
        return Err(Error::Invalid);
    }
    if (piece.len() + 1).saturating_mul(copies as usize) > MAX_INSTRUCTIONS {
        return Err(Error::Unsupported("it is too big"));
    }
    let length = piece.len() as isize + 1;
    let mut program = Program::new();
    for copy in 0..copies {
        if copy >= min {
            let skipped = length * (copies - copy) as isize + isize::from(max.is_none());
            program.push(Instruction::Split(skipped));
        }
        program.extend_from_slice(piece);
    }
    if max.is_none() {
        program.push(Instruction::Jump(-length));
    }
    Ok(program)
}

/// Appends `text` to a regular expression so that it matches only itself.
pub(crate) fn push_escaped(regex: &mut Bytes, text: &[u8]) {
    let is_in_brackets = ends_in_brackets(regex);
    for byte in text {
        if !is_in_brackets && b"\\.[]()*+?{}|^$".contains(byte) {
            regex.push(b'\\');
        }
        regex.push(*byte);
    }
}

fn ends_in_brackets(mut regex: &[u8]) -> bool {
    while let [first, rest @ ..] = regex {
        regex = match first {
            b'\\' => rest.get(1..).unwrap_or_default(),
            b'[' => match Bracket::parse(rest, Dialect::Regex, Encoding::SingleByte) {
                Some((_, length)) => &rest[length..],
                None => return true,
            },
            _ => rest,
        };
    }
    false
}
