//! `dirname`.

use std::io::Write;

use lexopt::{Parser, prelude::*};
use toolcell_command::{Result, Stdout, arguments::require, report::print};

const HELP: &str = "\
Usage: dirname [-z] PATH...

Prints each path without its last name. With -z, each line ends with NUL.";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut terminator = b'\n';
    let mut paths = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('z') | Long("zero") => terminator = 0,
            Long("help") => return print(HELP),
            Value(path) => paths.push(path),
            other => return Err(other.unexpected().into()),
        }
    }
    require(&paths)?;
    for path in paths {
        Stdout.write_all(&[directory_of(path.as_encoded_bytes()), &[terminator]].concat())?;
    }
    Ok(0)
}

fn directory_of(path: &[u8]) -> &[u8] {
    let last_slash = memchr::memrchr(b'/', without_final_slashes(path));
    match without_final_slashes(&path[..last_slash.unwrap_or(0)]) {
        b"" if path.starts_with(b"/") => b"/",
        b"" => b".",
        directory => directory,
    }
}

fn without_final_slashes(mut path: &[u8]) -> &[u8] {
    while let [rest @ .., b'/'] = path {
        path = rest;
    }
    path
}
