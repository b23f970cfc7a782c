//! `chmod`.

use std::{
    ffi::OsStr,
    io::Write,
    path::{Path, PathBuf},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result, Stdout,
    arguments::require,
    report::{Context, print, quote},
    warn,
};
use toolcell_os::{self as os, FileKind};

use crate::util::{
    mode::{ModeChange, letters},
    paths::names_in,
};

const HELP: &str = "\
Usage: chmod [OPTION]... MODE FILE...

MODE is octal, such as 644, or symbolic, such as u+x,go=rX.

  -R, --recursive       change all that is in directories too, except symlinks
      --reference FILE  take the mode of FILE, in place of MODE
  -v, --verbose         print a line for each file
  -c, --changes         only for those that change
  -f, --quiet           print no errors";

#[derive(Default)]
struct Options {
    is_recursive: bool,
    reports_changed: bool,
    reports_unchanged: bool,
    is_quiet: bool,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options = Options::default();
    let mut modes = Vec::new();
    let mut paths: Vec<PathBuf> = Vec::new();
    loop {
        if let Some(mode) =
            parser.try_raw_args().and_then(|mut words| words.next_if(is_dashed_mode))
        {
            modes.push(mode.string()?);
            continue;
        }
        let Some(argument) = parser.next()? else { break };
        match argument {
            Short('R') | Long("recursive") => options.is_recursive = true,
            Long("reference") => {
                let file = parser.value()?;
                modes.push(format!("{:o}", os::metadata(&file).cannot("stat", &file)?.mode));
            }
            Short('v' | 'c') | Long("verbose" | "changes") => {
                options.reports_changed = true;
                options.reports_unchanged = matches!(argument, Short('v') | Long("verbose"));
            }
            Short('f') | Long("quiet" | "silent") => options.is_quiet = true,
            Long("help") => return print(HELP),
            Value(path) => paths.push(path.into()),
            other => return Err(other.unexpected().into()),
        }
    }
    if modes.is_empty() && !paths.is_empty() {
        modes.push(paths.remove(0).into_os_string().string()?);
    }
    require(&paths)?;
    let change = ModeChange::parse(&modes.join(","))?;

    let mut code = 0;
    let mut pending: Vec<PathBuf> = paths.into_iter().rev().collect();
    while let Some(path) = pending.pop() {
        match change_mode(&path, &change, &options) {
            Ok(inside) => pending.extend(inside.into_iter().rev()),
            Err(error) => {
                code = 1;
                if !options.is_quiet {
                    warn(error);
                }
            }
        }
    }
    Ok(code)
}

/// True for a mode such as `-x`, which looks like an option.
fn is_dashed_mode(word: &OsStr) -> bool {
    matches!(word.as_encoded_bytes(), [b'-', letter, ..] if b"rwxXstugo".contains(letter))
}

/// Returns the files in `path` that are to be changed next.
fn change_mode(path: &Path, change: &ModeChange, options: &Options) -> Result<Vec<PathBuf>> {
    let found = os::metadata(path).cannot("access", path)?;
    let is_directory = found.kind == FileKind::Directory;
    let mode = change.apply(found.mode, is_directory, os::umask());
    let show = |mode| format!("{mode:04o} ({})", letters(mode));
    if mode != found.mode {
        os::set_mode(path, mode).cannot("change the permissions of", path)?;
        if options.reports_changed {
            writeln!(
                Stdout,
                "mode of {} changed from {} to {}",
                quote(path),
                show(found.mode),
                show(mode)
            )?;
        }
    } else if options.reports_unchanged {
        writeln!(Stdout, "mode of {} retained as {}", quote(path), show(mode))?;
    }

    if !is_directory || !options.is_recursive {
        return Ok(Vec::new());
    }
    let inside =
        names_in(path).cannot("read directory", path)?.into_iter().map(|name| path.join(name));
    Ok(inside.filter(|path| !path.is_symlink()).collect())
}
