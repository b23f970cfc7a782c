//! `sort`. Input that does not fit in memory is sorted in runs, which go to scratch files and are
//! then merged.

mod key;
mod merge;
mod numbers;
mod options;
mod order;
mod runs;

use std::{
    ffi::OsStr,
    io::{BufWriter, Write},
};

use lexopt::Parser;
use toolcell_command::{
    BUFFER, Input, Result, Stdout,
    report::{Context, print},
    warn,
};
use toolcell_os::{Descriptor, Open};

use self::{
    merge::{Cursor, LineWriter, merge},
    options::{Action, HELP, Options},
    runs::Sorter,
};
use super::scratch::{ScratchFile, with_cleanup};

pub(crate) fn main(parser: Parser) -> Result<u8> {
    let Some(options) = Options::parse(parser)? else { return print(HELP) };
    match options.action {
        Action::Check { is_quiet } => return check(&options, is_quiet),
        Action::Merge => with_cleanup(|| merge_files(&options))?,
        Action::Sort => with_cleanup(|| sort(&options))?,
    }
    Ok(0)
}

fn open(name: &OsStr) -> Result<Input> {
    Input::open(name).cannot("read", name)
}

/// Opens the output, and so empties it. All input must have been read, as it may be the same file.
fn write_output(options: &Options, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let Some(path) = &options.output else { return write(&mut Stdout) };
    let file = Descriptor::open(path, Open::write()).cannot("create", path)?;
    let mut file = BufWriter::with_capacity(BUFFER, file);
    write(&mut file)?;
    file.flush().cannot("write", path)
}

fn sort(options: &Options) -> Result<()> {
    let mut sorter = Sorter::new(options);
    for name in &options.inputs {
        sorter.read(open(name)?, name)?;
    }
    write_output(options, |output| sorter.finish(output))
}

fn merge_files(options: &Options) -> Result<()> {
    let inputs = options.inputs.iter().map(|name| open(name)).collect::<Result<_>>()?;
    let merge_into = |output: &mut dyn Write| Ok(merge(inputs, LineWriter::new(options, output))?);
    if options.output.is_none() {
        return merge_into(&mut Stdout);
    }
    let merged = ScratchFile::new(&options.scratch_directory, |file| merge_into(file))?;
    write_output(options, |mut output| {
        Ok(toolcell_command::stream::copy_all(&mut merged.open()?, &mut output)?)
    })
}

fn check(options: &Options, is_quiet: bool) -> Result<u8> {
    let name = &options.inputs[0];
    let mut cursor = Cursor::new(open(name)?, options);
    let mut previous = order::OwnedLine::default();
    let mut number = 0_u64;
    while cursor.advance().cannot("read", name)? {
        number += 1;
        let line = cursor.line();
        let order = options.order.compare(&previous.as_line(), &line);
        if number > 1 && (order.is_gt() || order.is_eq() && options.is_unique) {
            if !is_quiet {
                let text = String::from_utf8_lossy(line.text);
                warn(format_args!("{}:{number}: disorder: {text}", name.display()));
            }
            return Ok(1);
        }
        previous.set(&line);
    }
    Ok(0)
}
