//! `mv`.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Error, Result, fail, fs,
    report::{Context, for_each, print, quote},
};
use toolcell_os::{self as os, FileKind};

use super::{
    copy::refuse_same_file,
    overwrite::{Backup, Overwrite, announce},
    targets::{TargetOption, Targets},
};
use crate::util::paths::{last_name, resolve_entry};

const HELP: &str = "\
Usage: mv [OPTION]... SOURCE DESTINATION
       mv [OPTION]... SOURCE... DIRECTORY

  -n, --no-clobber            keep files that exist
  -i, --interactive           ask first
  -f, --force                 undo -n and -i
  -u, --update                overwrite only older files
  -b, --backup[=CONTROL]      rename them first, with the suffix ~ or that of -S
  -t, --target-directory DIR  move into DIR
  -T, --no-target-directory   never move into DESTINATION
  -v, --verbose               print what is moved";

#[derive(Default)]
struct Mover {
    overwrite: Overwrite,
    only_if_newer: bool,
    backup: Backup,
    is_verbose: bool,
    /// The destinations so far, which a later source of the same name must not replace.
    moved: HashSet<PathBuf>,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut mover = Mover::default();
    let mut targets = Targets::default();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('n') | Long("no-clobber") => mover.overwrite = Overwrite::Never,
            Short('i') | Long("interactive") => mover.overwrite = Overwrite::Ask,
            Short('f') | Long("force") => mover.overwrite = Overwrite::Always,
            Short('u') | Long("update") => mover.only_if_newer = true,
            Short('v') | Long("verbose") => mover.is_verbose = true,
            _ if let Some(option) = TargetOption::of(&argument) => {
                option.apply(&mut parser, &mut targets, &mut mover.backup)?
            }
            Long("help") => return print(HELP),
            Value(operand) => targets.operands.push(operand.into()),
            other => return Err(other.unexpected().into()),
        }
    }
    for_each(targets.pairs()?, |(source, destination)| mover.move_one(&source, &destination))
}

impl Mover {
    fn move_one(&mut self, source: &Path, destination: &Path) -> Result<()> {
        let found = os::symlink_metadata(source).cannot("stat", source)?;
        let is_directory = found.kind == FileKind::Directory;
        let from = quote(source);
        let to = quote(destination);
        if last_name(source) == "." || last_name(source) == ".." {
            fail!("cannot move {from} to {to}: Device or resource busy");
        }
        if is_directory && resolve_entry(destination)?.starts_with(resolve_entry(source)?) {
            fail!("cannot move {from} to a subdirectory of itself, {to}");
        }

        let mut backup = None;
        if let Ok(existing) = os::symlink_metadata(destination) {
            if self.overwrite == Overwrite::Never {
                return Ok(());
            }
            refuse_same_file(source, destination, false)?;
            let is_older =
                self.only_if_newer && !is_directory && found.modified <= existing.modified;
            if is_older || !self.overwrite.allows(destination)? {
                return Ok(());
            }
            backup = self.backup.make(destination, source)?;
            if backup.is_none() && self.moved.contains(destination) {
                fail!("will not overwrite just-created {to} with {from}");
            }
            if backup.is_none() && is_directory != (existing.kind == FileKind::Directory) {
                fail!("cannot overwrite {to} with {from}, since only one of them is a directory");
            }
        }

        // A sandbox renames across its mounts too, so there is never a need to copy.
        fs::rename(source, destination)
            .map_err(|error| Error::io(format_args!("cannot move {from} to {to}"), &error))?;
        self.moved.insert(destination.into());
        if self.is_verbose {
            announce("renamed ", source, destination, backup.as_deref())?;
        }
        Ok(())
    }
}
