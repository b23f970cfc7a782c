//! `shuf`.

use std::{
    collections::HashMap,
    ffi::OsString,
    io::{BufWriter, Read, Write},
};

use fastrand::Rng;
use lexopt::{Parser, prelude::*};
use toolcell_command::{
    BUFFER, Input, Result,
    arguments::{invalid, number, one_or_stdin, text},
    fail, inherited,
    report::{Context, print},
    stream::{next_line, write_line},
};
use toolcell_os::{Descriptor, Open};

const HELP: &str = "\
Usage: shuf [OPTION]... [FILE]

Prints lines in a random order.

  -e, --echo                  the operands are the lines
  -i, --input-range LOW-HIGH  these numbers are
  -n, --head-count N          print at most N
  -r, --repeat                a line may come again, and there is no end but -n
  -o, --output FILE           write to FILE
  -z, --zero-terminated       lines end with NUL";

const RANDOM: &str = "/dev/urandom";

enum Items {
    Lines(Vec<Vec<u8>>),
    Numbers { first: u64, count: u64 },
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut echoes = false;
    let mut range = None;
    let mut most = u64::MAX;
    let mut repeats = false;
    let mut output = None;
    let mut terminator = b'\n';
    let mut operands = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('e') | Long("echo") => echoes = true,
            Short('i') | Long("input-range") => {
                let text = text(&mut parser)?;
                range = Some(numbers(&text).ok_or_else(|| invalid("input range", text))?);
            }
            Short('n') | Long("head-count") => most = most.min(number(&mut parser)?),
            Short('r') | Long("repeat") => repeats = true,
            Short('o') | Long("output") => output = Some(parser.value()?),
            Short('z') | Long("zero-terminated") => terminator = 0,
            Long("random-source") => {
                if parser.value()? != RANDOM {
                    fail!("a random source other than {RANDOM} is not supported here");
                }
            }
            Long("help") => return print(HELP),
            Value(operand) => operands.push(operand),
            other => return Err(other.unexpected().into()),
        }
    }
    let mut seed = [0; 8];
    Descriptor::open(RANDOM, Open::read())?.read_exact(&mut seed)?;
    let mut rng = Rng::with_seed(u64::from_le_bytes(seed));
    let items = match range {
        Some(_) if echoes || !operands.is_empty() => fail!("-i can't go with -e or a file"),
        Some(numbers) => numbers,
        None if echoes => {
            Items::Lines(operands.into_iter().map(OsString::into_encoded_bytes).collect())
        }
        None if most == 0 => Items::Lines(Vec::new()),
        None => sample(
            one_or_stdin(operands)?,
            terminator,
            if repeats { u64::MAX } else { most },
            &mut rng,
        )?,
    };
    let count = match &items {
        Items::Lines(lines) => lines.len() as u64,
        Items::Numbers { count, .. } => *count,
    };
    if repeats && count == 0 && most > 0 {
        fail!("no lines to repeat");
    }

    let file = match output {
        Some(name) => Descriptor::open(&name, Open::write()).about(&name)?,
        None => inherited(1)?,
    };
    let mut output = BufWriter::with_capacity(BUFFER, file);
    // This is Fisher and Yates's shuffle, on an array of which only the changed places are stored.
    let mut moved = HashMap::new();
    for place in 0..if repeats { most } else { most.min(count) } {
        let index = if repeats {
            rng.u64(..count)
        } else {
            let chosen = rng.u64(place..count);
            let displaced = moved.remove(&place).unwrap_or(place);
            if chosen == place {
                displaced
            } else {
                moved.insert(chosen, displaced).unwrap_or(chosen)
            }
        };
        match &items {
            Items::Lines(lines) => write_line(&mut output, &lines[index as usize], terminator)?,
            Items::Numbers { first, .. } => {
                write!(output, "{}{}", first + index, char::from(terminator))?
            }
        }
    }
    output.flush()?;
    Ok(0)
}

fn numbers(range: &str) -> Option<Items> {
    let (first, last) = range.split_once('-')?;
    let first: u64 = first.parse().ok()?;
    let count = last.parse::<u64>().ok()?.checked_add(1)?.checked_sub(first)?;
    Some(Items::Numbers { first, count })
}

/// Keeps up to `most` lines of a file, each with the same chance.
fn sample(name: OsString, terminator: u8, most: u64, rng: &mut Rng) -> Result<Items> {
    let mut input = Input::open(&name).about(&name)?;
    let mut lines = Vec::new();
    let mut count = 0;
    while let Some(line) = next_line(&mut input, terminator).about(&name)? {
        count += 1;
        if count <= most {
            lines.push(line);
        } else if let place = rng.u64(..count)
            && place < most
        {
            lines[place as usize] = line;
        }
    }
    Ok(Items::Lines(lines))
}
