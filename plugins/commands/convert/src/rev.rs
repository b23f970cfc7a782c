//! `rev`. Bytes that are not UTF-8 are kept, where that of util-linux stops with an error.

use std::io::Write;

use bstr::ByteSlice;
use lexopt::{Parser, prelude::*};
use toolcell_command::{Result, Stdout};

use crate::lines;

const HELP: &str = "Usage: rev [FILE]...\n\nReverses the characters of each line.\n";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut files = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('h') | Long("help") => {
                return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
            }
            Value(file) => files.push(file),
            other => return Err(other.unexpected().into()),
        }
    }
    let mut reversed: Vec<u8> = Vec::new();
    Ok(lines::for_each(&files, |line| {
        let text = line.strip_suffix(b"\n").unwrap_or(line);
        reversed.clear();
        if text.is_ascii() {
            reversed.extend(text.iter().rev());
        } else {
            reversed
                .extend(text.char_indices().rev().flat_map(|(start, end, _)| &text[start..end]));
        }
        reversed.extend(&line[text.len()..]);
        Stdout.write_all(&reversed)
    }))
}
