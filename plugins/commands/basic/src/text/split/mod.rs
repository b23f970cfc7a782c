//! `split`.

mod pieces;

use std::{
    ffi::OsStr,
    io::{self, BufRead, Write},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result, Stdout,
    arguments::{byte, invalid, number, optional_text, parse_size, text},
    fail,
    report::{Context, print, quote},
    stream::{copy, for_each_line, unread_range},
};

use self::pieces::{DECIMAL, HEXADECIMAL, Piece, Pieces};
use super::ends::{Amount, take_old_count};

const HELP: &str = "\
Usage: split [OPTION]... [FILE [PREFIX]]

Writes pieces of 1000 lines to xaa, xab and so on, or to PREFIXaa.

  -l, --lines N                pieces of N lines
  -b, --bytes SIZE             of SIZE bytes
  -C, --line-bytes SIZE        of as many lines as fit in SIZE bytes
  -n, --number [l/|r/][K/]N    N pieces, with l/ of whole lines, and with r/ of lines dealt in turn;
                               with K/, only the Kth piece, on stdout
  -t, --separator BYTE         lines end with BYTE
  -a, --suffix-length N        suffixes have N letters
  -d, --numeric-suffixes[=N]   they are numbers, from 0 or N; -x makes them hexadecimal
      --additional-suffix TEXT names end with TEXT
  -e, --elide-empty-files      make no empty pieces
      --filter COMMAND         give each piece to a shell command, with its name in $FILE
      --verbose                print each name";

#[derive(Clone, Copy)]
enum Rule {
    Lines(u64),
    Bytes(u64),
    LinesWithin(u64),
    Shares(Shares),
}

/// The value of `-n`.
#[derive(Clone, Copy)]
struct Shares {
    count: u64,
    /// The one that goes to stdout, counted from 0.
    only: Option<u64>,
    keeps_lines: bool,
    deals_lines: bool,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut rules = Vec::new();
    let mut terminator = b'\n';
    let mut pieces = Pieces::default();
    let mut operands = Vec::new();
    if let Some(count) = take_old_count(&mut parser, &['-'])? {
        rules.push(Rule::Lines(positive(&count[1..])?));
    }
    while let Some(argument) = parser.next()? {
        match argument {
            Short('l') | Long("lines") => rules.push(Rule::Lines(positive(&text(&mut parser)?)?)),
            Short('b') | Long("bytes") => rules.push(Rule::Bytes(positive(&text(&mut parser)?)?)),
            Short('C') | Long("line-bytes") => {
                rules.push(Rule::LinesWithin(positive(&text(&mut parser)?)?))
            }
            Short('n') | Long("number") => {
                rules.push(Rule::Shares(Shares::parse(&text(&mut parser)?)?))
            }
            Short('t') | Long("separator") => terminator = byte(&mut parser)?,
            Short('a') | Long("suffix-length") => pieces.length = Some(number(&mut parser)?),
            Short('d') => pieces.digits = DECIMAL,
            Short('x') | Long("hex-suffixes") => pieces.digits = HEXADECIMAL,
            Long("numeric-suffixes") => {
                pieces.digits = DECIMAL;
                if let Some(first) = optional_text(&mut parser)? {
                    pieces.first = Some(first.parse().map_err(|_| invalid("first suffix", first))?);
                }
            }
            Long("additional-suffix") => pieces.ending = parser.value()?,
            Short('e') | Long("elide-empty-files") => pieces.skips_empty = true,
            Long("filter") => pieces.filter = Some(parser.value()?),
            Long("verbose") => pieces.is_verbose = true,
            Long("help") => return print(HELP),
            Value(operand) if operands.len() < 2 => operands.push(operand),
            other => return Err(other.unexpected().into()),
        }
    }
    let rule = match rules.as_slice() {
        [] => Rule::Lines(1000),
        [rule] => *rule,
        _ => fail!("cannot split in more than one way"),
    };
    let name = operands.first().map_or(OsStr::new("-"), |name| name);
    if let Some(prefix) = operands.get(1) {
        pieces.prefix = prefix.clone();
    }

    let mut input = Input::open(name).cannot("open", name)?;
    pieces.input = input.descriptor().path();
    match rule {
        Rule::Lines(count) | Rule::Bytes(count) => {
            let amount = Amount { count, in_bytes: matches!(rule, Rule::Bytes(_)), terminator };
            while !input.fill_buf().about(name)?.is_empty() {
                let mut piece = pieces.open_next()?;
                amount.copy_first(&mut input, &mut piece)?;
                piece.close()?;
            }
        }
        Rule::LinesWithin(size) => split_within(&mut input, size, terminator, &mut pieces)?,
        Rule::Shares(shares) => {
            pieces.make_room_for(shares.count);
            if shares.deals_lines {
                shares.deal(&mut input, terminator, &mut pieces)?;
            } else {
                let Some(range) = unread_range(input.descriptor())? else {
                    fail!("{}: cannot determine file size", quote(name));
                };
                shares.divide(&mut input, range.end - range.start, terminator, &mut pieces)?;
            }
        }
    }
    Ok(0)
}

fn positive(text: &str) -> Result<u64> {
    parse_size(text).filter(|number| *number > 0).ok_or_else(|| invalid("number", text))
}

/// A line that is longer than `size` is cut.
fn split_within(
    input: &mut Input,
    size: u64,
    terminator: u8,
    pieces: &mut Pieces,
) -> io::Result<()> {
    let size = usize::try_from(size).unwrap_or(usize::MAX);
    let mut open = None;
    let mut room = 0;
    for_each_line(input, terminator, |line| {
        for part in line.chunks(size) {
            if part.len() > room {
                open.take().map(Piece::close).transpose()?;
                room = size;
            }
            match &mut open {
                Some(piece) => piece,
                None => open.insert(pieces.open_next()?),
            }
            .write_all(part)?;
            room -= part.len();
        }
        Ok(())
    })?;
    open.map_or(Ok(()), Piece::close)
}

impl Shares {
    fn parse(text: &str) -> Result<Self> {
        let numbers = text.strip_prefix("l/").or(text.strip_prefix("r/")).unwrap_or(text);
        let (only, count) = match numbers.split_once('/') {
            Some((only, count)) => (Some(positive(only)? - 1), positive(count)?),
            None => (None, positive(numbers)?),
        };
        if only >= Some(count) {
            return Err(invalid("number of a piece", text));
        }
        Ok(Self {
            count,
            only,
            keeps_lines: text.starts_with('l'),
            deals_lines: text.starts_with('r'),
        })
    }

    fn divide(
        self,
        input: &mut Input,
        size: u64,
        terminator: u8,
        pieces: &mut Pieces,
    ) -> io::Result<()> {
        let share = (size / self.count).max(1);
        let mut at = 0;
        for index in 0..self.count {
            let end = if index + 1 == self.count { size } else { size.min((index + 1) * share) };
            let mut copy_to = |mut output: &mut dyn Write| -> io::Result<u64> {
                let length = end.saturating_sub(at);
                if !self.keeps_lines || length == 0 {
                    return copy(input, &mut output, length).map(|()| length);
                }
                copy(input, &mut output, length - 1)?;
                let mut rest_of_line = Vec::new();
                input.read_until(terminator, &mut rest_of_line)?;
                output.write_all(&rest_of_line)?;
                Ok(length - 1 + rest_of_line.len() as u64)
            };
            at += match self.only {
                Some(only) if only == index => copy_to(&mut Stdout)?,
                Some(_) => copy_to(&mut io::sink())?,
                None if end <= at && pieces.skips_empty => 0,
                None => {
                    let mut piece = pieces.open_next()?;
                    let length = copy_to(&mut piece)?;
                    piece.close()?;
                    length
                }
            };
        }
        Ok(())
    }

    fn deal(self, input: &mut Input, terminator: u8, pieces: &mut Pieces) -> io::Result<()> {
        let mut open = Vec::new();
        let mut turns = (0..self.count).cycle();
        for_each_line(input, terminator, |line| {
            let turn = turns.next().unwrap_or(0);
            if let Some(only) = self.only {
                return if turn == only { Stdout.write_all(line) } else { Ok(()) };
            }
            if turn == open.len() as u64 {
                open.push(pieces.open_next()?);
            }
            open[turn as usize].write_all(line)
        })?;
        if self.only.is_none() && !pieces.skips_empty {
            (open.len() as u64..self.count).try_for_each(|_| pieces.open_next()?.close())?;
        }
        open.into_iter().try_for_each(Piece::close)
    }
}
