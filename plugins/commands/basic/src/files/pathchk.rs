//! `pathchk`.

use std::{io::ErrorKind, path::Path};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result,
    arguments::{require, rest},
    fail,
    report::{Context, for_each, print, quote},
};
use toolcell_os as os;

const HELP: &str = "\
Usage: pathchk [OPTION]... PATH...

Checks that each path could name a file.

  -p             on any POSIX system
  -P             and that no name in it starts with a dash
  --portability  both";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut is_for_posix = false;
    let mut refuses_dash = false;
    let mut paths = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('p') => is_for_posix = true,
            Short('P') => refuses_dash = true,
            Long("portability") => {
                is_for_posix = true;
                refuses_dash = true;
            }
            Long("help") => return print(HELP),
            Value(first) => paths = rest(first, &mut parser)?,
            other => return Err(other.unexpected().into()),
        }
    }
    require(&paths)?;
    let (longest_path, longest_name) = if is_for_posix { (255, 14) } else { (4095, 255) };
    for_each(paths, |path| {
        let bytes = path.as_encoded_bytes();
        let names = || bytes.split(|byte| *byte == b'/');
        if bytes.is_empty() {
            fail!("empty file name");
        }
        if refuses_dash && names().any(|name| name.starts_with(b"-")) {
            fail!("a name in {} starts with a dash", quote(&path));
        }
        if bytes.len() > longest_path || names().any(|name| name.len() > longest_name) {
            fail!("{} or a name in it is too long", quote(&path));
        }
        if is_for_posix {
            if !bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(byte)) {
                fail!("nonportable character in {}", quote(&path));
            }
            return Ok(());
        }
        match os::symlink_metadata(Path::new(&path)) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error).about(&path),
            _ => Ok(()),
        }
    })
}
