//! `paste`.

use std::{
    ffi::OsString,
    io::{BufRead, Write},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result, Stdout,
    arguments::or_stdin,
    fail,
    report::{Context, for_each, print},
    stream::for_each_line,
};

const HELP: &str = r"Usage: paste [OPTION]... [FILE]...

Prints the lines of the files side by side, separated by tabs.

  -d, --delimiters LIST  separate them by these bytes in turn; there are \n, \t, \\, and \0 for none
  -s, --serial           join all lines of each file instead
  -z, --zero-terminated  lines end with NUL";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut delimiters = vec![Some(b'\t')];
    let mut is_serial = false;
    let mut terminator = b'\n';
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('d') | Long("delimiters") => {
                delimiters = parse_delimiters(parser.value()?.as_encoded_bytes())?
            }
            Short('s') | Long("serial") => is_serial = true,
            Short('z') | Long("zero-terminated") => terminator = 0,
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    let names = or_stdin(names);
    if !is_serial {
        return side_by_side(&names, &delimiters, terminator).map(|()| 0);
    }
    for_each(&names, |name| {
        let mut before = [&None].into_iter().chain(delimiters.iter().cycle());
        for_each_line(&mut Input::open(name).about(name)?, terminator, |line| {
            Stdout.write_all(before.next().unwrap_or(&None).as_slice())?;
            Stdout.write_all(line.strip_suffix(&[terminator]).unwrap_or(line))
        })
        .about(name)?;
        Ok(Stdout.write_all(&[terminator])?)
    })
}

fn parse_delimiters(list: &[u8]) -> Result<Vec<Option<u8>>> {
    let mut delimiters = Vec::new();
    let mut bytes = list.iter().copied();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            delimiters.push(Some(byte));
            continue;
        }
        delimiters.push(match bytes.next() {
            Some(b'0') => None,
            Some(letter) => {
                let control = (0x08..).zip(b"btnvfr").find(|(_, name)| **name == letter);
                Some(control.map_or(letter, |(control, _)| control))
            }
            None => fail!("the list of delimiters ends with a backslash"),
        });
    }
    Ok(if delimiters.is_empty() { vec![None] } else { delimiters })
}

fn side_by_side(names: &[OsString], delimiters: &[Option<u8>], terminator: u8) -> Result<()> {
    let mut inputs =
        names.iter().map(|name| Input::open(name).about(name)).collect::<Result<Vec<_>>>()?;
    // Every column named `-` reads through the same buffer.
    let stdin = names.iter().position(|name| name == "-");
    let source = |column: usize| match stdin {
        Some(stdin) if names[column] == "-" => stdin,
        _ => column,
    };
    let sources: Vec<usize> = (0..names.len()).map(source).collect();

    let mut row = Vec::new();
    loop {
        let mut read = 0;
        let before = [&None].into_iter().chain(delimiters.iter().cycle());
        for (&source, delimiter) in sources.iter().zip(before) {
            row.extend(delimiter);
            let length = inputs[source].read_until(terminator, &mut row).about(&names[source])?;
            row.pop_if(|last| length > 0 && *last == terminator);
            read += length;
        }
        if read == 0 {
            return Ok(());
        }
        row.push(terminator);
        Stdout.write_all(&row)?;
        row.clear();
    }
}
