//! `shasum`, which passes its work on to `sha1sum` or one of its kin.

use std::{ffi::OsString, io::Write};

use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Result, Stdout};
use toolcell_os::Command;

const HELP: &str = "\
Usage: shasum [OPTION]... [FILE]...

  -a, --algorithm=N   1 (the default), 224, 256, 384 or 512; -c needs it too
  -b, --binary        mark each name with a star
  -c, --check         check the sums that each FILE lists
  -q, --quiet         with -c, print only failures
  -s, --status        with -c, print nothing
  --tag               print the algorithm's name with each sum
";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut algorithm = 1_u16;
    let mut options: Vec<&str> = Vec::new();
    let mut files = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('a') | Long("algorithm") => algorithm = parser.value()?.parse()?,
            Short('b') | Long("binary") => options.push("--binary"),
            Short('c') | Long("check") => options.push("--check"),
            Short('q') | Long("quiet") => options.push("--quiet"),
            Short('s') | Long("status") => options.push("--status"),
            Long("tag") => options.push("--tag"),
            Short('h') | Long("help") => {
                return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
            }
            Value(file) => files.push(file),
            other => return Err(other.unexpected().into()),
        }
    }
    if ![1, 224, 256, 384, 512].contains(&algorithm) {
        return Err(Error::new(format_args!("the algorithm {algorithm} is not supported here")));
    }
    let mut arguments = vec![OsString::from(format!("sha{algorithm}sum"))];
    arguments.extend(options.into_iter().chain(["--"]).map(OsString::from));
    arguments.extend(files);
    Ok(Command::new(arguments)?.run()?.code())
}
