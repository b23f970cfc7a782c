//! `install`.

use std::path::Path;

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result,
    arguments::{require, text},
    fail,
    report::{Context, for_each, print, quote},
};
use toolcell_os::{self as os, FileKind};

use super::{
    copy::CopyOptions,
    mkdir::Maker,
    targets::{TargetOption, Targets},
};
use crate::util::{mode::ModeChange, paths::parent};

const HELP: &str = "\
Usage: install [OPTION]... SOURCE DESTINATION
       install [OPTION]... SOURCE... DIRECTORY
       install -d [OPTION]... DIRECTORY...

Copies files, or with -d makes directories, and sets their mode.

  -m, --mode MODE             the mode, which is 755
  -D                          make the directories that the destination needs
  -p, --preserve-timestamps   keep the time of each source
  -b, --backup[=CONTROL]      rename a file that exists, with the suffix ~ or that of -S
  -c                          copy, as is always done
  -t, --target-directory DIR  copy into DIR
  -T, --no-target-directory   never copy into DESTINATION
  -v, --verbose               print what is made";

const USUAL_MODE: u32 = 0o755;

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut options = CopyOptions { removes_destination: true, ..CopyOptions::default() };
    let mut targets = Targets::default();
    let mut change = None;
    let mut makes_directories = false;
    let mut makes_parents = false;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('m') | Long("mode") => change = Some(ModeChange::parse(&text(&mut parser)?)?),
            Short('d') | Long("directory") => makes_directories = true,
            Short('D') => makes_parents = true,
            Short('p') | Long("preserve-timestamps") => options.preserves_time = true,
            Short('c') => {}
            Short('v') | Long("verbose") => options.is_verbose = true,
            _ if let Some(option) = TargetOption::of(&argument) => {
                option.apply(&mut parser, &mut targets, &mut options.backup)?
            }
            Long("help") => return print(HELP),
            Value(operand) => targets.operands.push(operand.into()),
            other => return Err(other.unexpected().into()),
        }
    }
    require(&targets.operands)?;
    let mode = change.map_or(USUAL_MODE, |change| change.apply(0, makes_directories, 0));
    let announcement = options.is_verbose.then_some("install: creating directory");
    let maker = Maker { parent_mode: USUAL_MODE, announcement };

    if makes_directories {
        return for_each(&targets.operands, |path| {
            maker.make_with_parents(path, mode)?;
            os::set_mode(path, mode).cannot("set the mode of", path)
        });
    }
    if makes_parents {
        match (&targets.directory, targets.operands.as_slice()) {
            (Some(directory), _) => maker.make_with_parents(directory, USUAL_MODE)?,
            (None, [source, destination]) => {
                os::metadata(source).cannot("stat", source)?;
                maker.make_with_parents(parent(destination), USUAL_MODE)?;
            }
            _ => {}
        }
    }
    for_each(targets.pairs()?, |(source, destination)| {
        install(&source, &destination, mode, &options)
    })
}

fn install(source: &Path, destination: &Path, mode: u32, options: &CopyOptions) -> Result<()> {
    let found = os::metadata(source).cannot("stat", source)?;
    if found.kind == FileKind::Directory {
        fail!("omitting directory {}", quote(source));
    }
    options.copy_file(source, &found, destination)?;
    os::set_mode(destination, mode).cannot("set the mode of", destination)
}
