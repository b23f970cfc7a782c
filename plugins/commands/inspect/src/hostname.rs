//! `hostname`, which is `uname -n`.

use std::io::Write;

use lexopt::{Parser, prelude::*};
use toolcell_command::{Result, Stdout};
use toolcell_os::Command;

const HELP: &str = "Usage: hostname\n\nPrints the machine's name.\n";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    match parser.next()? {
        Some(Short('h') | Long("help")) => Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?),
        Some(other) => Err(other.unexpected().into()),
        None => Ok(Command::new(vec!["uname".into(), "-n".into()])?.run()?.code()),
    }
}
