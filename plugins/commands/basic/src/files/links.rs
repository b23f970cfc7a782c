//! `readlink` and `realpath`.

use std::{
    io::{self, ErrorKind, Write},
    path::{Component, Path, PathBuf},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result, Stdout,
    arguments::require,
    fs,
    report::{Context, print},
    stream::write_line,
    warn,
};
use toolcell_os as os;

use crate::util::paths::{bytes, last_name, parent, relative, resolve};

const READLINK_HELP: &str = "\
Usage: readlink [OPTION]... PATH...

Prints the target of each symlink, or with -f, -e or -m the canonical path.

  -f, --canonicalize           all but the last name must exist
  -e, --canonicalize-existing  every name must
  -m, --canonicalize-missing   none must
  -n, --no-newline             print no terminator
  -z, --zero                   end each path with NUL
  -v, --verbose                report errors; -q and -s don't";

const REALPATH_HELP: &str = "\
Usage: realpath [OPTION]... PATH...

Prints each canonical path. All but its last name must exist.

  -e, --canonicalize-existing  every name must exist
  -m, --canonicalize-missing   none must
  -s, --no-symlinks            don't resolve symlinks
  -L, --logical                resolve .. before symlinks; -P does so after them
      --relative-to DIR        print the way from DIR
      --relative-base DIR      the same, but only for paths beneath DIR
  -z, --zero                   end each path with NUL
  -q, --quiet                  report no errors";

/// The names of a path that must exist.
#[derive(Clone, Copy, PartialEq)]
enum Required {
    All,
    AllButLast,
    None,
}

/// When symlinks are resolved.
#[derive(Clone, Copy)]
enum Symlinks {
    BeforeDots,
    AfterDots,
    Never,
}

pub(crate) fn readlink(mut parser: Parser) -> Result<u8> {
    let mut required = None;
    let mut omits_terminator = false;
    let mut terminator = b'\n';
    let mut is_verbose = false;
    let mut paths = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('f') | Long("canonicalize") => required = Some(Required::AllButLast),
            Short('e') | Long("canonicalize-existing") => required = Some(Required::All),
            Short('m') | Long("canonicalize-missing") => required = Some(Required::None),
            Short('n') | Long("no-newline") => omits_terminator = true,
            Short('z') | Long("zero") => terminator = 0,
            Short('v') | Long("verbose") => is_verbose = true,
            Short('q' | 's') | Long("quiet" | "silent") => is_verbose = false,
            Long("help") => return print(READLINK_HELP),
            Value(path) => paths.push(PathBuf::from(path)),
            other => return Err(other.unexpected().into()),
        }
    }
    if omits_terminator && paths.len() > 1 {
        warn("ignoring --no-newline with multiple arguments");
        omits_terminator = false;
    }
    print_each(&paths, (!omits_terminator).then_some(terminator), is_verbose, |path| match required
    {
        Some(required) => canonical(path, required, Symlinks::BeforeDots),
        None => fs::read_link(path),
    })
}

pub(crate) fn realpath(mut parser: Parser) -> Result<u8> {
    let mut required = Required::AllButLast;
    let mut symlinks = Symlinks::BeforeDots;
    let mut start = None;
    let mut base = None;
    let mut terminator = b'\n';
    let mut is_verbose = true;
    let mut paths = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('e') | Long("canonicalize-existing") => required = Required::All,
            Short('m') | Long("canonicalize-missing") => required = Required::None,
            Short('s') | Long("strip" | "no-symlinks") => symlinks = Symlinks::Never,
            Short('L') | Long("logical") => symlinks = Symlinks::AfterDots,
            Short('P') | Long("physical") => symlinks = Symlinks::BeforeDots,
            Long("relative-to") => start = Some(PathBuf::from(parser.value()?)),
            Long("relative-base") => base = Some(PathBuf::from(parser.value()?)),
            Short('z') | Long("zero") => terminator = 0,
            Short('q') | Long("quiet") => is_verbose = false,
            Long("help") => return print(REALPATH_HELP),
            Value(path) => paths.push(PathBuf::from(path)),
            other => return Err(other.unexpected().into()),
        }
    }
    let directory = |path: PathBuf| {
        let path_as_directory = if required == Required::All { &path.join("") } else { &path };
        canonical(path_as_directory, required, symlinks).about(&path)
    };
    let base = base.map(directory).transpose()?;
    let start = start.map(directory).transpose()?.or(base.clone());
    let is_in_base = |path: &Path| base.as_ref().is_none_or(|base| path.starts_with(base));
    print_each(&paths, Some(terminator), is_verbose, |path| {
        let path = canonical(path, required, symlinks)?;
        Ok(match &start {
            Some(start) if is_in_base(start) && is_in_base(&path) => relative(start, &path),
            _ => path,
        })
    })
}

fn print_each(
    paths: &[PathBuf],
    terminator: Option<u8>,
    is_verbose: bool,
    convert: impl Fn(&Path) -> io::Result<PathBuf>,
) -> Result<u8> {
    require(paths)?;
    let mut code = 0;
    for path in paths {
        match (convert(path).about(path), terminator) {
            (Ok(path), Some(terminator)) => write_line(&mut Stdout, bytes(&path), terminator)?,
            (Ok(path), None) => Stdout.write_all(bytes(&path))?,
            (Err(error), _) => {
                if is_verbose {
                    warn(error);
                }
                code = 1;
            }
        }
    }
    Ok(code)
}

fn canonical(path: &Path, required: Required, symlinks: Symlinks) -> io::Result<PathBuf> {
    if path.as_os_str().is_empty() {
        return os::canonicalize(path);
    }
    match symlinks {
        Symlinks::BeforeDots => {
            check_exists(path, required)?;
            resolve(path)
        }
        Symlinks::AfterDots => {
            canonical(&without_dots(path, required)?, required, Symlinks::BeforeDots)
        }
        Symlinks::Never => without_dots(path, required),
    }
}

fn check_exists(path: &Path, required: Required) -> io::Result<()> {
    match (required, os::metadata(path)) {
        (Required::None, _) | (_, Ok(_)) => Ok(()),
        (Required::AllButLast, Err(error)) if error.kind() == ErrorKind::NotFound => {
            if last_name(path) == "." {
                return Err(error);
            }
            match fs::read_link(path.components().as_path()) {
                Ok(target) => check_exists(&parent(path).join(target), required),
                Err(_) => os::metadata(parent(path)).map(drop),
            }
        }
        (_, Err(error)) => Err(error),
    }
}

/// The absolute path in which each `..` has taken away the name before it.
fn without_dots(path: &Path, required: Required) -> io::Result<PathBuf> {
    let mut absolute = os::canonicalize(".")?;
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                if required != Required::None {
                    os::metadata(absolute.join(""))?;
                }
                absolute.pop();
            }
            _ => absolute.push(component),
        }
    }
    let ends_in_dot = last_name(path) == ".";
    let is_directory = ends_in_dot || bytes(path).ends_with(b"/");
    match (required, os::metadata(if is_directory { absolute.join("") } else { absolute.clone() }))
    {
        (Required::AllButLast, Err(error))
            if error.kind() == ErrorKind::NotFound && !ends_in_dot =>
        {
            Ok(absolute)
        }
        (Required::None, _) | (_, Ok(_)) => Ok(absolute),
        (_, Err(error)) => Err(error),
    }
}
