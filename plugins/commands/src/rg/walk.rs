//! The files to search, depth first and in name order.

use std::{io, rc::Rc, slice, vec};

use super::{
    filter::{Filter, Rules},
    options::Options,
};
use crate::{FileKind, System, system::join};

/// A file to search.
pub(super) struct Haystack {
    pub(super) path: String,
    /// Whether the command line names it.
    pub(super) is_explicit: bool,
}

impl Haystack {
    pub(super) fn is_stdin(&self) -> bool {
        self.is_explicit && self.path == "-"
    }

    pub(super) fn name(&self) -> &str {
        if self.is_stdin() { "<stdin>" } else { &self.path }
    }
}

/// A directory that is being walked.
struct Directory {
    /// As it is shown. Empty for the working directory if no path was given.
    path: String,
    /// The walk's start without symlinks, and then the names that led here.
    absolute: String,
    /// Without any symlinks, if they are followed.
    real: Option<String>,
    entries: vec::IntoIter<(String, FileKind)>,
    rules: Option<Rc<Rules>>,
}

/// Yields each file, or the message for what can't be read.
pub(super) struct Walk<'a> {
    options: &'a Options,
    filter: &'a Filter<'a>,
    system: &'a dyn System,
    operands: slice::Iter<'a, String>,
    needs_working_directory: bool,
    stack: Vec<Directory>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(
        options: &'a Options,
        filter: &'a Filter<'a>,
        system: &'a dyn System,
    ) -> Self {
        Self {
            options,
            filter,
            system,
            operands: options.paths.iter(),
            needs_working_directory: options.paths.is_empty(),
            stack: Vec::new(),
        }
    }

    fn operand(&mut self, path: &str) -> io::Result<Option<Haystack>> {
        if path == "-" || self.system.metadata(path)?.kind != FileKind::Directory {
            return Ok(Some(Haystack { path: path.into(), is_explicit: true }));
        }
        self.start(path, path)
    }

    fn start(&mut self, path: &str, shown: &str) -> io::Result<Option<Haystack>> {
        let absolute = self.system.canonicalize(path)?;
        let rules = self.filter.rules_above(&absolute);
        self.enter(shown, absolute, rules)?;
        Ok(None)
    }

    fn entry(
        &mut self,
        path: &str,
        absolute: String,
        mut kind: FileKind,
        rules: Option<Rc<Rules>>,
    ) -> io::Result<Option<Haystack>> {
        if kind == FileKind::Symlink && self.options.follow {
            kind = self.system.metadata(path)?.kind;
        }
        if !self.filter.admits(path, &absolute, kind == FileKind::Directory, rules.as_deref()) {
            return Ok(None);
        }
        match (kind, self.options.max_filesize) {
            (FileKind::Directory, _) => self.enter(path, absolute, rules).map(|()| None),
            (FileKind::File, Some(most)) if self.system.metadata(path)?.size > most => Ok(None),
            (FileKind::File, _) => Ok(Some(Haystack { path: path.into(), is_explicit: false })),
            (FileKind::Symlink | FileKind::Other, _) => Ok(None),
        }
    }

    fn enter(&mut self, path: &str, absolute: String, outer: Option<Rc<Rules>>) -> io::Result<()> {
        let real = self.options.follow.then(|| self.system.canonicalize(&absolute)).transpose()?;
        if real.is_some() && self.stack.iter().any(|above| above.real == real) {
            return Err(io::Error::other(
                "File system loop found: it leads to a directory above it",
            ));
        }
        if self.options.max_depth.is_some_and(|most| self.stack.len() >= most) {
            return Ok(());
        }
        let entries = self.system.read_dir(&absolute)?;
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        let rules = self.filter.rules_in(&absolute, has, true, outer);
        let entries = entries.into_iter();
        self.stack.push(Directory { path: path.into(), absolute, real, entries, rules });
        Ok(())
    }
}

impl Iterator for Walk<'_> {
    type Item = Result<Haystack, String>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (found, path) = if let Some(dir) = self.stack.last_mut() {
                let Some((name, kind)) = dir.entries.next() else {
                    self.stack.pop();
                    continue;
                };
                let path = join(&dir.path, &name);
                let absolute = join(&dir.absolute, &name);
                let rules = dir.rules.clone();
                (self.entry(&path, absolute, kind, rules), path)
            } else if std::mem::take(&mut self.needs_working_directory) {
                (self.start(".", ""), ".".into())
            } else {
                let path = self.operands.next()?;
                (self.operand(path), path.clone())
            };
            if let Some(found) = found.transpose() {
                return Some(found.map_err(|error| format!("{path}: {error}")));
            }
        }
    }
}
