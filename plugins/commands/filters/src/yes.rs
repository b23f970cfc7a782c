//! `yes`.

use std::io::Write;

use lexopt::{Parser, prelude::*};
use toolcell_command::{BUFFER, Result, Stdout, report::print};

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut words = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("help") => {
                return print("Usage: yes [WORD]...\n\nPrints the words, or y, over and over.");
            }
            Value(word) => words.push(word.into_encoded_bytes()),
            other => return Err(other.unexpected().into()),
        }
    }
    let mut line = if words.is_empty() { b"y".into() } else { words.join(&b' ') };
    line.push(b'\n');
    let lines = line.repeat(BUFFER.div_ceil(line.len()));
    loop {
        Stdout.write_all(&lines)?;
    }
}
