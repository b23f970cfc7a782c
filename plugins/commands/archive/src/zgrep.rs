//! `zgrep`, which starts a `grep` for each file and feeds it the decompressed text.

use std::{
    ffi::{OsStr, OsString},
    io::{self, BufReader, Read, Write},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{BUFFER, Error, Input, Result, Stdout, warn};
use toolcell_os::{self as os, Command, Descriptor, SignalAction, signal};

use crate::codec::{Codec, Decoder, peek};

const HELP: &str = "\
Usage: zgrep [OPTION]... PATTERN [FILE]...

Searches files that may be compressed with gzip. It takes the options of grep, except those for
directories: -r, -R, -d, --include and --exclude.
";

pub(crate) const TROUBLE: u8 = 2;

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options: Vec<OsString> = Vec::new();
    let mut operands = Vec::new();
    let mut has_pattern = false;
    while let Some(argument) = parser.next()? {
        has_pattern |= matches!(argument, Short('e' | 'f') | Long("regexp" | "file"));
        match argument {
            Long("help") => return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?),
            Short('r' | 'R' | 'd')
            | Long("recursive" | "directories" | "include" | "exclude" | "exclude-dir") => {
                return Err(argument.unexpected().into());
            }
            Short(letter @ ('e' | 'f' | 'm' | 'A' | 'B' | 'C')) => {
                options.extend([format!("-{letter}").into(), parser.value()?]);
            }
            // The digits of `-12` belong together.
            Short(digit @ '0'..='9') => {
                let mut option = OsString::from(format!("-{digit}"));
                option.push(parser.optional_value().unwrap_or_default());
                options.push(option);
            }
            Short(letter) => options.push(format!("-{letter}").into()),
            Long(name) => {
                let needs_value =
                    ["regexp", "file", "max-count"].contains(&name) || name.ends_with("context");
                let mut option = OsString::from(format!("--{name}"));
                let value =
                    if needs_value { Some(parser.value()?) } else { parser.optional_value() };
                if let Some(value) = value {
                    option.extend([OsStr::new("="), &value]);
                }
                options.push(option);
            }
            Value(operand) => operands.push(operand),
        }
    }
    if !has_pattern {
        if operands.is_empty() {
            return Err(Error::new("missing pattern; try 'zgrep --help' for help"));
        }
        options.extend(["-e".into(), operands.remove(0)]);
    }
    match operands.len() {
        0 => operands.push("-".into()),
        1 => {}
        _ => options.insert(0, "-H".into()),
    }

    let mut codes = Vec::new();
    for file in &operands {
        codes.push(search(file, &options).unwrap_or_else(|error| {
            warn(Error::io(file.display(), &error));
            TROUBLE
        }));
    }
    let worst = codes.iter().copied().max().unwrap_or_default();
    Ok(if worst < TROUBLE && codes.contains(&0) { 0 } else { worst })
}

/// Returns grep's exit code.
fn search(file: &OsStr, options: &[OsString]) -> io::Result<u8> {
    let magic = Codec::Gzip.magic();
    let (start, input) = peek(Input::open(file)?, magic.len() as u64)?;
    let text: Box<dyn Read> =
        if start == magic { Box::new(Decoder::new(Codec::Gzip, input)) } else { input };

    let mut arguments = vec!["grep".into()];
    if file != "-" {
        arguments.push([OsStr::new("--label="), file].join(OsStr::new("")));
    }
    arguments.extend_from_slice(options);
    let (reader, mut writer) = Descriptor::pipe()?;
    let mut grep = Command::new(arguments)?;
    grep.set_descriptor(0, reader);
    let pid = grep.spawn()?;

    // With `-l`, `-m` or `-q`, grep stops reading early.
    os::set_signal_action(signal::PIPE, SignalAction::Ignore);
    let copied = io::copy(&mut BufReader::with_capacity(BUFFER, text), &mut writer);
    os::set_signal_action(signal::PIPE, SignalAction::Default);
    drop(writer);
    let status = loop {
        if let Some((_, status)) = os::wait(Some(pid), None)? {
            break status;
        }
    };
    match copied {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(status.code()),
    }
}
