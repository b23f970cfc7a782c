//! `ls`.

mod entry;
mod format;
mod options;

use std::{
    ffi::OsString,
    io::Write,
    path::{Path, PathBuf},
};

use lexopt::Parser;
use toolcell_command::{
    Result, Stdout,
    report::{Context, print, quote},
    warn,
};
use toolcell_os::FileKind;

use self::{
    entry::{Entry, sort},
    options::{Follow, HELP, Hidden, Options},
};
use crate::util::paths::{is_directory, leads_to_ancestor, names_in};

/// The exit codes for trouble with a file in a directory, and with an operand.
const MINOR: u8 = 1;
const SERIOUS: u8 = 2;

pub(crate) fn main(parser: Parser) -> Result<u8> {
    let Some(options) = Options::parse(parser)? else { return print(HELP) };
    let mut lister = Lister { options: &options, has_printed: false, code: 0 };

    let mut operands = Vec::new();
    for name in &options.operands {
        let path = PathBuf::from(name);
        let follows = match options.follow {
            Follow::All | Follow::Operands => true,
            Follow::OperandsToDirectories => is_directory(&path),
            Follow::None => false,
        };
        operands.extend(lister.check(Entry::new(name.clone(), path, follows), SERIOUS));
    }
    sort(&mut operands, &options);

    let is_opened = |entry: &Entry| {
        entry.found.kind == FileKind::Directory && !options.lists_directories_themselves
    };
    let (directories, files): (Vec<_>, Vec<_>) = operands.into_iter().partition(is_opened);
    if !files.is_empty() {
        format::print(&files, &directories, &options)?;
        lister.has_printed = true;
    }
    for directory in directories {
        let listed = lister.list(&directory.path);
        lister.check(listed, SERIOUS);
    }
    Ok(lister.code)
}

struct Lister<'a> {
    options: &'a Options,
    has_printed: bool,
    code: u8,
}

impl Lister<'_> {
    fn check<T>(&mut self, result: Result<T>, code: u8) -> Option<T> {
        if let Err(error) = &result {
            warn(error);
            self.code = self.code.max(code);
        }
        result.ok()
    }

    fn list(&mut self, directory: &Path) -> Result<()> {
        let options = self.options;
        let entries = self.read(directory)?;
        if options.is_recursive || options.operands.len() > 1 {
            let gap = if self.has_printed { "\n" } else { "" };
            let name = format::name(directory.as_os_str(), options);
            Stdout.write_all(&[gap.as_bytes(), &name, b":\n"].concat())?;
        }
        self.has_printed = true;
        format::print_total(&entries, options)?;
        format::print(&entries, &[], options)?;

        let is_inside = |entry: &&Entry| {
            entry.found.kind == FileKind::Directory && entry.name != "." && entry.name != ".."
        };
        if options.is_recursive {
            for entry in entries.iter().filter(is_inside) {
                if options.follow == Follow::All && leads_to_ancestor(&entry.path) {
                    warn(format_args!(
                        "{}: not listing already-listed directory",
                        quote(&entry.path)
                    ));
                    self.code = SERIOUS;
                    continue;
                }
                let listed = self.list(&entry.path);
                self.check(listed, MINOR);
            }
        }
        Ok(())
    }

    fn read(&mut self, directory: &Path) -> Result<Vec<Entry>> {
        let options = self.options;
        let mut names = names_in(directory).cannot("open directory", directory)?;
        if options.hidden == Hidden::All {
            names.splice(..0, [".", ".."].map(OsString::from));
        }
        let mut entries = Vec::new();
        for name in names.into_iter().filter(|name| options.shows(name)) {
            let path = directory.join(&name);
            let entry = if options.needs_metadata() {
                Entry::new(name, path, options.follow == Follow::All)
            } else {
                Ok(Entry::name_only(name))
            };
            entries.extend(self.check(entry, MINOR));
        }
        sort(&mut entries, options);
        Ok(entries)
    }
}
