//! `csplit`.

mod pattern;
mod pieces;
mod splitter;

use std::io::Write;

use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Input, Result, Stdout};

use self::{
    pieces::{Pieces, Suffix},
    splitter::Splitter,
};

const HELP: &str = "\
Usage: csplit [OPTION]... FILE PATTERN...

Writes pieces of FILE to xx00, xx01 and so on, and prints their sizes. A pattern is:
  N                 a piece up to the line N
  /REGEX/[OFFSET]   a piece up to the next line that matches
  %REGEX%[OFFSET]   the same, but left out
  {N}, {*}          the pattern before, N more times or as often as it matches

  -f, --prefix TEXT           names start with TEXT
  -n, --digits N              and have N digits
  -b, --suffix-format FORMAT  or end as in FORMAT, such as %03d.txt
  -k, --keep-files            keep the pieces after an error
  -z, --elide-empty-files     make no empty pieces
      --suppress-matched      leave out the lines that end the pieces
  -s, --quiet                 print no sizes
";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut pieces = Pieces::default();
    let mut digits: u8 = 2;
    let mut format = None;
    let mut keeps_files = false;
    let mut drops_matches = false;
    let mut operands = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('f') | Long("prefix") => pieces.prefix = Some(parser.value()?),
            Short('n') | Long("digits") => digits = parser.value()?.parse()?,
            Short('b') | Long("suffix-format") => format = Some(parser.value()?.string()?),
            Short('k') | Long("keep-files") => keeps_files = true,
            Short('z') | Long("elide-empty-files") => pieces.skips_empty = true,
            Long("suppress-matched") => drops_matches = true,
            Short('s' | 'q') | Long("quiet" | "silent") => pieces.is_quiet = true,
            Long("help") => return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?),
            Value(operand) => operands.push(operand),
            other => return Err(other.unexpected().into()),
        }
    }
    let [name, _, ..] = operands.as_slice() else { return Err(Error::new("missing operand")) };
    let patterns = pattern::parse(&operands[1..])?;
    pieces.suffix = Suffix::parse(&format.unwrap_or(format!("%0{digits}d")))?;
    let input = Input::open(name).map_err(|error| Error::io(name.display(), &error))?;
    pieces.input = input.descriptor().path();

    let outcome = Splitter::new(input, &mut pieces, drops_matches).split(&patterns);
    pieces.close()?;
    if outcome.is_err() && !keeps_files {
        pieces.remove_all()?;
    }
    outcome.map(|()| 0)
}
