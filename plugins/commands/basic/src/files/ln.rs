//! `ln`, for symlinks.

use std::{io::Write, path::Path};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result, Stdout, TemporaryFile, fail, fs,
    report::{Context, for_each, print, quote},
};
use toolcell_os::{self as os, FileKind};

use super::{
    overwrite::{Backup, Overwrite, announce},
    targets::{TargetOption, Targets},
};
use crate::util::paths::{parent, relative, resolve, resolve_entry};

const HELP: &str = "\
Usage: ln -s [OPTION]... TARGET [LINK]
       ln -s [OPTION]... TARGET... DIRECTORY

Makes symlinks. A sandbox has no hard links.

  -r, --relative              make each target relative to its link
  -f, --force                 replace a file that exists
  -i, --interactive           ask first
  -b, --backup[=CONTROL]      rename it first, with the suffix ~ or that of -S
  -n, --no-dereference        if LINK is a symlink to a directory, don't make the link in there
  -t, --target-directory DIR  make the links in DIR
  -T, --no-target-directory   never make the link in LINK
  -v, --verbose               print each link";

struct Options {
    is_relative: bool,
    overwrite: Overwrite,
    backup: Backup,
    is_verbose: bool,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options = Options {
        is_relative: false,
        overwrite: Overwrite::Never,
        backup: Backup::default(),
        is_verbose: false,
    };
    let mut targets = Targets::default();
    let mut is_symbolic = false;
    let mut follows_link = true;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('s') | Long("symbolic") => is_symbolic = true,
            Short('r') | Long("relative") => options.is_relative = true,
            Short('f') | Long("force") => options.overwrite = Overwrite::Always,
            Short('i') | Long("interactive") => options.overwrite = Overwrite::Ask,
            Short('n') | Long("no-dereference") => follows_link = false,
            Short('v') | Long("verbose") => options.is_verbose = true,
            _ if let Some(option) = TargetOption::of(&argument) => {
                option.apply(&mut parser, &mut targets, &mut options.backup)?
            }
            Long("help") => return print(HELP),
            Value(operand) => targets.operands.push(operand.into()),
            other => return Err(other.unexpected().into()),
        }
    }
    if !is_symbolic {
        fail!("a sandbox has no hard links; use ln -s, or cp");
    }
    match targets.operands.as_slice() {
        _ if targets.directory.is_some() || targets.is_exact => {}
        [_] => targets.directory = Some(".".into()),
        [_, link] => targets.is_exact = !follows_link && fs::read_link(link).is_ok(),
        _ => {}
    }
    for_each(targets.pairs()?, |(target, link)| make_link(&target, &link, &options))
}

fn make_link(target: &Path, link: &Path, options: &Options) -> Result<()> {
    let text = if options.is_relative {
        relative(&resolve(parent(link))?, &resolve(target)?)
    } else {
        target.into()
    };
    let may_replace = options.overwrite != Overwrite::Never || options.backup.is_enabled();
    match os::symlink_metadata(link) {
        Ok(existing) if may_replace => {
            if existing.kind == FileKind::Directory {
                fail!("{}: cannot overwrite directory", quote(link));
            }
            if existing.kind != FileKind::Symlink
                && resolve(target).ok() == Some(resolve_entry(link)?)
            {
                fail!("{} and {} are the same file", quote(target), quote(link));
            }
            if options.overwrite == Overwrite::Ask && !options.overwrite.allows(link)? {
                return Ok(());
            }
            // What is there stays if the symlink can't be made.
            let made = TemporaryFile::symlink(&text, link).cannot("create symbolic link", link)?;
            let backup = options.backup.make(link, target)?;
            made.rename(link).cannot("replace", link)?;
            if let Some(backup) = backup
                && options.is_verbose
            {
                write!(Stdout, "{} ~ ", quote(&backup))?;
            }
        }
        _ => os::symlink(&text, link).cannot("create symbolic link", link)?,
    }
    if options.is_verbose {
        announce("", link, &text, None)?;
    }
    Ok(())
}
