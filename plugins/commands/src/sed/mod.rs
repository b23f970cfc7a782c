//! `sed`, as GNU sed 4.9 behaves. It works on bytes, and holds one line of its input at a time.

mod address;
mod escapes;
mod execute;
mod input;
mod options;
mod output;
mod parse;
mod regex;
mod scanner;
mod script;
mod streams;
mod substitute;

use std::io::BufRead;

use self::{
    execute::Machine,
    input::Input,
    options::{Options, Request},
    output::Output,
    streams::Streams,
};
use crate::{
    FileKind, Process, System,
    process::{Failure, warn},
    system::TemporaryFile,
};

/// GNU's exit codes.
const BAD_USAGE: u8 = 1;
const BAD_INPUT: u8 = 2;
const IO_ERROR: u8 = 4;

/// Runs `sed`, and returns its exit code.
pub fn sed(process: Process<'_>) -> u8 {
    process.run("sed", IO_ERROR, run)
}

fn run(process: &mut Process<'_>) -> Result<u8, Failure> {
    let options = match Options::parse(process)? {
        Request::Run(options) => options,
        Request::Print(text) => {
            process.stdout.write_all(text.as_bytes())?;
            return Ok(0);
        }
    };
    let script = parse::parse(&options)?;
    let system = process.system;
    let streams = Streams::new(&script, &options, system, process.stdout, process.stderr)?;
    let mut machine = Machine::new(&script, &options, streams);
    let outcome = edit_all(&mut machine, &options, system, process.stdin);
    machine.streams.flush_written()?;
    outcome
}

fn edit_all(
    machine: &mut Machine<'_>,
    options: &Options,
    system: &dyn System,
    stdin: &mut dyn BufRead,
) -> Result<u8, Failure> {
    // Line numbers and `$` start again with each group of files.
    let group_size = if options.separate { 1 } else { options.files.len() };
    let mut unreadable = false;
    let mut quit = None;
    for files in options.files.chunks(group_size) {
        let mut input = Input::new(files, options, system, stdin);
        quit = match &options.backup_suffix {
            Some(suffix) => edit_in_place(machine, &mut input, &files[0], suffix, options, system)?,
            None => machine.run(&mut input)?,
        };
        for message in input.take_errors() {
            warn(machine.streams.stderr, "sed", message);
            unreadable = true;
        }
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
    name: &str,
    suffix: &str,
    options: &Options,
    system: &dyn System,
) -> Result<Option<u8>, Failure> {
    let failed = |error| Failure::new(IO_ERROR, format!("couldn't edit {name}: {error}"));
    if !input.open_next() {
        return Ok(None);
    }
    let metadata = system.metadata(name).map_err(failed)?;
    if metadata.kind != FileKind::File {
        return Err(Failure::new(IO_ERROR, format!("couldn't edit {name}: not a regular file")));
    }
    let path = if options.follow_symlinks {
        system.canonicalize(name).map_err(failed)?
    } else {
        name.to_owned()
    };

    let (temporary, file) = TemporaryFile::beside(system, &path).map_err(failed)?;
    machine.streams.edited = Some(Output::new(file, options));
    let outcome = machine.run(input);
    let flushed = machine.streams.output().writer.flush();
    machine.streams.edited = None;
    let quit = outcome?;
    flushed.map_err(failed)?;

    system.set_mode(temporary.path(), metadata.mode).map_err(failed)?;
    if !suffix.is_empty() {
        system.rename(&path, &backup_path(&path, suffix)).map_err(failed)?;
    }
    temporary.rename(&path).map_err(failed)?;
    Ok(quit)
}

/// Each `*` in a suffix stands for the file's path.
fn backup_path(path: &str, suffix: &str) -> String {
    if suffix.contains('*') { suffix.replace('*', path) } else { [path, suffix].concat() }
}

/// Whether text is UTF-8, which it is unless the locale is `C`.
fn locale_is_utf8(system: &dyn System) -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .into_iter()
        .find_map(|name| system.variable(name).filter(|value| !value.is_empty()));
    !matches!(locale.as_deref(), Some("C" | "POSIX"))
}

/// The first character of `bytes`: a UTF-8 sequence if `utf8` and there is one, else a byte.
fn first_character(bytes: &[u8], utf8: bool) -> &[u8] {
    let length = match bytes.first() {
        None => 0,
        Some(0xC2..=0xDF) if utf8 => 2,
        Some(0xE0..=0xEF) if utf8 => 3,
        Some(0xF0..=0xF4) if utf8 => 4,
        Some(_) => 1,
    };
    match bytes.get(..length) {
        Some(character) if length < 2 || str::from_utf8(character).is_ok() => character,
        _ => &bytes[..1],
    }
}

fn characters(mut bytes: &[u8], utf8: bool) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let character = first_character(bytes, utf8);
        bytes = &bytes[character.len()..];
        (!character.is_empty()).then_some(character)
    })
}
