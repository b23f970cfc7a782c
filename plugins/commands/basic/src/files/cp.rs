//! `cp`.

use std::path::{Path, PathBuf};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result,
    arguments::{invalid, optional_text, text},
    fail,
    report::{Context, print},
};
use toolcell_os as os;

use super::{
    copy::{Copier, CopyOptions, Follow, ModeRule},
    mkdir::make_directory,
    overwrite::Overwrite,
    targets::{TargetOption, Targets},
};
use crate::util::paths::is_directory;

const HELP: &str = "\
Usage: cp [OPTION]... SOURCE DESTINATION
       cp [OPTION]... SOURCE... DIRECTORY

  -r, -R, --recursive         copy directories, and symlinks as they are
  -a, --archive               the same as -rPp
  -p, --preserve[=LIST]       keep the mode and timestamps; --no-preserve=LIST is the reverse
  -L, --dereference           follow all symlinks; -H follows operands, and -P or -d none
  -n, --no-clobber            keep files that exist
  -i, --interactive           ask first
  -u, --update                overwrite only older files
  -f, --force                 remove a destination that can't be opened
      --remove-destination    always remove it first
  -b, --backup[=CONTROL]      rename it first, with the suffix ~ or that of -S
  -s, --symbolic-link         make symlinks, not copies
  -t, --target-directory DIR  copy into DIR
  -T, --no-target-directory   never copy into DESTINATION
      --parents               keep each source's whole path under DIRECTORY
      --reflink=auto|never    copy the data, as is always done
  -v, --verbose               print what is copied";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options = CopyOptions::default();
    let mut targets = Targets::default();
    let mut follow = None;
    let mut keeps_parents = false;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('r' | 'R') | Long("recursive") => options.is_recursive = true,
            Short('a') | Long("archive") => {
                options.is_recursive = true;
                follow = Some(Follow::None);
                set_preserved(&mut options, "all", true)?;
            }
            Short('p') => set_preserved(&mut options, "all", true)?,
            Long("preserve") => {
                set_preserved(
                    &mut options,
                    optional_text(&mut parser)?.as_deref().unwrap_or("all"),
                    true,
                )?;
            }
            Long("no-preserve") => set_preserved(&mut options, &text(&mut parser)?, false)?,
            Short('L') | Long("dereference") => follow = Some(Follow::All),
            Short('H') => follow = Some(Follow::Operands),
            Short('P' | 'd') | Long("no-dereference") => follow = Some(Follow::None),
            Short('n') | Long("no-clobber") => options.overwrite = Overwrite::Never,
            Short('i') | Long("interactive") => options.overwrite = Overwrite::Ask,
            Short('u') | Long("update") => options.only_if_newer = true,
            Short('f') | Long("force") => options.forces = true,
            Long("remove-destination") => options.removes_destination = true,
            Short('s') | Long("symbolic-link") => options.makes_symlinks = true,
            Short('l') | Long("link") => fail!("a sandbox has no hard links; copy, or use -s"),
            Long("parents") => keeps_parents = true,
            Long("reflink") => match optional_text(&mut parser)?.as_deref() {
                Some("auto" | "never") => {}
                _ => fail!("a sandbox can't clone files; use --reflink=auto"),
            },
            Short('v') | Long("verbose") => options.is_verbose = true,
            _ if let Some(option) = TargetOption::of(&argument) => {
                option.apply(&mut parser, &mut targets, &mut options.backup)?
            }
            Long("help") => return print(HELP),
            Value(operand) => targets.operands.push(operand.into()),
            other => return Err(other.unexpected().into()),
        }
    }
    options.follow =
        follow.unwrap_or(if options.is_recursive { Follow::None } else { Follow::All });

    let mut copier = Copier::new(&options);
    if keeps_parents {
        let Some(directory) = targets.take_directory()? else {
            fail!("with --parents, the destination must be a directory");
        };
        for source in &targets.operands {
            if let Some(destination) = copier.failures.check(make_parents(source, &directory)) {
                copier.copy(source, &destination);
            }
        }
    } else {
        for (source, destination) in targets.pairs()? {
            copier.copy(&source, &destination);
        }
    }
    Ok(copier.failures.exit_code())
}

fn set_preserved(options: &mut CopyOptions, list: &str, is_kept: bool) -> Result<()> {
    for attribute in list.split(',') {
        // A sandbox has nothing of the others that a copy could lose.
        if !["all", "mode", "timestamps", "ownership", "links", "xattr"].contains(&attribute) {
            return Err(invalid("attribute", attribute));
        }
        if ["all", "mode"].contains(&attribute) {
            options.mode_rule = if is_kept { ModeRule::Preserved } else { ModeRule::Fresh };
        }
        if ["all", "timestamps"].contains(&attribute) {
            options.preserves_time = is_kept;
        }
    }
    Ok(())
}

/// Makes the directories of `source` under `directory`, and returns where its copy goes.
fn make_parents(source: &Path, directory: &Path) -> Result<PathBuf> {
    let copy_of = |path: &Path| directory.join(path.strip_prefix("/").unwrap_or(path));
    os::symlink_metadata(source).cannot("stat", source)?;
    let missing: Vec<_> =
        source.ancestors().skip(1).take_while(|above| !is_directory(&copy_of(above))).collect();
    for above in missing.into_iter().rev() {
        let mode = os::metadata(above).cannot("stat", above)?.mode & !os::umask();
        make_directory(&copy_of(above), mode | 0o700).cannot("create directory", copy_of(above))?;
    }
    Ok(copy_of(source))
}
