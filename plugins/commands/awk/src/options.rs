//! The command line.

use std::{ffi::OsString, io::Read};

use lexopt::prelude::*;
use toolcell_command::{Error, Input, Result};

pub(crate) const HELP: &str = "\
Usage: awk [OPTION]... 'PROGRAM' [FILE | NAME=VALUE]...
Runs a program in POSIX awk, with gawk's common extensions, over each record of the files.

  -F, --field-separator FS   split records at FS
  -v, --assign NAME=VALUE    set a variable before the program starts
  -f, --file FILE            read a part of the program from FILE
  -e, --source PROGRAM       take PROGRAM as a part of the program
  -i, --include inplace      replace each file with what is printed while it is read
  -h, --help                 print this help

There are no coprocesses (|&), directives (@include), indirect calls, SYMTAB or FUNCTAB.
";

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) program: Vec<u8>,
    /// The names and values of `-v` and `-F`. Their escapes are not resolved yet.
    pub(crate) assignments: Vec<(String, Vec<u8>)>,
    pub(crate) operands: Vec<Vec<u8>>,
    pub(crate) is_in_place: bool,
}

impl Options {
    /// Returns `None` if help is asked for.
    pub(crate) fn parse(mut parser: lexopt::Parser) -> Result<Option<Self>> {
        let mut options = Self::default();
        let mut sources = Vec::new();
        while let Some(argument) = parser.next()? {
            match argument {
                Short('F') | Long("field-separator") => {
                    options.assignments.push(("FS".into(), parser.value()?.into_encoded_bytes()));
                }
                Short('v') | Long("assign") => {
                    let assignment = parser.value()?.into_encoded_bytes();
                    let (name, value) = split_assignment(&assignment)
                        .ok_or_else(|| Error::new("-v needs NAME=VALUE").with_code(1))?;
                    options.assignments.push((name.to_owned(), value.to_vec()));
                }
                Short('f') | Long("file") => sources.push(read(&parser.value()?)?),
                Short('e') | Long("source") => sources.push(parser.value()?.into_encoded_bytes()),
                Short('i') | Long("include") => {
                    if parser.value()? != "inplace" {
                        return Err(Error::new("only `inplace' can be included here"));
                    }
                    options.is_in_place = true;
                }
                Short('h') | Long("help") => return Ok(None),
                Value(first) => {
                    let operands = [first].into_iter().chain(parser.raw_args()?);
                    options.operands = operands.map(OsString::into_encoded_bytes).collect();
                }
                _ => return Err(Error::from(argument.unexpected()).with_code(1)),
            }
        }
        if sources.is_empty() {
            if options.operands.is_empty() {
                return Err(Error::new("there is no program; --help shows the usage").with_code(1));
            }
            sources.push(options.operands.remove(0));
        }
        options.program = sources.join(&b'\n');
        Ok(Some(options))
    }
}

fn read(path: &OsString) -> Result<Vec<u8>> {
    let mut source = Vec::new();
    match Input::open(path).and_then(|mut input| input.read_to_end(&mut source)) {
        Ok(_) => Ok(source),
        Err(error) => Err(Error::io(path.display(), &error)),
    }
}

/// The name and the value, if `argument` has the form `NAME=VALUE`.
pub(crate) fn split_assignment(argument: &[u8]) -> Option<(&str, &[u8])> {
    let (name, rest) = argument.split_at(argument.iter().position(|&byte| byte == b'=')?);
    let is_name = !name.first()?.is_ascii_digit()
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_name.then_some((str::from_utf8(name).ok()?, &rest[1..]))
}
