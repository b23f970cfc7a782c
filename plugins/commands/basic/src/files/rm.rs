//! `rm` and `unlink`.

use std::{
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result, Stdout,
    arguments::require,
    fail, fs,
    report::{Context, Failures, confirm, print, quote},
};
use toolcell_os::{self as os, FileKind};

use crate::util::paths::{last_name, names_in};

const HELP: &str = "\
Usage: rm [OPTION]... FILE...

  -r, -R, --recursive  remove directories with all that is in them, but never /
  -d, --dir            remove empty directories
  -f, --force          pass over files that are missing, and never ask
  -i                   ask before each removal
  -I                   ask once, before removing recursively or more than three files
  -v, --verbose        print what is removed";

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Plain,
    Force,
    AskEach,
    AskOnce,
}

#[derive(Default)]
struct Remover {
    mode: Mode,
    is_recursive: bool,
    removes_empty_directories: bool,
    is_verbose: bool,
    failures: Failures,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut remover = Remover::default();
    let mut paths: Vec<PathBuf> = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('r' | 'R') | Long("recursive") => remover.is_recursive = true,
            Short('d') | Long("dir") => remover.removes_empty_directories = true,
            Short('f') | Long("force") => remover.mode = Mode::Force,
            Short('i') | Long("interactive") => remover.mode = Mode::AskEach,
            Short('I') => remover.mode = Mode::AskOnce,
            Short('v') | Long("verbose") => remover.is_verbose = true,
            Long("preserve-root") => {}
            Long("help") => return print(HELP),
            Value(path) => paths.push(path.into()),
            other => return Err(other.unexpected().into()),
        }
    }
    if remover.mode != Mode::Force {
        require(&paths)?;
    }
    let asks = remover.mode == Mode::AskOnce && (remover.is_recursive || paths.len() > 3);
    if asks && !confirm(format_args!("rm: remove {} arguments", paths.len()))? {
        return Ok(0);
    }
    for path in &paths {
        let removed = remover.remove_operand(path);
        remover.failures.check(removed);
    }
    Ok(remover.failures.exit_code())
}

impl Remover {
    fn remove_operand(&mut self, path: &Path) -> Result<bool> {
        if self.is_recursive
            && os::symlink_metadata(path).is_ok_and(|found| found.kind == FileKind::Directory)
        {
            if last_name(path) == "." || last_name(path) == ".." {
                fail!("refusing to remove '.' or '..' directory: skipping {}", quote(path));
            }
            if os::canonicalize(path)? == Path::new("/") {
                fail!("it is dangerous to operate recursively on '/'");
            }
            // With a final slash, a symlink stands for its directory, which is only emptied.
            if self.mode != Mode::AskEach && !path.components().as_path().is_symlink() {
                return self.remove_tree(path).map(|()| true);
            }
        }
        self.remove(path)
    }

    /// Removes it in one step, so that nothing is lost if a file in it is protected.
    fn remove_tree(&self, directory: &Path) -> Result<()> {
        let mut report = String::new();
        if self.is_verbose {
            report_tree(directory, &mut report).cannot("remove", directory)?;
        }
        os::remove_tree(directory).cannot("remove", directory)?;
        Ok(Stdout.write_all(report.as_bytes())?)
    }

    /// Returns whether it is gone.
    fn remove(&mut self, path: &Path) -> Result<bool> {
        let is_missing = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::NotADirectory);
        let is_directory = match os::symlink_metadata(path) {
            Err(error) if self.mode == Mode::Force && is_missing(error.kind()) => return Ok(true),
            found => found.cannot("remove", path)?.kind == FileKind::Directory,
        };
        if is_directory && !self.is_recursive && !self.removes_empty_directories {
            fail!("cannot remove {}: Is a directory", quote(path));
        }
        if is_directory && self.is_recursive && !self.empty(path)? || !self.may("remove", path)? {
            return Ok(false);
        }
        let removed = if is_directory { fs::remove_dir(path) } else { fs::remove_file(path) };
        removed.cannot("remove", path)?;
        if self.is_verbose {
            Stdout.write_all(report_line(path, is_directory).as_bytes())?;
        }
        Ok(true)
    }

    /// Returns whether nothing is left in it.
    fn empty(&mut self, directory: &Path) -> Result<bool> {
        let names = names_in(directory).cannot("remove", directory)?;
        if !names.is_empty() && !self.may("descend into directory", directory)? {
            return Ok(false);
        }
        let mut is_empty = true;
        for name in names {
            let removed = self.remove(&directory.join(name));
            is_empty &= self.failures.check(removed) == Some(true);
        }
        Ok(is_empty)
    }

    fn may(&self, action: &str, path: &Path) -> Result<bool> {
        Ok(self.mode != Mode::AskEach || confirm(format_args!("rm: {action} {}", quote(path)))?)
    }
}

fn report_line(path: &Path, is_directory: bool) -> String {
    format!("removed {}{}\n", if is_directory { "directory " } else { "" }, quote(path))
}

fn report_tree(path: &Path, report: &mut String) -> io::Result<()> {
    let is_directory = os::symlink_metadata(path)?.kind == FileKind::Directory;
    if is_directory {
        for name in names_in(path)? {
            report_tree(&path.join(name), report)?;
        }
    }
    *report += &report_line(path, is_directory);
    Ok(())
}

pub(crate) fn unlink(mut parser: Parser) -> Result<u8> {
    let path = match parser.next()? {
        Some(Value(path)) => path,
        Some(Long("help")) => return print("Usage: unlink FILE\n\nRemoves one file."),
        Some(other) => return Err(other.unexpected().into()),
        None => fail!("missing operand"),
    };
    if let Some(extra) = parser.next()? {
        return Err(extra.unexpected().into());
    }
    fs::remove_file(&path).cannot("unlink", &path)?;
    Ok(0)
}
