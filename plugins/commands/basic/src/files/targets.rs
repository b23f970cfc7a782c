//! The operands of `cp`, `mv`, `ln` and `install`: sources, and where each one goes.

use std::path::PathBuf;

use lexopt::{Arg, Parser, prelude::*};
use toolcell_command::{
    Result, fail,
    report::{Context, quote},
};
use toolcell_os as os;

use super::overwrite::Backup;
use crate::util::paths::{is_directory, last_name};

#[derive(Default)]
pub(super) struct Targets {
    pub(super) operands: Vec<PathBuf>,
    /// The value of `-t`.
    pub(super) directory: Option<PathBuf>,
    /// With `-T`, the last operand is never a directory to put things in.
    pub(super) is_exact: bool,
}

/// An option that all four commands have.
#[derive(Clone, Copy)]
pub(super) enum TargetOption {
    Directory,
    Exact,
    Backup,
    BackupWithControl,
    Suffix,
}

impl TargetOption {
    pub(super) fn of(argument: &Arg<'_>) -> Option<Self> {
        match argument {
            Short('t') | Long("target-directory") => Some(Self::Directory),
            Short('T') | Long("no-target-directory") => Some(Self::Exact),
            Short('b') => Some(Self::Backup),
            Long("backup") => Some(Self::BackupWithControl),
            Short('S') | Long("suffix") => Some(Self::Suffix),
            _ => None,
        }
    }

    pub(super) fn apply(
        self,
        parser: &mut Parser,
        targets: &mut Targets,
        backup: &mut Backup,
    ) -> Result<()> {
        match self {
            Self::Directory => targets.directory = Some(parser.value()?.into()),
            Self::Exact => targets.is_exact = true,
            Self::Backup => backup.enable(None)?,
            Self::BackupWithControl => backup.enable(parser.optional_value())?,
            Self::Suffix => backup.set_suffix(parser.value()?)?,
        }
        Ok(())
    }
}

impl Targets {
    /// Each source with its destination.
    pub(super) fn pairs(mut self) -> Result<Vec<(PathBuf, PathBuf)>> {
        if let Some(directory) = self.take_directory()? {
            let place = |source: PathBuf| {
                let name = last_name(&source);
                let destination = directory.join(if name == ".." { ".".into() } else { name });
                (source, destination)
            };
            return Ok(self.operands.into_iter().map(place).collect());
        }
        match self.operands.as_slice() {
            [source, destination] => Ok(vec![(source.clone(), destination.clone())]),
            _ => fail!("with -T, there is one source and one destination"),
        }
    }

    /// The directory that the sources go into, if there is one. It is then no longer an operand.
    pub(super) fn take_directory(&mut self) -> Result<Option<PathBuf>> {
        let directory = match (self.directory.take(), self.operands.as_slice()) {
            (_, []) => fail!("missing file operand"),
            (Some(_), _) if self.is_exact => fail!("cannot combine -t and -T"),
            (Some(directory), _) => directory,
            (None, [source]) => fail!("missing destination file operand after {}", quote(source)),
            (None, _) if self.is_exact => return Ok(None),
            (None, [_, last]) if !is_directory(last) => return Ok(None),
            (None, _) => self.operands.pop().unwrap_or_default(),
        };
        os::metadata(&directory).cannot("access the target", &directory)?;
        if !is_directory(&directory) {
            fail!("target {} is not a directory", quote(&directory));
        }
        Ok(Some(directory))
    }
}
