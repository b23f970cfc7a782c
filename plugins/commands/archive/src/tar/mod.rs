//! `tar`, as GNU's behaves.

mod create;
mod extract;
mod member;
mod options;
mod read;
mod report;
mod select;

use std::io::Write;

use lexopt::Parser;
use toolcell_command::{Error, Result, Stdout};

use self::{
    options::{HELP, Mode, Options},
    report::Report,
};

pub(crate) const FAILURE: u8 = 2;

pub(crate) fn main(parser: Parser) -> Result<u8> {
    let Some(options) = Options::parse(parser)? else {
        return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
    };
    let mode =
        options.mode.ok_or_else(|| Error::new("You must specify one of -c, -r, -t and -x"))?;
    let mut report = Report::new(&options, mode);
    match mode {
        Mode::Create => create::create(&options, &mut report)?,
        Mode::Append => create::append(&options, &mut report)?,
        Mode::List | Mode::Extract => read::read(&options, mode, &mut report)?,
    }
    if report.has_failed {
        return Err(Error::new("Exiting with failure status due to previous errors"));
    }
    Ok(0)
}
