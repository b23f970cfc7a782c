//! `tree`, as version 2.1 behaves.

mod options;
mod print;
mod read;

use std::io::Write;

use toolcell_command::{Result, Stdout};

use self::{
    options::{HELP, Options},
    print::Printer,
    read::Reader,
};

const UNREADABLE: u8 = 2;

pub(crate) fn main(parser: lexopt::Parser) -> Result<u8> {
    let Some(options) = Options::parse(parser)? else {
        return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
    };
    let mut reader = Reader::new(&options);
    let mut printer = Printer::new(&options)?;
    for root in &options.roots {
        printer.root(root, reader.root(root)?.as_ref())?;
    }
    printer.finish()?;
    Ok(if reader.has_failed { UNREADABLE } else { 0 })
}
