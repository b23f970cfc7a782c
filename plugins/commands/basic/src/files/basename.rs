//! `basename`.

use std::ffi::OsString;

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result, Stdout,
    arguments::{require, rest},
    fail,
    report::{print, quote},
    stream::write_line,
};

use crate::util::paths::last_name;

const HELP: &str = "\
Usage: basename PATH [SUFFIX]
       basename OPTION... PATH...

Prints the last name of a path, without SUFFIX.

  -a, --multiple       every operand is a path
  -s, --suffix SUFFIX  the same, with a suffix
  -z, --zero           end each name with NUL";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut takes_several = false;
    let mut suffix = OsString::new();
    let mut terminator = b'\n';
    let mut paths = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('a') | Long("multiple") => takes_several = true,
            Short('s') | Long("suffix") => {
                suffix = parser.value()?;
                takes_several = true;
            }
            Short('z') | Long("zero") => terminator = 0,
            Long("help") => return print(HELP),
            Value(first) => paths = rest(first, &mut parser)?,
            other => return Err(other.unexpected().into()),
        }
    }
    require(&paths)?;
    if !takes_several {
        match &paths[1..] {
            [] => {}
            [_] => suffix = paths.remove(1),
            [_, extra, ..] => fail!("extra operand {}", quote(extra)),
        }
    }
    for path in paths {
        let name = last_name(path.as_ref()).into_encoded_bytes();
        let shown: &[u8] = match name.strip_suffix(suffix.as_encoded_bytes()) {
            _ if name.is_empty() && !path.is_empty() => b"/",
            Some(stem) if !stem.is_empty() => stem,
            _ => &name,
        };
        write_line(&mut Stdout, shown, terminator)?;
    }
    Ok(0)
}
