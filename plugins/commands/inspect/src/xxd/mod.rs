//! `xxd`, as Vim's behaves.

mod dump;
mod options;
mod reverse;

use std::io::{BufWriter, Read, Write};

use lexopt::Parser;
use toolcell_command::{BUFFER, Error, Input, Result, Stdout, inherited};
use toolcell_os::{Descriptor, FileKind, Open};

use self::options::{HELP, Options, Style};
use crate::input::skip;

const CANNOT_READ: u8 = 2;
const CANNOT_WRITE: u8 = 3;
const CANNOT_SEEK: u8 = 4;

pub(crate) fn main(parser: Parser) -> Result<u8> {
    let Some(options) = Options::parse(parser)? else {
        return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
    };
    let [from, to] = [0, 1].map(|index| options.files.get(index).filter(|name| *name != "-"));
    let path = from.map_or("-".as_ref(), |path| path.as_os_str());
    let failed = |error| Error::io(path.display(), &error).with_code(CANNOT_READ);
    let mut input = Input::open(path).map_err(failed)?;
    let output = match to {
        Some(path) => Descriptor::open(path, Open { truncate: !options.reverse, ..Open::write() })
            .map_err(|error| Error::io(path.display(), &error).with_code(CANNOT_WRITE))?,
        None => inherited(1)?,
    };
    let mut out = BufWriter::with_capacity(BUFFER, output);

    let offset = start(&input, &options)?;
    skip(&mut input, offset).map_err(failed)?;
    let name = options.name.as_deref().map(str::as_bytes).or(from.map(|it| it.as_encoded_bytes()));
    let length = if options.reverse { None } else { options.length };
    let mut input = input.take(length.unwrap_or(u64::MAX));
    let converted = match options.style {
        Style::Plain if options.reverse => reverse::plain(input, &mut out),
        _ if options.reverse => reverse::rows(input, options.columns, &mut out),
        Style::Plain => dump::plain(&mut input, &options, &mut out),
        Style::Include => dump::include(&mut input, name, &options, &mut out),
        _ => dump::rows(&mut input, offset, &options, &mut out),
    };
    converted.map_err(failed)?;
    out.flush().map_err(|error| Error::from(error).with_code(CANNOT_WRITE))?;
    Ok(0)
}

/// The offset that `-s` asks for.
fn start(input: &Input, options: &Options) -> Result<u64> {
    if !options.seeks_from_end {
        return Ok(options.seek);
    }
    let found = input.descriptor().metadata()?;
    match found.size.checked_sub(options.seek) {
        Some(offset) if found.kind == FileKind::File => Ok(offset),
        _ => Err(Error::new("Sorry, cannot seek.").with_code(CANNOT_SEEK)),
    }
}
