//! The files to search, depth first and in name order.

use std::{
    ffi::OsString,
    fs::FileType,
    io, mem,
    path::{Path, PathBuf},
    rc::Rc,
    slice, vec,
};

use toolcell_command::{Error, Input, Result, fs, inherited};
use toolcell_os::{self as os, Descriptor, FileKind, Open};

use crate::{
    filter::{Filter, Rules},
    options::{Mode, Options},
};

/// A file to search.
pub(crate) struct Haystack {
    pub(crate) path: PathBuf,
    /// Whether the command line names it.
    pub(crate) is_explicit: bool,
}

impl Haystack {
    pub(crate) fn name(&self) -> &Path {
        if self.is_explicit && self.path.as_os_str() == "-" {
            Path::new("<stdin>")
        } else {
            &self.path
        }
    }

    pub(crate) fn open(&self) -> io::Result<Box<dyn io::Read>> {
        Ok(if self.is_explicit {
            Box::new(Input::open(&self.path)?)
        } else {
            Box::new(Descriptor::open(&self.path, Open::read())?)
        })
    }
}

/// A directory that is being walked.
struct Directory {
    /// As it is shown. Empty for the working directory if no path was given.
    path: PathBuf,
    /// The walk's start without symlinks, and then the names that led here.
    absolute: PathBuf,
    /// Without any symlinks, if they are followed.
    real: Option<PathBuf>,
    entries: vec::IntoIter<(OsString, FileType)>,
    rules: Option<Rc<Rules>>,
}

/// Yields each file, or the error for what can't be read.
pub(crate) struct Walk<'a> {
    options: &'a Options,
    filter: &'a Filter<'a>,
    /// The file that stdout leads to, which would grow as it is searched.
    output: Option<PathBuf>,
    operands: slice::Iter<'a, PathBuf>,
    needs_working_directory: bool,
    stack: Vec<Directory>,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(options: &'a Options, filter: &'a Filter<'a>) -> Self {
        let stdout = inherited(1).ok().and_then(|stdout| stdout.path());
        Self {
            options,
            filter,
            output: if options.mode == Mode::ListFiles { None } else { stdout },
            operands: options.paths.iter(),
            needs_working_directory: options.paths.is_empty(),
            stack: Vec::new(),
        }
    }

    fn operand(&mut self, path: &Path) -> io::Result<Option<Haystack>> {
        if path.as_os_str() == "-" || os::metadata(path)?.kind != FileKind::Directory {
            return Ok(Some(Haystack { path: path.into(), is_explicit: true }));
        }
        self.start(path, path)
    }

    fn start(&mut self, path: &Path, shown: &Path) -> io::Result<Option<Haystack>> {
        let absolute = os::canonicalize(path)?;
        let rules = self.filter.rules_above(&absolute);
        self.enter(shown, absolute, rules)?;
        Ok(None)
    }

    fn entry(
        &mut self,
        path: &Path,
        absolute: PathBuf,
        mut kind: FileType,
        rules: Option<Rc<Rules>>,
    ) -> io::Result<Option<Haystack>> {
        if kind.is_symlink() && self.options.follow {
            kind = fs::file_type(path)?;
        }
        if !self.filter.admits(path, &absolute, kind.is_dir(), rules.as_deref()) {
            return Ok(None);
        }
        if kind.is_dir() {
            return self.enter(path, absolute, rules).map(|()| None);
        }
        if !kind.is_file() || self.output.as_ref() == Some(&absolute) {
            return Ok(None);
        }
        match self.options.max_filesize {
            Some(most) if os::metadata(path)?.size > most => Ok(None),
            _ => Ok(Some(Haystack { path: path.into(), is_explicit: false })),
        }
    }

    fn enter(
        &mut self,
        path: &Path,
        absolute: PathBuf,
        outer: Option<Rc<Rules>>,
    ) -> io::Result<()> {
        let real = self.options.follow.then(|| os::canonicalize(&absolute)).transpose()?;
        if real.is_some() && self.stack.iter().any(|above| above.real == real) {
            return Err(io::Error::other(
                "File system loop found: it leads to a directory above it",
            ));
        }
        if self.options.max_depth.is_some_and(|most| self.stack.len() >= most) {
            return Ok(());
        }
        let entries = fs::entries(&absolute)?;
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        let rules = self.filter.rules_in(&absolute, has, true, outer);
        let entries = entries.into_iter();
        self.stack.push(Directory { path: path.into(), absolute, real, entries, rules });
        Ok(())
    }
}

impl Iterator for Walk<'_> {
    type Item = Result<Haystack>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (found, path) = if let Some(dir) = self.stack.last_mut() {
                let Some((name, kind)) = dir.entries.next() else {
                    self.stack.pop();
                    continue;
                };
                let path = dir.path.join(&name);
                let absolute = dir.absolute.join(&name);
                let rules = dir.rules.clone();
                (self.entry(&path, absolute, kind, rules), path)
            } else if mem::take(&mut self.needs_working_directory) {
                (self.start(Path::new("."), Path::new("")), ".".into())
            } else {
                let path = self.operands.next()?;
                (self.operand(path), path.clone())
            };
            if let Some(found) = found.transpose() {
                return Some(found.map_err(|error| Error::io(path.display(), &error)));
            }
        }
    }
}
