//! Visits files depth first, in name order.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    vec,
};

use toolcell_command::Result;
use toolcell_os::{self as os, FileKind};

use super::{
    entry::Entry,
    expression::{Effects, Expression},
};
use crate::directory;

/// Which symlinks are followed.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Follow {
    #[default]
    None,
    Starts,
    All,
}

#[derive(Default)]
pub(super) struct Settings {
    pub(super) follow: Follow,
    pub(super) min_depth: usize,
    pub(super) max_depth: Option<usize>,
    /// `-depth`: a directory comes after what is in it.
    pub(super) contents_first: bool,
}

/// A directory that is being walked.
struct Directory<'a> {
    entry: Entry<'a>,
    /// Its canonical path, if symlinks are followed.
    real: Option<PathBuf>,
    children: vec::IntoIter<(OsString, FileKind)>,
}

pub(super) struct Walk<'a> {
    settings: Settings,
    expression: Expression,
    effects: Effects,
    stack: Vec<Directory<'a>>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(settings: Settings, expression: Expression) -> Self {
        Self { settings, expression, effects: Effects::default(), stack: Vec::new() }
    }

    /// Returns whether anything has failed.
    pub(super) fn run(mut self, starts: &'a [PathBuf]) -> Result<bool> {
        for start in starts {
            self.walk(start)?;
            if self.effects.quits {
                break;
            }
        }
        self.expression.finish(&mut self.effects)?;
        Ok(self.effects.has_failed)
    }

    fn walk(&mut self, start: &'a Path) -> Result<()> {
        if let Some(found) = self.effects.check(start, os::symlink_metadata(start)) {
            self.arrive(Entry::new(start.into(), start, 0, found.kind))?;
        }
        while !self.effects.quits
            && let Some(Directory { entry, children, .. }) = self.stack.last_mut()
        {
            if let Some((name, kind)) = children.next() {
                let child = Entry::new(entry.path.join(name), start, entry.depth + 1, kind);
                self.arrive(child)?;
            } else if let Some(done) = self.stack.pop()
                && self.settings.contents_first
            {
                self.visit(&done.entry)?;
            }
        }
        Ok(())
    }

    fn arrive(&mut self, mut entry: Entry<'a>) -> Result<()> {
        let Settings { follow, max_depth, contents_first, .. } = self.settings;
        if follow == Follow::All || (follow == Follow::Starts && entry.depth == 0) {
            let followed = entry.follow();
            if self.effects.check(&entry.path, followed).is_none() {
                return Ok(());
            }
        }
        if entry.kind != FileKind::Directory {
            return self.visit(&entry);
        }
        let real = self.unless_loop(&entry.path);
        let Some(real) = self.effects.check(&entry.path, real) else { return Ok(()) };
        if max_depth == Some(entry.depth) {
            return self.visit(&entry);
        }
        if !contents_first {
            self.effects.prunes = false;
            self.visit(&entry)?;
            if self.effects.prunes || self.effects.quits {
                return Ok(());
            }
        }
        let children = self.effects.check(&entry.path, directory::list(&entry.path));
        self.stack.push(Directory {
            entry,
            real,
            children: children.unwrap_or_default().into_iter(),
        });
        Ok(())
    }

    /// The canonical path of a directory if symlinks are followed, or an error if it is being walked.
    fn unless_loop(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        if self.settings.follow != Follow::All {
            return Ok(None);
        }
        let real = Some(os::canonicalize(path)?);
        match self.stack.iter().find(|above| above.real == real) {
            Some(above) => Err(io::Error::other(format!(
                "File system loop detected; it leads back to '{}'",
                above.entry.path.display()
            ))),
            None => Ok(real),
        }
    }

    fn visit(&mut self, entry: &Entry<'_>) -> Result<()> {
        if entry.depth >= self.settings.min_depth {
            self.expression.evaluate(entry, &mut self.effects)?;
        }
        Ok(())
    }
}
