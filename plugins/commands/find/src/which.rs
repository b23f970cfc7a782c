//! `which`, as Debian's behaves.

use std::{env, ffi::OsStr, io::Write};

use lexopt::prelude::*;
use toolcell_command::{Result, Stdout};
use toolcell_os::{self as os, FileKind};

const HELP: &str = "\
Usage: which [-a] NAME...

Prints where each command is found in the PATH. The exit code is 1 if one is not found.
  -a  print every place, and not only the first
";

pub(crate) fn main(mut parser: lexopt::Parser) -> Result<u8> {
    let mut most = 1;
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('a') => most = usize::MAX,
            Long("help") => return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?),
            Value(name) => {
                names.push(name);
                names.extend(parser.raw_args()?);
            }
            other => return Err(other.unexpected().into()),
        }
    }
    let mut has_all = !names.is_empty();
    for name in &names {
        let mut is_found = false;
        for path in candidates(name).into_iter().filter(|path| is_program(path)).take(most) {
            Stdout.write_all(&path)?;
            Stdout.write_all(b"\n")?;
            is_found = true;
        }
        has_all &= is_found;
    }
    Ok(u8::from(!has_all))
}

fn candidates(name: &OsStr) -> Vec<Vec<u8>> {
    let name = name.as_encoded_bytes();
    if name.contains(&b'/') {
        return vec![name.into()];
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let dirs = path.as_encoded_bytes().split(|&byte| byte == b':');
    dirs.map(|dir| [if dir.is_empty() { b"." } else { dir }, b"/", name].concat()).collect()
}

fn is_program(path: &[u8]) -> bool {
    let found = os::metadata(os::os_string(path));
    found.is_ok_and(|found| found.kind == FileKind::File && found.mode & 0o111 != 0)
}
