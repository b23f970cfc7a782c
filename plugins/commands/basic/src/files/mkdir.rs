//! `mkdir`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result, Stdout,
    arguments::{require, text},
    fs,
    report::{Context, for_each, print, quote},
};
use toolcell_os as os;

use crate::util::{mode::ModeChange, paths::is_directory};

const HELP: &str = "\
Usage: mkdir [OPTION]... DIRECTORY...

  -p, --parents    make the parents too, and accept a directory that exists
  -m, --mode MODE  give it this mode, as chmod takes it
  -v, --verbose    print each directory that is made";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let umask = os::umask();
    let mut mode = 0o777 & !umask;
    let mut maker = Maker { parent_mode: mode | 0o300, announcement: None };
    let mut makes_parents = false;
    let mut paths: Vec<PathBuf> = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('p') | Long("parents") => makes_parents = true,
            Short('m') | Long("mode") => {
                mode = ModeChange::parse(&text(&mut parser)?)?.apply(0o777, true, umask)
            }
            Short('v') | Long("verbose") => maker.announcement = Some("mkdir: created directory"),
            Long("help") => return print(HELP),
            Value(path) => paths.push(path.into()),
            other => return Err(other.unexpected().into()),
        }
    }
    require(&paths)?;
    for_each(&paths, |path| {
        if makes_parents { maker.make_with_parents(path, mode) } else { maker.make(path, mode) }
    })
}

/// The umask is not applied to `mode`.
pub(super) fn make_directory(path: &Path, mode: u32) -> io::Result<()> {
    fs::create_dir(path)?;
    os::set_mode(path, mode)
}

pub(super) struct Maker {
    pub(super) parent_mode: u32,
    /// What is printed before the name of each new directory.
    pub(super) announcement: Option<&'static str>,
}

impl Maker {
    fn make(&self, path: &Path, mode: u32) -> Result<()> {
        make_directory(path, mode).cannot("create directory", path)?;
        if let Some(announcement) = self.announcement {
            writeln!(Stdout, "{announcement} {}", quote(path))?;
        }
        Ok(())
    }

    pub(super) fn make_with_parents(&self, path: &Path, mode: u32) -> Result<()> {
        // The last of them is empty, and stands for the working directory.
        let parents = path.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty());
        let missing: Vec<_> = parents.take_while(|above| !is_directory(above)).collect();
        for above in missing.into_iter().rev() {
            self.ensure(above, self.parent_mode)?;
        }
        // This leaves out a final `/.`.
        self.ensure(path.components().as_path(), mode)
    }

    fn ensure(&self, path: &Path, mode: u32) -> Result<()> {
        if is_directory(path) {
            return Ok(());
        }
        // Another process may make it at the same time.
        self.make(path, mode).or_else(|error| if is_directory(path) { Ok(()) } else { Err(error) })
    }
}
