//! `head`.

use std::io::{self, Read, Seek, Write};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    BUFFER, Input, Result, Stdout,
    arguments::or_stdin,
    report::{Context, for_each, print},
    stream::unread_range,
};

use super::ends::{Amount, Headers, Selection, take_old_count};

const HELP: &str = "\
Usage: head [-N] [OPTION]... [FILE]...

Prints the first 10 lines of each file. N may have a suffix such as K or M.

  -n, --lines [-]N       print the first N lines, or with - all but the last N
  -c, --bytes [-]N       the same, in bytes
  -q, --quiet            never print the names of files
  -v, --verbose          always print them
  -z, --zero-terminated  lines end with NUL";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut selection = Selection::DEFAULT;
    let mut names = Vec::new();
    if let Some(count) = take_old_count(&mut parser, &['-'])? {
        selection
            .amount
            .set(count.trim_end_matches(['c', 'l']), count.ends_with(['b', 'c', 'k', 'm']))?;
    }
    while let Some(argument) = parser.next()? {
        match argument {
            _ if let Some(letter) = Selection::letter_of(&argument) => {
                selection.apply(letter, &mut parser)?
            }
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }

    let Selection { amount, sign, shows_headers } = selection;
    let mut headers = Headers::new(shows_headers.unwrap_or(names.len() > 1));
    for_each(or_stdin(names).iter().enumerate(), |(index, name)| {
        let input = Input::open(name).cannot("open", name)?;
        headers.turn_to(index, name)?;
        let printed = if sign == Some('-') {
            print_all_but(input, amount)
        } else {
            print_first(input, amount)
        };
        printed.about(name)
    })
}

fn print_first(mut input: Input, amount: Amount) -> io::Result<()> {
    if !amount.in_bytes {
        amount.copy_first(&mut input, &mut Stdout)?;
        return input.give_back();
    }
    // Reading no more than is printed leaves the rest even of a pipe to the next command.
    let mut input = input.descriptor().take(amount.count);
    let mut buffer = vec![0; amount.count.min(BUFFER as u64) as usize];
    loop {
        Stdout.flush()?;
        match input.read(&mut buffer)? {
            0 => return Ok(()),
            length => Stdout.write_all(&buffer[..length])?,
        }
    }
}

fn print_all_but(mut input: Input, amount: Amount) -> io::Result<()> {
    let held = amount.hold_back_last(&mut input, &mut Stdout)?;
    let mut file = input.descriptor();
    if unread_range(file)?.is_some() {
        file.seek_relative(-(held.len() as i64))?;
    }
    Ok(())
}
