//! `rmdir`.

use std::{
    io::{ErrorKind, Write},
    path::PathBuf,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result, Stdout,
    arguments::require,
    fs,
    report::{Context, for_each, print, quote},
};

const HELP: &str = "\
Usage: rmdir [OPTION]... DIRECTORY...

Removes directories that are empty.

  -p, --parents                   then remove each directory that the path leads through
      --ignore-fail-on-non-empty  pass over one that is not empty
  -v, --verbose                   name each one";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut levels = 1;
    let mut ignores_full = false;
    let mut is_verbose = false;
    let mut paths = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('p') | Long("parents") => levels = usize::MAX,
            Long("ignore-fail-on-non-empty") => ignores_full = true,
            Short('v') | Long("verbose") => is_verbose = true,
            Long("help") => return print(HELP),
            Value(path) => paths.push(PathBuf::from(path)),
            other => return Err(other.unexpected().into()),
        }
    }
    require(&paths)?;
    for_each(paths, |path| {
        let parents = path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
        for directory in [path.as_path()].into_iter().chain(parents).take(levels) {
            if is_verbose {
                writeln!(Stdout, "rmdir: removing directory, {}", quote(directory))?;
            }
            match fs::remove_dir(directory) {
                Err(error) if ignores_full && error.kind() == ErrorKind::DirectoryNotEmpty => break,
                removed => removed.cannot("remove", directory)?,
            }
        }
        Ok(())
    })
}
