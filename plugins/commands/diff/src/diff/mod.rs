//! `diff`, as GNU's behaves.

mod changes;
mod color;
mod columns;
mod file;
mod hunks;
mod line_formats;
mod options;

use std::{
    collections::BTreeSet,
    io::{self, Write},
    path::{Path, PathBuf},
};

use lexopt::Parser;
use toolcell_command::{Error, Result, Stdout, warn};
use toolcell_os::{self as os, FileKind};

use self::{
    changes::Comparison,
    file::File,
    hunks::Printer,
    options::{Format, HELP, Ignored, Options},
};
use crate::quote;

const SAME: u8 = 0;
const DIFFERENT: u8 = 1;
const TROUBLE: u8 = 2;

/// How deep directories may nest.
const MAX_DEPTH: usize = 256;

pub(crate) fn main(parser: Parser) -> Result<u8> {
    let Some(options) = Options::parse(parser)? else {
        return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
    };
    let mut paths = [0, 1].map(|side| PathBuf::from(&options.operands[side]));
    if paths.iter().all(|path| path.as_os_str() == "-") {
        return Ok(SAME);
    }
    // A file is compared with the file of its name in a directory.
    let kinds = paths.each_ref().map(|path| os::metadata(path).ok().map(|found| found.kind));
    for (dir, file) in [(0, 1), (1, 0)] {
        if kinds[dir] != Some(FileKind::Directory) || kinds[file] == Some(FileKind::Directory) {
            continue;
        }
        if paths[file].as_os_str() == "-" {
            return Err(Error::new("cannot compare '-' to a directory"));
        }
        if let (Some(_), Some(name)) = (kinds[file], paths[file].file_name()) {
            paths[dir] = paths[dir].join(name);
        }
    }
    Walk { options: &options, ancestors: Vec::new() }.compare(paths)
}

struct Walk<'a> {
    options: &'a Options,
    /// The canonical paths of the pairs of directories that are being compared.
    ancestors: Vec<[Option<PathBuf>; 2]>,
}

impl Walk<'_> {
    fn compare(&mut self, [old, new]: [PathBuf; 2]) -> Result<u8> {
        let old = File::new(old, 0, self.options)?;
        let new = File::new(new, 1, self.options)?;
        let is_inside = !self.ancestors.is_empty();
        let kinds = [old.kind(), new.kind()];
        let all_are = |kind| kinds.iter().flatten().all(|other| *other == kind);
        if kinds == [None, None] {
            Err(Error::new(format_args!("{}: No such file or directory", old.path.display())))
        } else if all_are(FileKind::Directory) {
            if is_inside && !self.options.recursive {
                let [old, new] = [&old.path, &new.path].map(|path| bytes(path));
                say(&[b"Common subdirectories: ", old, b" and ", new])?;
                return Ok(SAME);
            }
            self.compare_directories(&old, &new)
        } else if kinds == [Some(FileKind::Symlink); 2] {
            if old.link_target()? == new.link_target()? {
                return self.identical(&old, &new);
            }
            say(&[b"Symbolic links ", old.name(), b" and ", new.name(), b" differ"])?;
            Ok(DIFFERENT)
        } else if is_inside && !all_are(FileKind::File) || kinds.contains(&Some(FileKind::Symlink))
        {
            let [one, other] = [&old, &new].map(|file| file.describe_kind().as_bytes());
            say(&[
                b"File ",
                old.name(),
                b" is a ",
                one,
                b" while file ",
                new.name(),
                b" is a ",
                other,
            ])?;
            Ok(DIFFERENT)
        } else if self.compare_files(&old, &new)? {
            Ok(DIFFERENT)
        } else {
            self.identical(&old, &new)
        }
    }

    fn identical(&self, old: &File<'_>, new: &File<'_>) -> Result<u8> {
        if self.options.report_identical {
            say(&[b"Files ", old.name(), b" and ", new.name(), b" are identical"])?;
        }
        Ok(SAME)
    }

    fn compare_directories(&mut self, old: &File<'_>, new: &File<'_>) -> Result<u8> {
        let real = [old, new].map(|dir| os::canonicalize(&dir.path).ok());
        if self.ancestors.contains(&real) || self.ancestors.len() == MAX_DEPTH {
            return Err(Error::new(format_args!(
                "{}: recursive directory loop",
                old.path.display()
            )));
        }
        let old_names = BTreeSet::from_iter(old.list()?);
        let new_names = BTreeSet::from_iter(new.list()?);
        self.ancestors.push(real);
        let mut code = SAME;
        for name in old_names.union(&new_names) {
            if self.options.excluded.is_match(name) {
                continue;
            }
            let is_old = old_names.contains(name);
            if self.options.new_file || is_old && new_names.contains(name) {
                let compared = self.compare([old.path.join(name), new.path.join(name)]);
                code = code.max(compared.inspect_err(|error| warn(error)).unwrap_or(TROUBLE));
            } else {
                let dir = if is_old { old } else { new };
                say(&[b"Only in ", bytes(&dir.path), b": ", name.as_encoded_bytes()])?;
                code = code.max(DIFFERENT);
            }
        }
        self.ancestors.pop();
        Ok(code)
    }

    /// Prints how two files differ, and returns whether they do.
    fn compare_files(&self, old: &File<'_>, new: &File<'_>) -> Result<bool> {
        let options = self.options;
        let say_differ = |what: &[u8]| say(&[what, old.name(), b" and ", new.name(), b" differ"]);
        let (mut left, mut right) = (old.open()?, new.open()?);
        let is_binary = !options.text && (left.is_binary()? || right.is_binary()?);
        if is_binary || options.brief && options.ignored == Ignored::default() {
            let differs = !left.equals(right)?;
            if differs {
                say_differ(if options.brief { b"Files " } else { b"Binary files " })?;
            }
            return Ok(differs);
        }

        let left = left.read(options.ignored.trailing_cr)?;
        let right = right.read(options.ignored.trailing_cr)?;
        if left == right && !options.prints_all_lines() {
            return Ok(false);
        }
        let comparison = Comparison::new(&left, &right, options);
        let differs = comparison.differs();
        if options.brief {
            if differs {
                say_differ(b"Files ")?;
            }
        } else if differs || options.prints_all_lines() && !options.suppress_common {
            self.print(&comparison, [old, new])?;
        }
        Ok(differs)
    }

    fn print(&self, comparison: &Comparison<'_>, files: [&File<'_>; 2]) -> Result<()> {
        let options = self.options;
        if !self.ancestors.is_empty() {
            let [old, new] = files.map(|file| quote::c_string(file.name()));
            say(&[b"diff", options.typed.as_bytes(), b" ", &old, b" ", &new])?;
        }
        let printer = Printer { comparison, options };
        let labels = || {
            Result::<_>::Ok([files[0].header(options.format)?, files[1].header(options.format)?])
        };
        match options.format {
            Format::Normal => printer.normal()?,
            Format::Unified => printer.unified(labels()?)?,
            Format::Context => printer.context(labels()?)?,
            Format::SideBySide => columns::print(comparison, options)?,
            Format::Lines => line_formats::print(comparison, options)?,
        }
        Ok(())
    }
}

/// Prints a line, whose parts may be names that are not UTF-8.
fn say(parts: &[&[u8]]) -> io::Result<()> {
    Stdout.write_all(&parts.concat())?;
    Stdout.write_all(b"\n")
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}
