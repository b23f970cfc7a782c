//! `sed`, as GNU sed 4.9 behaves. It works on bytes, and holds one line of its input at a time.

mod address;
mod escapes;
mod execute;
mod input;
mod options;
mod output;
mod parse;
mod scanner;
mod script;
mod stdin;
mod streams;
mod substitute;

use std::{
    ffi::OsStr,
    io::Write,
    path::{Path, PathBuf},
};

use toolcell_command::{Error, Result, Stdout, TemporaryFile, fs};
use toolcell_os::{self as os, FileKind};

use self::{
    execute::Machine,
    input::Input,
    options::{Fragment, HELP, Options},
    output::Output,
    stdin::Stdin,
    streams::Streams,
};

/// GNU's exit codes.
const BAD_USAGE: u8 = 1;
const BAD_INPUT: u8 = 2;
pub(crate) const IO_ERROR: u8 = 4;

pub(crate) fn main(parser: lexopt::Parser) -> Result<u8> {
    let Some(options) = Options::parse(parser)? else {
        return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
    };
    let script = parse::parse(&options)?;
    let mut machine = Machine::new(&script, &options, Streams::new(&script, &options)?);
    let mut stdin = Stdin::new(options.unbuffered);
    let outcome = edit_all(&mut machine, &options, &mut stdin);
    machine.streams.flush_written()?;
    stdin.give_back()?;
    outcome
}

/// Parses a script of `sed`, or of `sed -E` if `extended`. It neither runs it nor touches a file.
pub fn check_script(script: &[u8], extended: bool, utf8: bool) -> Result<()> {
    let fragments = vec![Fragment { text: script.into(), file: None }];
    parse::parse(&Options { fragments, extended, ..Options::new(utf8) }).map(|_| ())
}

fn edit_all(machine: &mut Machine<'_>, options: &Options, stdin: &mut Stdin) -> Result<u8> {
    // Line numbers and `$` start again with each group of files.
    let group_size = if options.separate { 1 } else { options.files.len() };
    let mut unreadable = false;
    let mut quit = None;
    for files in options.files.chunks(group_size) {
        let mut input = Input::new(files, options, stdin);
        quit = match &options.backup_suffix {
            Some(suffix) => edit_in_place(machine, &mut input, &files[0], suffix, options)?,
            None => machine.run(&mut input)?,
        };
        unreadable |= input.has_skipped_files;
        if quit.is_some() {
            break;
        }
    }
    Ok(if unreadable { BAD_INPUT } else { quit.unwrap_or(0) })
}

/// Writes the result beside the file and then renames it, so that a failure leaves the file whole.
fn edit_in_place(
    machine: &mut Machine<'_>,
    input: &mut Input<'_>,
    name: &Path,
    suffix: &OsStr,
    options: &Options,
) -> Result<Option<u8>> {
    let subject = format!("couldn't edit {}", name.display());
    let failed = |error| Error::io(&subject, &error);
    if !input.open_next() {
        return Ok(None);
    }
    let metadata = os::metadata(name).map_err(failed)?;
    if metadata.kind != FileKind::File {
        return Err(Error::new(format!("{subject}: not a regular file")));
    }
    let path =
        if options.follow_symlinks { os::canonicalize(name).map_err(failed)? } else { name.into() };

    let (temporary, file) = TemporaryFile::beside(&path).map_err(failed)?;
    machine.streams.edited = Some(Output::new(file, options));
    let outcome = machine.run(input);
    let flushed = machine.streams.output().writer.flush();
    machine.streams.edited = None;
    let quit = outcome?;
    flushed.map_err(failed)?;

    os::set_mode(temporary.path(), metadata.mode).map_err(failed)?;
    if !suffix.is_empty() {
        fs::rename(&path, backup_path(&path, suffix)).map_err(failed)?;
    }
    temporary.rename(&path).map_err(failed)?;
    Ok(quit)
}

/// Each `*` in a suffix stands for the file's path.
fn backup_path(path: &Path, suffix: &OsStr) -> PathBuf {
    let mut parts: Vec<&[u8]> = suffix.as_encoded_bytes().split(|&byte| byte == b'*').collect();
    if parts.len() == 1 {
        parts.insert(0, b"");
    }
    os::os_string(parts.join(path.as_os_str().as_encoded_bytes())).into()
}
